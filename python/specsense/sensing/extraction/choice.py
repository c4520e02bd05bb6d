"""Which signals are wanted."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...core.records import Signal
from ...core.units import format_hz

Range = tuple[float, float]
ANY: Range = (-math.inf, math.inf)
# A signal's samples wait in memory until its length is known to be wanted.
LONGEST_LIMIT_S = 60


def _checked(name: str, limits: Range | None) -> Range:
    if limits is None:
        return ANY
    try:
        low, high = map(float, limits)
    except (TypeError, ValueError):
        raise ValueError(f"the range of {name} is {limits!r}: give two numbers, (low, high)") from None
    if not low < high:
        raise ValueError(f"the range of {name} is {low:g} to {high:g}: the first must be below the second")
    return low, high


@dataclass(frozen=True)
class Choice:
    center_hz: Range = ANY
    bandwidth_hz: Range = ANY
    length_s: Range = ANY

    @classmethod
    def of(cls, freq_range: Range | None, width_range: Range | None, length_range: Range | None) -> "Choice":
        length_s = _checked("lengths", length_range)
        for limit_s in length_s:
            if LONGEST_LIMIT_S < limit_s < math.inf:
                raise ValueError(
                    f"a limit on the length is {limit_s:g} s: use at most {LONGEST_LIMIT_S} s, or no limit"
                )
        return cls(_checked("frequencies", freq_range), _checked("widths", width_range), length_s)

    def takes_band(self, signal: Signal) -> bool:
        return (
            self.center_hz[0] <= signal.center_hz <= self.center_hz[1]
            and self.bandwidth_hz[0] <= signal.bandwidth_hz <= self.bandwidth_hz[1]
        )

    def takes_length(self, length_s: float, has_ended: bool) -> bool | None:
        """None while it is too early to say."""
        shortest_s, longest_s = self.length_s
        if has_ended or length_s > longest_s:
            return shortest_s <= length_s <= longest_s
        return True if length_s >= shortest_s and longest_s == math.inf else None


class SpanCheck:
    """Call it with a tuning. If the first misses the frequencies that were asked for, it says so."""

    def __init__(self, wanted_hz: Range, warn: Callable[[str], object]) -> None:
        self._wanted_hz, self._warn = wanted_hz, warn
        self._is_done = False

    def __call__(self, center_hz: float, rate_hz: float) -> None:
        if self._is_done:
            return
        self._is_done, low_hz, high_hz = True, center_hz - rate_hz / 2, center_hz + rate_hz / 2
        if self._wanted_hz[1] < low_hz or self._wanted_hz[0] > high_hz:
            self._warn(
                f"the frequencies that were asked for lie outside the sensor's span, "
                f"{format_hz(low_hz, 7)} to {format_hz(high_hz, 7)}, so this tuning gives no samples: "
                "check its centre frequency"
            )
