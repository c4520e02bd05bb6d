"""Keeps a store within its size. The oldest data goes first, from the kind that most exceeds its share."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .database import WAL_BYTES, Database
from .periods import Periods

DEFAULT_SIZE_BYTES, LEAST_SIZE_BYTES = 1e9, 20e6
FILLED_SHARE = 0.9  # The rest is for what comes between two checks
PERIOD_NAMES = ("minutes", "ten_minutes", "hours", "days")
# For 1,000 channels in 1 GB: days of minutes, weeks of ten minutes, months of hours and years of days.
PERIOD_SHARES = (0.3, 0.2, 0.15, 0.05)
# A kind of row, its column of time, its share, and the bytes of one with its signal and its indexes.
ROW_KINDS = (
    ("events", "end_s", 0.25, 400),
    ("emitters", "last_seen_s", 0.03, 150),
    ("alerts", "time_s", 0.02, 450),
)
DROPPED_SHARE = 0.05  # Of a table's rows, at a time


class _Kind(NamedTuple):
    share: float
    size_bytes: Callable[[], float]
    drop_oldest: Callable[[], bool]


def _rows_bytes(database: Database, table: str, row_bytes: int) -> float:
    counted = "signals" if table == "events" else table
    return row_bytes * database.value(f"SELECT count(*) FROM {counted}")


def _drop_rows(database: Database, table: str, time_column: str) -> bool:
    count = int(DROPPED_SHARE * database.value(f"SELECT count(*) FROM {table}")) + 1
    oldest = f"SELECT rowid FROM {table} ORDER BY {time_column}, rowid LIMIT {count}"
    if table == "events":
        database.execute(f"DELETE FROM signals WHERE event IN ({oldest})")
    return database.execute(f"DELETE FROM {table} WHERE rowid IN ({oldest})").rowcount > 0


def keep_within(database: Database, periods: Periods, limit_bytes: float) -> bool:
    """Tells whether anything was dropped."""
    room_bytes = FILLED_SHARE * limit_bytes - WAL_BYTES
    if database.used_bytes <= room_bytes:
        return False
    kinds = [
        _Kind(share, partial(periods.size_bytes, level), partial(periods.drop_oldest, level))
        for level, share in enumerate(PERIOD_SHARES)
    ] + [
        _Kind(
            share, partial(_rows_bytes, database, table, size), partial(_drop_rows, database, table, column)
        )
        for table, column, share, size in ROW_KINDS
    ]
    while database.used_bytes > room_bytes:
        if not max(kinds, key=lambda kind: kind.size_bytes() / kind.share).drop_oldest():
            break
    return True


def oldest_of_each_kind(database: Database, periods: Periods) -> dict[str, float | None]:
    oldest_s = {name: periods.oldest_s(level) for level, name in enumerate(PERIOD_NAMES)}
    return oldest_s | {
        table: database.value(f"SELECT min({column}) FROM {table}") for table, column, *_ in ROW_KINDS
    }
