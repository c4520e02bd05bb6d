"""Reading logs of frames and of summaries, and telling which belong to one sensor."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from .. import BUSY, STATE_NAMES
from ..analysis.batches import length_s, start_s
from ..analysis.summaries import SUMMARY, tally_of
from ..analysis.tally import Tally
from ..core.times import NS, parse_time_ns
from ..runtime.sinks import Record, airtime_of
from .jsonl import LOG_VERSION
from .log_file import LogLines, parts_of, whole_path

_STATE_CODES = {name: code for code, name in enumerate(STATE_NAMES)}
LATEST_S = 1e11
MAX_LEADING_LINES = 100

Entry = Record | Tally  # A frame, or a summary


class Log:
    """Gives each entry with its sensor's name. What is no whole record is left out, and noted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self._plan: tuple = ()
        self._bands: Record = {}

    def __iter__(self) -> Iterator[tuple[str, Entry]]:
        lines = LogLines(self.path)
        broken = first_broken = whole = 0
        cut = False
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                document = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
                newer = document.get("version", LOG_VERSION) > LOG_VERSION
                entry = None if newer else self._entry(document)
            except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
                cut = not line.endswith(b"\n")
                broken, first_broken = broken + (not cut), first_broken or number
                if not whole and broken > MAX_LEADING_LINES:
                    break
                continue
            if entry is None:
                raise ValueError(
                    f"{self.path} is a log of version {document['version']}: update gr-specsense"
                )
            whole += 1
            yield str(document.get("sensor") or ""), entry
        if broken and not whole:
            raise ValueError(f"{self.path} is not a log: give one that `scan` or `live` wrote with --jsonl")
        self.notes = [] if whole else [f"{self.path.name} has no whole record."]
        if broken:
            self.notes.append(
                f"{self.path.name} has lines that are not records, which are left out: "
                f"{broken}, from line {first_broken}."
            )
        if whole and (cut or lines.cut):
            self.notes.append(f"{self.path.name} was cut short, and is read up to its last whole record.")

    def _entry(self, document: dict[str, Any]) -> Entry:
        plan = (document["low_hz"], document["high_hz"], document.get("name"))
        if plan != self._plan:
            low_hz, high_hz = np.array(plan[:2], float).reshape(2, len(plan[0]))
            names = [str(name) for name in plan[2] or [""] * len(low_hz)]
            if len(names) != len(low_hz) or not ((low_hz < high_hz) & (high_hz - low_hz < 1e15)).all():
                raise ValueError("the bands are broken")
            self._plan, self._bands = plan, {"low_hz": low_hz, "high_hz": high_hz, "name": names}
        document |= self._bands
        if document["time"] is not None:
            seconds, rest_ns = divmod(parse_time_ns(document["time"]), NS)
            document["time"] = (seconds, rest_ns / NS)
        if document.get("kind") == SUMMARY:
            return tally_of(document)
        count = len(document["low_hz"])
        document["state"] = np.frombuffer(bytes(map(_STATE_CODES.__getitem__, document["state"])), np.uint8)
        for key in {"power_db", "snr_db"} | document.keys() & {"airtime", "dwell_s", "spectrum_db"}:
            document[key] = np.array(document[key], float).reshape(-1 if key == "spectrum_db" else count)
        document.setdefault("elapsed_s", document["sample_start"] / document["rate_hz"])
        sane = (
            0 <= start_s(document) < LATEST_S
            and document["sample_count"] > 0
            and 1e-9 < length_s(document) < 1e9
        )
        if not (sane and math.isfinite(document["center_hz"]) and document["state"].shape == (count,)):
            raise ValueError("the record is broken")
        document["airtime"] = airtime_of(document)
        on_air = document["airtime"][document["state"] == BUSY]
        if not ((on_air >= 0) & (on_air <= 1)).all():
            raise ValueError("a busy band's airtime is no share of the frame")
        return document


def span_of(entry: Entry) -> tuple[bool, float, float]:
    """Whether it is dated, its start and its end."""
    if isinstance(entry, Tally):
        return entry.dated, entry.start_s, entry.end_s
    return entry["time"] is not None, start_s(entry), start_s(entry) + length_s(entry)


def find_logs(names: list[Path]) -> list[Log]:
    """Each file once, dated ones first, in order of time. The name given to a rotated log finds its parts."""
    paths: dict[Path, Path] = {}
    for name in names:
        if name.is_dir():
            raise ValueError(f"{name} is a folder: name the logs in it, as in {name / '*.jsonl*'}")
        parts = list(parts_of(name).values())
        for path in [name] * (name.exists() or not parts) + parts:
            paths.setdefault(path.resolve(), path)

    def beginning(log: Log) -> tuple[bool, float]:
        # A pipe can be read just once.
        first = next(iter(log), None) if log.path.is_file() or not log.path.exists() else None
        dated, time_s, _ = span_of(first[1]) if first else (True, 0, 0)
        return not dated, time_s

    return sorted(map(Log, paths.values()), key=beginning)


@dataclass
class _Series:
    name: str
    path: Path
    dated: bool
    end_s: float


class UnnamedSensors:
    """Logs without a sensor's name are one sensor's if each begins after the last has ended."""

    def __init__(self) -> None:
        self._series: list[_Series] = []

    def series_for(self, path: Path, first: Entry) -> _Series:
        dated, begin_s, end_s = span_of(first)
        path = whole_path(path)
        ended = [each for each in self._series if each.dated == dated and each.end_s <= (begin_s + end_s) / 2]
        if ended:
            return max(
                ended, key=lambda each: (each.path == path, each.path.parent == path.parent, each.end_s)
            )
        name = path.name.removesuffix(".gz").removesuffix(".jsonl")
        if any(each.name == name for each in self._series):
            name = f"{path.parent.name}/{name} ({len(self._series) + 1})"
        self._series.append(_Series(name, path, dated, end_s))
        return self._series[-1]


def read_logs(logs: list[Log]) -> Iterator[tuple[str, Entry]]:
    """Every entry, with a name for its sensor: the log's own, or else the file's."""
    unnamed = UnnamedSensors()
    for log in logs:
        series = last = None
        for sensor, last in log:
            if not sensor:
                series = series or unnamed.series_for(log.path, last)
            yield series.name if series and not sensor else sensor, last
        if series and last is not None:
            series.end_s = span_of(last)[2]
