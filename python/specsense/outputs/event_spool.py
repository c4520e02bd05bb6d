"""Events on their way to a file. A day can have millions, so they wait on disk."""

import math
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import orjson

from ..analysis.events import Event, EventFinder
from ..analysis.surveys import BySensor
from ..core.files import scratch_folder
from ..core.records import Frame


class EventSpool:
    """Call it with each record. It keeps the events beside `target`, in order of start."""

    def __init__(self, target: Path, min_duration_s: float, by_sample: bool = False) -> None:
        self.is_used = False
        self._target, self._by_sample, self._serials = target, by_sample, count()
        self._finders = BySensor(lambda name: EventFinder(partial(self._add, name), min_duration_s))
        # The file has no name once it is open, so nothing is left behind. Its key saves a later sort,
        # for which SQLite would use the temporary folder.
        with (
            tempfile.NamedTemporaryFile(dir=scratch_folder(target), prefix=".") as file,
            self._named_errors(),
        ):
            self._database = sqlite3.connect(file.name, check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE events "
                "(start, low_hz, serial, sensor, event, PRIMARY KEY (start, low_hz, serial)) WITHOUT ROWID"
            )

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise RuntimeError(f"{self._target}: {error}") from None

    def __call__(self, record: Frame) -> None:
        self.is_used = True
        self._finders[record.sensor or ""](record)

    def _add(self, sensor_name: str, event: Event) -> None:
        text = orjson.dumps(vars(event) | {"bands": list(event.bands)})
        start = event.sample_start if self._by_sample else event.start_s
        row = (start, event.low_hz, next(self._serials), sensor_name, text)
        with self._named_errors():
            self._database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)

    def events(self) -> Iterator[tuple[str, Event]]:
        """Ends those that are open, and gives each after its sensor's name."""
        for finder in self._finders.values():
            finder.close()
        for sensor_name, text in self._database.execute(
            "SELECT sensor, event FROM events ORDER BY start, low_hz"
        ):
            event = Event(**orjson.loads(text))
            event.bands = {(low_hz, high_hz, name) for low_hz, high_hz, name in event.bands}
            if event.peak_snr_db is None:
                event.peak_snr_db = math.nan
            yield sensor_name, event

    def close(self) -> None:
        self._database.close()
