"""Frequency ranges that lie far apart, as those of one sweep may."""

import math
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.records import Frame, Sweep

MAX_RANGES = 8
# Channels that are closer than this may be one service's, such as the stations of the FM band.
DISTANT_HZ = 10e6
# At low frequencies whole services lie closer than that, as the short-wave bands do.
DISTANT_SHARE = 0.1


class SpectrumPart(NamedTuple):
    low_hz: float
    high_hz: float
    bins: slice


def distant_ranges(edges_hz: np.ndarray) -> list[np.ndarray]:
    """Groups the rows of `edges_hz`, each a low and a high edge, so that gaps fill no picture.

    A distant gap parts two ranges if it is wider than one of them.
    """
    order = np.argsort(edges_hz[:, 0], kind="stable")
    low_hz, high_hz = edges_hz[order, 0], np.maximum.accumulate(edges_hz[order, 1])
    gaps_hz = low_hz[1:] - high_hz[:-1]
    gaps_hz[gaps_hz < np.minimum(DISTANT_HZ, DISTANT_SHARE * np.abs(low_hz[1:]))] = 0
    widest = np.sort(np.argsort(-gaps_hz)[: min(MAX_RANGES - 1, np.count_nonzero(gaps_hz))])
    widths_hz = high_hz[np.append(widest, -1)] - low_hz[np.append(0, widest + 1)]
    return np.split(order, widest[gaps_hz[widest] > np.minimum(widths_hz[1:], widths_hz[:-1])] + 1)


@lru_cache(maxsize=16)
def _ranges_hz(low_hz: bytes, high_hz: bytes) -> list[tuple[float, float]]:
    edges_hz = np.column_stack([np.frombuffer(low_hz), np.frombuffer(high_hz)])
    return [(float(edges_hz[rows].min()), float(edges_hz[rows].max())) for rows in distant_ranges(edges_hz)]


def ranges_of(record: Frame) -> list[tuple[float, float]]:
    """The span, or the distant ranges of a sweep's channels. They stay the same when a hop is lost."""
    if isinstance(record, Sweep) and len(record.low_hz):
        ranges_hz = _ranges_hz(record.low_hz.astype(float).tobytes(), record.high_hz.astype(float).tobytes())
        if len(ranges_hz) > 1:
            return ranges_hz
    return [record.edges_hz]


def spectrum_parts(record: Frame, count: int) -> list[SpectrumPart]:
    """Of a spectrum of `count` bins: all of it, or what can have been measured around each range."""
    (low_hz, high_hz), ranges_hz = record.edges_hz, ranges_of(record)
    if len(ranges_hz) == 1:
        return [SpectrumPart(low_hz, high_hz, slice(0, count))]
    bin_hz = (high_hz - low_hz) / count
    parts: list[SpectrumPart] = []
    middles_hz = [(below[1] + above[0]) / 2 for below, above in pairwise(ranges_hz)]
    for (begin_hz, end_hz), least_hz, most_hz in zip(
        ranges_hz, [low_hz, *middles_hz], [*middles_hz, high_hz], strict=True
    ):
        # A hop sees up to half its rate beyond its channels.
        first = math.floor((max(begin_hz - record.rate_hz / 2, least_hz) - low_hz) / bin_hz)
        end = min(math.ceil((min(end_hz + record.rate_hz / 2, most_hz) - low_hz) / bin_hz), count)
        first = max(first, parts[-1].bins.stop if parts else 0)
        if first < end:
            parts.append(SpectrumPart(low_hz + first * bin_hz, low_hz + end * bin_hz, slice(first, end)))
    return parts
