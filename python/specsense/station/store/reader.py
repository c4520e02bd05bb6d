"""Reading a store, which its station may be writing meanwhile."""

import errno
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from ...analysis.tally import Tally
from .database import FUSED, connect, named_errors
from .emitters import select_emitters
from .events import select_events
from .periods import DAY_S, Periods
from .retention import oldest_of_each_kind
from .rows import Alert, Emitter, Event, Sensor, Usage

NO_LIMIT = -1
EVENTS_AT_ONCE = 1000
_EVENTS_OF_SENSOR = "SELECT event FROM signals WHERE sensor = ?3"


class StoreReader:
    """Use it in a `with`, for one thread. It sees the store as it was then. Times are UTC in seconds."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __enter__(self) -> "StoreReader":
        if not self.path.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(self.path))
        with ExitStack() as stack:
            stack.enter_context(named_errors(self.path))
            self._database = connect(self.path, writes=False)
            stack.callback(self._database.close)
            self._database.execute("BEGIN")
            self.fuses: bool = self._database.recall("fuses", False)
            self._periods = Periods(self._database)
            self._opened = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._opened.__exit__(*failure)

    def sensors(self) -> list[Sensor]:
        return [
            Sensor(name=name, first_seen_s=first_s, last_seen_s=last_s, facts=msgspec.json.decode(facts))
            for name, first_s, last_s, facts in self._database.execute("SELECT * FROM sensors ORDER BY name")
        ]

    def sensor_names(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM sensors ORDER BY name")]

    def recall(self, key: str, default: Any = None) -> Any:
        return self._database.recall(key, default)

    def usage(self) -> Usage:
        oldest_s = oldest_of_each_kind(self._database, self._periods)
        return Usage(self._database.used_bytes, self._database.recall("size_bytes"), oldest_s)

    def tallies(
        self,
        start_s: float = -math.inf,
        end_s: float = math.inf,
        sensor: str | None = None,
        longest_s: float = DAY_S,
    ) -> Iterator[Tally]:
        """Periods that make up the span, to the minute, and as short as `longest_s` where those are kept.

        With no sensor they are of all as one. A hub's then have no spectra. A monitor that was renamed gives
        each name's periods in turn.
        """
        by_age = sorted(self.sensors(), key=lambda each: each.first_seen_s or 0)
        for name in [sensor] if sensor else [FUSED] if self.fuses else [each.name for each in by_age]:
            yield from self._periods.tallies(name, start_s, end_s, longest_s)

    def tally(self, start_s: float = -math.inf, end_s: float = math.inf, sensor: str | None = None) -> Tally:
        return Tally.sum_of(self.tallies(start_s, end_s, sensor))

    def emitters(
        self,
        start_s: float = -math.inf,
        end_s: float = math.inf,
        sensor: str | None = None,
        limit: int = NO_LIMIT,
    ) -> list[Emitter]:
        """By frequency, those first seen before the span's end and last seen after its start.

        Of too many, those with the most events and the longest airtime are given.
        """
        condition = (
            "last_seen_s >= ?1 AND first_seen_s < ?2 AND (?3 IS NULL OR sensor = ?3 OR id IN "
            f"(SELECT emitter FROM events WHERE id IN ({_EVENTS_OF_SENSOR}))) "
            "ORDER BY count + airtime_s DESC LIMIT ?4"
        )
        found = select_emitters(self._database, condition, start_s, end_s, self._among_others(sensor), limit)
        return sorted(found, key=lambda each: (each.center_hz, each.bandwidth_hz))

    def latest_events(
        self,
        start_s: float = -math.inf,
        end_s: float = math.inf,
        sensor: str | None = None,
        limit: int = EVENTS_AT_ONCE,
        emitter: int | None = None,
    ) -> list[Event]:
        """Those that were on the air in the span, the last to end first."""
        of_emitter = "" if emitter is None else f"emitter = {emitter:d} AND "
        condition = (
            f"{of_emitter}end_s >= ?1 AND start_s < ?2 AND (?3 IS NULL OR id IN ({_EVENTS_OF_SENSOR})) "
            "ORDER BY end_s DESC LIMIT ?4"
        )
        return select_events(self._database, condition, start_s, end_s, self._among_others(sensor), limit)

    def _among_others(self, sensor: str | None) -> str | None:
        """Choosing the only sensor would cost a pass over all signals, and change nothing."""
        return None if self.sensor_names() == [sensor] else sensor

    def events(self, start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[Event]:
        """All that were on the air in the span, in order of their ends."""
        condition = "(end_s, id) > (?, ?) AND start_s < ? ORDER BY end_s, id LIMIT ?"
        after = start_s, 0
        while some := select_events(self._database, condition, *after, end_s, EVENTS_AT_ONCE):
            yield from some
            after = some[-1].end_s, some[-1].id

    def alerts(
        self,
        start_s: float = -math.inf,
        end_s: float = math.inf,
        sensor: str | None = None,
        limit: int = NO_LIMIT,
    ) -> list[Alert]:
        """The latest first."""
        rows = self._database.execute(
            "SELECT alert FROM alerts WHERE time_s >= ?1 AND time_s < ?2 AND (?3 IS NULL OR sensor = ?3) "
            "ORDER BY time_s DESC LIMIT ?4",
            (start_s, end_s, sensor, limit),
        )
        return [msgspec.json.decode(text, type=Alert) for (text,) in rows]
