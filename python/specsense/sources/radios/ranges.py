"""The values that a radio can take, as a list of ranges."""

from collections.abc import Callable

Ranges = list[tuple[float, float]]


def holds(ranges: Ranges, value: float) -> bool:
    """A driver that lists no range takes any value."""
    return not ranges or any(low <= value <= high for low, high in ranges)


def nearest_within(ranges: Ranges, wanted: float) -> float:
    """The wanted value if a range holds it, else the next one up, else the highest."""
    above = [max(low, wanted) for low, high in ranges if high >= wanted]
    return min(above) if above else max((high for _, high in ranges), default=wanted)


def at_most(ranges: Ranges, wanted: float) -> float:
    """The wanted value if a range holds it, else the next one down, else the lowest."""
    return -nearest_within([(-high, -low) for low, high in ranges], -wanted)


def check(action: str, value: float, ranges: Ranges, show: Callable[[float], str], advice: str = "") -> None:
    if not holds(ranges, value):
        choices = ", ".join(
            show(low) if low == high else f"{show(low)} to {show(high)}" for low, high in ranges
        )
        raise ValueError(f"the radio cannot {action} {show(value)}: it takes {choices}{advice}")
