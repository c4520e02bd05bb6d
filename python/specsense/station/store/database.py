"""The file and its tables. docs/store.md explains them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

VERSION = 1
APPLICATION_ID = 0x53505331  # "SPS1"
MAGIC = b"SQLite format 3\0"
FUSED = ""  # In place of a sensor's name, for all sensors as one
WAL_BYTES = 4 << 20  # SQLite empties its log at about this size

_TABLES = """
CREATE TABLE notes (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE sensors (name TEXT PRIMARY KEY, first_seen_s REAL, last_seen_s REAL, facts BLOB) WITHOUT ROWID;
CREATE TABLE periods (length_s INTEGER, sensor TEXT, slot INTEGER, tally BLOB, activity BLOB,
    PRIMARY KEY (length_s, sensor, slot));
CREATE INDEX periods_by_time ON periods (length_s, slot);
CREATE TABLE stale (length_s INTEGER, sensor TEXT, slot INTEGER,
    PRIMARY KEY (length_s, sensor, slot)) WITHOUT ROWID;
CREATE TABLE emitters (id INTEGER PRIMARY KEY AUTOINCREMENT, center_hz REAL, bandwidth_hz REAL,
    first_seen_s REAL, last_seen_s REAL, count INTEGER, airtime_s REAL, peak_snr_db REAL,
    sensor TEXT, snr_db REAL, power_db REAL, power_dbm REAL, channels BLOB);
CREATE INDEX emitters_by_frequency ON emitters (center_hz);
CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, emitter INTEGER, start_s REAL, end_s REAL,
    center_hz REAL, bandwidth_hz REAL, is_open INTEGER);
CREATE INDEX events_by_end ON events (end_s);
CREATE INDEX events_by_emitter ON events (emitter, end_s);
CREATE INDEX open_events ON events (emitter) WHERE is_open;
CREATE TABLE signals (event INTEGER, sensor TEXT, run TEXT, number INTEGER, watch TEXT, phase TEXT,
    signal BLOB, start_s REAL, end_s REAL, snr_db REAL, UNIQUE (sensor, run, number));
CREATE INDEX signals_by_event ON signals (event);
CREATE INDEX open_signals ON signals (sensor, watch) WHERE phase = 'open';
CREATE TABLE alerts (sensor TEXT, key TEXT, time_s REAL, alert BLOB, PRIMARY KEY (sensor, key));
CREATE INDEX alerts_by_time ON alerts (time_s);
"""


def is_store(path: Path) -> bool:
    """Not for a program that has the store open: closing a file drops all of its locks on it."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


@contextmanager
def named_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:  # Such as a full disk
        raise RuntimeError(f"the store {path} cannot be used: {error}") from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is not a store, or is damaged ({error}): name another file") from None


class Database(sqlite3.Connection):
    def value(self, query: str, *values: object) -> Any:
        row = self.execute(query, values).fetchone()
        return row[0] if row else None

    def recall(self, key: str, default: Any = None) -> Any:
        text = self.value("SELECT value FROM notes WHERE key = ?", key)
        return default if text is None else msgspec.json.decode(text)

    def remember(self, key: str, value: Any) -> None:
        """Takes what JSON can hold. None forgets the key."""
        if value is None:
            self.execute("DELETE FROM notes WHERE key = ?", [key])
        else:
            self.execute("REPLACE INTO notes VALUES (?, ?)", [key, msgspec.json.encode(value)])

    @property
    def used_bytes(self) -> int:
        pages = self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")
        return pages * self.value("PRAGMA page_size")


def _check(database: Database, path: Path) -> None:
    if database.value("PRAGMA application_id") != APPLICATION_ID:
        raise ValueError(f"{path} is not a store of a station: name another file")
    if (version := database.value("PRAGMA user_version")) > VERSION:
        raise ValueError(
            f"{path} is a store of version {version}, and this program reads version {VERSION}: upgrade "
            "specsense"
        )


def connect(path: Path, writes: bool) -> Database:
    """For writing, it makes the file if there is none. Another program's file is left as it is."""
    address = f"{path.resolve().as_uri()}?mode={'rwc' if writes else 'ro'}"
    with named_errors(path):
        database = sqlite3.connect(address, uri=True, factory=Database, check_same_thread=False)
        try:
            if writes and not database.value("PRAGMA page_count"):
                database.executescript(
                    f"PRAGMA auto_vacuum = INCREMENTAL; BEGIN; {_TABLES} "
                    f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT"
                )
            _check(database, path)
            if writes:
                database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {WAL_BYTES}")
            database.execute("PRAGMA temp_store = MEMORY")
        except BaseException:
            database.close()
            raise
    return database
