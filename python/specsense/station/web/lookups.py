"""The questions that only the page asks of a store."""

import math
from typing import NamedTuple

import msgspec

from ..store.emitters import select_emitters
from ..store.events import select_events
from ..store.reader import StoreReader
from ..store.rows import Alert, Emitter, Event
from .query import Query

_EVENTS_OF_SENSOR = "SELECT event FROM signals WHERE sensor = ?4"


class Extent(NamedTuple):
    """Of an event."""

    start_s: float
    end_s: float
    center_hz: float
    bandwidth_hz: float
    is_open: bool


class Lookups(StoreReader):
    def __enter__(self) -> "Lookups":
        super().__enter__()
        return self

    def sensor_names(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM sensors ORDER BY name")]

    def seen_span_s(self, sensor: str | None = None) -> tuple[float, float]:
        """From the first reading to the last. Without any, the start is after the end."""
        query = "SELECT min(first_seen_s), max(last_seen_s) FROM sensors WHERE ?1 IS NULL OR name = ?1"
        first_s, last_s = self._database.execute(query, [sensor]).fetchone()
        return (math.inf, -math.inf) if first_s is None else (first_s, last_s)

    def _values(self, query: Query) -> tuple[float, float, int, str | None]:
        """Choosing the only sensor would cost a pass over all signals, and change nothing."""
        sensor = None if self.sensor_names() == [query.sensor] else query.sensor
        return query.start_s, query.end_s, query.limit, sensor

    def chosen_emitters(self, query: Query) -> list[Emitter]:
        """By frequency. Of too many, those with the most events and the longest airtime are given."""
        condition = (
            "last_seen_s >= ?1 AND first_seen_s < ?2 AND (?4 IS NULL OR sensor = ?4 OR id IN "
            f"(SELECT emitter FROM events WHERE id IN ({_EVENTS_OF_SENSOR}))) "
            "ORDER BY count + airtime_s DESC LIMIT ?3"
        )
        found = select_emitters(self._database, condition, *self._values(query))
        return sorted(found, key=lambda each: (each.center_hz, each.bandwidth_hz))

    def chosen_events(self, query: Query) -> list[Event]:
        """The last to end first."""
        of_emitter = "" if query.emitter is None else f"emitter = {query.emitter:d} AND "
        condition = (
            f"{of_emitter}end_s >= ?1 AND start_s < ?2 AND (?4 IS NULL OR id IN ({_EVENTS_OF_SENSOR})) "
            "ORDER BY end_s DESC LIMIT ?3"
        )
        return select_events(self._database, condition, *self._values(query))

    def chosen_alerts(self, query: Query) -> list[Alert]:
        """The latest first."""
        rows = self._database.execute(
            "SELECT alert FROM alerts WHERE time_s >= ?1 AND time_s < ?2 AND (?4 IS NULL OR sensor = ?4) "
            "ORDER BY time_s DESC LIMIT ?3",
            self._values(query),
        )
        return [msgspec.json.decode(text, type=Alert) for (text,) in rows]

    def alert_count(self, start_s: float = -math.inf) -> int:
        return self._database.value("SELECT count(*) FROM alerts WHERE time_s >= ?", start_s)

    def has_recording(self, name: str) -> bool:
        query = "SELECT 1 FROM alerts WHERE json_extract(CAST(alert AS TEXT), '$.recording') = ?"
        return bool(self._database.value(query, name))

    def extents(self, sensor: str, start_s: float, low_hz: float, high_hz: float, limit: int) -> list[Extent]:
        """Of the events that the sensor has heard in that range since then, the last to end first."""
        rows = self._database.execute(
            "SELECT start_s, end_s, center_hz, bandwidth_hz, is_open FROM events WHERE end_s >= ? "
            "AND center_hz + bandwidth_hz / 2 > ? AND center_hz - bandwidth_hz / 2 < ? "
            "AND EXISTS (SELECT 1 FROM signals WHERE event = id AND +sensor = ?) ORDER BY end_s DESC LIMIT ?",
            (start_s, low_hz, high_hz, sensor, limit),
        )
        return [Extent._make(row) for row in rows]
