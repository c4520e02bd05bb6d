"""Publishes a sensor's records to an MQTT broker, as state changes, signals and summaries."""

import socket

import numpy as np
from msgspec.structs import replace

from ... import BUSY, UNKNOWN
from ...analysis.activity import Activity, is_clear
from ...analysis.meter import Meter
from ...analysis.readings import Reading
from ...analysis.signals import SignalLedger
from ...analysis.tally import Tally
from ...core.records import CALIBRATED_KEYS, Frame, Signal, level_setting
from ...core.settings import DEFAULT_PFA
from ...runtime.sinks import typed_sink
from .broker import DEFAULT_BACKLOG, RECONNECT_S, Broker
from .summary import Gathering
from .topics import Outbox, Run, Topics

DEFAULT_PERIOD_S = 10.0
# A jump in time of more than this ends a summary, as when the host's clock is set. An overflow is shorter.
LONGEST_JUMP_S = 2.0
LONGEST_PAUSE_S = 60.0  # So does this long with no record


def _goes_on(last: Frame, record: Frame) -> bool:
    """Whether one summary can tell of both, if their bands are the same."""
    jump_s = (record.start_s - last.start_s) - (record.elapsed_s - last.elapsed_s)
    return (
        abs(jump_s) <= LONGEST_JUMP_S
        and -LONGEST_JUMP_S <= record.elapsed_s - last.elapsed_end_s <= LONGEST_PAUSE_S
        and level_setting(record) == level_setting(last)
    )


def _levels_db(record: Frame) -> dict[str, np.ndarray]:
    keys = ("snr_db", *CALIBRATED_KEYS)
    return {key: level_db for key in keys if (level_db := getattr(record, key)) is not None}


class MqttPublisher:
    """Call it with each record. With `wait`, as for a file, it slows down in place of dropping."""

    def __init__(
        self,
        url: str,
        sensor_name: str = "",
        period: float = DEFAULT_PERIOD_S,
        backlog: int = DEFAULT_BACKLOG,
        wait: bool = False,
    ) -> None:
        if not period > 0:
            raise ValueError(f"the period of summaries is {period}: give a positive number of seconds")
        self.sensor_name = sensor_name or socket.gethostname()
        self.broker = Broker(url, self.sensor_name, backlog)
        self._outbox = Outbox(self.broker, self.sensor_name, wait)
        self._topics = Topics(self._outbox, Run())
        self._period_s, self._pfa = period, DEFAULT_PFA
        self._meter, self._gathering = Meter(self._gather), Gathering()
        self._first: Frame | None = None
        self._last: Frame | None = None
        self._news: list[Signal] = []
        self._ledger = SignalLedger(self._news.append)

    @property
    def lost(self) -> int:
        return self._outbox.lost

    def __call__(self, record: Frame) -> None:
        last = self._last
        if last is None or not record.has_bands_of(last) or record.name != last.name:
            self._send_summary()
            self._topics.tune(record.bands)
        elif not _goes_on(last, record):
            self._send_summary()
        if record.run:
            self._pfa = record.run.get("pfa", self._pfa)
        self._topics.changes((record.time, record.elapsed_s), record.state, lambda: _levels_db(record))
        self._news += (each for each in record.signals or () if each.phase in ("begin", "merged"))
        self._ledger(record)
        self._send_signals(record)
        self._meter(record)
        self._first, self._last = self._first or record, record
        if record.elapsed_end_s - self._first.elapsed_s >= self._period_s - 1e-9:
            self._send_summary()

    def close(self) -> None:
        self._ledger.close()
        if self._last:
            self._send_signals(self._last)
        self._send_summary()
        self._outbox.close()

    def _gather(self, batch: Tally) -> None:
        self._gathering.add(batch, Activity.of_tally(batch))

    def _send_signals(self, record: Frame) -> None:
        if self._news:
            self._topics.signals((record.time, record.elapsed_s), self._news)
            self._news.clear()

    def _send_summary(self) -> None:
        first, last = self._first, self._last
        if not (first and last):
            return
        self._meter.flush()
        tally = self._gathering.tally
        kept, columns = tally.index.place(self._topics.bands)
        state, clear = np.full(len(tally.bands), UNKNOWN), np.zeros(len(tally.bands), bool)
        state[columns], clear[columns] = last.state[kept], is_clear(last.probability, last.snr_db)[kept]
        reading = Reading(
            sensor=self.sensor_name,
            run=self._topics.run.name,
            tally=tally,
            activity=self._gathering.activity(),
            state=state,
            is_clear=clear & (state == BUSY),
            pfa=self._pfa,
            signals=[replace(each, phase="update") for each in self._ledger.on_air()],
            dropped_frames=last.dropped_frames,
            gaps=last.gaps,
        )
        period_s = last.elapsed_end_s - first.elapsed_s
        self._topics.summary((first.time, first.elapsed_s), reading, period_s, last.length_s)
        self._first, self._gathering = None, Gathering()


class mqtt_sink(typed_sink):
    """Publishes the messages on `in`. It connects when the flowgraph starts, and keeps trying."""

    def __init__(
        self,
        url: str,
        sensor_name: str = "",
        period: float = DEFAULT_PERIOD_S,
        backlog: int = DEFAULT_BACKLOG,
    ) -> None:
        self.publisher = MqttPublisher(url, sensor_name, period, backlog, wait=True)
        super().__init__(self.publisher, self._warn, name="specsense_mqtt_sink")
        self._warned = False

    def start(self) -> bool:
        self.publisher.broker.connect(wait=False)
        return True

    def stop(self) -> bool:
        self.publisher.close()
        if self.publisher.lost:
            self.logger.warn(f"{self.publisher.lost} messages did not reach {self.publisher.broker}")
        return True

    def _warn(self, record: Frame) -> None:
        broker = self.publisher.broker
        away = not broker.connected and record.elapsed_s > RECONNECT_S[0]
        if away and not self._warned:
            self.logger.warn(broker.refusal or f"no connection to {broker}; messages wait in the backlog")
        self._warned = away
