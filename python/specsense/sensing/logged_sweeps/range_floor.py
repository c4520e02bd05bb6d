"""The receiver's level along a sweep, under the signals that fill whole hops."""

import math

import numpy as np
from scipy import ndimage

from .bins import SweepBins
from .hop_shape import FEWEST_RECURRING_HOPS
from .noise import GAP_SHARE, HANN_VARIANCE, NEPERS_PER_DB, median, noise_mean, with_ripple

# A floor drifts with frequency by up to this much.
SLOPE_PER_HZ = 0.1 * NEPERS_PER_DB / 1e6
# It also steps, by up to this much, where a tuner changes band.
MOST_STEP = 9 * NEPERS_PER_DB
# A stretch that is raised on both sides is the receiver's only if it is wider than three LTE carriers.
NARROWEST_RAISED_HZ = 62e6
# One that reaches the end of its range need only be wider than a television channel.
NARROWEST_STEP_HZ = 9e6
# A hop may lie this far above the lowest.
HOP_TOLERANCE = 1.5 * NEPERS_PER_DB
# A real RTL-SDR's hops differ by 0.8 dB. A hop may then lie above the usual one by so many times the usual
# difference between neighbours, which is about as many deviations, up to a limit.
NEIGHBOUR_TIMES, MOST_HOP_TOLERANCE, FEWEST_NEIGHBOURS = 4, 5.5 * NEPERS_PER_DB, 3
# A signal has edges. A hump that climbs from the floor by less than this a hop is the receiver's.
GENTLE_STEP = 0.75 * NEPERS_PER_DB
# A lone row this wide may be a whole sweep, as `--rtl-power` writes one, and is taken in parts.
WIDEST_WHOLE_ROW_HZ, ROW_PART_HZ = 10e6, 500e3
# Hops are pooled until they hold so many FFTs, which gives their level to 0.4 dB.
POOLED_AVERAGES = 120
# Noise within a hop differs from the shape by about 0.3 dB.
RIPPLE = 0.3 * NEPERS_PER_DB
# Automatic gain lowers the noise of a hop that holds a signal this far above the noise of its neighbours.
DUCKING_SIGNAL = 15 * NEPERS_PER_DB
DUCKED_HOPS = 4  # In a row, at most


def _under_slope(hz: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The highest curve under the levels that is nowhere steeper than the slope."""
    ramp = SLOPE_PER_HZ * (hz - hz[0])
    from_below = np.minimum.accumulate(levels - ramp) + ramp
    return np.minimum(from_below, np.minimum.accumulate((levels + ramp)[::-1])[::-1] - ramp)


def _opened(levels: np.ndarray, part_hz: float) -> np.ndarray:
    """Of one range: without what is too narrow to be the receiver's, and with its steps."""
    inside = min(math.ceil(NARROWEST_STEP_HZ / part_hz), len(levels))
    width = max(math.ceil(NARROWEST_RAISED_HZ / part_hz), inside) | 1
    beyond = width - inside
    padded = np.pad(levels, beyond, constant_values=np.inf)
    opened = ndimage.grey_opening(padded, width, mode="constant", cval=-np.inf)
    return opened[beyond : beyond + len(levels)]


def _parts(bins: SweepBins, of_range: np.ndarray, averages: float) -> np.ndarray:
    """The part that each bin of a range belongs to. A part is one hop, or several that hold few FFTs."""
    hops = bins.hop_of[of_range] - bins.hop_of[of_range[0]]
    if bins.hop_hz > WIDEST_WHOLE_ROW_HZ and len(bins.counts) < FEWEST_RECURRING_HOPS:
        hops = np.arange(len(of_range)) // math.ceil(ROW_PART_HZ / bins.bin_hz)
    parts = max(1, min(hops[-1] + 1, int(len(of_range) * averages / HANN_VARIANCE / POOLED_AVERAGES)))
    return hops * parts // (hops[-1] + 1)


def _levels(flat: np.ndarray, part: np.ndarray, averages: float) -> np.ndarray:
    counts = np.bincount(part)
    table = np.full((len(counts), counts.max()), np.nan, np.float32)
    table[part, np.arange(len(part)) - (np.cumsum(counts) - counts)[part]] = flat
    return np.log(noise_mean(table, with_ripple(averages, RIPPLE), GAP_SHARE)[0], dtype=float)


def _without_ducking(levels: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Or the hops beside one that automatic gain has lowered would seem to be filled by a signal."""
    beside = ndimage.grey_closing(levels, DUCKED_HOPS + 1, mode="mirror")
    is_ducked = (peaks > beside + DUCKING_SIGNAL) & (levels > beside - MOST_STEP)
    return np.where(is_ducked, beside, levels)


def _is_floor(own: np.ndarray, lowest: np.ndarray, deviation: float) -> np.ndarray:
    """Which parts hold no signal that fills them. `lowest` runs about two deviations under those."""
    height, steps = own - lowest, np.abs(np.diff(own, prepend=np.nan))
    is_floor = height <= HOP_TOLERANCE + 3 * deviation
    near = height < MOST_HOP_TOLERANCE
    if len(differences := steps[1:][near[1:] & near[:-1]]) >= FEWEST_NEIGHBOURS:
        is_floor |= near & (height < median(height[near], 0) + NEIGHBOUR_TIMES * median(differences, 0))
    slope_of = np.cumsum(~(steps < GENTLE_STEP + 2 * deviation))
    return is_floor | ((np.bincount(slope_of, height <= GENTLE_STEP) > 0)[slope_of] & (height < MOST_STEP))


def range_floor(bins: SweepBins, flat: np.ndarray, averages: float) -> np.ndarray:
    """For each bin. `flat` has the hops' shape taken out, and each value is the mean of so many FFTs."""
    part_of, count, curves = np.zeros(len(flat), int), 0, []
    for of_range in bins.ranges:
        part, hz = _parts(bins, of_range, averages), bins.center_hz[of_range]
        levels = _levels(flat[of_range], part, averages)
        part_of[of_range], count = part + count, count + len(levels)
        peaks = np.log(np.fmax.reduceat(flat[of_range], np.flatnonzero(np.diff(part, prepend=-1))))
        level = _without_ducking(np.where(np.isnan(levels), np.inf, levels), peaks)
        opened = _opened(level, (np.ptp(hz) + bins.bin_hz) / len(levels))
        curves.append([np.bincount(part, hz) / np.bincount(part), levels, level, opened])
    centers_hz, own, level, opened = np.hstack(curves)
    if np.isnan(own).all():
        return np.full(len(flat), np.nan)
    sloped = _under_slope(centers_hz, level)
    lowest = np.where(opened < sloped + MOST_STEP, np.maximum(opened, sloped), sloped)
    is_floor = _is_floor(own, lowest, math.sqrt(HANN_VARIANCE * count / (len(flat) * averages)))
    under_signals = lowest + max(median((own - lowest)[is_floor], 0), 0)
    return np.exp(np.where(is_floor, own, under_signals))[part_of]
