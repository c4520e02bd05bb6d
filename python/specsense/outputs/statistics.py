"""Occupancy statistics in a flowgraph."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

import pmt

from ..analysis.meter import Meter, Periods
from ..analysis.summaries import summary_of
from ..analysis.tally import Tally
from ..analysis.timeline import Survey
from ..runtime.closing import closing_sink
from ..runtime.sinks import Record
from ..specsense_python import pdu_from_record, publish_paced
from .tables import StatisticsTable


def _with_means(tally: Tally) -> Record:
    figures, order = tally.figures(), tally.order()
    return summary_of(tally) | {key: figures[key][order] for key in ("mean_on_s", "mean_off_s", "revisit_s")}


def _check_target(path: Path, overwrite: bool) -> None:
    """The file is written at the end, when a mistake would cost the whole run."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a file")
    if not os.access(path, os.W_OK) and (path.exists() or not os.access(f"{path.parent}/", os.W_OK)):
        raise ValueError(f"{path} cannot be written: check its folder and its permissions")
    if path.is_file() and path.stat().st_size and not overwrite:
        raise ValueError(f"{path} exists: name another file, or turn overwrite on")


class _Counter:
    def __init__(
        self, period_s: float, path: str | os.PathLike[str], publish: Callable[[Tally], None]
    ) -> None:
        self.lock = threading.RLock()
        self.survey = Survey()
        self.meter = Meter(self.survey.add)
        self._periods = Periods(period_s, self._end_period)
        self._path, self._publish = path, publish
        self._closing = False
        self._table = StatisticsTable() if path else None

    def __call__(self, record: Record) -> None:
        with self.lock:
            self.meter(record)
        self._periods(record)

    def _end_period(self, tally: Tally) -> None:
        if self._table:
            self._table.add(tally)
        if not self._closing:  # By then the subscribers have been told to finish
            self._publish(tally)

    def close(self) -> None:
        self._closing = True
        self._periods.close()
        self._closing = False
        with self.lock:
            self.meter.flush()
            if self._table and self.survey.tally.frames:
                self._table.add(self.survey.tally, busy_hour=self.survey.timeline.busy_hour())
                self._table.save(self._path)


class statistics(closing_sink):
    """Takes occupancy messages on `in`, and sends a summary on `statistics` after each period.

    No block receives messages once a flowgraph stops, so the last period is
    only in `totals()` and in the CSV file at `path`, which is written then.
    """

    def __init__(
        self, period: float = 60, path: str | os.PathLike[str] = "", overwrite: bool = False
    ) -> None:
        if path:
            _check_target(Path(path), overwrite)
        self._counter = _Counter(period, path, self._publish)
        super().__init__(self._counter, name="specsense_statistics")
        self._port = pmt.intern("statistics")
        self.message_port_register_out(self._port)

    def _publish(self, tally: Tally) -> None:
        summary = _with_means(tally)
        # A PDU's vector is its "probability", and here that of being busy is the duty cycle.
        message = pdu_from_record(summary | {"probability": summary["duty_cycle"].astype("float32")})
        publish_paced(self.to_basic_block(), self._port, message)

    def totals(self) -> Record | None:
        """A summary of all so far, with each channel's busy hour. Any thread may ask."""
        with self._counter.lock:
            self._counter.meter.flush()
            survey = self._counter.survey
            if not survey.tally.frames:
                return None
            hour, order = survey.timeline.busy_hour(), survey.tally.order()
            return _with_means(survey.tally) | {
                "busy_hour_start_s": hour.start_s[order],
                "busy_hour_duty_cycle": hour.duty_cycle[order],
            }
