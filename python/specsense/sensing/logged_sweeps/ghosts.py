"""Power that rtl_power shows where nothing was sent: its window's leakage, and aliases of the next hop.

By default it has no window and crops nothing, so a strong station shows across its hop, and again one
sample rate away.
"""

import numpy as np

from .bins import SweepBins
from .noise import NEPERS_PER_DB

# Without a window, a bin of a noise-like signal leaks 1 / (2 pi^2 d^2) into one that is d bins away.
# A carrier midway between two bins leaks 2.5 times what those two would.
LEAKAGE_MARGIN = 3
NEAREST_LEAK_BINS = 2  # A signal may as well have a part in the next bin
# A hop had no window if bins that should be raised by 3 dB hold on average this share of their leakage.
TELLING_LEAK, UNWINDOWED_SHARE = 1.0, 0.4
# The RTL2832's filter is 6 dB down at the edge of the span, and falls by more than 15 dB in each tenth of
# the rate beyond it.
EDGE_LOSS_DB, LOSS_DB_PER_RATE = 6, 150
OTHER_END_RATIO = 4  # Two adjacent bins of one signal are taken to be within this of each other
LEAST_GHOST = 0.1  # Over the noise. Less is left to count as noise does


class Ghosts:
    """Call it with power and noise, by sweep and bin. It tells where a ghost explains all of the excess."""

    def __init__(self, bins: SweepBins) -> None:
        self._count = count = int(bins.counts[0])
        self._fft_size = size = 1 << (count - 1).bit_length()
        distance = np.minimum(np.arange(size), size - np.arange(size))
        leakage = 0.5 / (size * np.sin(np.pi * np.maximum(distance, 1) / size)) ** 2
        self._leakage = np.fft.rfft(leakage * (distance >= NEAREST_LEAK_BINS))

        offsets = (np.arange(len(bins.hop_of)) % count - count // 2) / size  # Over the sample rate
        source_hz = bins.center_hz - np.where(offsets < 0, -1, 1) * size * bins.bin_hz
        used_hz = bins.center_hz[bins.used]
        above = np.clip(np.searchsorted(used_hz, source_hz), 1, len(used_hz) - 1)
        self._sources = bins.used[above - 1], bins.used[above]
        loss_db = np.maximum(LOSS_DB_PER_RATE * (0.5 - np.abs(offsets)), EDGE_LOSS_DB)
        is_logged = np.abs(used_hz[above] - source_hz) < 1.5 * bins.bin_hz
        self._alias_gain = (is_logged * np.exp(-NEPERS_PER_DB * loss_db)).astype(np.float32)

    def __call__(self, power: np.ndarray, noise: np.ndarray) -> np.ndarray:
        excess = np.fmax(power - noise, 0)
        aliases = np.maximum(*(excess[:, each] for each in self._sources)) * self._alias_gain
        if self._count == self._fft_size:
            aliases[:, :: self._count] += self._from_other_end(excess)
        ghosts = aliases + LEAKAGE_MARGIN * self._leaked(excess, noise)
        return (ghosts > LEAST_GHOST * noise) & (excess < ghosts) & (excess > 0)

    def _from_other_end(self, excess: np.ndarray) -> np.ndarray:
        """A hop's first bin is both of its ends. What is at its low end shows in the hop below as well."""
        tops = excess[:, self._count - 1 :: self._count]
        below = np.hstack([tops[:, :1], tops[:, :-1]])
        return np.where(below < tops / OTHER_END_RATIO, OTHER_END_RATIO * tops, 0)

    def _leaked(self, excess: np.ndarray, noise: np.ndarray) -> np.ndarray:
        by_hop = excess.reshape(-1, self._count).astype(float)
        leaked = np.fft.irfft(np.fft.rfft(by_hop, self._fft_size) * self._leakage)[:, : self._count]
        is_telling = leaked > TELLING_LEAK * noise.reshape(by_hop.shape)
        shown = np.minimum(np.divide(by_hop, leaked, where=is_telling, out=np.zeros_like(leaked)), 1)
        has_window = shown.sum(axis=1) < UNWINDOWED_SHARE * is_telling.sum(axis=1)
        leaked[has_window] = 0
        return leaked.reshape(excess.shape)
