"""What the receiver does to each hop alike: the droop of its filter, and its spurs."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from .noise import HANN_VARIANCE, NEPERS_PER_DB, SURELY_NOISE_SHARE, median, noise_mean, quantile, with_ripple
from .one_tuning import floor_of_one_tuning

# With fewer hops, stations may well lie at the same place in all of them.
FEWEST_RECURRING_HOPS = 4
# The shapes of a real RTL-SDR's hops differ by about 0.3 dB.
SHAPE_RIPPLE = 0.3 * NEPERS_PER_DB
# Bins are pooled until they hold so many FFTs, which gives the shape to 0.2 dB.
POOLED_AVERAGES = 400
# Stations on a raster can recur in each hop too. What is narrower than this share of it is not the filter's.
OPENING_SHARE = 0.25
# A spur stands 1.5 dB above the shape, and further than noise gets once in 30,000.
SPUR_RATIO, SPUR_SIGMAS = 1.4, 4
# Stations differ by tens of dB. So a line that is within 1.5 dB of one height in most hops is a spur.
# Two bins of a line lie within 3 dB of its peak, or three with a wide window.
LINE_SPREAD, LINE_BINS = 1.4, 3
# So is anything else within 6 dB, unless it takes more of a hop than this share, or than two bins.
SPUR_SPREAD, MOST_SPUR_SHARE, MOST_SPUR_BINS = 4.0, 0.06, 2
# A receiver that takes out DC leaves a notch of so many bins, which says nothing of its filter.
NOTCH_BINS, FEWEST_BINS_AROUND_NOTCH = 3, 16
# A hop 3 dB above the low ones may be filled by a signal. Under 1% of its own bins lie as low as a gap.
RAISED_HOP, GAP_SIGMAS = 2, 2.5
RUN_SHARE = 0.05  # Of a hop, over which a roll-off changes by little more than 2 dB
ROLL_OFF_SHARE = 0.25  # Of a hop, at either end
ROLL_OFF_RISK = 0.02  # That noise alone seems to roll off at one end. Too low a floor makes false alarms


class HopShape(NamedTuple):
    smooth: np.ndarray  # For each bin of a hop, over the hop's level
    spurs: np.ndarray  # The factor by which a spur raises it, or 1


def _filled(values: np.ndarray) -> np.ndarray:
    """With straight lines where it has NaN."""
    known = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), known, values[known]) if len(known) else np.ones(len(values))


def _slope_bound(levels: np.ndarray, averages: float, reach: int) -> np.ndarray:
    """The most that each of the first bins can be, if the noise rises from each bin to the next.

    It is then no more than the mean of any bins from there on. A steep slope is best bounded by few of them,
    and level ground by many.
    """
    sums, firsts = np.r_[0, np.cumsum(levels)], np.arange(reach)
    counts = 1 << np.arange(reach.bit_length() + 1)[:, None]
    sigmas = special.ndtri(ROLL_OFF_RISK / reach)
    least = counts * quantile(averages * np.maximum(counts / HANN_VARIANCE, 1), sigmas)
    with np.errstate(divide="ignore"):
        return ((sums[firsts + counts] - sums[firsts]) / least).min(axis=0)


def _roll_off(relative: np.ndarray, averages: float) -> np.ndarray:
    """How far each bin surely lies under the middle of the hop, as a factor."""
    hops, bins = relative.shape
    reach, factors = int(ROLL_OFF_SHARE * bins), np.ones(bins)
    averages = with_ripple(averages, SHAPE_RIPPLE)
    levels = _filled(noise_mean(relative.T, averages)[0])
    middle = noise_mean(levels[reach : bins - reach], averages * hops)[0]
    for way in (1, -1) if reach else ():
        factors[::way][:reach] = np.fmin(_slope_bound(levels[::way], averages * hops, reach) / middle, 1)
    return factors


def _pooled(relative: np.ndarray, averages: float) -> np.ndarray:
    """The noise in each bin of a hop, from parts that are wide enough to show it."""
    hops, bins = relative.shape
    if bins >= FEWEST_BINS_AROUND_NOTCH:
        relative = np.where(np.abs(np.arange(bins) - bins // 2) <= NOTCH_BINS // 2, np.nan, relative)
    width = math.ceil(POOLED_AVERAGES * HANN_VARIANCE / (averages * hops))
    # On a steep slope, a part's lowest bin would pass for its noise and the others for signals.
    roll_off = _roll_off(relative, averages) if width > 1 else np.ones(bins)
    relative = relative / roll_off
    parts = max(bins // width, 1)
    width = math.ceil(bins / parts)
    firsts = np.linspace(0, bins - width, parts).round().astype(int)
    pooled = relative[:, firsts[:, None] + np.arange(width)].swapaxes(0, 1).reshape(parts, -1)
    levels = np.log(_filled(noise_mean(pooled, with_ripple(averages, SHAPE_RIPPLE))[0]))
    # An opening leaves the filter's slopes as they are.
    reach = math.floor(OPENING_SHARE * parts / 2)
    levels = ndimage.grey_opening(levels, 2 * reach + 1, mode="nearest")
    return roll_off * np.exp(np.interp(np.arange(bins), firsts + (width - 1) / 2, levels))


def _lines(height: np.ndarray, is_raised: np.ndarray) -> np.ndarray:
    """The raised bins that belong to a peak as narrow as a window makes a carrier."""
    peak_of, count = ndimage.label(is_raised)
    peaks = np.zeros(count + 1)
    np.maximum.at(peaks, peak_of, height)
    return is_raised & (np.bincount(peak_of, 2 * height > peaks[peak_of]) <= LINE_BINS)[peak_of]


def _spurs(over_shape: np.ndarray, averages: float) -> np.ndarray:
    hops, bins = over_shape.shape
    ordered = np.sort(np.nan_to_num(over_shape, nan=1.0), axis=0)
    low, middle, high = ordered[[hops // 8, hops // 2, (3 * hops - 1) // 4]]
    # The middle of n values scatters as the mean of 2n / pi does.
    height = middle / quantile(averages, 0)
    is_raised = height > max(SPUR_RATIO, quantile(averages * hops * 2 / math.pi, SPUR_SIGMAS))
    is_raised &= low > SPUR_RATIO * quantile(averages, -2)
    spread = high / low * quantile(averages, -1.5) / quantile(averages, 1)
    is_spur = _lines(height, is_raised) & (spread < LINE_SPREAD)
    if (is_raised & ~is_spur).sum() <= max(MOST_SPUR_SHARE * bins, min(MOST_SPUR_BINS, bins // 4)):
        is_spur |= is_raised & (spread < SPUR_SPREAD)
    return np.where(is_spur, height, 1)


def _over_own_levels(quiet: np.ndarray, first: np.ndarray, averages: float) -> np.ndarray:
    """Each hop over its level under a first shape."""
    flat, averages = quiet / first, with_ripple(averages, SHAPE_RIPPLE)
    levels = noise_mean(flat, averages)[0][:, None]
    low = np.sort(levels, axis=0)[int(SURELY_NOISE_SHARE * (len(levels) - 1))]
    # Where a signal nearly fills a hop, the level is the signal's. The noise beside it is no dip.
    is_gap = (levels > RAISED_HOP * low) & (flat < levels * quantile(averages, -GAP_SIGMAS))
    return quiet / np.where(is_gap, low, levels)


def _lowest_of_few(relative: np.ndarray, averages: float) -> np.ndarray:
    """The noise in each bin of a few hops. With few FFTs, only a run of bins shows which hop has a signal."""
    averages, width = with_ripple(averages, SHAPE_RIPPLE), max(int(RUN_SHARE * relative.shape[1]), 1)
    runs = ndimage.uniform_filter1d(np.nan_to_num(relative, nan=1.0), width, mode="nearest")
    in_run = averages * max(width / HANN_VARIANCE, 1)
    is_raised = runs * quantile(in_run, -GAP_SIGMAS) > RAISED_HOP * runs.min(axis=0)
    return _filled(noise_mean(np.where(is_raised, np.nan, relative).T, averages)[0])


def hop_shape(quiet: np.ndarray, averages: float) -> HopShape:
    """`quiet` is by hop and bin, and each of its values is the mean of so many FFTs."""
    hops, bins = quiet.shape
    none = np.ones(bins)
    if bins == 1:
        return HopShape(none, none)
    # Signals only add, so the lowest hops give a first shape, under which each hop's own level shows.
    first = _pooled(quiet, averages) if hops > 1 else none
    relative = _over_own_levels(quiet, first, averages)
    if hops >= FEWEST_RECURRING_HOPS:
        smooth = _pooled(relative, averages)
        spurs = _spurs(relative / smooth, averages)
    else:
        smooth, spurs = floor_of_one_tuning(_lowest_of_few(relative, averages), averages), none
    return HopShape(smooth / median(smooth, 1), spurs)
