"""Tones and coloured noise, made a stretch at a time. Frequencies are in cycles a sample."""

import numpy as np
import scipy.fft

# Smooth functions of frequency are worked out at these points only.
RESPONSE_POINTS = 4096
COARSE_F = (np.arange(RESPONSE_POINTS) + 0.5) / RESPONSE_POINTS - 0.5
LEVEL_STEP = 64  # Samples between updates of what changes slowly
# Stretches of noise fade into each other over this many samples, since a hard join would fill a stop band.
NOISE_FADE = 1024


def step_times_s(first: int, count: int, rate_hz: float) -> np.ndarray:
    return np.arange(first, first + count, LEVEL_STEP) / rate_hz


def by_sample(steps: np.ndarray, count: int) -> np.ndarray:
    return np.repeat(steps.astype(np.float32), LEVEL_STEP)[:count]


def amplitude_by_bin(power: np.ndarray, size: int) -> np.ndarray:
    """From powers at `COARSE_F` to the bins of an FFT, in the FFT's own order."""
    bins_each = np.diff(np.arange(RESPONSE_POINTS + 1) * size // RESPONSE_POINTS)
    return scipy.fft.ifftshift(np.repeat(np.sqrt(power).astype(np.float32), bins_each))


def rise(count: int) -> np.ndarray:
    """From 0 to 1. Its square and that of its reverse add up to 1."""
    return np.sin((np.arange(count, dtype=np.float32) + 0.5) * np.float32(np.pi / 2 / count))


def tone(f: float, first: int, count: int, amplitude: complex = 1) -> np.ndarray:
    fine = np.exp(2j * np.pi * f * np.arange(LEVEL_STEP))
    coarse = amplitude * np.exp(2j * np.pi * (f * np.arange(first, first + count, LEVEL_STEP) % 1))
    return np.outer(coarse.astype(np.complex64), fine.astype(np.complex64)).ravel()[:count]


def white_noise(rng: np.random.Generator, count: int, power: float = 1) -> np.ndarray:
    values = rng.standard_normal(2 * count, np.float32)
    values *= np.float32(np.sqrt(power / 2))
    return values.view(np.complex64)


class ColouredNoise:
    """Gaussian noise whose density is given at `COARSE_F`."""

    def __init__(self, density: np.ndarray, rng: np.random.Generator) -> None:
        self._density, self._rng = density, rng
        self._tail: np.ndarray | None = None

    def read(self, count: int) -> np.ndarray:
        size = scipy.fft.next_fast_len(max(count + NOISE_FADE, RESPONSE_POINTS))
        bins = white_noise(self._rng, size)
        bins *= amplitude_by_bin(self._density, size)
        noise = scipy.fft.ifft(bins, norm="ortho", overwrite_x=True)
        if self._tail is not None:
            fade = rise(NOISE_FADE)
            noise[:NOISE_FADE] = noise[:NOISE_FADE] * fade + self._tail * fade[::-1]
        self._tail = noise[count : count + NOISE_FADE].copy()
        return noise[:count]
