"""Statistics by the minute, which are rolled up into longer periods.

A period whose minutes have changed is stale, and is read from its parts until it is rolled up again.
Parts are dropped only for whole periods, so each period has all of its parts or none.
"""

import math
from collections.abc import Iterator

from ...analysis.activity import Activity
from ...analysis.fusion import fuse
from ...analysis.readings import Share
from ...analysis.tally import Tally
from .coding import activity_data, activity_from, tally_data, tally_from
from .database import FUSED, Database

# Each is at most 24 of the one before, so any span is made of under a hundred rows, and its days.
LENGTHS_S = MINUTE_S, _, _, DAY_S = 60, 600, 3600, 86400
_KEY = "length_s = ? AND sensor = ? AND slot = ?"
# Readings that overlap in time, as from a clock that is stuck, would make a minute's runs grow without end.
MOST_RUNS, MOST_RUNS_A_BAND = 100_000, 24


def _bounded(activity: Activity) -> Activity:
    most_runs = max(MOST_RUNS, MOST_RUNS_A_BAND * len(activity.bands))
    if activity.size <= most_runs:
        return activity
    # Each of its three kinds of run then fills at most a sixth of the limit.
    return activity.coarsened(MINUTE_S / (most_runs // (6 * len(activity.bands))))


class Periods:
    def __init__(self, database: Database) -> None:
        self._database = database
        # For each length, the time before which its periods have been dropped.
        self.horizons_s: list[float] = database.recall("horizons_s", [0] * len(LENGTHS_S))

    def tallies(self, sensor: str, start_s: float, end_s: float, longest_s: float = DAY_S) -> Iterator[Tally]:
        """Those that make up the span, in order. A period that it cuts counts whole if it has no parts.

        Periods are no longer than `longest_s`, as far as shorter ones are still kept.
        """
        return self._tallies(len(LENGTHS_S) - 1, sensor, start_s, end_s, longest_s)

    def _tallies(
        self, level: int, sensor: str, start_s: float, end_s: float, longest_s: float
    ) -> Iterator[Tally]:
        length_s = LENGTHS_S[level]
        within = "length_s = ?1 AND sensor = ?2 AND slot > ?3 - 1 AND slot < ?4"
        slots = self._database.execute(
            f"SELECT slot, max(is_stale) FROM (SELECT slot, 0 AS is_stale FROM periods WHERE {within} "
            f"UNION ALL SELECT slot, ?5 FROM stale WHERE {within}) GROUP BY slot ORDER BY slot",
            (length_s, sensor, start_s / length_s, end_s / length_s, level > 0),
        )
        for slot, is_stale in slots.fetchall():
            begins_s, ends_s = slot * length_s, (slot + 1) * length_s
            has_parts = level > 0 and begins_s >= self.horizons_s[level - 1]
            if has_parts and (is_stale or length_s > longest_s or begins_s < start_s or ends_s > end_s):
                yield from self._tallies(
                    level - 1, sensor, max(start_s, begins_s), min(end_s, ends_s), longest_s
                )
            elif tally := self._tally(length_s, sensor, slot):
                yield tally

    def _tally(self, length_s: int, sensor: str, slot: int) -> Tally | None:
        data = self._database.value(f"SELECT tally FROM periods WHERE {_KEY}", length_s, sensor, slot)
        if not data:
            return None
        tally = tally_from(data)
        tally.period_s = length_s
        return tally

    def _put(
        self, length_s: int, sensor: str, slot: int, tally: Tally, activity: bytes | None = None
    ) -> None:
        values = length_s, sensor, slot, tally_data(tally), activity
        self._database.execute("REPLACE INTO periods VALUES (?, ?, ?, ?, ?)", values)

    def _mark_stale(self, lengths_s: tuple[int, ...], sensor: str, time_s: float) -> None:
        rows = [(length_s, sensor, int(time_s // length_s)) for length_s in lengths_s]
        self._database.executemany("INSERT OR IGNORE INTO stale VALUES (?, ?, ?)", rows)

    def add(self, sensor: str, share: Share, is_fused: bool) -> None:
        """What comes after its minute was dropped joins the shortest period that is left, unfused."""
        for minute, part in share.by_slot(MINUTE_S):
            time_s = minute * MINUTE_S
            level = sum(time_s < horizon_s for horizon_s in self.horizons_s)
            if level == len(LENGTHS_S):
                continue
            key, activity = (LENGTHS_S[level], sensor, time_s // LENGTHS_S[level]), None
            if is_fused and not level:
                earlier = self._database.value(f"SELECT activity FROM periods WHERE {_KEY}", *key)
                parts = [activity_from(earlier)[0]] if earlier else []
                activity = activity_data(_bounded(Activity.joined([*parts, part.activity])), part.pfa)
                self._mark_stale(LENGTHS_S, FUSED, time_s)
            self._put(*key, Tally.sum_of(filter(None, [self._tally(*key), part.tally])), activity)
            self._mark_stale(LENGTHS_S[level + 1 :], sensor, time_s)

    def fuse_stale(self, before_s: float = math.inf, most_minutes: int = -1) -> None:
        """The latest minutes first."""
        minutes = self._database.execute(
            "SELECT slot FROM stale WHERE length_s = ?1 AND sensor = ?2 AND slot * ?1 < ?3 "
            "ORDER BY slot DESC LIMIT ?4",
            (MINUTE_S, FUSED, before_s, most_minutes),
        )
        for (minute,) in minutes.fetchall():
            rows = self._database.execute(
                "SELECT tally, activity FROM periods WHERE length_s = ? AND slot = ? AND activity NOT NULL",
                (MINUTE_S, minute),
            )
            shares = [Share(tally_from(tally), *activity_from(activity)) for tally, activity in rows]
            self._put(MINUTE_S, FUSED, minute, fuse(shares).tally)
            self._database.execute(f"DELETE FROM stale WHERE {_KEY}", (MINUTE_S, FUSED, minute))
            self._mark_stale(LENGTHS_S[1:], FUSED, minute * MINUTE_S)

    def roll_up(self, before_s: float) -> None:
        """The stale periods that have ended by then."""
        for level, length_s in enumerate(LENGTHS_S[1:], 1):
            stale = self._database.execute(
                "SELECT sensor, slot FROM stale WHERE length_s = ?1 AND (slot + 1) * ?1 <= ?2",
                (length_s, before_s),
            )
            for sensor, slot in stale.fetchall():
                span_s = slot * length_s, (slot + 1) * length_s
                total = Tally.sum_of(self._tallies(level - 1, sensor, *span_s, length_s))
                if total.bands:
                    self._put(length_s, sensor, slot, total)
                self._database.execute(f"DELETE FROM stale WHERE {_KEY}", (length_s, sensor, slot))

    def oldest_s(self, level: int) -> float | None:
        slot = self._database.value("SELECT min(slot) FROM periods WHERE length_s = ?", LENGTHS_S[level])
        return None if slot is None else slot * LENGTHS_S[level]

    def size_bytes(self, level: int) -> int:
        query = "SELECT total(length(tally) + ifnull(length(activity), 0)) FROM periods WHERE length_s = ?"
        return self._database.value(query, LENGTHS_S[level])

    def drop_oldest(self, level: int) -> bool:
        """The parts of one longer period, or one day. Tells whether there were any."""
        if (oldest_s := self.oldest_s(level)) is None:
            return False
        step_s = LENGTHS_S[min(level + 1, len(LENGTHS_S) - 1)]
        horizon_s = (oldest_s // step_s + 1) * step_s
        self.fuse_stale(horizon_s)
        self.roll_up(horizon_s)
        for each in range(level + 1):
            self.horizons_s[each] = max(self.horizons_s[each], horizon_s)
            self._database.execute(
                "DELETE FROM periods WHERE length_s = ?1 AND slot < ?2 / ?1", (LENGTHS_S[each], horizon_s)
            )
        self._database.remember("horizons_s", self.horizons_s)
        return True
