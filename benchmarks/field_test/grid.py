"""The frames and bands that every detector is scored on, and the spectra on that grid.

This is plain NumPy and shares no code with the sensor, so a fault there cannot affect the test too.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BANDS = 16
BAND_BINS = 64
FFT_SIZE = BANDS * BAND_BINS
DC_BIN = FFT_SIZE // 2
FRAME_SAMPLES = 8 * FFT_SIZE
PFA = 0.01  # The false-alarm rate that every detector is asked for
MAX_FILE_CELLS = 400  # The most weight that one recording has, so that long ones do not decide the figures
BUSY, FREE, UNKNOWN = 1, 0, -1
WINDOW = np.hanning(FFT_SIZE + 1)[:-1]


class Decisions(NamedTuple):
    """What one detector said about one scene."""

    start_samples: np.ndarray  # [frame]
    end_samples: np.ndarray  # [frame]
    states: np.ndarray  # [frame, band]: BUSY, FREE or UNKNOWN


def spectra(samples: np.ndarray) -> np.ndarray:
    """Welch power, [frame, bin], from the lowest frequency up. A frame's bins sum to its mean power."""
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    segments = sliding_window_view(frames, FFT_SIZE, axis=1)[:, :: FFT_SIZE // 2]
    power = (np.abs(np.fft.fft(segments * WINDOW)) ** 2).mean(1)
    return np.fft.fftshift(power, axes=1) / (FFT_SIZE * (WINDOW**2).sum())


def band_means(power: np.ndarray) -> np.ndarray:
    """From [frame, bin] to [frame, band]."""
    return power.reshape(len(power), BANDS, BAND_BINS).mean(2)


def sliding(values: np.ndarray, width_bins: int, reduce: Callable[..., np.ndarray]) -> np.ndarray:
    """Applies `reduce` to a window of odd width around each bin, along the last axis."""
    padding = [(0, 0)] * (values.ndim - 1) + [(width_bins // 2, width_bins // 2)]
    return reduce(sliding_window_view(np.pad(values, padding, "edge"), width_bins, axis=-1), axis=-1)
