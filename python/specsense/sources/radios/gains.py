"""A radio's gain, as one number or stage by stage, and what it comes to in dB."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .drivers import Driver
from .profiles import Stage
from .ranges import check

Gain = float | Mapping[str, float]

DEFAULT_GAIN_SHARE = 0.6  # Of the range, for a radio whose profile has no stages
_NUMBER = r"\s*([-+]?\d+\.?\d*)\s*(?:db)?\s*"
_show_db = "{:g} dB".format


class GainSet(NamedTuple):
    db: float
    text: str
    lost_at_stop: bool = False  # The radio forgets it when its stream stops


def parse_gain(text: str) -> Gain:
    """Read `30`, `30 dB` or `LNA=16,VGA=20`."""
    if match := re.fullmatch(_NUMBER, text, re.IGNORECASE):
        return float(match[1])
    stages: dict[str, float] = {}
    for part in text.split(","):
        match = re.fullmatch(rf"\s*(\w+)\s*={_NUMBER}", part, re.IGNORECASE)
        if not match:
            raise ValueError(
                f"{text!r} is not a gain: give a number of dB, or stages as in LNA=16,VGA=20; automatic "
                "gain is not offered, because it would move the noise floor"
            )
        if match[1].upper() in stages:
            raise ValueError(f"{text!r} gives the stage {match[1]} twice")
        stages[match[1].upper()] = float(match[2])
    return stages


def apply_gain(driver: Driver, gain: Gain | None) -> GainSet:
    """None is the radio's default. Stages that are not named take their defaults."""
    named = _by_drivers_names(driver, gain) if isinstance(gain, Mapping) else {}
    overall_db = None if isinstance(gain, Mapping) else gain
    stages = _stages_of(driver)
    if not stages:
        return _apply_overall(driver, overall_db, named)
    values = _share_out(stages, overall_db) if overall_db is not None else _defaults(stages)
    for name, value in named.items():
        # The driver may have stages that the profile leaves alone.
        stages.setdefault(name, _Choices(Stage(name, value), driver))
        values[name] = stages[name].take(value)
    driver.fix_gain()
    lost_at_stop = False
    for name, value in values.items():
        if through_db := stages[name].stage.through_overall_db:
            driver.set_gain(through_db[stages[name].stage.values.index(value)])
            lost_at_stop |= bool(value)
    for name, value in values.items():
        driver.set_stage(name, math.floor(value) if stages[name].stage.drops_fraction else value)
    total_db = _total_db(stages, values)
    if all(choices.in_db for choices in stages.values()):
        text = f"{_listed(values)} dB" if len(values) > 1 else _show_db(total_db)
    else:
        text = f"{total_db:g} dB ({_listed(values)}, in the driver's units)"
    return GainSet(total_db, text, lost_at_stop)


class _Choices:
    """The values that a stage takes, each with its gain."""

    def __init__(self, stage: Stage, driver: Driver) -> None:
        values = stage.values
        if stage.steps:
            values = tuple(range(stage.steps[0], stage.steps[1] + 1, stage.steps[2]))
        if not values:
            low, high = driver.stage_range(stage.name)
            values = (low, *range(math.floor(low) + 1, math.ceil(high)), high)
        losses_db = values if stage.is_reduction else stage.reductions_db
        gains_db = [max(losses_db) - loss for loss in losses_db] or stage.gains_db or values
        self.stage, self.in_db = stage, not (losses_db or stage.gains_db)
        self.db_of = dict(zip(values, gains_db, strict=True))
        self.low_db, self.high_db = min(gains_db), max(gains_db)

    def take(self, wanted: float) -> float:
        limits = [(min(self.db_of), max(self.db_of))]
        check(f"set {self.stage.name} to", wanted, limits, _show_db if self.in_db else "{:g}".format)
        return self.nearest(wanted)

    def nearest(self, wanted: float) -> float:
        return min(self.db_of, key=lambda value: abs(value - wanted))

    def value_for(self, gain_db: float) -> float:
        return min(self.db_of, key=lambda value: abs(self.db_of[value] - gain_db))


def _stages_of(driver: Driver) -> dict[str, _Choices]:
    stages: dict[str, _Choices] = {}
    for stage in driver.profile.stages:
        fits = not stage.hardware or driver.hardware() in stage.hardware
        if fits and stage.name not in stages and stage.name in driver.stage_names():
            stages[stage.name] = _Choices(stage, driver)
    return stages


def _by_drivers_names(driver: Driver, gain: Mapping[str, float]) -> dict[str, float]:
    names = {name.upper(): name for name in driver.stage_names()}
    for name in gain:
        if name.upper() not in names:
            advice = f"it has {', '.join(names.values())}" if names else "give one number"
            raise ValueError(f"the radio has no gain stage {name}: {advice}")
    return {names[name.upper()]: value for name, value in gain.items()}


def _defaults(stages: dict[str, _Choices]) -> dict[str, float]:
    return {name: choices.nearest(choices.stage.default) for name, choices in stages.items()}


def _total_db(stages: dict[str, _Choices], values: dict[str, float]) -> float:
    return round(float(sum(stages[name].db_of[value] for name, value in values.items())), 1)


def _share_out(stages: dict[str, _Choices], wanted_db: float) -> dict[str, float]:
    """Each stage takes the same share of its range, and the last makes up the rest.

    The choice is made from a fixed ladder that holds the defaults, so that asking for a gain that
    was reported gives the very same stages again.
    """
    *early, last = (name for name, choices in stages.items() if not choices.stage.only_by_name)
    fixed = {name: value for name, value in _defaults(stages).items() if name not in (*early, last)}
    fixed_db = _total_db(stages, fixed)
    low_db = fixed_db + sum(stages[name].low_db for name in (*early, last))
    high_db = fixed_db + sum(stages[name].high_db for name in (*early, last))
    check("take a gain of", wanted_db, [(round(low_db, 1), round(high_db, 1))], _show_db)
    ladder = {_total_db(stages, _defaults(stages)): _defaults(stages)}
    # Rungs of a quarter of a dB are finer than any stage's steps.
    for share in np.linspace(0, 1, round(4 * (high_db - low_db)) + 1):
        values, rest_db = _defaults(stages), low_db + share * (high_db - low_db) - fixed_db
        for name in early:
            choices = stages[name]
            values[name] = choices.value_for(choices.low_db + share * (choices.high_db - choices.low_db))
            rest_db -= choices.db_of[values[name]]
        values[last] = stages[last].value_for(rest_db)
        ladder.setdefault(_total_db(stages, values), values)
    return ladder[min(ladder, key=lambda total_db: abs(total_db - wanted_db))]


def _apply_overall(driver: Driver, gain_db: float | None, named: dict[str, float]) -> GainSet:
    """For a driver that takes real dB, and shares them out well by itself."""
    low_db, high_db = driver.gain_range()
    if gain_db is None:
        gain_db = round(low_db + DEFAULT_GAIN_SHARE * (high_db - low_db))
    check("take a gain of", gain_db, [(low_db, high_db)], _show_db)
    for name, value in named.items():
        check(f"set {name} to", value, [driver.stage_range(name)], _show_db)
    driver.fix_gain()
    driver.set_gain(gain_db)
    for name, value in named.items():
        driver.set_stage(name, value)
    taken_db = round(driver.gain_db(), 2)
    return GainSet(taken_db, f"{taken_db:g} dB, with {_listed(named)} dB" if named else _show_db(taken_db))


def _listed(values: dict[str, float]) -> str:
    *most, last = (f"{name} {value:g}" for name, value in values.items())
    return f"{', '.join(most)} and {last}" if most else last
