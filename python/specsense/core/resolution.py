"""Choosing the FFT size and the frame's length."""

import math

from ..specsense_python import MAX_FFT_SIZE
from .units import format_hz

DEFAULT_INTEGRATION_S = 0.01
MIN_SENSING_FFT_SIZE = 64
USUAL_FFT_SIZE = 1024
WANTED_BINS_PER_BAND, FEWEST_BINS_PER_BAND = 16, 4
# Four FFTs at half overlap. With fewer, the noise in a bin hides all but strong signals.
WANTED_FRAME_LENGTHS = 2.5
# GNU Radio rounds a buffer up to whole pages of whole items, which is costly for odd sizes.
FLOATS_PER_PAGE, MOST_BUFFERED_BINS = 1024, 1 << 21


def _power_of_two_from(least: float) -> int:
    return 1 << max(0, math.ceil(math.log2(least) - 1e-9))


def whole_bins(name: str, bins: float) -> int:
    """A count that was worked out, such as a rate over a width, comes as a float."""
    if not (0 <= bins < 2**31 and bins == int(bins)):
        raise ValueError(f"{name} is {bins}: give a whole number of bins, up to {MAX_FFT_SIZE}")
    return int(bins)


def choose_fft_size(rate_hz: float, narrowest_hz: float, integration_s: float | None) -> int:
    """Enough bins for the narrowest band, or fewer if a short frame leaves no room for them."""
    bands = rate_hz / narrowest_hz
    least = max(MIN_SENSING_FFT_SIZE, _power_of_two_from(FEWEST_BINS_PER_BAND * bands))
    if least > MAX_FFT_SIZE:
        raise ValueError(
            f"a band of {format_hz(narrowest_hz)} is too narrow at this sample rate: the minimum is "
            f"{format_hz(FEWEST_BINS_PER_BAND * rate_hz / MAX_FFT_SIZE, 3)}. Widen it, or lower the rate"
        )
    wanted = min(MAX_FFT_SIZE, _power_of_two_from(WANTED_BINS_PER_BAND * bands))
    size = max(USUAL_FFT_SIZE, wanted)
    # With no time given, the frame grows before the bands lose bins.
    smallest = least if integration_s else max(least, wanted)
    while (
        size > smallest and WANTED_FRAME_LENGTHS * size > (integration_s or DEFAULT_INTEGRATION_S) * rate_hz
    ):
        size //= 2
    return size


def check_fft_size(fft_size: int) -> None:
    if not MIN_SENSING_FFT_SIZE <= fft_size <= MAX_FFT_SIZE:
        raise ValueError(f"the FFT size is {fft_size}: use {MIN_SENSING_FFT_SIZE} to {MAX_FFT_SIZE}")
    if fft_size % (step := _power_of_two_from(fft_size * FLOATS_PER_PAGE / MOST_BUFFERED_BINS)):
        raise ValueError(f"the FFT size is {fft_size}: a size this large must be a multiple of {step}")


def check_resolution(rate_hz: float, narrowest_hz: float, fft_size: int, integration_s: float) -> None:
    check_fft_size(fft_size)
    if rate_hz / fft_size > narrowest_hz * (1 + 1e-9):
        raise ValueError(
            f"an FFT of {fft_size} has bins wider than the narrowest band, {format_hz(narrowest_hz)}: "
            "use a larger FFT size"
        )
    if not integration_s * rate_hz >= fft_size / 2:
        raise ValueError(
            f"an integration of {integration_s:g} s is too short for an FFT of {fft_size}: "
            f"use at least {fft_size / rate_hz:.3g} s, or wider bands"
        )


def default_integration_s(rate_hz: float, fft_size: int) -> float:
    return max(DEFAULT_INTEGRATION_S, WANTED_FRAME_LENGTHS * fft_size / rate_hz)


def whole_ffts_samples(sample_count: int, fft_size: int, overlap: float) -> int:
    """The longest frame that fits in so many samples. `psd` rounds to the nearest, which may not fit."""
    hop = fft_size - int(fft_size * overlap)
    return fft_size + (sample_count - fft_size) // hop * hop
