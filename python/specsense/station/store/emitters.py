"""The table of emitters, which outlasts their events."""

import msgspec
from msgspec.structs import astuple

from ...analysis.emitters import LEAST_DURATION_S, MAX_OFFSET_SHARE, MAX_WIDTH_RATIO, mismatch
from .database import Database
from .rows import Emitter, Event

_FIELDS = Emitter.__struct_fields__


def select_emitters(database: Database, condition: str, *values: object) -> list[Emitter]:
    rows = database.execute(f"SELECT {', '.join(_FIELDS)} FROM emitters WHERE {condition}", values)
    return [
        Emitter(**dict(zip(_FIELDS, row, strict=False)), channels=msgspec.json.decode(channels))
        for *row, channels in rows
    ]


def emitters_like(database: Database, center_hz: float, width_hz: float) -> list[Emitter]:
    """Those that could have sent such a signal, the likeliest first."""
    reach_hz = MAX_OFFSET_SHARE * MAX_WIDTH_RATIO * width_hz
    near = select_emitters(
        database,
        "center_hz BETWEEN ? AND ? AND bandwidth_hz BETWEEN ? AND ?",
        *(center_hz - reach_hz, center_hz + reach_hz, width_hz / MAX_WIDTH_RATIO, width_hz * MAX_WIDTH_RATIO),
    )
    scored = [(mismatch(center_hz, width_hz, each.center_hz, each.bandwidth_hz), each) for each in near]
    return [emitter for score, emitter in sorted(scored, key=lambda pair: pair[0]) if score <= 1]


def _count(emitter: Emitter, event: Event, sign: int) -> None:
    airtime_s = sign * max(event.end_s - event.start_s, LEAST_DURATION_S)
    emitter.count += sign
    # What is left of a sum from which far more was taken is rounding, and must move no mean.
    is_left = emitter.count and emitter.airtime_s + airtime_s > 1e-6 * emitter.airtime_s
    emitter.airtime_s = emitter.airtime_s + airtime_s if is_left else 0
    if is_left:
        weight = airtime_s / emitter.airtime_s
        emitter.center_hz += weight * (event.center_hz - emitter.center_hz)
        emitter.bandwidth_hz += weight * (event.bandwidth_hz - emitter.bandwidth_hz)


def _save(database: Database, emitter: Emitter) -> None:
    *values, channels = astuple(emitter)
    database.execute(
        f"REPLACE INTO emitters ({', '.join(_FIELDS)}) VALUES ({', '.join('?' * len(_FIELDS))})",
        (*values, msgspec.json.encode(channels)),
    )


def _new_emitter(database: Database, event: Event) -> Emitter:
    return Emitter(
        id=database.execute("INSERT INTO emitters DEFAULT VALUES").lastrowid or 0,
        center_hz=event.center_hz,
        bandwidth_hz=event.bandwidth_hz,
        first_seen_s=event.start_s,
        last_seen_s=event.end_s,
        count=0,
        airtime_s=0,
        peak_snr_db=None,
        sensor="",
        snr_db=None,
        power_db=None,
        power_dbm=None,
        channels=[],
    )


def _add(emitter: Emitter, event: Event) -> None:
    _count(emitter, event, 1)
    best = event.hearings[0]
    signal = best.signal
    if event.end_s >= emitter.last_seen_s or emitter.count == 1:
        emitter.last_seen_s, emitter.sensor, emitter.channels = event.end_s, best.sensor, signal.channels
        emitter.snr_db, emitter.power_db, emitter.power_dbm = signal.snr_db, signal.power_db, signal.power_dbm
    emitter.first_seen_s = min(emitter.first_seen_s, event.start_s)
    peaks_db = [each for each in (emitter.peak_snr_db, signal.peak_snr_db) if each is not None]
    emitter.peak_snr_db = max(peaks_db, default=None)


def recount(database: Database, before: Event | None, after: Event | None) -> Emitter | None:
    """Takes out what an event was, and puts in what it is. Gives the emitter that it now belongs to."""
    former = next(iter(select_emitters(database, "id = ?", before.emitter)), None) if before else None
    if before and former:
        _count(former, before, -1)
        _save(database, former)
    emitter = None
    if after:
        # An event that is the only one of its emitter joins another as soon as its measurements allow.
        likely = (each for each in emitters_like(database, after.center_hz, after.bandwidth_hz) if each.count)
        emitter = next(likely, former if former and not former.count else None) or _new_emitter(
            database, after
        )
        _add(emitter, after)
        _save(database, emitter)
    database.execute("DELETE FROM emitters WHERE id = ? AND count = 0", [former and former.id])
    return emitter
