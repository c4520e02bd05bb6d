"""When each sweep was made, and how long it stands for: until the next, unless the log pauses."""

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

from .cycles import Cycle
from .stamps import Stamp

# rtl_power and soapy_power give whole seconds.
STAMP_STEP_S = 1.0
# A wait of more than so many usual ones is a pause. A slow machine, or rounded stamps, can double one.
PAUSE_RATIO = 3
# The usual wait is the median of the last few, so that a new pace is followed from its third sweep.
RECENT_WAITS = 5
# Sweeps that wait for another stamp. hackrf_sweep makes 400 in a second at most.
MAX_WAITING_SWEEPS, MAX_WAITING_ROWS = 1024, 1 << 16
SHORTEST_SWEEP_S = 1e-6


class SweepTime(NamedTuple):
    start_s: float  # UTC, if it is dated
    is_dated: bool
    elapsed_s: float
    length_s: float
    pauses: int  # Before this sweep
    is_last: bool  # No sweep of its layout follows it


class _Group(NamedTuple):
    """Sweeps with one stamp."""

    start_s: float
    stamp: Stamp
    cycles: list[Cycle]


class Timing:
    """Give it each sweep, and `finish` it. Each comes to `done` once the next stamp is known."""

    def __init__(self) -> None:
        self.done: list[tuple[Cycle, SweepTime]] = []
        self._groups: deque[_Group] = deque()
        self._waits_s: deque[float] = deque(maxlen=RECENT_WAITS)
        self._usual_length_s = math.inf
        self._elapsed_s, self._pauses, self._waiting_rows = 0.0, 0, 0

    def add(self, cycle: Cycle) -> None:
        stamp, last = min(row.stamp for row in cycle.rows), self._groups[-1] if self._groups else None
        if last and last.stamp == stamp and self._has_room(last):
            last.cycles.append(cycle)
            self._waiting_rows += len(cycle.rows)
            return
        start_s = (
            stamp.later_s if last and stamp.earlier_s < last.start_s <= stamp.later_s else stamp.earlier_s
        )
        if last and start_s > last.start_s:
            self._waits_s.append(start_s - last.start_s)
        self._groups.append(_Group(start_s, stamp, [cycle]))
        self._waiting_rows = len(cycle.rows)
        # A first wait may be a pause, which only the second can show.
        while len(self._groups) > (1 if len(self._waits_s) > 1 else 2):
            self._release()

    def finish(self) -> None:
        while self._groups:
            self._release()

    def _has_room(self, group: _Group) -> bool:
        return len(group.cycles) < MAX_WAITING_SWEEPS and self._waiting_rows < MAX_WAITING_ROWS

    def _release(self) -> None:
        group = self._groups.popleft()
        following = self._groups[0] if self._groups else None
        usual_s = median_low(self._waits_s) if self._waits_s else STAMP_STEP_S
        wait_s = following.start_s - group.start_s if following else 0
        goes_on = 0 < wait_s <= max(PAUSE_RATIO * usual_s, STAMP_STEP_S)
        length_s = wait_s / len(group.cycles)
        if not goes_on:
            length_s = min(usual_s / len(group.cycles), self._usual_length_s)
        self._usual_length_s = length_s = max(length_s, SHORTEST_SWEEP_S)
        layouts = [each.layout for each in group.cycles[1:]] + [following and following.cycles[0].layout]
        for index, (cycle, next_layout) in enumerate(zip(group.cycles, layouts, strict=True)):
            into_s = index * length_s
            time = SweepTime(
                group.start_s + into_s,
                group.stamp.is_dated,
                self._elapsed_s + into_s,
                length_s,
                self._pauses,
                is_last=next_layout is not cycle.layout,
            )
            self.done.append((cycle, time))
        # Where the clock was set back, or logs were joined out of order, the elapsed time still goes on.
        self._elapsed_s += max(wait_s, len(group.cycles) * length_s)
        self._pauses += not goes_on
        if not goes_on:
            self._usual_length_s = math.inf
