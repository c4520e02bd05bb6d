"""Reading logs of frames and of summaries."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from ...analysis.surveys import check_sensor_count
from ...core.files import shown_name
from ...core.records import Frame, Summary
from ..line_file import BYTE_ORDER_MARK, Lines, parts_of, whole_path
from .lines import LOG_VERSION, record_in

MAX_LEADING_LINES = 100
LAST_LINES = 3  # A crash cuts only the last
_SENSOR = re.compile(rb'"sensor"\s*:\s*"((?:[^"\\]|\\.)*)"')
_BROKEN = (ValueError, KeyError, TypeError, AttributeError, ArithmeticError)


class Outline(NamedTuple):
    """Of a log, from its first record and its last."""

    sensor: str
    dated: bool
    begin_s: float
    first_middle_s: float
    end_s: float


def _mark_of(line: bytes) -> bytes:
    """Its sensor's name, as that is written."""
    match = _SENSOR.search(line)
    return match[1] if match else b""


class LogReader:
    """Gives each record. What is no whole record is left out, and noted.

    With a `mark`, it passes over the lines of other sensors.
    """

    def __init__(self, path: Path, mark: bytes | None = None) -> None:
        self.path, self._mark = path, mark
        self.outline: Outline | None = None  # A pipe has none
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Frame | Summary]:
        lines = Lines(self.path)
        broken = first_broken = whole = without_signals = 0
        cut, run_gain_db = False, None
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            if self._mark is not None and _mark_of(line) != self._mark:
                whole += 1
                continue
            try:
                document = orjson.loads(line.removeprefix(BYTE_ORDER_MARK))
                newer = document.get("version", LOG_VERSION) > LOG_VERSION
                record = None if newer else record_in(document)
            except _BROKEN:
                cut = not line.endswith(b"\n")
                broken, first_broken = broken + (not cut), first_broken or number
                if not whole and broken > MAX_LEADING_LINES:
                    break
                continue
            if record is None:
                raise ValueError(
                    f"{self.path} is a log of version {document['version']}: update gr-specsense"
                )
            whole += 1
            if isinstance(record, Summary):  # Older ones state their gain only in `run`
                run_gain_db = record.run.get("gain_db") if record.run else run_gain_db
                if record.gain_db is None and isinstance(run_gain_db, int | float):
                    record.gain_db = run_gain_db
            without_signals += isinstance(record, Summary) and record.signals is None
            yield record
        if broken and not whole:
            raise ValueError(f"{self.path} is not a log: give one that `scan` or `live` wrote with --jsonl")
        self.notes = [] if whole else [f"{shown_name(self.path)} has no complete record."]
        if broken:
            self.notes.append(
                f"{shown_name(self.path)} has lines that are not records, which are left out: "
                f"{broken}, from line {first_broken}."
            )
        if without_signals:
            self.notes.append(
                f"{shown_name(self.path)} has summaries from an older version, which list no signals: "
                f"{without_signals} of its {whole} records."
            )
        if whole and (cut or lines.cut):
            self.notes.append(
                f"{shown_name(self.path)} was cut short, and is read up to its last complete record."
            )


def stem_of(path: Path) -> str:
    return whole_path(path).name.removesuffix(".gz").removesuffix(".jsonl")


def _outline(first: Frame | Summary, last_lines: Iterable[bytes]) -> Outline:
    last = first
    for line in last_lines:
        with suppress(*_BROKEN):
            last = record_in(orjson.loads(line))
    return Outline(
        sensor=first.sensor or "",
        dated=first.time is not None,
        begin_s=first.start_s,
        first_middle_s=first.start_s + first.length_s / 2,
        end_s=last.start_s + last.length_s,
    )


def _readers_of(path: Path) -> list[LogReader]:
    """One for each sensor in the file. Looking for their names takes a hundredth of the time of reading."""
    if path.exists() and not path.is_file():  # A pipe can be read just once
        return [LogReader(path)]
    whole = LogReader(path)
    if (first := next(iter(whole), None)) is None:
        return [whole]
    last_lines: dict[bytes, deque[bytes]] = defaultdict(lambda: deque(maxlen=LAST_LINES))
    for line in Lines(path):
        last_lines[_mark_of(line)].append(line)
        check_sensor_count(len(last_lines) - (b"" in last_lines))
    if len(last_lines) == 1:
        whole.outline = _outline(first, *last_lines.values())
        return [whole]
    readers = [LogReader(path, mark) for mark in last_lines]
    for reader, lines in zip(readers, last_lines.values(), strict=True):
        if first := next(iter(reader), None):
            reader.outline = _outline(first, lines)
    return readers


def find_logs(names: list[Path]) -> list[LogReader]:
    """Each file once, dated ones first, in order of time. The name given to a rotated log finds its parts."""
    paths: dict[Path, Path] = {}
    for name in names:
        if name.is_dir():
            raise ValueError(f"{name} is a folder: name the logs in it, as in {name / '*.jsonl*'}")
        parts = list(parts_of(name).values())
        for path in [name] * (name.exists() or not parts) + parts:
            paths.setdefault(path.resolve(), path)

    def beginning(log: LogReader) -> tuple[bool, float]:
        return (not log.outline.dated, log.outline.begin_s) if log.outline else (False, 0)

    return sorted((log for path in paths.values() for log in _readers_of(path)), key=beginning)
