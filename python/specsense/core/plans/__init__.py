"""Band plans: equal bands, a raster, or a list of channels."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...specsense_python import MAX_BANDS, BandPlan, Channel
from ..resolution import USUAL_FFT_SIZE
from .cells import bare

DEFAULT_BANDS = 16

PlanSource = Sequence[Channel | tuple] | str | os.PathLike[str] | None


def _named_plan(name: str, default_width_hz: float | None) -> list[Channel]:
    """A file, or else a built-in plan by the start of its name."""
    if os.path.exists(name) and not os.path.isdir(name):
        from .channel_list import read_channel_list

        return read_channel_list(Path(name), default_width_hz)
    from .builtin import builtin_channels, builtin_plans

    typed = bare(name)
    fitting = [each for each in builtin_plans() if bare(each).startswith(typed)]
    if not fitting or not all(each.startswith(fitting[0]) for each in fitting):
        raise ValueError(f"there is no plan {name!r}: name a file, or one of {', '.join(builtin_plans())}")
    return builtin_channels(fitting[0])


def load_channels(plan: PlanSource, channel_width: float | None = None) -> list[Channel]:
    """Channels in ascending order, from a name, a file, Channels or (low_hz, high_hz[, name]) tuples.

    `channel_width` is the width, in Hz, of the channels that a file gives none for.
    """
    if channel_width and not 0 < channel_width < math.inf:
        raise ValueError(f"the channel width is {channel_width}: give a positive number of Hz")
    if plan and isinstance(plan, str | os.PathLike):
        plan = _named_plan(os.fspath(plan), channel_width)
    try:
        listed = [each if isinstance(each, Channel) else Channel(*each) for each in plan or ()]  # type: ignore[union-attr]
    except TypeError:
        raise ValueError("a plan is a name, a file, or a list such as [(low, high, 'name')]") from None
    unique = {(channel.low_hz, channel.high_hz, channel.name): channel for channel in listed}
    return [unique[key] for key in sorted(unique)]


def ranges_hz(ranges: Any, purpose: str) -> list[tuple[float, float]]:
    """From (low, high) pairs, or from one pair alone, as people type it in Companion."""
    try:
        listed = list(ranges)
        if listed and not isinstance(listed[0], Iterable):
            listed = [listed]
        pairs = [(float(low_hz), float(high_hz)) for low_hz, high_hz in listed]
    except (TypeError, ValueError):
        raise ValueError(f"the ranges to {purpose} are {ranges!r}: give (low, high) pairs in Hz") from None
    for low_hz, high_hz in pairs:
        if not low_hz < high_hz:
            raise ValueError(
                f"the range to {purpose}, {low_hz} to {high_hz} Hz, is empty: put the low edge first"
            )
    return pairs


def make_plan(
    bands: int | None = None,
    channel_width: float | None = None,
    channel_anchor: float = 0,
    plan: PlanSource = None,
    ignore: Iterable[tuple[float, float]] = (),
) -> BandPlan:
    if bands is not None and (channel_width or plan):
        raise ValueError("give just one of a number of bands and a channel width or plan")
    if plan and channel_width and channel_anchor:
        raise ValueError("a plan gives its own channel frequencies: leave out the channel anchor")
    if bands is not None and not (1 <= bands <= MAX_BANDS and bands % 1 == 0):
        raise ValueError(f"{bands} bands were asked for: use 1 to {MAX_BANDS}")
    if channel_width and not math.isfinite(channel_anchor):
        raise ValueError(f"the channel anchor is {channel_anchor}: give a frequency in Hz")
    result = BandPlan()
    result.equal_bands = int(bands or DEFAULT_BANDS)
    result.channels = load_channels(plan, channel_width)
    if channel_width and not plan:
        result.raster_width_hz = channel_width
        result.raster_anchor_hz = channel_anchor
    result.ignored_hz = ranges_hz(ignore, "ignore")
    return result


def _is_in_a_span(channel: Channel, rate_hz: float, sorted_centers_hz: list[float]) -> bool:
    """A part is enough, since that part can make the channel busy."""
    first = bisect_right(sorted_centers_hz, channel.low_hz - rate_hz / 2)
    return first < len(sorted_centers_hz) and sorted_centers_hz[first] < channel.high_hz + rate_hz / 2


def narrowest_hz(plan: BandPlan, rate_hz: float, centers_hz: Iterable[float]) -> float:
    """The width that sets the resolution: that of the narrowest band that one of these tunings judges."""
    channels, ignored_hz, tunings_hz = plan.channels, plan.ignored_hz, sorted(centers_hz)
    if not channels:
        return plan.raster_width_hz or rate_hz / plan.equal_bands
    watched = [
        each
        for each in channels
        if not any(low_hz < each.high_hz and high_hz > each.low_hz for low_hz, high_hz in ignored_hz)
    ]
    seen = [each for each in watched if _is_in_a_span(each, rate_hz, tunings_hz)]
    if seen:
        return min(each.high_hz - each.low_hz for each in seen)
    # The real tuning may come later, in a tag. Be ready for it, but at a bounded cost.
    unseen_hz = min((each.high_hz - each.low_hz for each in watched), default=rate_hz / DEFAULT_BANDS)
    return max(unseen_hz, rate_hz / USUAL_FFT_SIZE)
