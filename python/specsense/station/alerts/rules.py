"""The `[alerts]` table of a station file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...core.levels import parse_db
from ...core.plans import load_channels
from ...core.records import Band
from ...core.units import parse_hz, parse_range_hz, parse_seconds, positive
from ..keys import Table

# By unit, the key of a signal's level.
LEVEL_KEYS = {"dBFS": "power_db", "dBm": "power_dbm", "dBµV/m": "field_dbuv_m"}
_UNITS = {"dbfs": "dBFS", "dbm": "dBm", "dbuv/m": "dBµV/m", "dbµv/m": "dBµV/m", "dbμv/m": "dBµV/m"}
_LEVEL = re.compile(f"(.*?) *({'|'.join(_UNITS)})")
_MASK_KEYS = ("range", "level")
KEYS = ("learning", "silence", "floor_rise", "expected", "expected_width", "mask")
# Antennas and the weather move a floor by less. The sensor itself takes up to 2.5 dB for wander.
LEAST_FLOOR_RISE_DB = 2.0


class Mask(NamedTuple):
    low_hz: float
    high_hz: float
    level_db: float
    unit: str


def _parse_level(text: str) -> tuple[float, str]:
    if not (match := _LEVEL.fullmatch(text.strip().lower())):
        raise ValueError(f'{text!r} has no unit: write it as "-60 dBm", "-30 dBFS" or "40 dBuV/m"')
    return parse_db(match[1]), _UNITS[match[2]]


def _parse_rise(text: str) -> float:
    if (rise_db := parse_db(text)) < LEAST_FLOOR_RISE_DB:
        raise ValueError(
            f"a noise floor drifts by {rise_db:g} dB in normal use: give {LEAST_FLOOR_RISE_DB:g} dB or more"
        )
    return rise_db


def _masks(tables: object) -> Iterable[Mask]:
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise ValueError("alerts.mask: give each mask a table of its own, headed [[alerts.mask]]")
    for number, values in enumerate(tables, 1):
        table = Table(values, f"alerts.mask[{number}]")
        table.allow(_MASK_KEYS, {"under [alerts], above the masks": KEYS})
        for key in _MASK_KEYS:
            if key not in table:
                raise table.mistake(key, "it is missing")
        yield Mask(*table.get("range", parse_range_hz), *table.get("level", _parse_level))


def _expected(name: str, folder: Path, width_hz: float | None) -> tuple[Band, ...]:
    """A file, or else a built-in plan."""
    path = folder / Path(name).expanduser()
    channels = load_channels(path if path.exists() or path.suffix else name, width_hz)
    if not channels:
        raise ValueError("name a file of channels, or leave the key out")
    return tuple((each.low_hz, each.high_hz, each.name) for each in channels)


@dataclass(frozen=True, kw_only=True)
class AlertRules:
    learning_s: float = 86400  # Many transmitters keep a daily round
    silence_s: float = 60
    floor_rise_db: float = 6
    expected: tuple[Band, ...] = ()
    masks: tuple[Mask, ...] = ()

    @classmethod
    def from_table(cls, table: Table, folder: Path) -> "AlertRules":
        """Of its `KEYS`. A mistake raises ValueError, which names its key. Files are found from `folder`."""
        width_hz = table.get("expected_width", positive(parse_hz))
        return cls(
            learning_s=table.get("learning", parse_seconds, cls.learning_s),
            silence_s=table.get("silence", positive(parse_seconds), cls.silence_s),
            floor_rise_db=table.get("floor_rise", _parse_rise, cls.floor_rise_db),
            expected=table.get("expected", lambda name: _expected(name, folder, width_hz), cls.expected),
            masks=tuple(_masks(table.values.get("mask", []))),
        )

    def check_watches(self, watches: Iterable[tuple[float, float, bool, bool]]) -> None:
        """Raises ValueError for a mask that could never raise an alert.

        Each watch has its edges, and whether it has a level offset and an antenna factor.
        """
        watches = list(watches)
        for number, mask in enumerate(self.masks, 1):
            covered = [each for each in watches if each[0] < mask.high_hz and mask.low_hz < each[1]]
            if not covered:
                raise ValueError(f"alerts.mask[{number}].range: no watch covers it")
            for _, _, has_offset, has_factor in covered:
                if not {"dBFS": True, "dBm": has_offset, "dBµV/m": has_offset and has_factor}[mask.unit]:
                    needed = "antenna_factor" if has_offset else "level_offset"
                    raise ValueError(f"alerts.mask[{number}].level: {mask.unit} needs the radio's {needed}")
