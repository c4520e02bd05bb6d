"""The table of transmissions."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ..analysis.events import Event
from ..core.records import Frame
from .base import Context, Option
from .event_spool import EventSpool
from .tables import TableOutput, moment, write_rows


def _row(sensor_name: str, event: Event) -> list[Any]:
    return [
        moment(event.start_s, event.dated),
        moment(event.end_s, event.dated),
        round(event.end_s - event.start_s, 6),
        event.low_hz,
        event.high_hz,
        "; ".join(event.names),
        round(event.peak_snr_db, 2),
        event.frame_s,
        event.sample_start,
        event.sample_end - event.sample_start,
        sensor_name,
    ]


@dataclass(eq=False, kw_only=True)
class Events(TableOutput):
    """One row for each transmission that lasts `min_duration` seconds or more."""

    option = Option("--events", "FILE.csv", "one row for each transmission")
    columns = (
        *("start", "end", "duration_s", "low_hz", "high_hz", "channels", "peak_snr_db", "frame_s"),
        *("sample_start", "sample_count", "sensor"),
    )

    min_duration: float = 0

    def open(self, context: Context) -> None:
        self._spool = EventSpool(self.path, self.min_duration)

    def write(self, record: Frame) -> None:
        self._spool(record)

    def close(self) -> None:
        with closing(self._spool):
            if self._spool.is_used:
                with self.saving() as file:
                    write_rows(file, (_row(*each) for each in self._spool.events()))
