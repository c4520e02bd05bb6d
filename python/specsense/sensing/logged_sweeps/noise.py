"""The statistics of noise in a mean of several FFTs, whose power has a gamma distribution."""

from functools import lru_cache

import numpy as np
from scipy import special

NEPERS_PER_DB = np.log(10) / 10
# The lowest fifth of a set of levels is taken for noise, so signals may fill the rest.
SURELY_NOISE_SHARE = 0.2
GAP_SHARE = 0.1  # Or across a crowded band, whose floor shows only between the stations
# Until the values that are in hold 12 FFTs, their mean is so unsure that the cut is at one in a million.
FEW_AVERAGES, RARE_SHARE = 12, 1e-6
# Noise passes the cut of `noise_mean` in one value of 200. The cut is rarer while under about 20 values
# are in, since those were chosen for being low.
KEPT_SHARE, FEW_VALUES = 0.995, 20
LOW_SIGMAS = 3.5  # Noise is never this far under the top of its lowest fifth
# A Hann window correlates adjacent bins, and the sum of many varies this much more for it.
HANN_VARIANCE = 1.94
# The median of n absolute values has a relative error of this over the root of n.
MEDIAN_ERROR = 1.17


def with_ripple(averages: float, ripple: float) -> float:
    """The averages of noise that would vary as much as this does with that relative ripple on it."""
    return 1 / (1 / averages + ripple**2)


def quantile(averages: float | np.ndarray, sigmas: float) -> float | np.ndarray:
    """What noise of mean 1 reaches. Cube roots of power are nearly Gaussian (Wilson and Hilferty)."""
    return np.maximum(1 - 1 / (9 * averages) + sigmas / (3 * np.sqrt(averages)), 0) ** 3


@lru_cache(maxsize=32)
def _cuts(averages: float, most: int) -> tuple[np.ndarray, float]:
    """How far one more value may lie above the mean of 1 to `most`, and the mean of what is kept."""
    counts = np.unique(
        np.r_[np.arange(1, FEW_AVERAGES + 1), np.geomspace(FEW_AVERAGES, most + FEW_AVERAGES, 10)]
    )
    passed = np.where(
        averages * counts < FEW_AVERAGES, RARE_SHARE, (1 - KEPT_SHARE) * counts / (counts + FEW_VALUES)
    )
    cuts = special.fdtri(2 * averages, 2 * averages * counts, 1 - passed)
    kept_mean = special.gammainc(averages + 1, special.gammaincinv(averages, KEPT_SHARE)) / KEPT_SHARE
    all_cuts = np.exp(np.interp(np.log(np.arange(1, most + 1)), np.log(counts), np.log(cuts)))
    return all_cuts.astype(np.float32), float(kept_mean)


def noise_mean(
    power: np.ndarray, averages: float, surely_noise: float = SURELY_NOISE_SHARE
) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis, the mean of the values that hold only noise, and their count. NaN is left out.

    Values are taken in from the lowest up, until one is too high to be noise of the mean so far. This is
    known as forward consecutive mean excision.
    """
    ordered = np.sort(power, axis=-1)  # NaN goes last
    counts = np.arange(1, ordered.shape[-1] + 1, dtype=np.float32)
    cuts, kept_mean = _cuts(float(f"{averages:.2g}"), len(counts))
    known = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    # A few values far under the rest, as from a hop that failed, are not let to pull the mean down.
    sure = np.take_along_axis(ordered, (surely_noise * np.maximum(known - 1, 0)).astype(int), -1)
    np.copyto(ordered, sure, where=ordered < sure * float(quantile(averages, -LOW_SIGMAS)))
    means = np.cumsum(ordered, axis=-1) / counts
    is_last = counts >= known
    is_last[..., :-1] |= (ordered[..., 1:] > (means * cuts)[..., :-1]) & (counts[:-1] >= surely_noise * known)
    last = is_last.argmax(axis=-1, keepdims=True)
    return np.take_along_axis(means, last, -1)[..., 0] / kept_mean, np.minimum(last + 1, known)[..., 0]


def median(values: np.ndarray, default: float) -> float:
    """Of those that are not NaN."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else default
