"""The table of transmissions."""

from contextlib import closing
from dataclasses import dataclass

from ..analysis.signals import rounded, rounded_s
from ..analysis.transmissions import Heard, Transmission
from ..core.files import is_stream
from ..core.records import Frame, Signal, Summary
from ..core.times import format_time
from .base import Context, Option
from .event_spool import EventSource, EventSpool
from .growing_table import GrowingTable
from .jsonl.sensors import LoneLogName
from .tables import TableOutput, quoted_text

VERSION = 4
FIRST_HEADING = (
    "start,end,duration_s,low_hz,high_hz,channels,peak_snr_db,frame_s,"
    "sample_start,sample_count,sensor,version"
)
# New columns come last, for programs that count them.
SECOND_HEADING = f"{FIRST_HEADING},center_hz,bandwidth_hz,power_db,snr_db"
THIRD_HEADING = f"{SECOND_HEADING},gain_db,power_dbm,field_dbuv_m"
HEADING = f"{THIRD_HEADING},heard_by"


def _level(level_db: float | None) -> str:
    return "" if level_db is None else f"{level_db:g}"


def _hearing(heard: Heard) -> str:
    signal = heard.signal
    power = (signal.power_db, "{:.1f} dBFS") if signal.power_dbm is None else (signal.power_dbm, "{:.1f} dBm")
    snr = (
        (signal.peak_snr_db, "peak SNR {:.1f} dB")
        if signal.snr_db is None
        else (signal.snr_db, "SNR {:.1f} dB")
    )
    levels = ", ".join(pattern.format(level) for level, pattern in (power, snr) if level is not None)
    return f"{heard.sensor}: {levels}" if levels else heard.sensor


def _row(sensor_name: str, signal: Signal, heard_by: str = "") -> bytes:
    """Written out, with no call for each cell, since a busy band has thousands of rows a second."""
    if signal.time:
        seconds, fraction_s = signal.time
        times = f"{format_time(seconds, fraction_s)},{format_time(seconds, fraction_s + signal.duration_s)}"
    else:
        times = f"{signal.elapsed_s:.15g},{rounded_s(signal.end_s):.15g}"
    return (
        f"{times},{signal.duration_s:.15g},{signal.low_hz:.15g},{signal.high_hz:.15g},"
        f"{quoted_text('; '.join(signal.channels))},{_level(signal.peak_snr_db)},{signal.step_s:.15g},"
        f"{signal.sample_start},{signal.sample_count},{quoted_text(sensor_name)},{VERSION},"
        f"{signal.center_hz:.15g},{signal.bandwidth_hz:.15g},"
        f"{_level(signal.power_db)},{_level(signal.snr_db)},"
        f"{_level(signal.gain_db)},{_level(signal.power_dbm)},{_level(signal.field_dbuv_m)},{heard_by}\r\n"
    ).encode()


@dataclass(eq=False, kw_only=True)
class Events(TableOutput):
    """One row for each transmission that lasts `min_duration` seconds or more.

    A file gets each row as its signal ends, and is sorted at the end. A pipe cannot be, so its rows wait.
    """

    option = Option("--events", "FILE.csv", "write a table with one row for each transmission")
    takes_summaries = True
    headings = (HEADING, THIRD_HEADING, SECOND_HEADING, FIRST_HEADING)

    min_duration: float = 0

    def open(self, context: Context) -> None:
        self._source = EventSource(self._add, self.min_duration)
        self._table = GrowingTable(self.path, HEADING, self.continues_file)
        self._spool = EventSpool(self.path)
        self._is_given_events = bool(context.replay and context.replay.gives_events)
        self._names_hearers = bool(context.replay and context.replay.joins_sensors)
        self._grows = not is_stream(self.path)
        self._has_begun = self._is_used = False
        self._new_rows: list[bytes] = []
        self._lacks_events = False

    def write(self, record: Frame | Summary) -> None:
        if isinstance(record, Summary) and record.signals is None:
            self._lacks_events = True
            return
        if self._is_given_events:
            self._is_used = True
            return
        self._begin()
        self._source(record)
        if self._new_rows:
            rows, self._new_rows = self._new_rows, []
            self._table.add(rows)

    def _begin(self) -> None:
        if self._grows and not self._has_begun:
            self._table.begin()
        self._has_begun = self._is_used = True

    def write_event(self, event: Transmission) -> None:
        signal = rounded(event.signal)
        if signal.duration_s >= self.min_duration:
            heard_by = "; ".join(map(_hearing, event.best_of_each_sensor())) if self._names_hearers else ""
            self._spool.add(signal.start_s, signal.low_hz, _row(event.sensor, signal, quoted_text(heard_by)))

    def _add(self, sensor_name: str, signal: Signal) -> None:
        row = _row("" if isinstance(sensor_name, LoneLogName) else sensor_name, signal)
        self._spool.add(signal.start_s, signal.low_hz, row)
        if self._grows:
            self._new_rows.append(row)

    def check_records(self) -> None:
        if self._lacks_events and not self._is_used:
            raise ValueError(
                f"{self} needs events, and this log holds summaries that were kept without them: "
                "leave out --events, or make the log again with this version"
            )

    def close(self) -> None:
        with closing(self._spool), closing(self._table):
            if self._is_given_events:  # Even if there were none
                self._begin()
            if self._is_used:
                self._source.close()
                self._table.write_whole(row for _, row in self._spool.in_order())

    def abandon(self) -> None:
        with closing(self._spool), closing(self._table):
            self._table.put_back()
