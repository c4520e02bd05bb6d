"""The noise in each bin of a log, from the sweeps so far. docs/sweep-logs.md names each rule."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .averages import averages_across_frequency, averages_across_time
from .bins import SweepBins
from .hop_shape import SPUR_SPREAD, hop_shape
from .noise import (
    GAP_SHARE,
    HANN_VARIANCE,
    MEDIAN_ERROR,
    NEPERS_PER_DB,
    SURELY_NOISE_SHARE,
    median,
    noise_mean,
    quantile,
)
from .range_floor import range_floor

# A bin that is always up to 1.75 dB above the floor is taken for ripple, of which receivers have 1.2 dB.
MOST_RIPPLE = 1.5
# A bin's own mean counts for half once it is known this well.
RIPPLE = 0.6 * NEPERS_PER_DB
# A hop that wanders is followed up to so many of its usual deviations. A larger rise is a signal.
WANDER_SIGMAS = 4
# So every hop is followed for 1 dB, as heat moves it, and none for more than 3 dB.
LEAST_WANDER, MOST_WANDER = 0.25 * NEPERS_PER_DB, 0.75 * NEPERS_PER_DB
WANDER_SWEEPS = 16
# A level is measured in evenly spaced bins: at least so many, and enough to give it to 0.07 dB.
LEVEL_BINS, LEVEL_AVERAGES = 48, 8000
# A signal is steady if even this share of the sweeps, at their lowest, show it.
STEADY_SHARE = 0.1
# A signal that comes on at 25 dB may move the automatic gain, or overload the receiver.
STRONG_RATIO = 300
# A few levels may nearly all be of signals. In simulated logs, a floor from under 20 hid a third of the
# stations' channels, one from 40 to 64 hid 1.5%, and one from 64 to 128 hid 0.3%.
FEWEST_LEVELS = 64
MEDIAN_DEVIATION = 0.6745  # Of a Gaussian's absolute values


class Floor(NamedTuple):
    noise: np.ndarray  # In each bin
    droop: np.ndarray  # The shape that recurs in each hop, without its spurs
    is_quiet: np.ndarray  # It has shown noise alone
    steady: np.ndarray  # Its mean over the noise, if a signal is always in it, and otherwise 1
    averages: float  # Of noise that would scatter as a sweep does about this floor
    is_sure: bool  # It rests on enough levels for some to have been noise
    hop_wander: float = LEAST_WANDER  # The deviation of ln of a hop's level from sweep to sweep

    def level_of(self, power: np.ndarray, bins: np.ndarray, share: float = GAP_SHARE) -> "Level":
        """For each sweep, of each row of `bins`. So much of a row is taken to hold noise."""
        count = bins.shape[-1]
        step = max(1, int(min(count / LEVEL_BINS, count * self.averages / LEVEL_AVERAGES)))
        bins = bins[..., step // 2 :: step]
        ratio = power[:, bins] / np.where(self.is_quiet[bins], self.noise[bins], np.nan)
        level, kept = noise_mean(ratio, self.averages, share)
        deviation = np.sqrt(HANN_VARIANCE / (self.averages * np.maximum(kept, 1)))
        return Level(
            np.log(level), deviation, kept / np.maximum(np.count_nonzero(ratio == ratio, axis=-1), 1)
        )


class Level(NamedTuple):
    """Of the noise in some bins, over the floor's."""

    log: np.ndarray  # NaN if none of them is quiet
    deviation: np.ndarray  # That noise gives it
    share: np.ndarray  # Of the quiet bins, which lie at it


def _hop_levels(bins: SweepBins, floor: Floor, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By sweep and hop: ln of the level over the floor's, and the deviation that noise gives that."""
    levels, deviations = np.zeros((2, len(power), len(bins.counts)))
    for kind in bins.alike_hops:
        hops = bins.hop_of[kind[:, 0]]
        levels[:, hops], deviations[:, hops], _ = floor.level_of(power, kind)
    return levels, deviations


def hop_gains(bins: SweepBins, floor: Floor, power: np.ndarray) -> np.ndarray:
    """By sweep and bin, the factor by which each hop has wandered, as it does under automatic gain."""
    levels, deviations = _hop_levels(bins, floor, power)
    variance = floor.hop_wander**2 + deviations**2
    reach = WANDER_SIGMAS * np.sqrt(variance)
    followed = np.select([levels < -reach, levels < reach], [levels, levels * floor.hop_wander**2 / variance])
    return np.exp(followed, dtype=np.float32)[:, bins.hop_of]


def _hop_wander(bins: SweepBins, floor: Floor, history: np.ndarray) -> float:
    """How far the hops' levels have lately been from the floor, beyond what noise explains."""
    levels, deviations = _hop_levels(bins, floor, history[-WANDER_SWEEPS:])
    off = median(np.abs(levels), 0) / MEDIAN_DEVIATION
    changed = median(np.abs(np.diff(levels, axis=0)), 0) / MEDIAN_DEVIATION / np.sqrt(2)
    explained = median(deviations, 0) * (1 + 2 * MEDIAN_ERROR / np.sqrt(levels.size))
    return min(np.sqrt(max(max(off, changed) ** 2 - explained**2, 0)), MOST_WANDER)


def _steady(history: np.ndarray, averages: float) -> np.ndarray:
    """The mean of each bin, as its lowest values give it. A signal that pauses does not count."""
    rank = int(STEADY_SHARE * len(history))
    usual = special.gammaincinv(averages, (rank + 0.7) / (len(history) + 0.4)) / averages
    return np.partition(history, rank, axis=0)[rank] / usual


def _without_strong_signals(bins: SweepBins, history: np.ndarray) -> np.ndarray:
    """With NaN for each visit to a hop in which one was on that at other times is not."""
    peaks = np.fmax.reduceat(history, bins.starts, axis=1)
    usual = np.sort(peaks, axis=0)[int(SURELY_NOISE_SHARE * len(peaks))]
    return np.where((peaks > STRONG_RATIO * usual)[:, bins.hop_of], np.nan, history)


def _fitted(bins: SweepBins, history: np.ndarray, averages: float) -> Floor:
    quiet, counts = noise_mean(history.T, averages)
    quiet_averages = averages * np.maximum(counts, 1)
    usual_averages = float(np.median(quiet_averages))
    smooth, spurs, droop = np.ones((3, len(quiet)))
    for kind in bins.alike_hops:
        smooth[kind], spurs[kind] = hop_shape(quiet[kind], usual_averages)
        droop[kind] = smooth[kind] if len(kind) > 1 else 1
    shape = smooth * spurs
    floor = shape * range_floor(bins, np.where(spurs > 1, np.nan, quiet / shape), usual_averages)

    ratio, most = np.nan_to_num(quiet / floor, nan=1.0), np.where(spurs > 1, SPUR_SPREAD, MOST_RIPPLE)
    is_quiet = ratio < most * quantile(quiet_averages, 2)
    ripple = np.where(spurs > 1, np.log(SPUR_SPREAD), RIPPLE)
    weight = is_quiet * ripple**2 / (ripple**2 + 1 / quiet_averages)
    noise = floor * (1 + weight * (np.minimum(ratio, most) - 1))
    steady = np.ones(len(quiet))
    steady[~is_quiet] = np.fmin(quiet[~is_quiet], _steady(history[:, ~is_quiet], averages)) / noise[~is_quiet]
    # The floor's own error adds to a sweep's scatter about it.
    return Floor(
        noise.astype(np.float32),
        droop,
        is_quiet,
        steady,
        averages / (1 + float(np.median(weight)) / len(history)),
        np.count_nonzero(history == history) >= FEWEST_LEVELS,
    )


def fit_floor(bins: SweepBins, history: np.ndarray) -> Floor:
    """`history` is by sweep and bin, with changes of the whole sweep's level taken out."""
    if len(history) == 1:
        return _fitted(bins, history, averages_across_frequency(history[0]))
    averages, history = averages_across_time(history), _without_strong_signals(bins, history)
    floor = _fitted(bins, history, averages)
    if (wander := _hop_wander(bins, floor, history)) > LEAST_WANDER:
        stilled = history / hop_gains(bins, floor._replace(hop_wander=wander), history)
        floor = _fitted(bins, stilled, averages_across_time(stilled))._replace(hop_wander=wander)
    return floor
