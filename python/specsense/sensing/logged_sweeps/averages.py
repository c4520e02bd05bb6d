"""How many FFTs each level is the mean of, measured from how the levels scatter.

The sixth field of a row cannot tell: each program means something else by it, and a real receiver's
levels scatter more than its count would have them.
"""

from functools import cache

import numpy as np
from scipy import special

from .noise import HANN_VARIANCE

# No receiver holds its shape to better than 2%, as lib/statistics.h has it, so more would change nothing.
MAX_AVERAGES = 2500.0
# Signals change few pairs from one sweep to the next. Across a crowded band they change most.
NOISE_SHARE_IN_TIME, NOISE_SHARE_IN_FREQUENCY = 0.5, 0.25
# Windows correlate adjacent bins. At this distance a Hann window's are correlated by 3%.
APART_BINS = 2
# Sums of so many bins show whether the window correlates them more than the Hann window of the models.
SUMMED_BINS = 4
# The median of so many pairs is good to 1%.
ENOUGH_PAIRS = 1 << 14
ERRORS_ALLOWED_FOR = 1.5  # Standard errors, by which the spread is raised
_AVERAGES = np.geomspace(0.25, 100 * MAX_AVERAGES, 100)


@cache
def _spreads(share: float) -> np.ndarray:
    """For each number of averages, what that share of the absolute log ratios of noise stay under."""
    return np.log(special.fdtri(2 * _AVERAGES, 2 * _AVERAGES, (1 + share) / 2))


def _spread(log_ratios: np.ndarray, share: float) -> tuple[float, float]:
    """What that share of them stay under, or NaN if there are none, and that figure's relative error."""
    sizes = np.abs(log_ratios)
    sizes = sizes[sizes > 0]  # A level that was copied says nothing of the noise
    if not len(sizes):
        return np.nan, np.nan
    return float(np.quantile(sizes, share)), np.sqrt((1 - share) / (share * len(sizes)))


def _averages_of(log_ratios: np.ndarray, share: float) -> float:
    """The averages at which noise would differ as the closest of these pairs do. Few make it err low."""
    spread, error = _spread(log_ratios, share)
    if np.isnan(spread):
        return MAX_AVERAGES if (log_ratios == 0).any() else 1.0
    spread *= 1 + ERRORS_ALLOWED_FOR * error
    return float(np.exp(np.interp(-spread, -_spreads(share), np.log(_AVERAGES))))


def _bounded(averages: float) -> float:
    return min(max(averages, 1.0), MAX_AVERAGES)


def averages_across_frequency(power: np.ndarray) -> float:
    """For a first sweep. The receiver's shape counts as scatter here, so it errs low."""
    return _bounded(_averages_of(np.log(power[APART_BINS:] / power[:-APART_BINS]), NOISE_SHARE_IN_FREQUENCY))


def averages_across_time(power: np.ndarray) -> float:
    """By sweep and bin, with two sweeps or more."""
    changes = np.diff(np.log(power[-(2 + ENOUGH_PAIRS // power.shape[1]) :]), axis=0)
    cells = changes[:, : power.shape[1] // SUMMED_BINS * SUMMED_BINS].reshape(-1, SUMMED_BINS)
    of_cells, of_bins = (_spread(each, NOISE_SHARE_IN_TIME)[0] for each in (cells.mean(axis=1), changes))
    beyond_hann = SUMMED_BINS * (of_cells / of_bins) ** 2 / (HANN_VARIANCE - 1 / SUMMED_BINS)
    return _bounded(_averages_of(changes, NOISE_SHARE_IN_TIME) / float(np.fmax(beyond_hann, 1)))
