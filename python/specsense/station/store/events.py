"""Signals as their sensors tell of them, joined into events."""

from msgspec.structs import replace

from ...analysis.hearings import reach_s, same_transmission
from ...core.records import Signal
from .coding import signal_data, signal_from
from .database import Database
from .emitters import emitters_like, recount
from .rows import Emitter, Event, Hearing

# A signal's phase in the table. One is lost if its sensor stopped telling of it, and may yet be put right.
OPEN, ENDED, LOST = "open", "ended", "lost"
# After the start of a late signal, only so many of an emitter's events can be the same transmission.
MOST_CANDIDATES = 32
_COLUMNS = ("id", "emitter", "start_s", "end_s", "center_hz", "bandwidth_hz")
_SIGNAL = "sensor = ? AND run = ? AND number = ?"


def _hearings(database: Database, event: int) -> list[Hearing]:
    rows = database.execute("SELECT sensor, signal FROM signals WHERE event = ?", [event])
    hearings = [Hearing(sensor, signal_from(data)) for sensor, data in rows]
    return sorted(hearings, key=lambda each: (each.signal.snr_db is None, -(each.signal.snr_db or 0)))


def select_events(database: Database, condition: str, *values: object) -> list[Event]:
    rows = database.execute(f"SELECT {', '.join(_COLUMNS)}, is_open FROM events WHERE {condition}", values)
    return [
        Event(
            **dict(zip(_COLUMNS, row, strict=True)),
            is_open=bool(is_open),
            hearings=_hearings(database, row[0]),
        )
        for *row, is_open in rows.fetchall()
    ]


def _event_of(database: Database, sensor: str, signal: Signal) -> Event | None:
    """The one that other sensors have heard already."""
    candidates = []
    for emitter in emitters_like(database, signal.center_hz, signal.bandwidth_hz):
        recent = "emitter = ? AND end_s >= ? AND NOT is_open ORDER BY end_s LIMIT ?"
        candidates += select_events(
            database, recent, emitter.id, signal.start_s - reach_s(signal), MOST_CANDIDATES
        )
        candidates += select_events(database, "emitter = ? AND is_open LIMIT ?", emitter.id, MOST_CANDIDATES)
    return same_transmission(candidates, sensor, signal)


def _restate(database: Database, number: int, before: Event | None) -> Emitter | None:
    """Makes an event's row, and its emitter's, agree with its signals."""
    if not (hearings := _hearings(database, number)):
        database.execute("DELETE FROM events WHERE id = ?", [number])
        return recount(database, before, None)
    signals = [each.signal for each in hearings]
    event = Event(
        id=number,
        emitter=0,
        start_s=min(each.start_s for each in signals),
        end_s=max(each.end_s for each in signals),
        center_hz=signals[0].center_hz,
        bandwidth_hz=signals[0].bandwidth_hz,
        is_open=any(each.is_open for each in signals),
        hearings=hearings,
    )
    emitter = recount(database, before, event)
    event.emitter = emitter.id if emitter else 0
    values = [getattr(event, column) for column in (*_COLUMNS, "is_open")]
    database.execute("REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    return emitter


def tell(
    database: Database, sensor: str, run: str, watch: str, signal: Signal, joins: bool
) -> Emitter | None:
    """News of a signal, which may come twice. Gives its emitter, unless it was no news, or it is dropped."""
    key = sensor, run, signal.id
    known = database.execute(f"SELECT event, phase FROM signals WHERE {_SIGNAL}", key).fetchone()
    if known and (known[1] == ENDED or signal.phase == "begin"):
        return None
    before = select_events(database, "id = ?", known[0])[0] if known else None
    if signal.phase == "merged":
        if before:
            database.execute(f"DELETE FROM signals WHERE {_SIGNAL}", key)
            _restate(database, before.id, before)
        return None
    if joins and not before:
        before = _event_of(database, sensor, signal)
    number = before.id if before else database.execute("INSERT INTO events DEFAULT VALUES").lastrowid or 0
    values = number, *key, watch, OPEN if signal.is_open else ENDED, signal_data(signal)
    database.execute("REPLACE INTO signals VALUES (?, ?, ?, ?, ?, ?, ?)", values)
    return _restate(database, number, before)


def give_up(
    database: Database, sensor: str, watch: str | None, spared: set[tuple[str, int]], by_s: float
) -> None:
    """Ends the open signals that began by then, where they were last heard. `spared` has runs and numbers."""
    rows = database.execute(
        f"SELECT event, run, number, signal FROM signals WHERE phase = '{OPEN}' AND sensor = ?1 "
        "AND (?2 IS NULL OR watch = ?2)",
        (sensor, watch),
    )
    for event, run, number, data in rows.fetchall():
        if (run, number) not in spared and (signal := signal_from(data)).start_s < by_s:
            (before,) = select_events(database, "id = ?", event)
            values = LOST, signal_data(replace(signal, phase="end")), sensor, run, number
            database.execute(f"UPDATE signals SET phase = ?, signal = ? WHERE {_SIGNAL}", values)
            _restate(database, event, before)
