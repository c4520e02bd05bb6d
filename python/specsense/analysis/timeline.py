"""Airtime and observed time for each channel, in bins of time that widen as a survey grows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import UNKNOWN
from .duty import ratio
from .fusion import Cells
from .tally import BandIndex, Tally

MINUTE_S, HOUR_S = 60, 3600
MAX_BINS = 2048
MAX_CELLS = 1 << 21
FEWEST_BINS = 32
CELLS_A_BIN = 4  # Finer cells of fused sensors are summed first, which blurs a bin's edge by an eighth of it
CELLS_AT_ONCE = 256
# Widths double, but for these steps, which keep them whole parts of an hour.
_STEPS = {60: 5, 300: 3, 900: 4}


class BusyHour(NamedTuple):
    """For each channel, and last for their mean. NaN where no hour was observed."""

    start_s: np.ndarray
    duty_cycle: np.ndarray


def mean_over_channels(duty: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(duty, axis=-1), (~np.isnan(duty)).sum(axis=-1))


class Room(NamedTuple):
    """A timeline's first width of a bin, and the most bins times channels that it keeps."""

    width_s: float
    cells: int


FOR_PICTURES = Room(MINUTE_S / 2**24, MAX_CELLS)
# Bins have widened to this before a survey is an hour long, so finer ones would only take time.
FOR_BUSY_HOUR = Room(MINUTE_S / 32, MAX_CELLS)
FOR_ONE_OF_MANY = Room(MINUTE_S, 1 << 18)  # 2 MB, since each of 200 sensors has a timeline


class Timeline:
    def __init__(self, room: Room) -> None:
        self.index = BandIndex()
        self.width_s, self._most_cells = room
        self.dated = False
        self.left_out_undated = False
        self._resolves_hours = True
        self._bins: dict[int, np.ndarray] = {}  # Seconds observed and on the air, by column

    def add(self, tally: Tally, cells: Sequence[Cells] = ()) -> None:
        """Undated times have no place among dated ones, which win. A fused tally comes with its `cells`."""
        if tally.dated != self.dated:
            self.left_out_undated |= bool(self._bins)
            if self.dated:
                return
            self.dated, self._bins = True, {}
        kept, columns = self.index.place(tally.bands)
        if cells:
            column_of = np.full(len(tally.bands), -1)
            column_of[kept] = columns
            for each in cells:
                self._add_cells(each, column_of[each.columns])
            return
        if frames := tally.detail:
            start_s, length_s, state = frames.start_s, frames.length_s, frames.state[:, kept]
            seconds = np.stack([state != UNKNOWN, frames.airtime[:, kept]]) * length_s[:, None]
        else:
            start_s, length_s = np.array([tally.start_s]), np.array([tally.end_s - tally.start_s])
            seconds = np.stack([tally["observed_s"], tally["air_s"]])[:, None, kept]
        self._spread(start_s, length_s, seconds, columns)

    def blur(self, period_s: float) -> None:
        """For a store's sums of hours or of days, within which no busy hour can be said to begin."""
        while self.width_s < HOUR_S <= period_s:
            self._widen()
        self._resolves_hours &= period_s <= HOUR_S

    def _add_cells(self, cells: Cells, columns: np.ndarray) -> None:
        count = cells.air_s.shape[1]
        self._make_room(count * cells.step_s)
        firsts = np.arange(0, count, max(1, int(self.width_s / CELLS_A_BIN / cells.step_s)))
        start_s, length_s = (
            cells.start_s + firsts * cells.step_s,
            np.diff(firsts, append=count) * cells.step_s,
        )
        kept = columns >= 0
        seconds = np.stack(
            [np.add.reduceat(each, firsts, 1)[kept].T for each in (cells.observed_s, cells.air_s)]
        )
        for first in range(0, len(firsts), CELLS_AT_ONCE):
            rows = slice(first, first + CELLS_AT_ONCE)
            self._spread(start_s[rows], length_s[rows], seconds[:, rows], columns[kept])

    def _make_room(self, length_s: float) -> int:
        """Widens the bins until that time fits in them. Gives how many there may be."""
        most_bins = min(max(self._most_cells // len(self.index.bands), FEWEST_BINS), MAX_BINS)
        while length_s > most_bins * self.width_s:
            self._widen()
        return most_bins

    def _spread(
        self, start_s: np.ndarray, length_s: np.ndarray, seconds: np.ndarray, columns: np.ndarray
    ) -> None:
        """`seconds` are those observed and those on the air, each by stretch of time and then by column."""
        most_bins = self._make_room(length_s.sum())
        first, last = (
            (start_s // self.width_s).astype(int),
            ((start_s + length_s) // self.width_s).astype(int),
        )
        touched = np.unique(np.minimum(first[:, None] + np.arange((last - first).max() + 1), last[:, None]))
        edges_s = touched[:, None] * self.width_s - start_s
        shares = np.clip((edges_s + self.width_s) / length_s, 0, 1) - np.clip(edges_s / length_s, 0, 1)
        shares[shares < 1e-4] = 0  # Rounding must not make a bin look observed
        for number, share in zip(touched.tolist(), shares, strict=True):
            rows = np.flatnonzero(share)
            values = share[rows] @ seconds[:, rows]
            if values.any():
                self._bins[number] = self._full(self._bins.get(number))
                self._bins[number][:, columns] += values
        while len(self._bins) > most_bins:
            self._widen()

    def _full(self, values: np.ndarray | None) -> np.ndarray:
        if values is None:
            return np.zeros((2, len(self.index.bands)), np.float32)
        missing = len(self.index.bands) - values.shape[1]
        return np.pad(values, ((0, 0), (0, missing))) if missing else values

    def _merged(self, step: int) -> dict[int, np.ndarray]:
        merged: dict[int, np.ndarray] = {}
        for number, values in self._bins.items():
            merged[number // step] = self._full(merged.get(number // step)) + self._full(values)
        return merged

    def _widen(self) -> None:
        step = _STEPS.get(round(self.width_s), 2)
        self._bins, self.width_s = self._merged(step), self.width_s * step

    def grid(self, most_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Edges in time, and the duty cycle by time and column; NaN where not observed."""
        most_rows = min(most_rows, max(FEWEST_BINS, MAX_CELLS // len(self.index.bands)))
        step = (max(self._bins, default=0) - min(self._bins, default=0)) // most_rows + 1
        bins = self._merged(step)
        first, last = min(bins, default=0), max(bins, default=0)
        duty = np.full((last - first + 1, len(self.index.bands)), np.nan, np.float32)
        for number, (observed_s, air_s) in bins.items():
            duty[number - first] = ratio(air_s, observed_s)
        return np.arange(first, last + 2) * step * self.width_s, duty

    def busy_hour(self, left_out: np.ndarray) -> BusyHour:
        """The busiest 60 minutes, of those observed at least half as long as the best observed.

        `left_out` marks the channels that have no duty cycle.
        """
        columns = len(self.index.bands) + 1
        span_s = (max(self._bins, default=0) - min(self._bins, default=0) + 1) * self.width_s
        if not self._bins or not self._resolves_hours or not self.width_s <= HOUR_S <= span_s:
            return BusyHour(np.full(columns, np.nan), np.full(columns, np.nan))
        width_s = max(self.width_s, MINUTE_S)
        bins, per_hour = self._merged(round(width_s / self.width_s)), round(HOUR_S / width_s)
        numbers = np.array(sorted(bins), int)
        sums = np.array([self._full(None), *(bins.pop(number) for number in numbers)], float)
        np.cumsum(sums, axis=0, out=sums)
        starts = np.unique(np.minimum(numbers, numbers[-1] - per_hour + 1))
        hours = sums[np.searchsorted(numbers, starts + per_hour)]
        hours -= sums[np.searchsorted(numbers, starts)]
        observed_s = hours[:, 0] * ~left_out
        duty = ratio(hours[:, 1], observed_s)
        duty = np.column_stack([duty, mean_over_channels(duty)])
        observed_s = np.column_stack([observed_s, observed_s.sum(axis=1)])
        duty[observed_s < observed_s.max(axis=0) / 2] = np.nan
        best = np.nan_to_num(duty, nan=-1).round(5).argmax(axis=0)
        best_duty = duty[best, np.arange(columns)]
        return BusyHour(np.where(best_duty > 0, starts[best] * width_s, np.nan), best_duty)
