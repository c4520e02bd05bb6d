"""Publishes state changes, signals and summaries to an MQTT broker. docs/live.md has the topics."""

import socket
import uuid
from typing import Any

import numpy as np
import orjson

from ... import STATE_NAMES
from ...analysis.duty import RunningDuty
from ...analysis.power import PowerSums
from ...analysis.signals import SignalLedger
from ...core.records import CALIBRATED_KEYS, Frame, Signal
from ...runtime.sinks import typed_sink
from ..jsonl.lines import iso_time, signal_keys
from .broker import DEFAULT_BACKLOG, RECONNECT_S, Broker

MESSAGE_VERSION = 1
DEFAULT_PERIOD_S = 10.0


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
        self.lost = 0
        self._period_s, self._waits = period, wait
        self._run, self._sequence = uuid.uuid4().hex[:8], 0
        self._duty = RunningDuty()
        self._levels: dict[str, PowerSums] = {}
        self._first: Frame | None = None
        self._last: Frame | None = None
        self._told = np.zeros(0, np.int8)  # Each band's state as subscribers know it
        self._previous = self._told
        self._news: list[Signal] = []
        self._ledger, self._signal_sequence = SignalLedger(self._news.append), 0

    def __call__(self, record: Frame) -> None:
        if self._last is None or not record.has_bands_of(self._last):
            self._send_summary()
            self._told = self._previous = np.full(len(record.state), -1, np.int8)
        self._send_changes(record)
        self._news += (each for each in record.signals or () if each.phase in ("begin", "merged"))
        self._ledger(record)
        self._send_signals(record)
        self._duty.add(record)
        for key, level_db in _calibrated(record).items():
            sums = PowerSums.of_frames(level_db[None], np.array([record.length_s]))
            self._levels[key] = self._levels[key] + sums if key in self._levels else sums
        self._first, self._last = self._first or record, record
        if record.elapsed_end_s - self._first.elapsed_s >= self._period_s - 1e-9:
            self._send_summary()

    def close(self) -> None:
        self._ledger.close()
        if self._last:
            self._send_signals(self._last)
        self._send_summary()
        self.lost += self.broker.close()

    def _send_changes(self, record: Frame) -> None:
        state = record.state.astype(np.int8)
        is_news = not np.array_equal(state, self._previous)
        self._previous = state
        # Against what was sent, so that after a full backlog the next message puts subscribers right.
        changed = np.flatnonzero(state != self._told).tolist()
        if not changed:
            return
        levels = {"snr_db": record.snr_db} | _calibrated(record)
        changes = [_band(record, index) | _levels_at(levels, index) for index in changed]
        if self._send("changes", record, {"sequence": self._sequence, "changes": changes}):
            self._told, self._sequence = state, self._sequence + 1
        else:
            self.lost += is_news

    def _send_signals(self, record: Frame) -> None:
        """One message for all of a record's, so that a busy band does not use up the backlog."""
        if not self._news:
            return
        body = {"sequence": self._signal_sequence, "signals": list(map(signal_keys, self._news))}
        self.lost += not self._send("signals", record, body)
        self._signal_sequence += 1
        self._news.clear()

    def _send_summary(self) -> None:
        if not (self._first and self._last):
            return
        duty_cycles, observed_s = self._duty.duty_cycle.round(4), self._duty.observed_s.round(4)
        means_db = {key: sums.mean_db for key, sums in self._levels.items()}
        summary = {
            "period_s": round(self._last.elapsed_end_s - self._first.elapsed_s, 6),
            "frame_s": self._last.length_s,
            "dropped_frames": self._last.dropped_frames,
            "gaps": self._last.gaps,
            "bands": [
                _band(self._last, index)
                | {"duty_cycle": duty_cycle, "observed_s": observed_s[index]}
                | _levels_at(means_db, index)
                for index, duty_cycle in enumerate(duty_cycles)
            ],
        }
        self.lost += not self._send("summary", self._first, summary)
        self._first, self._duty, self._levels = None, RunningDuty(), {}

    def _send(self, topic: str, record: Frame, body: dict[str, Any]) -> bool:
        head = {
            "version": MESSAGE_VERSION,
            "sensor": self.sensor_name,
            "run": self._run,
            "time": iso_time(record.time),
            "elapsed_s": record.elapsed_s,
            "lost": self.lost,
        }
        payload = orjson.dumps(head | body, option=orjson.OPT_SERIALIZE_NUMPY)
        return self.broker.send(topic, payload, retain=topic == "summary", wait=self._waits)


def _calibrated(record: Frame) -> dict[str, np.ndarray]:
    if record.power_dbm is None:
        return {}
    return {key: level_db for key in CALIBRATED_KEYS if (level_db := getattr(record, key)) is not None}


def _levels_at(levels_db: dict[str, np.ndarray], index: int) -> dict[str, float]:
    return {key: round(float(each[index]), 1) for key, each in levels_db.items()}


def _band(record: Frame, index: int) -> dict[str, Any]:
    named = {"name": record.name[index]} if record.name else {}
    return named | {
        "low_hz": record.low_hz[index],
        "high_hz": record.high_hz[index],
        "state": STATE_NAMES[record.state[index]],
    }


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
