"""Follows a log's floor from sweep to sweep, through drift and changes of gain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...sources.sweep_logs.timing import SweepTime
from .bins import SweepBins
from .floor import LEAST_WANDER, Floor, fit_floor, hop_gains
from .ghosts import Ghosts
from .level_steps import LevelSteps, Reading, Step
from .noise import NEPERS_PER_DB

# The floor is fitted to the last so many sweeps, as a recording's is to its last frames.
MOST_SWEEPS, FEWEST_SWEEPS, MOST_CELLS = 64, 8, 1 << 22
# It is fitted again when the sweeps have grown by a quarter, and then whenever all have been replaced,
# unless its hops wander.
REFIT_GROWTH = 0.25
USUAL_LEVEL_SWEEPS = 5
# Real receivers' floors move by up to 2 dB, as lib/noise/level_fit.h has it.
WANDER_LIMIT = 2.5 * NEPERS_PER_DB
# A change of level counts once it is this far beyond the error of its measurement.
LEVEL_SIGMAS = 2.5
# A change of gain moves all quiet bins alike, but for those in which a signal happens to be on.
MOVED_SHARE = 0.9


class Floored(NamedTuple):
    """Sweeps, and the noise in them."""

    power: np.ndarray  # By sweep and bin
    noise: np.ndarray
    whitened: np.ndarray  # The one over the other, and 1 where that is not known
    ghosts: np.ndarray | None  # The power that was left out of that as a ghost, over the noise
    floor: Floor
    has_risen: np.ndarray  # For each sweep: all of it stands above its floor, which may be the gain's doing


class FloorTracker:
    """A sweep's floor depends on no later sweep, and not on how many come at a time."""

    def __init__(self, bins: SweepBins, fixed_gain: bool) -> None:
        self._bins, self._steps = bins, LevelSteps(fixed_gain)
        self._most_sweeps = max(FEWEST_SWEEPS, min(MOST_SWEEPS, MOST_CELLS // len(bins.hop_of)))
        self._find_ghosts = Ghosts(bins) if bins.has_ghosts else None
        self._history: list[np.ndarray] = []  # Each over the level that it was taken to have
        self._levels: list[float] = []  # Since the last fit
        self._until_fit = 0

    def __call__(self, power: np.ndarray, times: list[SweepTime]) -> Iterator[Floored]:
        done = 0
        while done < len(power):
            if not self._history:
                yield self._start(power[done : done + 1])
                done += 1
                continue
            some = power[done : done + max(self._until_fit, 1)]
            levels, steps = self._measure(some)
            if count := self._drifted_after(levels, steps):
                some, steps, self._until_fit = some[:count], steps[:count], count
            readings = []
            for step, time in zip(steps, times[done : done + len(some)], strict=True):
                if (reading := self._steps(step, time)) is Reading.NEW_FLOOR:
                    break
                readings.append(reading)
            if count := len(readings):
                yield self._follow(some[:count], levels[:count], np.array(readings))
            if count < len(some):
                self._history = []
            done += count

    def _start(self, power: np.ndarray) -> Floored:
        self._floor = fit_floor(self._bins, power)
        # A sweep without a level teaches nothing, so the next starts again.
        self._history = [] if np.isnan(power).all() else list(power)
        self._levels, self._until_fit = [], 0
        return self._floored(power, np.ones(1, np.float32), np.zeros(1, bool))

    def _measure(self, power: np.ndarray) -> tuple[np.ndarray, list[Step]]:
        """Each sweep's level over the floor, and whether that is a step."""
        floor, bins = self._floor, self._bins.used
        measured, deviations, moved = floor.level_of(power, bins)
        measured = np.nan_to_num(measured)
        # The lowest few bins show that the level has not risen, but only most of them that it has fallen.
        if (is_low := measured < -LEVEL_SIGMAS * deviations).any():
            of_most, deviations[is_low], moved[is_low] = floor.level_of(power[is_low], bins, 0.5)
            measured[is_low] = np.fmin(of_most, 0)
        is_step = np.abs(measured) > WANDER_LIMIT + LEVEL_SIGMAS * deviations
        steps = [Step.NONE] * len(power)
        for index in np.flatnonzero(is_step).tolist():
            alike, unlike = (Step.ROSE, Step.FILLED) if measured[index] > 0 else (Step.FELL, Step.EMPTIED)
            steps[index] = alike if moved[index] >= MOVED_SHARE else unlike
        # What noise could have done is left alone, since following it would add to the scatter.
        share = np.maximum(1 - (LEVEL_SIGMAS * deviations) ** 2 / np.maximum(measured**2, 1e-12), 0)
        followed = np.where(is_step | (measured < WANDER_LIMIT), share * measured, 0)
        return np.exp(followed, dtype=np.float32), steps

    def _drifted_after(self, levels: np.ndarray, steps: list[Step]) -> int:
        """The sweeps after which the floor must be fitted early, lest a drift be taken for a step, or 0."""
        if not self._until_fit:
            return 0
        far = np.flatnonzero(np.abs(np.log(levels)) > WANDER_LIMIT / 2).tolist()
        early = FEWEST_SWEEPS - len(self._levels)
        return next((index + 1 for index in far if index >= early and steps[index] is Step.NONE), 0)

    def _follow(self, power: np.ndarray, levels: np.ndarray, readings: np.ndarray) -> Floored:
        is_floor = readings == Reading.GAIN
        levels = np.where(is_floor, levels, np.float32(1))
        self._history += list(power[is_floor] / levels[is_floor, None])
        self._levels += levels[is_floor].tolist()
        if self._until_fit:
            self._until_fit -= len(power)
        elif self._levels:
            levels /= self._refit()
        return self._floored(power, levels, readings == Reading.DOUBT)

    def _floored(self, power: np.ndarray, levels: np.ndarray, has_risen: np.ndarray) -> Floored:
        floor = self._floor
        noise = floor.noise * levels[:, None] * hop_gains(self._bins, floor, power / levels[:, None])
        whitened = power / noise
        whitened[np.isnan(whitened) | has_risen[:, None]] = 1  # A rise would make a signal of the whole range
        ghosts = None
        if self._find_ghosts:
            ghosts = np.where(self._find_ghosts(power, noise), whitened - 1, 0)
            whitened -= ghosts
        return Floored(power, noise, whitened, ghosts, floor, has_risen)

    def _refit(self) -> np.float32:
        """The new floor is at the level that has lately been usual, which it gives."""
        usual, self._levels = np.float32(np.median(self._levels[-USUAL_LEVEL_SWEEPS:])), []
        history = np.array(self._history[-self._most_sweeps :]) * usual
        self._history, self._floor = list(history), fit_floor(self._bins, history)
        is_settled = len(history) == self._most_sweeps and self._floor.hop_wander <= LEAST_WANDER
        self._until_fit = max(int(len(history) * (1 if is_settled else REFIT_GROWTH)) - 1, 0)
        return usual
