"""The floor of a lone hop, which may have far fewer bins than a recording's spectrum."""

import numpy as np

from ...specsense_python import FeatureExtractor
from .noise import HANN_VARIANCE, NEPERS_PER_DB

TUNING_BINS = 256  # At least, for the floor of a single tuning
SMOOTHED_BINS = 6  # Of those, in each value of that floor. It scatters no more than one bin of the log does
# A roll-off of 12 dB makes up to 5 dB of that from one bin to the next, and its slope goes on. A step of
# 8 dB is the edge of a signal, and so is one of 5 dB if the next step down is under a third of it.
SURE_EDGE, LEAST_EDGE, EDGE_TIMES = 8 * NEPERS_PER_DB, 5 * NEPERS_PER_DB, 3
FINE_BINS, LEAST_FINE_EDGE = 32, LEAST_EDGE / 2  # With twice the bins, a roll-off's steps are half as high


def _edges_in_one_step(levels: np.ndarray, least: float) -> np.ndarray:
    """A bin that a signal fills in part lies on its way up, between level stretches. It is raised."""
    steps = np.pad(np.diff(levels), 2, constant_values=np.inf)
    before, into, out_of, after = (steps[each : each + len(levels)] for each in range(4))
    is_part = np.abs(into + out_of) > np.maximum(least, EDGE_TIMES * np.maximum(abs(before), abs(after)))
    return levels + np.where(is_part & (np.sign(into) == np.sign(out_of)), np.maximum(out_of, -into), 0)


def _stretched(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The ln of a spectrum between its bins. A signal's edge stays upright, or it would pass for a filter."""
    least = LEAST_EDGE if len(levels) < FINE_BINS else LEAST_FINE_EDGE
    levels = _edges_in_one_step(levels, least)
    steps = np.diff(levels)
    sizes = np.pad(np.abs(steps), 1, constant_values=np.inf)
    next_down = np.where(steps > 0, sizes[:-2], sizes[2:])
    is_edge = np.abs(steps) > np.clip(EDGE_TIMES * next_down, least, SURE_EDGE)
    is_upright = is_edge[places.astype(int).clip(0, len(steps) - 1)]
    return np.interp(np.where(is_upright, places.round(), places), np.arange(len(levels)), levels)


def floor_of_one_tuning(spectrum: np.ndarray, averages: float) -> np.ndarray:
    """By the rules for a recording, which tell the receiver's filter from a wide signal."""
    size = max(len(spectrum), TUNING_BINS)
    own, stretched = ((np.arange(count) + 0.5) / count for count in (len(spectrum), size))
    wide = np.exp(_stretched(np.log(spectrum), stretched * len(own) - 0.5))
    averages *= max(len(own) / size, HANN_VARIANCE / SMOOTHED_BINS)
    floors = FeatureExtractor(size, ["frame_level"]).extract(wide[None], averages, [0])[2]
    return np.interp(own, stretched, floors[0])
