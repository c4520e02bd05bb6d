"""Occupancy statistics: as a table, and as messages in a flowgraph."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np
import pmt

from ..analysis.gains import SEVERAL
from ..analysis.merging import MergedPeriods, with_whole_counts
from ..analysis.meter import Periods, check_period
from ..analysis.period_signals import PeriodsWithSignals
from ..analysis.summaries import summary_of
from ..analysis.surveys import BySensor, Surveys
from ..analysis.tally import Tally
from ..analysis.timeline import FOR_BUSY_HOUR, BusyHour
from ..core.files import errors_named, scratch_folder
from ..core.records import Frame, Keys, Signal, Summary, keys_of
from ..runtime.sinks import publish
from .base import Context, Option, Output, output_sink
from .tables import TableOutput, moment, write_rows

VERSION = 2
FIRST_COLUMNS = (
    *("scope", "start", "end", "name", "low_hz", "high_hz", *Tally().figures()),
    *("mean_duty_cycle", "busy_hour_start", "busy_hour_duty_cycle", "sensor", "version"),
)
# New columns come last, for programs that count them.
LEVEL_COLUMNS = ("gain_db", "power_dbm", "peak_power_dbm", "field_dbuv_m", "peak_field_dbuv_m")
COLUMNS = (*FIRST_COLUMNS, *LEVEL_COLUMNS)


def _rows(tally: Tally, sensor_name: str, hour: BusyHour | None = None) -> Iterator[list[Any]]:
    tally = with_whole_counts(tally)
    figures = [
        (values.round(2) if key.endswith("_db") else values).tolist()
        for key, values in tally.figures().items()
    ]
    stated = {"gain_db": tally.gains_db} | tally.calibrated_figures()
    levels = [
        stated[key].round(2).tolist() if key in stated else [""] * len(tally.bands) for key in LEVEL_COLUMNS
    ]
    scope = [
        "total" if hour else "period",
        moment(tally.start_s, tally.dated),
        moment(tally.end_s, tally.dated),
    ]
    mean = tally.mean_duty_cycle
    for band in tally.order():
        low_hz, high_hz, name = tally.bands[band]
        busiest = (
            [moment(hour.start_s[band], tally.dated), float(hour.duty_cycle[band])] if hour else ["", ""]
        )
        values = [each[band] for each in figures]
        yield [
            *scope,
            name,
            low_hz,
            high_hz,
            *values,
            mean,
            *busiest,
            sensor_name,
            VERSION,
            *(each[band] for each in levels),
        ]


@dataclass(eq=False, kw_only=True)
class Statistics(TableOutput):
    """A row for each channel, and before those, with `period` seconds, one for each channel and period."""

    option = Option("--stats", "FILE.csv", "write a table of each channel's duty cycle and other statistics")
    takes_summaries = True
    needs_signals = False
    headings = (",".join(COLUMNS), ",".join(FIRST_COLUMNS))

    period: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.period:
            check_period(self.period)
        self._surveys, self._feeds_surveys = Surveys(room=FOR_BUSY_HOUR), True
        self._periods = BySensor(lambda name: Periods(self.period or 0, partial(self._add_period, name)))
        self._merged_periods: MergedPeriods | None = None
        self._period_rows: dict[bool, IO[str]] = {}  # By whether they merge the sensors

    def open(self, context: Context) -> None:
        if replay := context.replay:
            self._surveys, self._feeds_surveys = replay.surveys, False
            if self.period and replay.joins_sensors:
                self._merged_periods = MergedPeriods(self.period, self._add_merged_period)

    def write(self, record: Frame | Summary) -> None:
        if self._feeds_surveys:
            self._surveys(record)
        if self.period:
            self._periods[record.sensor or ""](record)
        if self._merged_periods:
            self._merged_periods(record)

    def write_period(self, sensor: str, tally: Tally) -> None:
        if self.period and sensor:
            self._add_period(sensor, tally)
        elif self.period:
            self._add_merged_period(tally)

    def _add_merged_period(self, tally: Tally) -> None:
        """With no levels in dBFS, since those of its parts may be different receivers'."""
        tally = copy(tally)
        tally.gains_db = np.full(len(tally.bands), SEVERAL)
        self._add_period("", tally, is_merged=True)

    def _add_period(self, sensor_name: str, tally: Tally, is_merged: bool = False) -> None:
        with errors_named(self.path):
            if is_merged not in self._period_rows:
                self._period_rows[is_merged] = tempfile.TemporaryFile(  # noqa: SIM115
                    "w+", encoding="utf-8", newline="", dir=scratch_folder(self.path)
                )
            write_rows(self._period_rows[is_merged], _rows(tally, sensor_name))

    def _copy_period_rows(self, file: IO[str], is_merged: bool) -> None:
        if rows := self._period_rows.get(is_merged):
            rows.seek(0)
            shutil.copyfileobj(rows, file)

    def close(self) -> None:
        """It may be given more records afterwards, and is then written anew."""
        self._surveys.flush()
        if self._merged_periods:
            self._merged_periods.close()
        surveys = self._surveys.sensors
        if not any(survey.tally.frames for survey in surveys):
            return
        with self.saving() as file:
            self._copy_period_rows(file, is_merged=False)
            for name, periods in self._periods.items():
                write_rows(file, _rows(periods.unfinished(), name))
            if len(surveys) > 1:
                self._copy_period_rows(file, is_merged=True)
                surveys.append(self._surveys.whole)
            for survey in surveys:
                write_rows(file, _rows(survey.tally, survey.name, survey.busy_hour()))
        self.overwrite = True


def _with_means(tally: Tally) -> Summary:
    summary, figures = summary_of(tally, with_spectra=False), tally.figures()
    summary.extra = {key: figures[key][tally.order()] for key in ("mean_on_s", "mean_off_s", "revisit_s")}
    return summary


class _Counter(Output):
    """Hands on each period's summary, and keeps totals that any thread may read."""

    takes_summaries = True

    def __init__(self, period_s: float, table: Statistics | None, take: Callable[[Summary], object]) -> None:
        self.lock = threading.Lock()
        self.surveys = Surveys()
        self._periods = PeriodsWithSignals(period_s, self._end_period)
        self._table, self._take = table, take
        self._run: Keys | None = None

    def check(self, context: Context) -> None:
        if self._table:
            self._table.check(context)

    def write(self, record: Frame | Summary) -> None:
        with self.lock:
            self.surveys(record)
        self._periods(record)
        self._run = record.run or self._run
        if self._table:
            self._table.write(record)

    def _end_period(self, tally: Tally, signals: list[Signal]) -> None:
        summary = _with_means(tally)
        summary.signals, summary.run, self._run = signals, self._run, None
        self._take(summary)

    def close(self) -> None:
        """The period in progress is not sent. It goes on if the flowgraph does."""
        if self._table:
            self._table.close()


class statistics(output_sink):
    """Takes occupancy messages on `in`, and sends a summary on `statistics` after each period.

    No block receives messages once a flowgraph stops, so the last period is
    only in `totals()` and in the CSV file at `path`, which is written then.
    """

    def __init__(
        self, period: float = 60, path: str | os.PathLike[str] = "", overwrite: bool = False
    ) -> None:
        table = Statistics(path, overwrite=overwrite, period=period) if path else None
        self._counter = _Counter(period, table, self._publish)
        super().__init__(self._counter, name="specsense_statistics")
        self._port = pmt.intern("statistics")
        self.message_port_register_out(self._port)

    def _publish(self, summary: Summary) -> None:
        # A PDU's vector is its "probability", and here that of being busy is the duty cycle.
        summary.extra["probability"] = summary.duty_cycle.astype("float32")
        publish(self, self._port, summary)

    def totals(self) -> Keys | None:
        """A summary of all so far, with each channel's busy hour. Any thread may ask."""
        with self._counter.lock:
            surveys = self._counter.surveys
            surveys.flush()
            if not any(survey.tally.frames for survey in surveys.sensors):
                return None
            hour, order = surveys.whole.busy_hour(), surveys.whole.tally.order()
            return keys_of(_with_means(surveys.whole.tally)) | {
                "busy_hour_start_s": hour.start_s[order],
                "busy_hour_duty_cycle": hour.duty_cycle[order],
            }
