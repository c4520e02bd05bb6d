"""Band plans: equal bands, a raster, or a list of channels."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ...specsense_python import MAX_BANDS, BandPlan, Channel

DEFAULT_BANDS = 16

PlanSource = Sequence[Channel | tuple] | str | os.PathLike[str] | None


def _bare(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _named_plan(name: str) -> list[Channel]:
    """A file, or else a built-in plan by the start of its name."""
    if os.path.exists(name) and not os.path.isdir(name):
        from .channel_list import read_channel_list

        return read_channel_list(Path(name))
    from .builtin import builtin_channels, builtin_plans

    typed = _bare(name)
    fitting = [each for each in builtin_plans() if _bare(each).startswith(typed)]
    if not fitting or not all(each.startswith(fitting[0]) for each in fitting):
        raise ValueError(
            f"there is no plan {name!r}: name a CSV file, or one of {', '.join(builtin_plans())}"
        )
    return builtin_channels(fitting[0])


def load_channels(plan: PlanSource, channel_width: float | None = None) -> list[Channel]:
    """Channels in ascending order, from a name, a CSV file, Channels or (low_hz, high_hz[, name]) tuples."""
    if plan and isinstance(plan, str | os.PathLike):
        plan = _named_plan(os.fspath(plan))
    try:
        listed = [each if isinstance(each, Channel) else Channel(*each) for each in plan or ()]  # type: ignore[union-attr]
    except TypeError:
        raise ValueError("a plan is a name, a CSV file, or a list such as [(low, high, 'name')]") from None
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
    if (bands is not None) + bool(channel_width) + bool(plan) > 1:
        raise ValueError("give just one of a number of bands, a channel width and a plan")
    if bands is not None and not (1 <= bands <= MAX_BANDS and bands % 1 == 0):
        raise ValueError(f"{bands} bands were asked for: use 1 to {MAX_BANDS}")
    if channel_width and not (0 < channel_width < math.inf and math.isfinite(channel_anchor)):
        raise ValueError(f"the channel width is {channel_width}: give a positive number of Hz")
    result = BandPlan()
    result.equal_bands = int(bands or DEFAULT_BANDS)
    result.raster_width_hz = channel_width or 0
    result.raster_anchor_hz = channel_anchor
    result.channels = load_channels(plan)
    result.ignored_hz = ranges_hz(ignore, "ignore")
    return result


def narrowest_hz(plan: BandPlan, rate_hz: float, centers_hz: Iterable[float]) -> float:
    if plan.channels:
        return min(channel.high_hz - channel.low_hz for channel in plan.channels)
    return plan.raster_width_hz or rate_hz / plan.equal_bands
