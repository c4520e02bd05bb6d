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


def _bare_events(database: Database, condition: str, *values: object) -> list[Event]:
    """Without their hearings, which would make each sensor's news cost as much as all sensors have."""
    rows = database.execute(f"SELECT {', '.join(_COLUMNS)}, is_open FROM events WHERE {condition}", values)
    return [
        Event(**dict(zip(_COLUMNS, row, strict=True)), is_open=bool(is_open), hearings=[])
        for *row, is_open in rows
    ]


def select_events(database: Database, condition: str, *values: object) -> list[Event]:
    events = _bare_events(database, condition, *values)
    return [replace(each, hearings=_hearings(database, each.id)) for each in events]


class _Candidate:
    def __init__(self, database: Database, event: Event) -> None:
        self._database, self.event, self.is_open = database, event, event.is_open
        self.start_s, self.end_s = event.start_s, event.end_s
        self.center_hz, self.bandwidth_hz = event.center_hz, event.bandwidth_hz

    @property
    def sensors(self) -> list[str]:
        rows = self._database.execute("SELECT DISTINCT sensor FROM signals WHERE event = ?", [self.event.id])
        return [sensor for (sensor,) in rows]


def _event_of(database: Database, sensor: str, signal: Signal) -> Event | None:
    """The one that other sensors have heard already."""
    events, since_s = [], signal.start_s - reach_s(signal)
    for emitter in emitters_like(database, signal.center_hz, signal.bandwidth_hz):
        recent = "emitter = ? AND end_s >= ? AND NOT is_open ORDER BY end_s LIMIT ?"
        events += _bare_events(database, recent, emitter.id, since_s, MOST_CANDIDATES)
        events += _bare_events(database, "emitter = ? AND is_open LIMIT ?", emitter.id, MOST_CANDIDATES)
    found = same_transmission((_Candidate(database, each) for each in events), sensor, signal)
    return found.event if found else None


def _restate(database: Database, number: int, before: Event | None) -> Emitter | None:
    """Makes an event's row, and its emitter's, agree with its signals."""
    of_event = "FROM signals WHERE event = ?"
    extent = f"SELECT min(start_s), max(end_s), max(phase = '{OPEN}') {of_event}"
    start_s, end_s, is_open = database.execute(extent, [number]).fetchone()
    if start_s is None:
        database.execute("DELETE FROM events WHERE id = ?", [number])
        return recount(database, before, None)
    best = f"SELECT sensor, signal {of_event} ORDER BY snr_db DESC LIMIT 1"
    sensor, data = database.execute(best, [number]).fetchone()
    signal = signal_from(data)
    event = Event(
        id=number,
        emitter=0,
        start_s=start_s,
        end_s=end_s,
        center_hz=signal.center_hz,
        bandwidth_hz=signal.bandwidth_hz,
        is_open=bool(is_open),
        hearings=[Hearing(sensor, signal)],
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
    before = _bare_events(database, "id = ?", known[0])[0] if known else None
    if signal.phase == "merged":
        if before:
            database.execute(f"DELETE FROM signals WHERE {_SIGNAL}", key)
            _restate(database, before.id, before)
        return None
    if joins and not before:
        before = _event_of(database, sensor, signal)
    number = before.id if before else database.execute("INSERT INTO events DEFAULT VALUES").lastrowid or 0
    values = number, *key, watch, OPEN if signal.is_open else ENDED, signal_data(signal)
    figures = signal.start_s, signal.end_s, None if signal.snr_db is None else float(signal.snr_db)
    database.execute("REPLACE INTO signals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*values, *figures))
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
            (before,) = _bare_events(database, "id = ?", event)
            values = LOST, signal_data(replace(signal, phase="end")), sensor, run, number
            database.execute(f"UPDATE signals SET phase = ?, signal = ? WHERE {_SIGNAL}", values)
            _restate(database, event, before)
