"""Gathers rows into sweeps. Times cannot tell where one ends, so it ends where a hop comes round again."""

from bisect import bisect, insort
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from .layout import Layout, layout_of
from .rows import Hop, Row

MAX_HOPS = 1 << 14  # rtl_power has at most 3,000, and hackrf_sweep 1,450
MAX_SWEEP_BINS = 1 << 22
# A layout is taken from two sweeps, since a row may be missing from either.
LAYOUT_SWEEPS = 2
# Hops of one run have the same bins, to within the rounding of their edges.
SAME_BIN_SHARE = 0.05
# Hops are set to overlap by a half at most. Two that share more than this are from different runs.
MOST_OVERLAP_SHARE = 0.8
# soapy_power stamps each hop, and spends a few seconds on it. A new hop after this long is another run's.
LONGEST_HOP_S = 300.0
SAME_SWEEP_S = 2.0  # Neighbouring hops whose stamps are this close are of one sweep


class Cycle(NamedTuple):
    layout: Layout
    rows: list[Row]


class _FirstSweeps:
    """The rows of a run, until its layout is known."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._visits: Counter[Hop] = Counter()
        self._hops: list[Hop] = []
        self._bins = 0

    def takes(self, row: Row) -> bool:
        if row.hop in self._visits:
            return self._visits[row.hop] < LAYOUT_SWEEPS
        return not self.rows or self._is_of_this_run(row)

    def _is_of_this_run(self, row: Row) -> bool:
        hop, last = row.hop, self.rows[-1]
        if abs(hop.bin_hz / last.hop.bin_hz - 1) > SAME_BIN_SHARE:
            return False
        if abs(row.stamp.earlier_s - last.stamp.earlier_s) > LONGEST_HOP_S:
            return False
        place = bisect(self._hops, hop)
        return not any(
            min(hop.high_hz, other.high_hz) - max(hop.low_hz, other.low_hz)
            > MOST_OVERLAP_SHARE * min(hop.high_hz - hop.low_hz, other.high_hz - other.low_hz)
            for other in self._hops[max(place - 1, 0) : place + 1]
        )

    def add(self, row: Row) -> None:
        if row.hop not in self._visits:
            insort(self._hops, row.hop)
            self._bins += len(row.levels_db)
            if len(self._hops) > MAX_HOPS or self._bins > MAX_SWEEP_BINS:
                raise ValueError(
                    f"a sweep has over {MAX_HOPS:,} rows or {MAX_SWEEP_BINS:,} levels: "
                    "sweep a narrower range, or with wider bins"
                )
        self._visits[row.hop] += 1
        self.rows.append(row)

    def opener(self) -> Hop | None:
        """The hop that begins each sweep, if they all go in one order, from the lowest to the highest."""
        steps = set(pairwise(row.hop for row in self.rows))
        before = {hop for hop, following in steps if following == self._hops[0]}
        # A missing row adds one step that is out of turn.
        return self._hops[0] if before == {self._hops[-1]} and len(steps) <= len(self._hops) + 1 else None


def _follows_in_frequency(row: Row, following: Row) -> bool:
    """As the next hop of the same sweep would. Taken alone, a hop that a station fills would be free."""
    width_hz = row.hop.high_hz - row.hop.low_hz
    is_beside = abs(abs(following.hop.low_hz - row.hop.low_hz) - width_hz) <= width_hz / 2
    return is_beside and abs(following.stamp.earlier_s - row.stamp.earlier_s) <= SAME_SWEEP_S


class Cycles:
    """Give it each row, and `finish` it. Whole sweeps gather in `done`."""

    def __init__(self, ppm: float) -> None:
        self.done: list[Cycle] = []
        self._ppm = ppm
        self._first: _FirstSweeps | None = _FirstSweeps()
        self._opening: Row | None = None  # The first row of the last run
        self._hops: set[Hop] = set()
        self._sweep: dict[Hop, Row] = {}

    def add(self, row: Row) -> None:
        if self._first and not self._first.takes(row):
            self._settle()
        if not self._first and row.hop not in self._hops:
            self._end_sweep()
            self._first = _FirstSweeps()
        if self._first:
            self._first.add(row)
        else:
            self._place(row)

    def finish(self) -> None:
        if self._first and self._first.rows:
            self._settle()
        self._end_sweep()

    def _settle(self) -> None:
        first, self._first = self._first, None
        assert first
        if len(self._hops) == 1 and self._opening and _follows_in_frequency(self._opening, first.rows[0]):
            raise ValueError("the log's rows are sorted by frequency: sort them by date and time")
        self._opening = first.rows[0]
        self._layout, self._opener = layout_of(first.rows, self._ppm), first.opener()
        self._hops = set(self._layout.hops)
        for row in first.rows:
            self._place(row)

    def _place(self, row: Row) -> None:
        if row.hop in self._sweep or (row.hop == self._opener and self._began_before(row)):
            self._end_sweep()
        self._sweep[row.hop] = row
        if len(self._sweep) == len(self._hops):
            self._end_sweep()

    def _began_before(self, row: Row) -> bool:
        """So a log that starts within a sweep, or has lost a first row, is not out of step for good."""
        return bool(self._sweep) and next(iter(self._sweep.values())).stamp != row.stamp

    def _end_sweep(self) -> None:
        if self._sweep:
            self.done.append(Cycle(self._layout, list(self._sweep.values())))
            self._sweep = {}
