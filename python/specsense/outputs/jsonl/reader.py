"""Reading logs of frames and of summaries, and telling which belong to one sensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from ...core.files import readable, shown_name
from ...core.records import Frame, Summary
from ..line_file import BYTE_ORDER_MARK, Lines, parts_of, whole_path
from .lines import LOG_VERSION, record_in

MAX_LEADING_LINES = 100


class LogReader:
    """Gives each record. What is no whole record is left out, and noted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Frame | Summary]:
        lines = Lines(self.path)
        broken = first_broken = whole = without_signals = 0
        cut, run_gain_db = False, None
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                document = orjson.loads(line.removeprefix(BYTE_ORDER_MARK))
                newer = document.get("version", LOG_VERSION) > LOG_VERSION
                record = None if newer else record_in(document)
            except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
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
        self.notes = [] if whole else [f"{shown_name(self.path)} has no whole record."]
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
                f"{shown_name(self.path)} was cut short, and is read up to its last whole record."
            )


def stem_of(path: Path) -> str:
    return whole_path(path).name.removesuffix(".gz").removesuffix(".jsonl")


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
        # A pipe can be read just once.
        first = next(iter(log), None) if log.path.is_file() or not log.path.exists() else None
        return (first.time is None, first.start_s) if first else (False, 0)

    return sorted(map(LogReader, paths.values()), key=beginning)


class LoneLogName(str):
    """The name of the only log, which stands in for that of a sensor with none."""


@dataclass
class _Series:
    name: str
    path: Path
    dated: bool
    end_s: float


class UnnamedSensors:
    """Logs without a sensor's name are one sensor's if each begins after the last has ended."""

    def __init__(self, has_one_log: bool) -> None:
        self._has_one_log = has_one_log
        self._series: list[_Series] = []

    def series_for(self, path: Path, first: Frame | Summary) -> _Series:
        dated, begin_s, end_s = first.time is not None, first.start_s, first.start_s + first.length_s
        path = whole_path(path)
        ended = [each for each in self._series if each.dated == dated and each.end_s <= (begin_s + end_s) / 2]
        if ended:
            return max(
                ended, key=lambda each: (each.path == path, each.path.parent == path.parent, each.end_s)
            )
        name = readable(stem_of(path))
        if any(each.name == name for each in self._series):
            name = f"{shown_name(path.parent)}/{name} ({len(self._series) + 1})"
        elif self._has_one_log:
            name = LoneLogName(name)
        self._series.append(_Series(name, path, dated, end_s))
        return self._series[-1]


def read_logs(logs: list[LogReader]) -> Iterator[Frame | Summary]:
    """Every record, with a name for its sensor: the log's own, or else the file's."""
    unnamed = UnnamedSensors(len({whole_path(log.path) for log in logs}) == 1)
    for log in logs:
        series = last = None
        for last in log:
            if not last.sensor:
                series = series or unnamed.series_for(log.path, last)
                last.sensor = series.name
            yield last
        if series and last is not None:
            series.end_s = last.start_s + last.length_s
