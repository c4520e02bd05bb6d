"""The station file. docs/monitor.md has every key."""

import codecs
import socket
from dataclasses import dataclass
from pathlib import Path

import tomli

from ...core.targets import check_writable
from ...core.units import parse_bytes, parse_seconds
from ..alerts.rules import KEYS as ALERT_KEYS
from ..alerts.rules import AlertRules
from ..keys import Table, named, within
from ..store.retention import DEFAULT_SIZE_BYTES, LEAST_SIZE_BYTES
from ..web import DEFAULT_LISTEN
from .watch_keys import LONGEST_NAME, RADIO_KEYS, WATCH_KEYS, Radio, Watch, read_radio, read_watches

VERSION = 1
MOST_BYTES = 1 << 20
TURN_S = 2.0  # On average. A retune then costs a few per cent, and most packets fit within a turn
RECORDING_S, RECORDINGS_BYTES, LEAST_RECORDINGS_BYTES = 2.0, 500e6, 1e6

_TOP_KEYS = (
    "version",
    "name",
    "store",
    "store_size",
    "listen",
    "mqtt",
    "cycle",
    "place",
    "latitude",
    "longitude",
)
_RECORDING_KEYS = ("record", "record_length", "recordings", "recordings_size")
_PLACES = {
    "at the top of the file, before the first table": _TOP_KEYS,
    "under [radio]": RADIO_KEYS,
    "under a [[watch]]": WATCH_KEYS,
    "under [alerts]": _RECORDING_KEYS,
}


@dataclass(frozen=True)
class Recordings:
    folder: Path
    length_s: float
    quota_bytes: float


@dataclass(frozen=True, kw_only=True)
class Station:
    name: str
    store: Path
    store_bytes: float
    listen: str
    mqtt: str
    place: str
    latitude: float | None
    longitude: float | None
    cycle_s: float  # In which each watch gets its share
    radio: Radio
    watches: list[Watch]
    rules: AlertRules
    recordings: Recordings | None


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES or data.startswith(b"SQLite"):
        raise ValueError(
            "this is not a station file: give the TOML file that names the radio and the watches"
        )
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8: save the file as UTF-8") from None


def _tables_of(text: str) -> Table:
    try:
        return Table(tomli.loads(text))
    except RecursionError:
        raise ValueError("its brackets are nested too deeply for a station file") from None
    except tomli.TOMLDecodeError as error:
        lines = dict(enumerate(text.split("\n"), 1))
        number = str(error).rpartition("at line ")[2].partition(",")[0]
        line = lines.get(int(number) if number.isdecimal() else len(lines), "").strip()
        key, equals, _ = line.partition("=")
        advice = ': put text in quotes, as in "200k"' if equals and "overwrite" not in str(error) else ""
        raise ValueError(f"{key.strip()[:60]}: this is not TOML. {error}{advice}".lstrip(": ")) from None


def _size(table: Table, key: str, default_bytes: float, least_bytes: float) -> float:
    if (size_bytes := table.get(key, parse_bytes, default_bytes)) < least_bytes:
        raise table.mistake(key, f"give at least {least_bytes / 1e6:g}MB")
    return size_bytes


def _path(table: Table, key: str, default: str, folder: Path) -> Path:
    try:
        return folder / Path(table.text(key, default, longest=4096)).expanduser()
    except RuntimeError:
        raise table.mistake(key, "there is no such home folder") from None


def _recordings(table: Table, store: Path, folder: Path) -> Recordings | None:
    recordings = Recordings(
        _path(table, "recordings", str(store.with_name(f"{store.stem}-recordings")), folder),
        table.get("record_length", within(0.01, 60, parse_seconds, " s"), RECORDING_S),
        _size(table, "recordings_size", RECORDINGS_BYTES, LEAST_RECORDINGS_BYTES),
    )
    if not table.switch("record", True):
        return None
    with named(table.name_of("recordings")):
        if recordings.folder == store or (recordings.folder.exists() and not recordings.folder.is_dir()):
            raise ValueError(f"{recordings.folder} is a file: name a folder")
        check_writable(recordings.folder / "recording" if recordings.folder.exists() else recordings.folder)
    return recordings


def _rules(table: Table, watches: list[Watch], folder: Path) -> AlertRules:
    table.allow([*ALERT_KEYS, *_RECORDING_KEYS], {})
    rules = AlertRules.from_table(table, folder)
    rules.check_watches(
        (*each.range_hz, "level_offset" in each.settings, "antenna_factor" in each.settings)
        for each in watches
    )
    return rules


def _broker(top: Table, name: str) -> str:
    if url := top.text("mqtt", longest=4096):
        from ...outputs.mqtt.connection import NOT_IN_TOPICS, Address

        with named("mqtt"):
            Address.of_url(url)
        if (NOT_IN_TOPICS | {"/"}) & set(name):
            raise top.mistake("name", "it goes into the topics of MQTT, so leave out /, + and #")
    return url


def parse_station(text: str, folder: Path) -> Station:
    """Files are found from `folder`. A mistake raises ValueError, which names its key."""
    top = _tables_of(text)
    if (version := top.get("version", within(1, 1e9, int), VERSION)) > VERSION:
        raise top.mistake(
            "version",
            f"the file is of version {version}, and this program reads version {VERSION}: upgrade "
            "gr-specsense",
        )
    top.allow((*_TOP_KEYS, "radio", "watch", "alerts"), _PLACES)
    radio, alerts = top.table("radio"), top.table("alerts")
    radio.allow(RADIO_KEYS, _PLACES)
    for key, other in (("latitude", "longitude"), ("longitude", "latitude")):
        if other in top and key not in top:
            raise top.mistake(key, f"it is missing, although {other} is given")
    store = _path(top, "store", "station.db", folder)
    with named("store"):
        check_writable(store)
    watches = read_watches(top.values.get("watch"), radio, folder, _PLACES)
    name = top.text("name", socket.gethostname()[:LONGEST_NAME], LONGEST_NAME)
    return Station(
        name=name,
        store=store,
        store_bytes=_size(top, "store_size", DEFAULT_SIZE_BYTES, LEAST_SIZE_BYTES),
        listen=top.text("listen", DEFAULT_LISTEN),
        mqtt=_broker(top, name),
        place=top.text("place"),
        latitude=top.get("latitude", within(-90, 90, unit=" degrees")),
        longitude=top.get("longitude", within(-180, 180, unit=" degrees")),
        cycle_s=top.get("cycle", within(0.5, 3600, parse_seconds, " s"), TURN_S * len(watches)),
        radio=read_radio(radio),
        watches=watches,
        rules=_rules(alerts, watches, folder),
        recordings=_recordings(alerts, store, folder),
    )


def demo_station(folder: Path) -> Station:
    return parse_station(Path(__file__).with_name("demo.toml").read_text("utf-8"), folder)


def read_station(path: Path) -> Station:
    try:
        return parse_station(_text_of(path), path.absolute().parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
