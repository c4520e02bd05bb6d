"""The `[radio]` and `[[watch]]` tables of a station file."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ...core.levels import level_scale
from ...core.plans import load_channels
from ...core.resolution import check_fft_size
from ...core.sweep_settings import SweepSettings
from ...core.units import format_hz, parse_hz, parse_range_hz, parse_seconds, positive
from ...sensing.sweep.hops import sweep_channels
from ...sources.radios.devices import parse_device
from ...sources.radios.gains import Gain, parse_gain
from ...sources.radios.profiles import Profile
from ...sources.radios.tuner import crystal_error
from ...specsense_python import MAX_BANDS, Channel
from ..keys import Table, key_name, named, parsed, within

MOST_WATCHES = 32  # Each has a sensor, with five threads and some 10 MB
LONGEST_NAME = 64
USUAL_RATE_HZ = Profile().rate_hz  # Stands for the radio's own until that is open
# Numbers outside these were meant in another unit, as in 88:108. The lowest radio services are at 9 kHz.
LOWEST_HZ, HIGHEST_HZ, LOWEST_RATE_HZ = 9e3, 300e9, 10e3

_SHARED_KEYS = ("rate", "gain", "level_offset", "antenna_factor")  # The radio's, unless a watch has its own
RADIO_KEYS = ("device", *_SHARED_KEYS, "ppm", "antenna", "settling")
_CHANNEL_KEYS = ("bands", "channel_width", "channel_anchor", "plan")
_DETECTION_KEYS = (
    "pfa",
    "on_hold",
    "off_hold",
    "false_signal_interval",
    "integration",
    "fft_size",
    "dwell_frames",
)
WATCH_KEYS = (
    "name",
    "range",
    "share",
    *_CHANNEL_KEYS,
    "ignore",
    *_SHARED_KEYS,
    *_DETECTION_KEYS,
    "model",
    "fixed_gain",
)

_PARSERS: dict[str, Callable[[str], Any]] = {
    each.name: each.metadata["option"].parse for each in fields(SweepSettings) if each.metadata
}
# The blocks hold to these too, but only once the radio is open.
_PARSERS |= {
    "bands": within(1, MAX_BANDS, int),
    "pfa": within(1e-9, 0.5),
    "false_signal_interval": within(1, 1e9, parse_seconds, " s"),
    "integration": within(1e-4, 1, parse_seconds, " s"),
    "dwell_frames": within(1, 1000, int),
}


@dataclass(frozen=True)
class Radio:
    device: str
    antenna: str
    ppm: float
    settling_s: float | None


@dataclass(frozen=True, kw_only=True)
class Watch:
    name: str
    number: int  # From 1, in the file's order
    range_hz: tuple[float, float]
    share: float  # Of the time. Those of a station add up to 1
    rate_hz: float | None
    gain: Gain | None
    settings: dict[str, Any]  # Fields of `SweepSettings`
    own_keys: frozenset[str]

    def key(self, key: str) -> str:
        """Its name in the file, for a message."""
        if key in _SHARED_KEYS and key not in self.own_keys:
            return key_name("radio", key)
        if key == "range" and key not in self.own_keys:
            key = "plan"
        return key_name(f"watch[{self.number}]", key, self.name)

    @property
    def channel_key(self) -> str:
        return self.key(next((each for each in ("plan", *_CHANNEL_KEYS) if each in self.own_keys), "range"))

    def fact(self, is_swept: bool) -> dict[str, Any]:
        """As it stands in the sensor's fact `watches`."""
        low_hz, high_hz = self.range_hz
        return {
            "name": self.name,
            "low_hz": low_hz,
            "high_hz": high_hz,
            "is_swept": is_swept,
            "share": self.share,
        }

    def channels(self, rate_hz: float) -> list[Channel]:
        layout = {key: self.settings[key] for key in _CHANNEL_KEYS if key in self.settings}
        with named(self.channel_key):
            return sweep_channels(*self.range_hz, rate_hz, **layout)


def read_radio(table: Table) -> Radio:
    device = table.text("device")
    with named(table.name_of("device")):
        arguments = parse_device(device)
        if device and not arguments.get("driver"):
            raise ValueError(f"{device!r} names no driver: write it as driver=rtlsdr,serial=00000001")
    with named(table.name_of("device")):
        crystal_error(0, arguments.get("ppm"))
    ppm = table.get("ppm", float, 0.0)
    with named(table.name_of("ppm")):
        crystal_error(ppm, arguments.get("ppm"))
    return Radio(
        device, table.text("antenna"), ppm, table.get("settling", within(0, 10, parse_seconds, " s"))
    )


def _parse_rate(text: str) -> float:
    if (rate_hz := positive(parse_hz)(text)) < LOWEST_RATE_HZ:
        raise ValueError(f'{format_hz(rate_hz)} is too low for a radio: give the unit, as in "2.4M"')
    return rate_hz


def _range_hz(value: Any) -> tuple[float, float]:
    if isinstance(value, list) and len(value) == 2:
        value = ":".join(parsed(each, str) for each in value)
    low_hz, high_hz = parsed(value, parse_range_hz)
    if low_hz < 0 or 0 < low_hz < LOWEST_HZ / 10 or not LOWEST_HZ <= high_hz <= HIGHEST_HZ:
        raise ValueError(
            f"{format_hz(low_hz)} to {format_hz(high_hz)} is not a range of radio frequencies: give both "
            'ends their unit, as in "88M:108M"'
        )
    return low_hz, high_hz


def _parse_share(text: str) -> float:
    share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 < share < math.inf:
        raise ValueError(
            f'{text} is not a share of the time: give a number above zero, as in 3, 0.75 or "75%"'
        )
    return share


def _file_or_name(text: str, folder: Path) -> str:
    """A built-in plan or model has a bare name."""
    path = folder / Path(text).expanduser()
    if path.suffix and not path.exists() and not path.suffix[1:2].isdigit():
        raise ValueError(f"there is no file {path}")
    return str(path) if path.is_file() else text


def _shared(table: Table, folder: Path) -> dict[str, Any]:
    values: dict[str, Any] = {"rate": table.get("rate", _parse_rate), "gain": table.get("gain", parse_gain)}
    for key in ("level_offset", "antenna_factor"):
        source = table.get(key, _PARSERS[key])
        values[key] = source = folder / Path(source).expanduser() if isinstance(source, str) else source
        with named(table.name_of(key)):
            level_scale(*((source, None) if key == "level_offset" else (0, source)))
    return {key: value for key, value in values.items() if value is not None}


def _channel_settings(table: Table, folder: Path) -> dict[str, Any]:
    if "bands" in table and ("channel_width" in table or "plan" in table):
        raise table.mistake("bands", "it divides the range equally, so leave out channel_width and plan")
    if "channel_anchor" in table and ("plan" in table or "channel_width" not in table):
        raise table.mistake(
            "channel_anchor", "it positions a grid of channels, so give channel_width too, and no plan"
        )
    settings = {key: table.get(key, _PARSERS[key]) for key in _CHANNEL_KEYS if key in table}
    if "plan" in table:  # Read now, so that an edit cannot keep the radio from being reopened
        name = table.text("plan", longest=4096)
        with named(table.name_of("plan")):
            channels = load_channels(_file_or_name(name, folder), settings.pop("channel_width", None))
        settings["plan"] = [(each.low_hz, each.high_hz, each.name) for each in channels]
    return settings


def _detection_settings(table: Table, folder: Path) -> dict[str, Any]:
    settings = {key: table.get(key, _PARSERS[key]) for key in _DETECTION_KEYS if key in table}
    settings["fixed_gain"] = table.switch("fixed_gain", False)
    if "fft_size" in table:
        with named(table.name_of("fft_size")):
            check_fft_size(settings["fft_size"])
    if name := table.text("model", longest=4096):
        from ...sensing.model import load_model  # ONNX Runtime is large

        with named(table.name_of("model")):
            settings["model"] = _file_or_name(name, folder)
            if load_model(settings["model"]).metadata["bands"]:
                raise ValueError("this model works only with its own equal bands of one span: choose another")
    ignored = table.values.get("ignore", [])
    with named(table.name_of("ignore")):
        settings["ignore"] = [
            _range_hz(each) for each in (ignored if isinstance(ignored, list) else [ignored])
        ]
    return settings


def _read_watch(table: Table, number: int, shared: dict[str, Any], folder: Path) -> Watch:
    settings = shared | _shared(table, folder) | _channel_settings(table, folder)
    settings |= _detection_settings(table, folder)
    if "range" in table:
        with named(table.name_of("range")):
            range_hz = _range_hz(table.values["range"])
    elif plan := settings.get("plan"):
        range_hz = plan[0][0], max(high_hz for _, high_hz, _ in plan)
    else:
        raise table.mistake("range", 'it is missing: give one, as in range = "88M:108M"')
    watch = Watch(
        name=table.text("name", "{:g} to {:g} MHz".format(*(hz / 1e6 for hz in range_hz)), LONGEST_NAME),
        number=number,
        range_hz=range_hz,
        share=table.get("share", _parse_share, 0.0),
        rate_hz=settings.pop("rate", None),
        gain=settings.pop("gain", None),
        settings=settings,
        own_keys=frozenset(table.values),
    )
    if "antenna_factor" in settings and "level_offset" not in settings:
        raise ValueError(f"{watch.key('antenna_factor')}: field strength needs a level_offset too")
    for low_hz, high_hz in settings["ignore"]:
        if high_hz <= range_hz[0] or low_hz >= range_hz[1]:
            raise table.mistake("ignore", f"{format_hz(low_hz)} to {format_hz(high_hz)} is outside the range")
    watch.channels(watch.rate_hz or USUAL_RATE_HZ)
    return watch


def _with_shares(watches: list[Watch]) -> list[Watch]:
    """Those that name none divide what is left of 1. If nothing is, all are weights, and theirs is 1."""
    given, unnamed = sum(each.share for each in watches), sum(not each.share for each in watches)
    usual = (1 - given) / unnamed if unnamed and given < 1 - 1e-9 else 1
    return [replace(each, share=(each.share or usual) / (given + unnamed * usual)) for each in watches]


def read_watches(tables: Any, radio: Table, folder: Path, elsewhere: dict[str, Any]) -> list[Watch]:
    if not (tables and isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise ValueError("watch: give each range that is to be watched a table of its own, headed [[watch]]")
    if len(tables) > MOST_WATCHES:
        raise ValueError(
            f"watch: there are {len(tables)}, and the limit is {MOST_WATCHES}: join some of them"
        )
    shared, watches = _shared(radio, folder), {}
    for number, values in enumerate(tables, 1):
        where = f"watch[{number}]"
        table = Table(values, where, Table(values, where).text("name", longest=LONGEST_NAME))
        table.allow(WATCH_KEYS, elsewhere)
        watch = _read_watch(table, number, shared, folder)
        if watch.name in watches:
            raise table.mistake("name", f"another watch is called {watch.name!r}: give each its own name")
        watches[watch.name] = watch
    return _with_shares(list(watches.values()))
