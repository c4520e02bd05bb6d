"""The channels of a sweep, and the frequencies that it visits to see them."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.plans import DEFAULT_BANDS, PlanSource, make_plan
from ...core.units import format_hz
from ...specsense_python import MAX_BANDS, Channel

# Each hop answers for this share of the sample rate; the rest is the filter's roll-off.
USED_SHARE = 0.7
MAX_HOPS = 4096


@dataclass(frozen=True)
class HopPlan:
    centers_hz: list[float]
    width_hz: float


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


def plan_hops(channels: list[Channel], rate_hz: float) -> HopPlan:
    """Evenly spaced hops, without those that hold no channel."""
    low_hz, high_hz = (np.array([getattr(each, edge) for each in channels]) for edge in ("low_hz", "high_hz"))
    start_hz, span_hz = low_hz.min(), high_hz.max() - low_hz.min()
    widest_hz = USED_SHARE * rate_hz
    steps_hz = np.diff(np.unique(low_hz))
    pitch_hz = np.median(steps_hz) if len(steps_hz) else span_hz
    if 4 * pitch_hz <= widest_hz:
        # Centres fall between channels, since flicker noise around DC would hide a faint one.
        per_hop = math.floor(widest_hz / pitch_hz + 1e-9)
        width_hz = per_hop * pitch_hz
        start_hz += (high_hz[0] - low_hz[0] - pitch_hz) / 2 - per_hop % 2 * pitch_hz / 2
        start_hz = min(start_hz, low_hz.min())
    elif span_hz < widest_hz / 2:
        width_hz = widest_hz  # All on one side of the centre
    else:
        width_hz = span_hz / math.ceil(span_hz / widest_hz - 1e-9)

    first = np.floor((low_hz - start_hz) / width_hz + 1e-9).astype(int)
    end = np.ceil((high_hz - start_hz) / width_hz - 1e-9).astype(int)
    indices: set[int] = set()
    for hops in map(range, first, end):
        indices.update(hops[: MAX_HOPS + 1])
        if len(indices) > MAX_HOPS:
            raise ValueError(f"the sweep takes over {MAX_HOPS} hops: narrow it, or raise the sample rate")
    return HopPlan([float(start_hz + (index + 0.5) * width_hz) for index in sorted(indices)], float(width_hz))


def _fullest_hop(channels: list[Channel], rate_hz: float) -> list[Channel]:
    """The most channels whose centres fit one hop."""
    ordered = sorted(channels, key=lambda each: each.low_hz + each.high_hz)
    middles_hz = np.array([(each.low_hz + each.high_hz) / 2 for each in ordered])
    ends = np.searchsorted(middles_hz, middles_hz + USED_SHARE * rate_hz, side="right")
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
