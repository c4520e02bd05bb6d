"""Telling which logs belong to one sensor, and reading several sensors' logs side by side."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from ...analysis.surveys import check_sensor_count
from ...core.files import readable, shown_name
from ...core.records import Frame, Summary
from ..line_file import whole_path
from .reader import LogReader, Outline, stem_of


class LoneLogName(str):
    """The name of the only log, which stands in for that of a sensor with none."""


@dataclass
class SensorLogs:
    """Gives their records one log after another, each with a sensor's name."""

    name: str
    logs: list[LogReader] = field(default_factory=list)

    def __iter__(self) -> Iterator[Frame | Summary]:
        for log in self.logs:
            for record in log:
                record.sensor = record.sensor or self.name
                yield record


@dataclass
class _Series:
    name: str
    path: Path
    dated: bool
    end_s: float


class _UnnamedSensors:
    """Logs without a sensor's name are one sensor's if each begins after the last has ended."""

    def __init__(self, has_one_log: bool) -> None:
        self._has_one_log = has_one_log
        self._series: list[_Series] = []

    def name_for(self, path: Path, outline: Outline) -> str:
        path = whole_path(path)
        ended = [
            each
            for each in self._series
            if each.dated == outline.dated and each.end_s <= outline.first_middle_s
        ]
        if ended:
            series = max(
                ended, key=lambda each: (each.path == path, each.path.parent == path.parent, each.end_s)
            )
            series.end_s = outline.end_s
            return series.name
        name = readable(stem_of(path))
        if any(each.name == name for each in self._series):
            name = f"{shown_name(path.parent)}/{name} ({len(self._series) + 1})"
        elif self._has_one_log:
            name = LoneLogName(name)
        self._series.append(_Series(name, path, outline.dated, outline.end_s))
        return name


_OF_A_PIPE = Outline("", True, -math.inf, -math.inf, math.inf)


def sensors_of(logs: list[LogReader]) -> list[SensorLogs]:
    """Of logs in order of time. A sensor has the name that its logs state, or else its first file's."""
    logs = [log for log in logs if log.outline or not log.path.is_file()]
    unnamed = _UnnamedSensors(len({whole_path(log.path) for log in logs}) == 1)
    sensors: dict[str, SensorLogs] = {}
    for log in logs:
        outline = log.outline or _OF_A_PIPE
        name = outline.sensor or unnamed.name_for(log.path, outline)
        sensors.setdefault(name, SensorLogs(name)).logs.append(log)
    check_sensor_count(len(sensors))
    return list(sensors.values())


def _in_turn(sensor: SensorLogs) -> Iterator[tuple[tuple[int, float], Frame | Summary]]:
    """Dated records come first. Then come all sensors' first undated runs, then their second, and so on."""
    run, latest_s = 0, math.inf
    for record in sensor:
        if record.time is None:
            run, latest_s = run + (record.start_s < latest_s), record.start_s
        yield (run if record.time is None else 0, record.start_s), record


def side_by_side(sensors: list[SensorLogs]) -> Iterator[Frame | Summary]:
    """All records, in order of time. One log of each sensor is open at a time."""
    if len(sensors) == 1:
        return iter(sensors[0])
    return map(itemgetter(1), heapq.merge(*map(_in_turn, sensors), key=itemgetter(0)))
