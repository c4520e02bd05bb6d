"""Events on their way to a file. A day can have millions, so they are put in order on disk."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import msgspec

from ..analysis.hearings import reach_s
from ..analysis.signals import SignalLedger, rounded
from ..analysis.surveys import BySensor
from ..analysis.transmissions import Heard, Transmission, joined
from ..core.files import scratch_folder
from ..core.records import Frame, Signal, Summary

# Stored at a time, since a call to the database costs more than a row.
BATCH_EVENTS = 256


class EventSource:
    """Call it with any sensor's records, and close it. `take` gets each event after its sensor's name."""

    def __init__(self, take: Callable[[str, Signal], object], min_duration_s: float) -> None:
        self._take, self._min_duration_s = take, min_duration_s
        self._ledgers = BySensor(lambda name: SignalLedger(partial(self._add, name)))

    @property
    def is_used(self) -> bool:
        return bool(self._ledgers)

    def __call__(self, record: Frame | Summary) -> None:
        self._ledgers[record.sensor or ""](record)

    def _add(self, sensor_name: str, signal: Signal) -> None:
        signal = rounded(signal)
        if signal.duration_s >= self._min_duration_s:
            self._take(sensor_name, signal)

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.close()


class EventSpool:
    """Keeps each event's text beside `target`, and gives them back in order of start, then of frequency."""

    def __init__(self, target: Path) -> None:
        self._target, self._serials = target, count()
        self._batch: list[tuple[float, float, int, bytes]] = []
        # The file has no name once it is open, so nothing is left behind. Its key saves a later sort,
        # for which SQLite would use the temporary folder.
        with (
            tempfile.NamedTemporaryFile(dir=scratch_folder(target), prefix=".") as file,
            self._named_errors(),
        ):
            self._database = sqlite3.connect(file.name, check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE events "
                "(start, low_hz, serial, text, PRIMARY KEY (start, low_hz, serial)) WITHOUT ROWID"
            )

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise RuntimeError(f"{self._target}: {error}") from None

    def add(self, start: float, low_hz: float, text: bytes) -> None:
        self._batch.append((start, low_hz, next(self._serials), text))
        if len(self._batch) >= BATCH_EVENTS:
            self._store()

    def _store(self) -> None:
        batch, self._batch = self._batch, []
        with self._named_errors():
            self._database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", batch)

    def in_order(self) -> Iterator[tuple[float, bytes]]:
        """Each one's start and text."""
        self._store()
        return self._database.execute("SELECT start, text FROM events ORDER BY start, low_hz")

    def close(self) -> None:
        self._database.close()


class JoinedEvents:
    """Call it with several sensors' records, and close it. It gives each transmission once.

    A sensor tells of a signal as it ends, perhaps a day after another did. So all wait beside `target`.
    """

    def __init__(self, target: Path) -> None:
        self._source = EventSource(self._add, min_duration_s=0)
        self._target, self._most_reach_s = target, 0.0
        self._spools: dict[bool, EventSpool] = {}  # Of the dated and of the undated

    def __call__(self, record: Frame | Summary) -> None:
        self._source(record)

    def _add(self, sensor_name: str, signal: Signal) -> None:
        if (dated := signal.time is not None) not in self._spools:
            self._spools[dated] = EventSpool(self._target)
        self._spools[dated].add(
            signal.start_s, signal.low_hz, msgspec.msgpack.encode((str(sensor_name), signal))
        )
        self._most_reach_s = max(self._most_reach_s, reach_s(signal))

    def __iter__(self) -> Iterator[Transmission]:
        self._source.close()
        decode = msgspec.msgpack.Decoder(Heard).decode
        for spool in self._spools.values():
            yield from joined((decode(data) for _, data in spool.in_order()), self._most_reach_s)

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()
