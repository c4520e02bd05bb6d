"""The questions that only the page asks of a store."""

import math
from typing import NamedTuple

from ..store.reader import StoreReader
from ..store.rows import Alert, Emitter, Event
from .query import Query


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

    def seen_span_s(self, sensor: str | None = None) -> tuple[float, float]:
        """From the first reading to the last. Without any, the start is after the end."""
        query = "SELECT min(first_seen_s), max(last_seen_s) FROM sensors WHERE ?1 IS NULL OR name = ?1"
        first_s, last_s = self._database.execute(query, [sensor]).fetchone()
        return (math.inf, -math.inf) if first_s is None else (first_s, last_s)

    def chosen_emitters(self, query: Query) -> list[Emitter]:
        return self.emitters(query.start_s, query.end_s, query.sensor, query.limit)

    def chosen_events(self, query: Query) -> list[Event]:
        return self.latest_events(query.start_s, query.end_s, query.sensor, query.limit, query.emitter)

    def chosen_alerts(self, query: Query) -> list[Alert]:
        return self.alerts(query.start_s, query.end_s, query.sensor, query.limit)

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
