"""Events and statistics in CSV."""

import csv
import math
import os
import shutil
import tempfile
from collections.abc import Iterable
from typing import Any

from ..analysis.events import Event
from ..analysis.tally import Tally
from ..analysis.timeline import BusyHour
from ..core.files import written_whole
from ..core.times import format_time

TABLE_VERSION = 1
EVENT_COLUMNS = (
    "start,end,duration_s,low_hz,high_hz,channels,peak_snr_db,frame_s,"
    "sample_start,sample_count,sensor,version"
)


def _cell(value: Any) -> str:
    if isinstance(value, str):  # A spreadsheet would run text that begins like a formula
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + value
    return f"{round(value, 7):.15g}" if math.isfinite(value) else ""


def _moment(time_s: float, dated: bool) -> str | float:
    return format_time(time_s) if dated and math.isfinite(time_s) else time_s


def write_events(path: str | os.PathLike[str], events: Iterable[tuple[str, Event]]) -> None:
    with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(EVENT_COLUMNS.split(","))
        for sensor, event in events:
            times = [_moment(time_s, event.dated) for time_s in (event.start_s, event.end_s)]
            extent = [
                round(event.end_s - event.start_s, 6),
                event.low_hz,
                event.high_hz,
                "; ".join(event.names),
            ]
            samples = [event.sample_start, event.sample_end - event.sample_start]
            row = [
                *times,
                *extent,
                round(event.peak_snr_db, 2),
                event.frame_s,
                *samples,
                sensor,
                TABLE_VERSION,
            ]
            table.writerow(map(_cell, row))


class StatisticsTable:
    """A row for each channel of each tally. The rows wait on disk until `save`."""

    def __init__(self) -> None:
        self._spool = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")  # noqa: SIM115
        self._table = csv.writer(self._spool)
        last = ["mean_duty_cycle", "busy_hour_start", "busy_hour_duty_cycle", "sensor", "version"]
        self._table.writerow(
            ["scope", "start", "end", "name", "low_hz", "high_hz", *Tally().figures(), *last]
        )

    def add(self, tally: Tally, sensor: str = "", busy_hour: BusyHour | None = None) -> None:
        figures = [
            (values.round(2) if key.endswith("_db") else values).tolist()
            for key, values in tally.figures().items()
        ]
        scope = ["period" if tally.period_s else "total"]
        scope += [_cell(_moment(time_s, tally.dated)) for time_s in (tally.start_s, tally.end_s)]
        mean = tally.mean_duty_cycle
        for band in tally.order():
            low_hz, high_hz, name = tally.bands[band]
            hour: list[Any] = ["", ""]
            if busy_hour:
                hour = [_moment(busy_hour.start_s[band], tally.dated), float(busy_hour.duty_cycle[band])]
            row = [
                name,
                low_hz,
                high_hz,
                *(each[band] for each in figures),
                mean,
                *hour,
                sensor,
                TABLE_VERSION,
            ]
            self._table.writerow([*scope, *map(_cell, row)])

    def save(self, path: str | os.PathLike[str]) -> None:
        self._spool.seek(0)
        with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            shutil.copyfileobj(self._spool, file)

    def close(self) -> None:
        self._spool.close()
