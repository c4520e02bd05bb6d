"""The settings that only a sweep has."""

from dataclasses import dataclass
from typing import Any

from .settings import Settings, setting
from .units import parse_range_hz, parse_seconds, positive


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Settings):
    """Those of a sweep, in which `pfa` is per channel per sweep."""

    sweep: tuple[float, float] = setting(
        None, "sweep", parse_range_hz, "LOW:HIGH", "retune across a range, as in 88M:108M"
    )
    dwell_frames: int = setting(3, "sweep", positive(int), "N", "frames a visit (default %(default)s)")
    settling: float = setting(
        0.08,
        "sweep",
        parse_seconds,
        "S",
        "time not trusted after a retune, beyond what is queued (default %(default)s)",
    )

    def described(self) -> dict[str, Any]:
        return super().described() | {"sweep": [float(edge_hz) for edge_hz in self.sweep]}
