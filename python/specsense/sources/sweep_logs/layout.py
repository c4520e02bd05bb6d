"""The hops that make up a sweep, and the frequency of each of their levels."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .rows import BIN_ROUNDING_HZ, Hop, Row

# Beyond this, a level is a program's mark for no power, or a slip. It also keeps sums within a float.
MAX_LEVEL_DB = 250
# Rounding to 0.01 dB leaves a float this close to a multiple of that.
ROUNDED_DB = 1e-4


@dataclass(frozen=True, eq=False)
class Layout:
    """Levels lie in one array: hop after hop in ascending order, each with its bins in ascending order."""

    hops: list[Hop]  # As the log states them
    low_hz: np.ndarray  # For each hop, the lower edge of its first bin
    bin_hz: np.ndarray
    bins: np.ndarray
    ppm: float
    is_rtl_power: bool  # Whose rows are the middle of an FFT that has a power of two

    @property
    def starts(self) -> np.ndarray:
        """Of each hop in the array."""
        return np.cumsum(self.bins) - self.bins

    @property
    def high_hz(self) -> np.ndarray:
        return self.low_hz + self.bins * self.bin_hz

    @property
    def stated_hz(self) -> np.ndarray:
        """By hop, the low and the high edge."""
        return np.array(self.hops)[:, :2] * (1 + self.ppm * 1e-6)

    @cached_property
    def _places(self) -> dict[Hop, tuple[int, int]]:
        return dict(zip(self.hops, zip(self.starts.tolist(), self.bins.tolist(), strict=True), strict=True))

    def power_of(self, sweeps: Sequence[list[Row]]) -> np.ndarray:
        """By sweep and bin: linear, with NaN for what the rows lack."""
        size, places = int(self.bins.sum()), self._places
        levels_db = array("f", [np.nan]) * (len(sweeps) * size)
        for index, rows in enumerate(sweeps):
            for _, hop, row_db in rows:
                start, bins = places[hop]
                if len(row_db) >= bins:
                    start += index * size
                    levels_db[start : start + bins] = row_db[:bins]
        all_db = np.frombuffer(levels_db, np.float32).reshape(len(sweeps), size)
        all_db[~(np.abs(all_db) < MAX_LEVEL_DB)] = np.nan
        return np.exp(all_db * np.float32(np.log(10) / 10))


def _bins_of(rows: Sequence[Row]) -> int:
    """Of one hop, without the last level if that comes twice."""
    hop, written = rows[0].hop, max(len(row.levels_db) for row in rows)
    ends = [row.levels_db[-2:] for row in rows if len(row.levels_db) == written]
    may_repeat = written > max(1, hop.stated_bins + 0.5)
    return written - bool(may_repeat and not any(abs(last - before) > 0 for before, last in ends))


def _is_rtl_power(rows: Iterable[Row], bins: dict[Hop, int]) -> bool:
    """It alone copies the bin above the centre over the one on it."""
    pairs = [
        row.levels_db[bins[row.hop] // 2 :][:2] for row in rows if len(row.levels_db) > bins[row.hop] > 2
    ]
    known = [pair for pair in pairs if math.isfinite(sum(pair))]
    return bool(known) and all(on == above for on, above in known)


def _is_soapy_power(row: Row) -> bool:
    """It alone does not round its levels."""
    levels_db = np.array(row.levels_db, float)
    finite_db = levels_db[np.isfinite(levels_db)]
    return bool((np.abs(finite_db - finite_db.round(2)) > ROUNDED_DB).any())


def layout_of(rows: Sequence[Row], ppm: float) -> Layout:
    by_hop: dict[Hop, list[Row]] = {}
    for row in rows:
        by_hop.setdefault(row.hop, []).append(row)
    hops = sorted(by_hop)
    counts = {hop: _bins_of(by_hop[hop]) for hop in hops}
    bins, (low_hz, high_hz, bin_hz) = np.array(list(counts.values())), np.array(hops).T
    exact_hz = (high_hz - low_hz) / bins
    bin_hz = np.where(np.abs(exact_hz - bin_hz) <= 2 * BIN_ROUNDING_HZ, exact_hz, bin_hz)
    is_rtl_power = _is_rtl_power(rows, counts)
    # These two put the centre of their first bin on the low edge.
    first_hz = (low_hz + high_hz - (bins + (is_rtl_power or _is_soapy_power(rows[0]))) * bin_hz) / 2
    scale = 1 + ppm * 1e-6
    return Layout(hops, scale * first_hz, scale * bin_hz, bins, ppm, is_rtl_power)
