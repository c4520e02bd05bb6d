"""What a report asks of a store: counts and selections, for spans that hold too many events to read."""

from collections.abc import Iterator

from ...analysis.choice import Choice
from ...analysis.transmissions import Heard, Transmission
from .events import select_events
from .reader import StoreReader
from .rows import Alert, Event

# An event that was on the air between ?1 and ?2, lasted ?3 seconds, and was heard by ?4 if that is set.
# Times since 1970 are exact to a quarter of a microsecond.
_CHOSEN = (
    "events.end_s >= ?1 AND events.start_s < ?2 AND events.end_s - events.start_s >= ?3 - 5e-7 AND "
    "(?4 IS NULL OR EXISTS (SELECT 1 FROM signals WHERE event = events.id AND +sensor = ?4))"
)
# As `outputs.picture.air.prominence` is, but by the emitter's best SNR, which needs no signal to be decoded.
_PROMINENCE = "(events.end_s - events.start_s) * events.bandwidth_hz * snr"


class History(StoreReader):
    def __enter__(self) -> "History":
        super().__enter__()
        return self

    def extent_s(self, sensor: str | None) -> tuple[float, float] | None:
        """From the oldest period that is kept to the latest reading."""
        seen = [
            (each.first_seen_s, each.last_seen_s)
            for each in self.sensors()
            if sensor in (None, each.name) and each.first_seen_s is not None and each.last_seen_s is not None
        ]
        if not seen or max(last_s for _, last_s in seen) <= self.dropped_before_s:
            return None
        return max(min(seen)[0], self.dropped_before_s), max(last_s for _, last_s in seen)

    @property
    def dropped_before_s(self) -> float:
        """No period before this is left."""
        return self._periods.horizons_s[-1]

    def events_dropped_before_s(self) -> float | None:
        """Emitters go on counting the events that are gone."""
        if self._database.value("SELECT total(count) > (SELECT count(*) FROM events) FROM emitters"):
            return self._database.value("SELECT min(end_s) FROM events")
        return None

    def transmissions(self, choice: Choice) -> Iterator[Transmission]:
        for event in self.events(choice.start_s, choice.end_s):
            yield from _transmissions_in(event, choice)

    def prominent_transmissions(
        self, choice: Choice, min_duration_s: float, most: int
    ) -> Iterator[Transmission]:
        self._database.create_function("linear", 1, lambda snr_db: 10 ** (min(snr_db or 0, 200) / 10))
        condition = (
            "id IN (WITH ratios AS (SELECT id AS emitter, linear(peak_snr_db) AS snr FROM emitters LIMIT -1) "
            f"SELECT id FROM events LEFT JOIN ratios USING (emitter) WHERE {_CHOSEN} "
            f"ORDER BY {_PROMINENCE} DESC LIMIT ?5)"
        )
        values = choice.start_s, choice.end_s, min_duration_s, choice.sensor, most
        for event in select_events(self._database, condition, *values):
            yield from _transmissions_in(event, choice)

    def event_count(self, choice: Choice, min_duration_s: float) -> int:
        values = choice.start_s, choice.end_s, min_duration_s, choice.sensor
        return self._database.value(f"SELECT count(*) FROM events WHERE {_CHOSEN}", *values)

    def open_event_count(self, choice: Choice) -> int:
        query = f"SELECT count(*) FROM events INDEXED BY open_events WHERE is_open AND {_CHOSEN}"
        return self._database.value(query, choice.start_s, choice.end_s, 0, choice.sensor)

    def chosen_alerts(self, choice: Choice) -> list[Alert]:
        return self.alerts(choice.start_s, choice.end_s, choice.sensor)


def _transmissions_in(event: Event, choice: Choice) -> Iterator[Transmission]:
    hearings = [Heard(each.sensor, each.signal) for each in event.hearings]
    if choice.sensor is None:
        yield Transmission.of(hearings, event.start_s, event.end_s)
        return
    for sensor, signal in hearings:  # As its own log would list them
        if sensor == choice.sensor and signal.end_s >= choice.start_s and signal.start_s < choice.end_s:
            yield Transmission.heard_once(sensor, signal)
