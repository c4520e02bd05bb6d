"""What a scene is made of, and its TOML file. docs/scenes.md explains each key."""

import math
import os
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import tomli
import tomli_w
from gnuradio.specsense.core.units import parse_hz, parse_seconds

from .waveforms import CARRIER, MODULATIONS, VARIANTS

FORMAT_VERSION = 1
MAX_SCENE_BYTES = 1 << 20
NONE_DB = -200.0
DEMO_SCENE = Path(__file__).with_name("demo.toml")


@dataclass
class Emitter:
    modulation: str = "qpsk"
    offset_hz: float = 0
    bandwidth_hz: float = 0  # That of 99% of the power
    snr_db: float = 10  # Within that bandwidth, at a distance of 1
    variant: int = 0
    start_s: float = 0
    stop_s: float = math.inf
    on_s: float = 0  # With off_s, the mean lengths of bursts and pauses; 0 is steady
    off_s: float = 0
    periodic: bool = False
    ramp_s: float = 0
    group: int = 0  # Emitters of one group, other than 0, are aggregated: on and off together
    distance: float = 1
    path_loss_exponent: float = 3.71
    shadowing_db: float = 0
    doppler_hz: float = 0
    delay_spread_s: float = 0
    leakage_db: float = NONE_DB  # Spectral regrowth on each side, over the signal
    phase_noise_db: float = NONE_DB
    pilot_spacing_hz: float = 0

    def __post_init__(self) -> None:
        self.modulation = self.modulation.lower()
        if self.modulation not in MODULATIONS:
            raise ValueError(f"unknown modulation {self.modulation!r}: use one of {', '.join(MODULATIONS)}")
        if self.modulation != CARRIER and not self.bandwidth_hz > 0:
            raise ValueError(f"a {self.modulation} emitter needs a bandwidth_hz above 0")
        if self.variant not in range(VARIANTS):
            raise ValueError(f"variant is {self.variant}: use 0 to {VARIANTS - 1}")
        if (self.on_s > 0) != (self.off_s > 0):
            raise ValueError("an emitter needs both on_s and off_s above 0, or neither")
        if not self.distance > 0:
            raise ValueError("an emitter needs a distance above 0")


@dataclass
class Spur:
    offset_hz: float
    level_db: float  # Its peak over the floor; for a line, in a 1,024-point FFT
    width_hz: float = 0  # A jittering clock smears its harmonics into humps


@dataclass
class Receiver:
    noise_dbfs: float = -30
    passband: float = 0  # Share of the sample rate between the 3 dB points; 0 for no filter
    filter_order: float = 6
    converter_noise_db: float = NONE_DB  # Added after the filter, so it fills the stop band
    edge_lift_db: float = 0  # From aliasing, or a filter that peaks
    tilt_db: float = 0
    ripple_db: float = 0  # Root mean square
    ripple_cycles: float = 4  # The most across the span
    dc_db: float = NONE_DB  # Over the floor, in a 1,024-point FFT
    flicker_db: float = NONE_DB  # The peak of the hump around DC
    flicker_width_hz: float = 1
    flicker_offset_hz: float = 0  # A digital fine tuning moves it off DC
    dc_blocker_hz: float = 0  # The corner of a high-pass filter
    spurs: list[Spur] = field(default_factory=list)
    spur_wander_db: float = 0
    image_db: float = NONE_DB
    wander_db: float = 0  # Of the whole output
    front_end_wander_db: float = 0  # Of all but the converter's noise
    wander_time_s: float = 0.01
    gain_step_db: float = 0
    gain_step_s: float = 0
    dip_db: float = 0  # The front end's gain is this much lower for a while
    dip_start_s: float = 0
    dip_stop_s: float = math.inf
    agc_db: float = 0  # Automatic gain ducks this far while the strongest emitter is on
    agc_release_s: float = 0.03
    flutter_db: float = 0  # The front end's noise alternates between two levels this far apart
    flutter_period_s: float = 0.001
    click_rate_hz: float = 0
    click_db: float = 20  # A typical click's power while it lasts, over the noise
    click_samples: int = 5
    clip: bool = False  # At full scale
    bits: int = 0  # 0 for no quantisation


@dataclass
class Scene:
    rate_hz: float = 1e6
    center_hz: float = 0
    duration_s: float = 1
    seed: int = 0
    receiver: Receiver = field(default_factory=Receiver)
    emitters: list[Emitter] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not (0 < self.rate_hz < math.inf and 0 < self.duration_s < math.inf and self.seed >= 0):
            raise ValueError("a scene needs a rate_hz and a duration_s above 0, and a seed of 0 or more")

    @property
    def sample_count(self) -> int:
        return round(self.duration_s * self.rate_hz)

    def to_toml(self) -> str:
        return tomli_w.dumps({"format_version": FORMAT_VERSION} | asdict(self))


def rescaled(scene: Scene, rate_hz: float) -> Scene:
    """The same samples at another rate: every frequency and time is scaled to suit."""
    speed = rate_hz / scene.rate_hz

    def scale(part: Any, key: str = "") -> Any:
        if is_dataclass(part):
            return type(part)(**{name: scale(value, name) for name, value in vars(part).items()})  # type: ignore[misc]
        if isinstance(part, list):
            return [scale(each) for each in part]
        return part * speed if key.endswith("_hz") else part / speed if key.endswith("_s") else part

    return scale(scene)


def _build(kind: type, table: Any) -> Any:
    if not isinstance(table, dict):
        raise ValueError(f"{kind.__name__.lower()} must be a table of keys")
    types = {each.name: each.type for each in fields(kind)}
    values = {}
    for key, value in table.items():
        if key not in types:
            raise ValueError(
                f"{key!r} is not one of the {kind.__name__.lower()}'s keys: use {', '.join(types)}"
            )
        if isinstance(value, str) and key.endswith(("_hz", "_s")):
            value = parse_hz(value) if key.endswith("_hz") else parse_seconds(value)
        if key == "receiver":
            value = _build(Receiver, value)
        elif key in ("emitters", "spurs"):
            value = [_build(Emitter if key == "emitters" else Spur, each) for each in value]
        elif not isinstance(value, int | float if types[key] is float else types[key]):  # type: ignore[arg-type]
            raise ValueError(f"{key} cannot be {value!r}")
        elif not isinstance(value, str) and not _in_range(key, value):
            raise ValueError(f"{key} is out of range: {value}")
        values[key] = value
    return kind(**values)


def check_span(scene: Scene) -> None:
    for emitter in scene.emitters:
        if abs(emitter.offset_hz) - emitter.bandwidth_hz / 2 > scene.rate_hz / 2:
            raise ValueError(f"offset_hz {emitter.offset_hz:g} is outside the span: count it from center_hz")


def _in_range(key: str, value: float) -> bool:
    if key.endswith(("_db", "_dbfs")):
        return abs(value) <= -NONE_DB
    if key.endswith("offset_hz") or key in ("center_hz", "start_s", "group"):
        return math.isfinite(value)
    return (
        0
        <= value
        <= {"stop_s": math.inf, "dip_stop_s": math.inf, "bits": 24, "click_samples": 1000}.get(key, 1e30)
    )


def parse_scene(text: str) -> Scene:
    table = tomli.loads(text)
    try:
        if table.pop("format_version", 1) > FORMAT_VERSION:
            raise ValueError("it is in a newer format: upgrade gr-specsense")
        scene = _build(Scene, table)
    except TypeError as error:
        raise ValueError(error) from None
    check_span(scene)
    return scene


def load_scene(path: str | os.PathLike[str]) -> Scene:
    with open(path, "rb") as file:
        content = file.read(MAX_SCENE_BYTES + 1)
    if len(content) > MAX_SCENE_BYTES:
        raise ValueError(f"{path} is too large to be a scene: the limit is 1 MB")
    try:
        return parse_scene(content.decode("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
