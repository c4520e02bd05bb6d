"""Band plans: equal bands, a raster, or a list of channels."""

import math
import os
from collections.abc import Iterable, Sequence

from ..specsense_python import MAX_BANDS, BandPlan, Channel

DEFAULT_BANDS = 16

PlanSource = Sequence[Channel | tuple] | str | os.PathLike[str] | None


def load_channels(plan: PlanSource) -> list[Channel]:
    """Channels in ascending order, from Channels or (low_hz, high_hz[, name]) tuples."""
    if isinstance(plan, str | os.PathLike):
        raise ValueError(f"there is no plan {os.fspath(plan)!r}")
    channels = [each if isinstance(each, Channel) else Channel(*each) for each in plan or ()]
    return sorted(channels, key=lambda channel: (channel.low_hz, channel.high_hz))


def make_plan(
    bands: int | None = None,
    channel_width: float | None = None,
    channel_anchor: float = 0,
    plan: PlanSource = None,
    ignore: Iterable[tuple[float, float]] = (),
) -> BandPlan:
    if (bands is not None) + bool(channel_width) + bool(plan) > 1:
        raise ValueError("give just one of a number of bands, a channel width and a plan")
    if bands is not None and not 1 <= bands <= MAX_BANDS:
        raise ValueError(f"{bands} bands were asked for: use 1 to {MAX_BANDS}")
    if channel_width and not (0 < channel_width < math.inf and math.isfinite(channel_anchor)):
        raise ValueError(f"the channel width is {channel_width}: give a positive number of Hz")
    result = BandPlan()
    result.equal_bands = bands or DEFAULT_BANDS
    result.raster_width_hz = channel_width or 0
    result.raster_anchor_hz = channel_anchor
    result.channels = load_channels(plan)
    result.ignored_hz = list(ignore)
    for low_hz, high_hz in result.ignored_hz:
        if not low_hz < high_hz:
            raise ValueError(
                f"the range to ignore, {low_hz} to {high_hz} Hz, is empty: put the low edge first"
            )
    return result


def narrowest_hz(plan: BandPlan, rate_hz: float) -> float:
    if plan.channels:
        return min(channel.high_hz - channel.low_hz for channel in plan.channels)
    return plan.raster_width_hz or rate_hz / plan.equal_bands
