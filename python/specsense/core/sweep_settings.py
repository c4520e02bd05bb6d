"""The settings that only a sweep has."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .plans import ranges_hz
from .settings import Settings, setting
from .units import parse_range_hz, parse_seconds, positive


def merged(ranges: list[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    """In order, with those that touch or overlap made one."""
    joined: list[tuple[float, float]] = []
    for low_hz, high_hz in sorted(ranges):
        if joined and low_hz <= joined[-1][1]:
            low_hz, high_hz = joined[-1][0], max(joined.pop()[1], high_hz)
        joined.append((low_hz, high_hz))
    return tuple(joined)


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    """Those of a sweep, in which `pfa` is per channel per sweep. `sweep` is one range, or several."""

    sweep: Iterable[Any] = setting(
        (),
        "sweep",
        parse_range_hz,
        "LOW:HIGH",
        "sweep the radio across this frequency range, such as 88M:108M; may be repeated",
    )
    dwell_frames: int = setting(
        1,
        "sweep",
        positive(int),
        "N",
        "the dwell time: how many frames to sense at each hop (default %(default)s)",
    )
    settling: float | None = setting(  # type: ignore[assignment]
        None,
        "sweep",
        parse_seconds,
        "S",
        "how long to ignore samples after each retune (default: what the radio needs)",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        typed = [parse_range_hz(each) if isinstance(each, str) else each for each in self.sweep]
        object.__setattr__(self, "sweep", merged(ranges_hz(typed, "sweep")))
        if not self.sweep:
            raise ValueError("a sweep needs a range: give sweep=(low, high) in Hz")

    def described(self) -> dict[str, Any]:
        ranges = [list(pair) for pair in self.sweep]
        return super().described() | {"sweep": ranges[0] if len(ranges) == 1 else ranges}
