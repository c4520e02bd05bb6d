"""One signal's measurements from those of its parts, which lie side by side or follow one another."""

import math
from operator import mul

import numpy as np
from msgspec.structs import replace

from ...core.records import Signal

# The share of a signal's power that lies beyond each of its edges.
BEYOND_EDGE = 0.005


def is_under(signal: Signal, snr_db: float) -> bool:
    return signal.snr_db is None or signal.snr_db < snr_db


def _linear(level_db: float | None) -> float:
    return 0.0 if level_db is None else 10 ** (level_db / 10)


def _decibels(power: float) -> float | None:
    return 10 * math.log10(power) if power > 0 else None


def power_of(signal: Signal) -> float:
    return _linear(signal.power_db)


def _extent(signals: list[Signal]) -> Signal:
    """The first of them, stretched over the time and the frequencies of all."""
    first = min(signals, key=lambda each: each.sample_start)
    peaks_db = [each.peak_snr_db for each in signals if each.peak_snr_db is not None]
    stretched = replace(
        first,
        duration_s=max(each.elapsed_s + each.duration_s for each in signals) - first.elapsed_s,
        sample_count=max(each.sample_end for each in signals) - first.sample_start,
        peak_snr_db=max(peaks_db, default=None),
    )
    return between(stretched, min(each.low_hz for each in signals), max(each.high_hz for each in signals))


def between(signal: Signal, low_hz: float, high_hz: float) -> Signal:
    center_hz, width_hz = (low_hz + high_hz) / 2, high_hz - low_hz
    return replace(signal, low_hz=low_hz, high_hz=high_hz, center_hz=center_hz, bandwidth_hz=width_hz)


def in_turn(signals: list[Signal], weights: list[float]) -> Signal:
    """One signal from several on the same frequency, with the weighted mean of their levels."""
    if len(signals) == 1:
        return signals[0]

    def mean_db(levels_db: list[float | None]) -> float | None:
        return _decibels(sum(map(mul, map(_linear, levels_db), weights)) / sum(weights))

    return replace(
        _extent(signals),
        power_db=mean_db([each.power_db for each in signals]),
        snr_db=mean_db([each.snr_db for each in signals]),
    )


def side_by_side(parts: list[Signal]) -> Signal:
    """One signal from its parts in frequency, each taken as flat between its edges."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda each: each.low_hz)
    power = np.array([power_of(each) for each in parts])
    if not power.all():
        return replace(_extent(parts), power_db=None, snr_db=None)
    below = np.cumsum(power) - power
    shares = (below[:, None] + power[:, None] * [BEYOND_EDGE, 1 - BEYOND_EDGE]).ravel() / power.sum()
    edges_hz = np.maximum.accumulate([edge for each in parts for edge in (each.low_hz, each.high_hz)])
    low_hz, high_hz = np.interp([BEYOND_EDGE, 1 - BEYOND_EDGE], shares, edges_hz).tolist()
    snr = np.array([_linear(each.snr_db) for each in parts])
    return replace(
        between(_extent(parts), low_hz, high_hz),
        power_db=_decibels(power.sum()),
        snr_db=_decibels(power.sum() / (power / snr).sum()) if snr.all() else None,
        tuned_hz=parts[power.argmax()].tuned_hz,
    )
