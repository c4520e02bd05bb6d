"""The channels of a sweep, and the frequencies that it visits to see them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.plans import DEFAULT_BANDS, PlanSource, make_plan
from ...core.units import format_hz
from ...specsense_python import MAX_BANDS, Channel

# Each hop answers for a share of the sample rate: what suits any radio, and the most for one whose filter
# is known. Beyond that every receiver rolls off, and neighbouring hops must overlap to share a floor.
USUAL_HOP_SHARE, MOST_HOP_SHARE = 0.7, 0.8
# Channels that lie this many hops apart have hops of their own.
DISTANT_HOPS = 2
# A hop with an odd number of channels splits one at its border. A narrower one may hold one station,
# half of which is hard to judge at the filter's edge.
LEAST_SPLIT_HZ = 1e6
MAX_HOPS = 4096


@dataclass(frozen=True)
class HopPlan:
    centers_hz: list[float]
    width_hz: float


def hop_share(usable_share: float | None) -> float:
    return min(usable_share, MOST_HOP_SHARE) if usable_share else USUAL_HOP_SHARE


def channels_in(ranges_hz: Iterable[tuple[float, float]], rate_hz: float, *layout: Any) -> list[Channel]:
    """Those of `sweep_channels`, for each range in turn."""
    channels = [each for edges in ranges_hz for each in sweep_channels(*edges, rate_hz, *layout)]
    if len(channels) > MAX_BANDS:
        raise ValueError(
            f"the ranges hold {len(channels)} channels, and the limit is {MAX_BANDS}: use wider channels"
        )
    return channels


def sweep_channels(
    low_hz: float,
    high_hz: float,
    rate_hz: float,
    bands: int | None = None,
    channel_width: float | None = None,
    channel_anchor: float = 0,
    plan: PlanSource = None,
) -> list[Channel]:
    """The channels that lie wholly in the range; by default, bands as wide as without a sweep."""
    if not -math.inf < low_hz < high_hz < math.inf:
        raise ValueError(f"the sweep from {low_hz} to {high_hz} Hz is empty: put the low edge first")
    span_hz = high_hz - low_hz
    if bands is None and not channel_width and not plan:
        bands = min(MAX_BANDS, max(1, round(DEFAULT_BANDS * span_hz / rate_hz)))
    listed = make_plan(bands, channel_width, channel_anchor, plan).bands_at(low_hz + span_hz / 2, span_hz)
    channels = [each for each in listed if each.low_hz > low_hz - 1 and each.high_hz < high_hz + 1]
    if not channels:
        raise ValueError(
            f"no whole channel lies between {format_hz(low_hz)} and {format_hz(high_hz)}: widen the sweep"
        )
    return channels


def plan_hops(channels: list[Channel], rate_hz: float, share: float = USUAL_HOP_SHARE) -> HopPlan:
    """Evenly spaced hops over each cluster of channels, without those that hold no channel."""
    low_hz, high_hz = np.array(sorted((each.low_hz, each.high_hz) for each in channels)).T
    widest_hz = share * rate_hz
    gaps_hz = low_hz[1:] - np.maximum.accumulate(high_hz)[:-1]
    starts = np.flatnonzero(gaps_hz > DISTANT_HOPS * widest_hz) + 1
    clusters = list(zip(np.split(low_hz, starts), np.split(high_hz, starts), strict=True))
    spans_hz = [highs.max() - lows[0] for lows, highs in clusters]
    steps_hz = np.concatenate([np.diff(np.unique(lows)) for lows, _ in clusters])
    pitch_hz = np.median(steps_hz if len(steps_hz) else spans_hz)
    if is_raster := 4 * pitch_hz <= widest_hz:
        count = math.floor(widest_hz / pitch_hz + 1e-9)
        width_hz = pitch_hz * (count if pitch_hz >= LEAST_SPLIT_HZ else count - count % 2)
    else:
        width_hz = max(
            widest_hz if span_hz < widest_hz / 2 else span_hz / math.ceil(span_hz / widest_hz - 1e-9)
            for span_hz in spans_hz
        )

    centers_hz: list[float] = []
    for (lows, highs), span_hz in zip(clusters, spans_hz, strict=True):
        # A small cluster lies midway between the roll-off and DC, whose flicker noise hides faint signals.
        margin_hz = max(0, width_hz / 2 - span_hz) / 2
        if is_raster:  # Centres fall between channels
            odd = round(width_hz / pitch_hz) % 2
            margin_hz -= margin_hz % pitch_hz + min(0, (highs[0] - lows[0] - (1 + odd) * pitch_hz) / 2)
        start_hz = lows[0] - margin_hz
        first = np.floor((lows - start_hz) / width_hz + 1e-9).astype(int)
        end = np.ceil((highs - start_hz) / width_hz - 1e-9).astype(int)
        indices: set[int] = set()
        for hops in map(range, first, end):
            indices.update(hops[: MAX_HOPS + 1])
            if len(centers_hz) + len(indices) > MAX_HOPS:
                raise ValueError(f"the sweep takes over {MAX_HOPS} hops: narrow it, or raise the sample rate")
        centers_hz += [float(start_hz + (index + 0.5) * width_hz) for index in sorted(indices)]
    return HopPlan(centers_hz, float(width_hz))


def _fullest_hop(channels: list[Channel], rate_hz: float) -> list[Channel]:
    """The most channels whose centres fit one hop."""
    ordered = sorted(channels, key=lambda each: each.low_hz + each.high_hz)
    middles_hz = np.array([(each.low_hz + each.high_hz) / 2 for each in ordered])
    ends = np.searchsorted(middles_hz, middles_hz + USUAL_HOP_SHARE * rate_hz, side="right")
    first = int(np.argmax(ends - np.arange(len(ordered))))
    return ordered[first : ends[first]]


def _center_of(channels: list[Channel], rate_hz: float) -> float:
    low_hz, high_hz = min(each.low_hz for each in channels), max(each.high_hz for each in channels)
    centers_hz = plan_hops(channels, rate_hz).centers_hz if high_hz - low_hz < rate_hz else []
    return centers_hz[0] if len(centers_hz) == 1 else (low_hz + high_hz) / 2


def center_for(channels: list[Channel], rate_hz: float) -> float:
    """One tuning for these channels: with DC off them if they fit a hop, else in their middle.

    A scanner's list often has nothing in its middle. The tuning then goes where most channels are.
    """
    center_hz, reach_hz = _center_of(channels, rate_hz), rate_hz / 2
    if any(each.low_hz < center_hz + reach_hz and each.high_hz > center_hz - reach_hz for each in channels):
        return center_hz
    return _center_of(_fullest_hop(channels, rate_hz), rate_hz)
