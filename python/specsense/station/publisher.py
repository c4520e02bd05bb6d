"""Sends what a monitor takes in to an MQTT broker, for a hub. docs/live.md has the topics."""

import time
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ..analysis.readings import Reading
from ..analysis.tally import Tally
from ..core.records import CALIBRATED_KEYS, Keys, Signal
from ..outputs.mqtt.broker import MAX_BACKLOG, Broker
from ..outputs.mqtt.summary import Gathering
from ..outputs.mqtt.topics import Moment, Outbox, Run, Topics
from .intake import Listener
from .store.rows import Alert

# A hub's page is then fresh, and 100 stations with two watches each send it 40 summaries a second.
SUMMARY_S = 5.0
SLACK_S = 0.1  # Readings end with a frame, and so not on the second
LONGEST_PAUSE_S = 2 * SUMMARY_S  # Between two readings of one summary


def moment_of(time_s: float, began_s: float) -> Moment:
    return (int(time_s), time_s % 1), round(time_s - began_s, 6)


def alert_keys(alert: Alert, is_new: bool) -> Keys:
    return {"is_new": is_new, "alert": msgspec.structs.asdict(alert)}


def _setting(tally: Tally) -> tuple[float | None, set[str]]:
    return tally.gain_db, set(tally.calibrated)


class _Watch:
    """The messages of one range in one run."""

    def __init__(self, topics: Topics, began_s: float) -> None:
        self.topics, self.began_s = topics, began_s
        self._gathering = Gathering()
        self._last: Reading | None = None  # Of those gathered
        self._last_came_s = 0.0
        self._told_open: set[int] = set()

    def add(self, reading: Reading) -> None:
        tally = reading.tally
        if tally.bands != self.topics.bands:
            self.send_summary()
            self.topics.tune(list(tally.bands))
        elif self._last and not self._goes_on(self._last.tally, tally):
            self.send_summary()
        moment = moment_of(tally.end_s, self.began_s)
        self.topics.changes(moment, reading.state, lambda: self._levels_db(tally))
        self.topics.signals(moment, self._news(reading.signals or []))
        self._gathering.add(tally, reading.activity)
        self._last, self._last_came_s = reading, time.monotonic()
        if tally.end_s - self._gathering.tally.start_s >= SUMMARY_S - SLACK_S:
            self.send_summary()

    @staticmethod
    def _goes_on(last: Tally, tally: Tally) -> bool:
        return -SLACK_S <= tally.start_s - last.end_s <= LONGEST_PAUSE_S and _setting(tally) == _setting(last)

    @staticmethod
    def _levels_db(tally: Tally) -> dict[str, np.ndarray]:
        figures = tally.figures() | tally.calibrated_figures()
        return {key: figures[key] for key in ("snr_db", *CALIBRATED_KEYS) if key in figures}

    def _news(self, signals: list[Signal]) -> list[Signal]:
        """A reading restates each open signal, and the topic tells only of its start."""
        told_open, self._told_open = self._told_open, {each.id for each in signals if each.is_open}
        return [
            msgspec.structs.replace(each, phase="begin") if each.is_open else each
            for each in signals
            if not (each.is_open and each.id in told_open)
        ]

    def send_if_waiting(self) -> None:
        """For a range from which the radio has turned away."""
        if time.monotonic() - self._last_came_s >= SUMMARY_S / 2:
            self.send_summary()

    def send_summary(self) -> None:
        if not self._last:
            return
        tally = self._gathering.tally
        reading = replace(self._last, tally=tally, activity=self._gathering.activity())
        observed_s = float(tally["observed_s"].max(initial=0))
        period_s = max(tally.end_s - tally.start_s, observed_s)
        frame_s = observed_s / tally["visits"].max() if observed_s else period_s / tally.frames
        self.topics.summary(moment_of(tally.start_s, self.began_s), reading, period_s, round(frame_s, 9))
        self._last, self._gathering = None, Gathering()


class StationPublisher(Listener):
    """Use it in a `with`. It never waits for the broker, but at the end, and keeps trying to reach it."""

    def __init__(self, url: str, sensor_name: str) -> None:
        self.broker = Broker(url, sensor_name, MAX_BACKLOG, resent=("summary", "signals", "alerts"))
        self._outbox = Outbox(self.broker, sensor_name)
        self._watches: dict[str, _Watch] = {}
        self._run, self._began_s = Run(), time.time()  # For alerts and facts, which outlast a radio's runs
        self._facts: dict[str, Any] = {}
        self._told_facts: tuple[dict[str, Any], int] = {}, 0  # With the connection on which they were

    def __enter__(self) -> "StationPublisher":
        self.broker.connect(wait=False)
        return self

    def __exit__(self, *_: object) -> None:
        for watch in self._watches.values():
            watch.send_summary()
        self._send_facts()
        self._outbox.close()

    @property
    def lost(self) -> int:
        """The messages that did not fit the backlog, or were left in it."""
        return self._outbox.lost

    def on_reading(self, reading: Reading) -> None:
        watch = self._watches.get(reading.watch)
        if not watch or watch.topics.run.name != reading.run:
            if watch:
                watch.send_summary()
            # Watches that share a run share its sequences.
            peer = next(
                (each for each in self._watches.values() if each.topics.run.name == reading.run), None
            )
            run, began_s = (
                (peer.topics.run, peer.began_s) if peer else (Run(reading.run), reading.tally.start_s)
            )
            watch = self._watches[reading.watch] = _Watch(Topics(self._outbox, run, reading.watch), began_s)
        watch.add(reading)

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        self._outbox.send(
            "alerts", self._run, moment_of(alert.time_s, self._began_s), alert_keys(alert, is_new)
        )

    def on_facts(self, sensor: str, facts: dict[str, Any]) -> None:
        self._facts = {key: fact for key, fact in (self._facts | facts).items() if fact is not None}

    def on_tick(self, now_s: float) -> None:
        for watch in self._watches.values():
            watch.send_if_waiting()
        self._send_facts()

    def _send_facts(self) -> None:
        """Only the latest matter, so none wait in the backlog. A restarted broker may have lost them."""
        facts = self._facts, self.broker.connections
        if self._facts and facts != self._told_facts and self.broker.connected:
            moment = moment_of(time.time(), self._began_s)
            if self._outbox.offer("facts", self._run, moment, {"facts": self._facts}):
                self._told_facts = facts
