"""The one way into a station, for a monitor's radio and a hub's messages alike."""

import threading
import time
from collections.abc import Iterable
from typing import Any

from ..analysis.readings import Reading
from ..core.records import Signal
from .store.rows import Alert, Emitter
from .store.writer import Store

# With readings of a second, a crash then loses at most three.
COMMIT_S = 2.0


class Listener:
    """Is told of what the store has taken. Calls never overlap, and may call the intake in turn."""

    def on_reading(self, reading: Reading) -> None:
        """After `on_signal` for each of its signals."""

    def on_signal(self, sensor: str, watch: str, signal: Signal, emitter: Emitter) -> None:
        """At a signal's start, at its end, and as it is restated."""

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        """One that is not new has changed, as when its recording is ready."""

    def on_facts(self, sensor: str, facts: dict[str, Any]) -> None:
        """Those that have changed."""

    def on_tick(self, now_s: float) -> None:
        """Before each commit, with the time in UTC."""


class Intake:
    """Any thread may call it. Hold `lock` to use `store` itself."""

    def __init__(self, store: Store, listeners: Iterable[Listener] = ()) -> None:
        self.store, self.listeners = store, list(listeners)
        self.lock = threading.RLock()
        self._committed_s = time.monotonic()

    def reading(self, reading: Reading) -> None:
        with self.lock:
            self._announce(reading.sensor, reading.watch, self.store.add_reading(reading))
            for listener in self.listeners:
                listener.on_reading(reading)

    def signals(self, sensor: str, run: str, watch: str, signals: Iterable[Signal]) -> None:
        """For news that does not wait for a reading."""
        with self.lock:
            self._announce(sensor, watch, self.store.add_signals(sensor, run, watch, signals))

    def _announce(self, sensor: str, watch: str, news: list[tuple[Signal, Emitter]]) -> None:
        for signal, emitter in news:
            for listener in self.listeners:
                listener.on_signal(sensor, watch, signal, emitter)

    def alert(self, alert: Alert) -> None:
        with self.lock:
            is_new = self.store.add_alert(alert)
            for listener in self.listeners:
                listener.on_alert(alert, is_new)

    def describe(self, sensor: str, **facts: Any) -> None:
        with self.lock:
            self.store.describe(sensor, **facts)
            for listener in self.listeners:
                listener.on_facts(sensor, facts)

    def tick(self) -> bool:
        """Call it several times a second. It commits when that is due, and tells whether it did."""
        if is_due := time.monotonic() >= self._committed_s + COMMIT_S:
            self.commit(time.time())
        return is_due

    def commit(self, now_s: float) -> None:
        with self.lock:
            self._committed_s = time.monotonic()
            for listener in self.listeners:
                listener.on_tick(now_s)
            self.store.commit()
