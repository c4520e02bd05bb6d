"""Logs: one record a line, in strict JSON."""

import os
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ...analysis.meter import check_period
from ...analysis.period_signals import PeriodsWithSignals
from ...analysis.signals import SignalLedger
from ...analysis.summaries import summary_of
from ...analysis.surveys import BySensor
from ...analysis.tally import Tally
from ...core.files import readable
from ...core.records import Frame, Keys, Signal, Summary
from ...specsense_python import MAX_FFT_SIZE
from ..base import Context, FileOutput, Option, output_sink
from ..line_file import LineFile, check_compression, check_first_line
from .lines import is_whole, line_of

_RECORD_START = rb'\{.*"(sample_start|kind|state)"'


@dataclass(eq=False, kw_only=True)
class Log(FileOutput):
    """Each record, or with `period` one summary a period. `-` is standard output.

    With `rotate` seconds or `rotate_bytes`, it is written in numbered parts. Records keep their spectrum
    only if `spectrum_bins` is given. Summaries keep the signals that last `min_duration` seconds or more.
    """

    option = Option(
        "--jsonl",
        "FILE|-",
        "write a log with one line of JSON per frame. A name that ends in .gz is compressed; - writes the "
        "log to standard output, in place of the closing table",
    )
    takes_summaries = can_append = True

    period: float | None = None
    rotate: float = 0
    rotate_bytes: float = 0
    spectrum_bins: int | None = None
    min_duration: float = 0

    def __post_init__(self) -> None:
        self.path = None if self.path == "-" else Path(self.path)
        self._rotates = bool(self.rotate or self.rotate_bytes)
        if self._rotates and not self.path:
            raise ValueError("standard output cannot be rotated: name a file for the log")
        if self.period:
            check_period(self.period)
        self._file = LineFile(self.path, self.append, float(self.rotate), float(self.rotate_bytes))
        self._periods = BySensor(self._periods_of)
        self._ledgers = BySensor(lambda _: SignalLedger(lambda _: None, joins_bands=False))
        self._run: Keys | None = None
        self._written_run: Keys | None = None

    def _periods_of(self, sensor_name: str) -> PeriodsWithSignals:
        return PeriodsWithSignals(
            self.period or 0, partial(self._write_summary, sensor_name), self.min_duration
        )

    @property
    def needed_spectrum_bins(self) -> int:
        return min(self.spectrum_bins or 0, MAX_FFT_SIZE)

    def check(self, context: Context) -> None:
        if not self.path:
            return
        check_compression(self.path)
        if self._rotates:
            context.targets.reserve(self.path, may_exist=True)
            return
        super().check(context)
        if self.continues_file:
            check_first_line(self.path, _RECORD_START, "a log")

    def open(self, context: Context) -> None:
        if self.path and not self._rotates and self.continues_file:
            self._file.prepare_append(is_whole, context.notify)

    def write(self, record: Frame | Summary) -> None:
        self._run = record.run or self._run
        if isinstance(record, Frame) and record.spectrum_db is not None and not self.spectrum_bins:
            record = replace(record, spectrum_db=None, spectrum_dbm=None)
        if self.period:
            self._periods[record.sensor or ""](record)
        else:
            self._write_line(record)

    def _write_summary(self, sensor_name: str, tally: Tally, signals: list[Signal]) -> None:
        self._write_line(replace(summary_of(tally), sensor=sensor_name or None, signals=signals))

    def _write_line(self, record: Frame | Summary) -> None:
        is_first = self._file.turn_to(record.start_s + record.length_s / 2)
        if is_first or self._run is not self._written_run:
            record, self._written_run = replace(record, run=self._run), self._run
        if self._rotates and isinstance(record, Frame):
            record = self._with_open_signals(record, is_first)
        self._file.write(line_of(record))

    def _with_open_signals(self, record: Frame, begins_part: bool) -> Frame:
        """A part restates the signals that are open as it begins, so that it can be read alone."""
        ledger = self._ledgers[record.sensor or ""]
        ledger(record)
        if not begins_part:
            return record
        news = record.signals or []
        told = {each.id for each in news}
        restated = [replace(each, phase="update") for each in ledger.on_air() if each.id not in told]
        return replace(record, signals=[*restated, *news] or None)

    def close(self) -> None:
        with closing(self._file):
            for periods in self._periods.values():
                periods.close()

    def __str__(self) -> str:
        return os.fspath(self.path or "standard output")


class jsonl_sink(output_sink):
    """Writes the messages on `in` to a log; `-` is standard output.

    Flowgraphs are run again and again, so it appends unless told otherwise. `period` and `rotate`
    are in seconds, and 0 turns them off.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] = "-",
        append: bool = True,
        period: float = 0,
        rotate: float = 0,
        sensor_name: str = "",
    ) -> None:
        log = Log(
            path, append=append, overwrite=True, period=period, rotate=rotate, spectrum_bins=MAX_FFT_SIZE
        )
        super().__init__(log, name="specsense_jsonl_sink")
        if sensor_name:
            self.consumers = (lambda record: log.write(replace(record, sensor=readable(sensor_name))),)
