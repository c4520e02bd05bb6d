"""A sweep's bins: which hops are alike, and how they join into one spectrum."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...core.resolution import FLOATS_PER_PAGE, MIN_SENSING_FFT_SIZE
from ...sources.sweep_logs.layout import Layout
from ...specsense_python import CELL_BINS, MAX_FFT_SIZE

# Empty bins before each range, so that a signal at the end of one does not run on into the next.
SPACER_BINS = 2 * CELL_BINS
HACKRF_ROW_HZ = 5e6


class SweepBins:
    """The bins of the hops, merged if they are too many, and the places of those that are used.

    The stages take equal bins with no gap, so they get the used bins side by side. A place counts bins
    from the start of that joined spectrum.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._centers_hz = layout, layout.stated_hz.mean(axis=1)
        self.merged = 1  # Of the log's bins in each of these
        while not self._lay_out():
            self.merged = max(self.merged + 1, math.floor(layout.bins.sum() / MAX_FFT_SIZE))
            if self.merged > layout.bins.max():
                raise ValueError("a sweep has too many separate frequency ranges: log fewer in one file")

    def _lay_out(self) -> bool:
        """Tells whether the joined spectrum is short enough."""
        layout = self._layout
        self.counts = np.maximum(layout.bins // self.merged, 1)  # In each hop
        self.starts = np.cumsum(self.counts) - self.counts
        self.hop_of = hop = np.repeat(np.arange(len(self.counts)), self.counts)
        within = np.arange(len(hop)) - self.starts[hop]
        first, end = ((within + edge) * layout.bins[hop] // self.counts[hop] for edge in (0, 1))
        self._merged_from, self._merged_counts = layout.starts[hop] + first, (end - first).astype(np.float32)
        low_hz, high_hz = (layout.low_hz[hop] + edge * layout.bin_hz[hop] for edge in (first, end))
        self.center_hz = (low_hz + high_hz) / 2
        self.bin_hz = float(np.median(high_hz - low_hz))
        self.hop_hz = float(np.median(layout.high_hz - layout.low_hz))

        # Where hops overlap, each answers for its own side of the middle.
        borders_hz = np.r_[-np.inf, (layout.high_hz[:-1] + layout.low_hz[1:]) / 2, np.inf]
        borders_hz = np.maximum.accumulate(borders_hz)
        self.used = np.flatnonzero(
            (self.center_hz >= borders_hz[hop]) & (self.center_hz < borders_hz[hop + 1])
        )
        low_hz, high_hz = low_hz[self.used], high_hz[self.used]
        is_apart = low_hz[1:] - high_hz[:-1] > self.bin_hz / 2
        high_hz[:-1][~is_apart] = low_hz[1:][~is_apart] = ((high_hz[:-1] + low_hz[1:]) / 2)[~is_apart]
        self.range_of = np.r_[0, np.cumsum(is_apart)]  # For each used bin
        places = np.arange(len(self.used)) + SPACER_BINS * (self.range_of + 1)
        self.size = _fft_size_for(int(places[-1]) + 1)
        self.places = places
        ends = np.r_[np.flatnonzero(is_apart), -1]
        self._edges_hz = np.sort(np.r_[low_hz, high_hz[ends]])
        self._edge_places = np.sort(np.r_[places, places[ends] + 1])
        self.ranges_hz = np.column_stack([low_hz[np.r_[0, ends[:-1] + 1]], high_hz[ends]])
        return self.size <= MAX_FFT_SIZE

    @property
    def has_ghosts(self) -> bool:
        """Whether the writer's FFT is known, and with it where a signal's leakage and aliases fall."""
        return self._layout.is_rtl_power and self.merged == 1 and len(set(self.counts.tolist())) == 1

    @property
    def span_hz(self) -> tuple[float, float]:
        """As the log states it."""
        stated_hz = self._layout.stated_hz
        return float(stated_hz.min()), float(stated_hz.max())

    def hop_center_hz(self, hz: float) -> float:
        """Of the hop whose centre is nearest."""
        return float(self._centers_hz[np.abs(self._centers_hz - hz).argmin()])

    def merge(self, power: np.ndarray) -> np.ndarray:
        """From the log's bins to these, by sweep. The result is the mean of each one's levels."""
        if self.merged == 1:
            return power
        return np.add.reduceat(power, self._merged_from, axis=1) / self._merged_counts

    def joined(self, values: np.ndarray, fill: float) -> np.ndarray:
        """By sweep and place, with `fill` around the ranges."""
        result = np.full((len(values), self.size), fill, np.float32)
        result[:, self.places] = values[:, self.used]
        return result

    def place_of(self, hz: np.ndarray) -> np.ndarray:
        return np.interp(hz, self._edges_hz, self._edge_places)

    def hz_at(self, places: np.ndarray) -> np.ndarray:
        """A place between two ranges stands for the nearer end."""
        after = np.clip(np.searchsorted(self._edge_places, places), 1, len(self._edge_places) - 1)
        low, high = self._edge_places[after - 1], self._edge_places[after]
        places = np.where(high - low > 1, np.where(places - low < high - places, low, high), places)
        return np.interp(places, self._edge_places, self._edges_hz)

    @cached_property
    def alike_hops(self) -> list[np.ndarray]:
        """For each kind of hop, its bins by hop. Those of a kind lie in one part of the receiver's span."""
        low_hz, high_hz, _ = np.array(self._layout.hops).T
        kind = 2 * self.counts
        # hackrf_sweep tunes twice in each 20 MHz, and writes a row from each side of the centre each time.
        if (high_hz - low_hz == HACKRF_ROW_HZ).all():
            begins = np.r_[True, low_hz[1:] != high_hz[:-1]]
            kind += ((low_hz - np.maximum.accumulate(low_hz * begins)) // (2 * HACKRF_ROW_HZ) % 2).astype(int)
        return [self.starts[kind == each, None] + np.arange(each // 2) for each in np.unique(kind)]

    @cached_property
    def ranges(self) -> list[np.ndarray]:
        """The bins of the hops that make up each range, whether or not they are used."""
        first_hops = np.unique(self.hop_of[self.used[np.r_[True, np.diff(self.range_of) > 0]]])
        return [np.arange(*ends) for ends in pairwise([0, *self.starts[first_hops[1:]], len(self.hop_of)])]


def _fft_size_for(bins: int) -> int:
    """GNU Radio's buffers are whole pages of whole items, so a long item must be a round size."""
    step = min(FLOATS_PER_PAGE, max(MIN_SENSING_FFT_SIZE, 1 << max(bins.bit_length() - 4, 0)))
    return -(-bins // step) * step
