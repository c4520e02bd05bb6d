"""Writing a store."""

import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from ...analysis.readings import Reading, Share
from ...core.records import Signal
from ...core.targets import check_writable, claimed
from . import events
from .database import connect, named_errors
from .periods import MINUTE_S, Periods
from .retention import DEFAULT_SIZE_BYTES, LEAST_SIZE_BYTES, keep_within
from .rows import Alert, Emitter

# Fusing takes at most this share of the time, so that it cannot hold up what arrives.
FUSING_SHARE, FUSED_MINUTES_AT_ONCE = 0.2, 10


class Store:
    """For one thread at a time, and one program. Nothing is saved before `commit`.

    A hub's store `fuses` its sensors. A monitor's has one sensor, whose signals end when it is opened.
    """

    def __init__(
        self, path: str | os.PathLike[str], size_bytes: float = DEFAULT_SIZE_BYTES, fuses: bool = False
    ) -> None:
        self.path, self._size_bytes, self._fuses = Path(path), size_bytes, fuses
        if not size_bytes >= LEAST_SIZE_BYTES:
            raise ValueError(f"a store needs at least {LEAST_SIZE_BYTES / 1e6:g} MB: give a larger size")
        check_writable(self.path)
        with ExitStack() as stack, named_errors(self.path):
            stack.enter_context(claimed(self.path))
            self._database = database = connect(self.path, writes=True)
            stack.callback(database.close)
            if database.recall("fuses", fuses) != fuses:
                owner = "monitor" if fuses else "hub"
                raise ValueError(f"{self.path} is the store of a {owner}: name another file")
            database.remember("fuses", fuses)
            database.remember("size_bytes", size_bytes)
            self._periods = Periods(database)
            self._latest_s, self._next_fusing_s = -math.inf, 0.0
            if not fuses:
                for (sensor,) in database.execute("SELECT name FROM sensors").fetchall():
                    self.end_signals(sensor)
            database.commit()
            self._opened = stack.pop_all()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """What was added within is taken back if it ends in an exception. It must hold no `commit`."""
        database = self._database
        with named_errors(self.path):
            if not database.in_transaction:
                database.execute("BEGIN")
            database.execute("SAVEPOINT whole")
            try:
                yield
            except BaseException:
                if database.in_transaction:  # A full disk has undone the whole transaction already
                    database.execute("ROLLBACK TO whole")
                raise
            finally:
                if database.in_transaction:
                    database.execute("RELEASE whole")

    def add_reading(self, reading: Reading) -> list[tuple[Signal, Emitter]]:
        """It must be dated, and come once. Gives what `add_signals` does."""
        tally, sensor = reading.tally, reading.sensor
        with named_errors(self.path):
            self._periods.add(sensor, Share(tally, reading.activity, reading.pfa), self._fuses)
            self._database.execute(
                "INSERT INTO sensors VALUES (?1, ?2, ?3, '{}') ON CONFLICT DO UPDATE SET "
                "first_seen_s = min(ifnull(first_seen_s, ?2), ?2), "
                "last_seen_s = max(ifnull(last_seen_s, ?3), ?3)",
                (sensor, tally.start_s, tally.end_s),
            )
            self._latest_s = max(self._latest_s, tally.start_s)
            if reading.signals is None:
                return []
            news = self.add_signals(sensor, reading.run, reading.watch, reading.signals)
            restated = {(reading.run, signal.id) for signal in reading.signals}
            events.give_up(self._database, sensor, reading.watch, restated, tally.start_s)
            return news

    def add_signals(
        self, sensor: str, run: str, watch: str, signals: Iterable[Signal]
    ) -> list[tuple[Signal, Emitter]]:
        """Gives those that were news, each with its emitter."""
        with named_errors(self.path):
            told = [
                (each, events.tell(self._database, sensor, run, watch, each, self._fuses)) for each in signals
            ]
        return [(signal, emitter) for signal, emitter in told if emitter]

    def end_signals(self, sensor: str) -> None:
        """For a sensor that has fallen silent."""
        with named_errors(self.path):
            events.give_up(self._database, sensor, None, set(), math.inf)

    def add_alert(self, alert: Alert) -> bool:
        """Tells whether it is new."""
        with named_errors(self.path):
            key = alert.sensor, alert.key
            is_new = not self._database.value("SELECT 1 FROM alerts WHERE sensor = ? AND key = ?", *key)
            values = *key, alert.time_s, msgspec.json.encode(alert)
            self._database.execute("REPLACE INTO alerts VALUES (?, ?, ?, ?)", values)
        return is_new

    def describe(self, sensor: str, **facts: Any) -> None:
        """Adds to what is known of a sensor. JSON must be able to hold them, and None removes one."""
        with named_errors(self.path):
            known = self._database.value("SELECT facts FROM sensors WHERE name = ?", sensor)
            merged = msgspec.json.decode(known or "{}") | facts
            self._database.execute(
                "INSERT INTO sensors VALUES (?1, NULL, NULL, ?2) ON CONFLICT DO UPDATE SET facts = ?2",
                (
                    sensor,
                    msgspec.json.encode({key: fact for key, fact in merged.items() if fact is not None}),
                ),
            )

    def remember(self, key: str, value: Any) -> None:
        """For state that must be saved together with the data. JSON must be able to hold it."""
        with named_errors(self.path):
            self._database.remember(key, value)

    def recall(self, key: str, default: Any = None) -> Any:
        with named_errors(self.path):
            return self._database.recall(key, default)

    def commit(self) -> None:
        """Saves all that was added. It also fuses, rolls up and drops, as far as those are due."""
        with named_errors(self.path):
            if (began_s := time.monotonic()) >= self._next_fusing_s:
                self._periods.fuse_stale(most_minutes=FUSED_MINUTES_AT_ONCE)
                self._next_fusing_s = began_s + (time.monotonic() - began_s) / FUSING_SHARE
            # A minute late, by when most sensors have told of a period's end.
            self._periods.roll_up(self._latest_s - MINUTE_S)
            has_dropped = keep_within(self._database, self._periods, self._size_bytes)
            self._database.commit()
            if has_dropped and self.path.stat().st_size > self._size_bytes:  # The limit has been lowered
                self._database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._opened, named_errors(self.path):
            self._periods.fuse_stale()
            self.commit()
            # As one file it can be copied, and read where nothing may be written. A reader prevents that.
            with suppress(sqlite3.OperationalError):
                self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")
