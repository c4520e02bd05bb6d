"""How to sense, stated once. Blocks take these as keywords, and commands make their options from them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from ..specsense_python import BandPlan, LevelScale
from .files import shown_name
from .levels import LevelSource, level_scale, parse_db, parse_db_or_file
from .plans import PlanSource, make_plan, ranges_hz
from .units import parse_hz, parse_range_hz, parse_seconds, positive

DEFAULT_PFA = 1e-3
DEFAULT_PROVIDER = "CPUExecutionProvider"


class Option(NamedTuple):
    """How a setting is typed. One that has nothing to parse is a switch."""

    group: str
    parse: Callable[[str], Any] | None
    metavar: str | None
    help: str


def setting(default: Any, *option: Any) -> Any:
    return field(default=default, metadata={"option": Option(*option)})


@dataclass(frozen=True, kw_only=True)
class DecisionSettings:
    """Those that `decide` needs. Frequencies are in Hz, and times in seconds."""

    bands: int | None = setting(None, "bands", int, "N", "divide the span into N equal bands (default 16)")
    channel_width: float | None = setting(
        None,
        "bands",
        positive(parse_hz),
        "HZ",
        "divide the span into a grid of channels of this width, such as 25k; with --plan, the width of "
        "the channels for which the plan gives none",
    )
    channel_anchor: float = setting(
        0.0,
        "bands",
        parse_hz,
        "HZ",
        "the centre frequency of any one channel, which positions the --channel-width grid (default 0)",
    )
    plan: PlanSource = setting(
        None, "bands", str, "NAME|FILE", "use the channels of a built-in plan, or of a CSV or bookmark file"
    )
    ignore: Iterable[tuple[float, float]] = setting(
        (),
        "bands",
        parse_range_hz,
        "LOW:HIGH",
        "report the bands that touch this frequency range as unknown; may be repeated",
    )
    pfa: float = setting(
        DEFAULT_PFA,
        "detection",
        float,
        "P",
        "the false-alarm rate: the probability that a free band is reported busy in one frame (default "
        "%(default)s)",
    )
    on_hold: float = setting(
        0.0,
        "detection",
        parse_seconds,
        "S",
        "how long a signal must last before its band is reported busy (default 0)",
    )
    off_hold: float = setting(
        0.0,
        "detection",
        parse_seconds,
        "S",
        "how long a band is still reported busy after its signal ends (default 0)",
    )
    false_signal_interval: float = setting(
        600.0,
        "detection",
        positive(parse_seconds),
        "S",
        "on average, noise causes at most one false signal in this time; a shorter time finds fainter "
        "signals (default 10min)",
    )
    level_offset: LevelSource = setting(
        None,
        "levels",
        parse_db_or_file,
        "DB|FILE.csv",
        "report levels in dBm: the number of dB to add to dBFS, or a table of such offsets from `specsense "
        "calibrate`",
    )
    antenna_factor: LevelSource = setting(
        None,
        "levels",
        parse_db_or_file,
        "DB|FILE.csv",
        "report field strength too: the antenna factor in dB/m, or a table of it by frequency; needs "
        "--level-offset",
    )
    recorded_gain: float | None = setting(
        None, "levels", parse_db, "DB", "the receiver's gain, for an input that does not state it"
    )
    spectrum_bins: int = 0
    signals: bool = True

    def __post_init__(self) -> None:
        for each in fields(self):  # A program may give them as they are typed, as in "25k"
            value, option = getattr(self, each.name), each.metadata.get("option")
            if isinstance(value, str) and option and option.parse:
                object.__setattr__(self, each.name, option.parse(value))
        object.__setattr__(self, "ignore", tuple(ranges_hz(self.ignore, "ignore")))

    @property
    def names_bands(self) -> bool:
        return bool(self.bands or self.channel_width or self.plan)

    def band_plan(self) -> BandPlan:
        return make_plan(self.bands, self.channel_width, self.channel_anchor, self.plan, self.ignore)

    def level_scale(self) -> LevelScale:
        return level_scale(self.level_offset, self.antenna_factor)


@dataclass(frozen=True, kw_only=True)
class Settings(DecisionSettings):
    """Those of a sensor. docs/blocks.md has each one."""

    integration: float | None = setting(
        None,
        "detection",
        positive(parse_seconds),
        "S",
        "the length of a frame; each band gets one decision per frame (default 10ms)",
    )
    fft_size: int | None = setting(
        None,
        "detection",
        positive(int),
        "N",
        "the number of FFT bins (default: 1024, or more if the narrowest band needs it)",
    )
    model: Any = setting(
        None,
        "detection",
        str,
        "FILE|NAME",
        "the detector: field (the default network), energy (the classical energy detector), paper (the "
        "wideband paper's network), or an .onnx file",
    )
    provider: str = setting(
        DEFAULT_PROVIDER,
        "detection",
        str,
        "NAME",
        "the ONNX Runtime execution provider that runs the model (default %(default)s)",
    )
    baseline: Any = setting(
        None,
        "detection",
        str,
        "FILE",
        "use the receiver's noise floor and spurs as measured by `specsense baseline`",
    )
    fixed_gain: bool = setting(
        False,
        "detection",
        None,
        None,
        "the receiver's gain never changes (AGC is off), so treat a rise in power across the whole span "
        "as a signal",
    )
    settling: float = 0.05

    def files(self) -> list[str | os.PathLike[str]]:
        """What may name a file that is read."""
        named = (self.plan, self.baseline, self.model, self.level_offset, self.antenna_factor)
        return [each for each in named if isinstance(each, str | os.PathLike)]

    def described(self) -> dict[str, Any]:
        """As JSON can hold them, for a record's `run`."""
        return {each.name: _described(getattr(self, each.name)) for each in fields(self)} | {
            "ignore": [list(pair) for pair in self.ignore]
        }


def _described(value: Any) -> Any:
    """A file by its name alone, since logs and reports are passed around."""
    if isinstance(value, str | os.PathLike):
        return shown_name(value)
    if hasattr(value, "item"):  # NumPy's numbers
        return value.item()
    if value is None or isinstance(value, int | float):
        return value
    return "given by the program"


def values_for(kind: type[DecisionSettings], values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that are settings of that kind."""
    return {each.name: values[each.name] for each in fields(kind) if each.name in values}
