"""Checks each message whole, and gives it to the intake once."""

import sqlite3
import time
from collections.abc import Callable
from typing import Any

import msgspec

from ..intake import Intake
from ..store.reader import StoreReader
from ..store.rows import Alert
from . import messages
from .messages import MOST_BYTES, MOST_NAME_CHARACTERS, Malformed, Message, Oversized, decoded
from .namesakes import Namesakes
from .repeats import BY_TIME, Repeats
from .summaries import reading_of

# Retained messages come in this order, so that `offline` ends the signals of a sensor's last summary.
TOPICS = ("facts", "alerts", "signals", "summary", "status")
MOST_SENSORS = 2000
COUNTERS = ("messages", "repeated", "malformed", "oversized", "undated", "refused")
TOLD_EVERY_S = 60.0  # Of each kind of dropped message, so that a flood does not fill the system's log
MOST_TOLD_CHARACTERS = 200


class Refused(Malformed):
    counter = "refused"


def new_counts() -> dict[str, float]:
    return dict.fromkeys(COUNTERS, 0)


class Receiver:
    """For one thread. `notify` is told why messages are dropped, and `counts` counts them."""

    def __init__(
        self, intake: Intake, notify: Callable[[str], object], counts: dict[str, float] | None = None
    ) -> None:
        self._intake, self._notify, self.counts = intake, notify, counts or new_counts()
        self._repeats, self._namesakes = Repeats(intake.store), Namesakes(intake.store)
        with StoreReader(intake.store.path) as reader:
            self._facts = {
                each.name: {key: each.facts.get(key) for key in ("connection", "lost_messages")}
                for each in reader.sensors()
            }
        # A status alone makes no sensor, so that strays do not use up the room for real ones.
        self._strangers: dict[str, str] = {}
        self._next_told_s: dict[str, float] = {}

    def take(self, sensor: str, topic: str, payload: bytes | None, is_retained: bool = False) -> None:
        """The payload is None if it was too large to keep. Only a failure of the store is raised."""
        self.counts["messages"] += 1
        try:
            if payload is None or len(payload) > MOST_BYTES:
                raise Oversized(f"it is larger than {MOST_BYTES / 1e6:g} MB")
            if not 0 < len(sensor) <= MOST_NAME_CHARACTERS:
                raise Malformed("its topic has no sensor's name, or too long a one")
            if payload or topic not in (
                "facts",
                "summary",
                "status",
            ):  # An empty one clears what was retained
                with self._intake.lock, self._intake.store.all_or_nothing():
                    self._take(sensor, topic, payload, is_retained)
        except Malformed as fault:
            self._drop(sensor, topic, fault)
        except Exception as error:
            if isinstance(error.__context__, sqlite3.Error):
                raise
            # The broker would send it again at each start, and so keep the hub down.
            self._drop(sensor, topic, Malformed(f"it could not be stored ({error!r})"))

    def _take(self, sensor: str, topic: str, payload: bytes, is_retained: bool) -> None:
        if topic == "summary":
            self._summary(decoded(payload, messages.ToldSummary, sensor), is_retained)
        elif topic == "signals":
            self._signals(decoded(payload, messages.Signals, sensor))
        elif topic == "alerts":
            self._alert(decoded(payload, messages.Alerts, sensor))
        elif topic == "facts":
            facts = decoded(payload, messages.Facts, sensor).facts
            self._enrol(sensor)
            self._intake.describe(sensor, **msgspec.to_builtins(facts))
        elif topic == "status" and payload in (b"online", b"offline"):
            self.set_connection(sensor, payload.decode())
        else:
            raise Malformed("it is neither online nor offline")

    def _summary(self, message: messages.ToldSummary, is_retained: bool) -> None:
        if not message.bands:  # The radio was tuned away from all of its channels
            return
        reading = reading_of(message, time.time())
        start_us = round(reading.tally.start_s * 1e6)
        identity = (BY_TIME, start_us) if message.sequence is None else ("summary", message.sequence)
        if not self._is_new(message, *identity):
            return
        self._namesakes.cover(message.sensor, reading.run, reading.tally.start_s, reading.tally.end_s)
        reading.sensor = self._name_of(message)
        # The broker tells of a lost connection late, perhaps when the sensor is back on a new one.
        if not is_retained and self._facts[reading.sensor].get("connection") == "offline":
            self.set_connection(reading.sensor, "online")
        self._intake.reading(reading)

    def _signals(self, message: messages.Signals) -> None:
        now_s = time.time()
        signals = [each.checked(now_s) for each in message.signals]
        if self._is_new(message, "signals", message.sequence):
            self._intake.signals(self._name_of(message), str(message.run), message.watch, signals)

    def _name_of(self, message: Message) -> str:
        name = self._namesakes.name_of(message.sensor, str(message.run))
        if name not in self._facts:
            self._enrol(name)
            self._notify(
                f"Two sensors send as {message.sensor!r}. One is shown as {name!r}: give each its own name."
            )
        return name

    def _alert(self, message: messages.Alerts) -> None:
        alert = Alert(**msgspec.structs.asdict(message.alert))
        alert.watch = alert.watch or ""
        messages.check_time(alert.time_s, time.time())
        if alert.sensor != message.sensor:
            raise Malformed("its alert is another sensor's")
        if self._is_new(message, "alerts", message.sequence):
            self._intake.alert(alert)

    def set_connection(self, sensor: str, connection: str) -> None:
        if sensor not in self._facts:
            self._strangers[sensor] = connection
            if len(self._strangers) > MOST_SENSORS:
                del self._strangers[next(iter(self._strangers))]
            return
        if connection == "offline":
            self._intake.store.end_signals(sensor)
        self._describe(sensor, connection=connection)

    def _describe(self, sensor: str, **facts: Any) -> None:
        self._facts[sensor].update(facts)
        self._intake.describe(sensor, **facts)

    def _enrol(self, sensor: str) -> None:
        if sensor in self._facts:
            return
        if len(self._facts) >= MOST_SENSORS:
            raise Refused(f"the store has {MOST_SENSORS} sensors already")
        self._facts[sensor] = {}
        self._describe(sensor, lost_messages=0, connection=self._strangers.pop(sensor, None))

    def _is_new(self, message: Message, topic: str, number: int) -> bool:
        sensor = message.sensor
        self._enrol(sensor)
        more_missing = self._repeats.admit(sensor, str(message.run), topic, number)
        if more_missing is None:
            self.counts["repeated"] += 1
        elif more_missing:
            lost = (self._facts[sensor]["lost_messages"] or 0) + more_missing
            self._describe(sensor, lost_messages=min(lost, messages.MOST_COUNT))
        return more_missing is not None

    def _drop(self, sensor: str, topic: str, fault: Malformed) -> None:
        self.counts[fault.counter] += 1
        if (now_s := time.monotonic()) >= self._next_told_s.get(fault.counter, now_s):
            self._next_told_s[fault.counter] = now_s + TOLD_EVERY_S
            # Both may hold a stranger's text, which must not steer a terminal.
            where, why = (
                repr(each[:MOST_TOLD_CHARACTERS])[1:-1] for each in (f"{sensor}/{topic}", str(fault))
            )
            self._notify(f"A message on {where} was dropped and counted as {fault.counter}: {why}.")
