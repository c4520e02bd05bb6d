"""One spectrum of a whole sweep, from those of its hops."""

import math

import numpy as np

from ...core.units import decibels
from .hops import HopPlan

# Over what the hops see, and over a span that has gaps between its ranges.
WANTED_BINS, MOST_BINS = 8192, 65536


def stitched_bins(span_hz: float, hops: HopPlan, hop_bin_hz: float) -> int:
    """No finer than half the hops' own bins, so that each holds at least one of them."""
    seen_hz = min(span_hz, len(hops.centers_hz) * hops.width_hz)
    return min(MOST_BINS, math.ceil(span_hz / max(2 * hop_bin_hz, seen_hz / WANTED_BINS) - 1e-9))


class StitchedSpectrum:
    def __init__(self, low_hz: float, high_hz: float, bins: int) -> None:
        self._low_hz, self._bin_hz = low_hz, (high_hz - low_hz) / bins
        self._density, self._count = np.zeros((2, bins))

    def add(self, frequencies_hz: np.ndarray, density: np.ndarray) -> None:
        bins = np.floor((frequencies_hz - self._low_hz) / self._bin_hz).astype(int)
        inside = (bins >= 0) & (bins < len(self._density))
        np.add.at(self._density, bins[inside], density[inside])
        np.add.at(self._count, bins[inside], 1)

    def decibels(self) -> np.ndarray:
        """NaN where nothing was measured."""
        power = self._density / np.maximum(self._count, 1) * self._bin_hz
        return np.where(self._count > 0, decibels(power), np.nan).astype(np.float32)
