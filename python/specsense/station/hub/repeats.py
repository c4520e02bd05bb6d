"""Which messages a hub has taken. It is kept in the store, and so is saved with them or not at all.

Each topic of each run has the ranges of the numbers that have come. The highest alone would not do, since a
retained message overtakes a backlog.
"""

from bisect import bisect_left

from ..store.writer import Store

# A run has at least three messages, and a crash has at most a session's window of them sent again.
MOST_RUNS = 256  # For each sensor
# Past that, the oldest gap is closed: what is missing there is taken as lost for good.
MOST_RANGES, MOST_RANGES_OF_OLD_RUNS = 128, 4
RECENT_RUNS = 8
BY_TIME = "summary by time"  # Summaries that have no sequence are numbered by their start, in microseconds

Ranges = list[list[int]]  # The first and the last number of each, in order


def added(ranges: Ranges, number: int) -> int | None:
    """Puts it in, and gives by how much that changes the count of missing numbers. None if it was there."""
    place = bisect_left(ranges, number, key=lambda each: each[1])
    below, above = ranges[place - 1] if place else None, ranges[place] if place < len(ranges) else None
    if above and above[0] <= number:
        return None
    if below and above:
        more_missing = -1
    else:
        more_missing = number - below[1] - 1 if below else above[0] - number - 1 if above else 0
    ranges.insert(place, [number, number])
    for first in (place, place - 1):
        if 0 <= first < len(ranges) - 1 and ranges[first][1] + 1 == ranges[first + 1][0]:
            ranges[first][1] = ranges.pop(first + 1)[1]
    return more_missing


def shortened(ranges: Ranges, most: int) -> Ranges:
    if len(ranges) <= most:
        return ranges
    return [[ranges[0][0], ranges[-most][1]], *ranges[len(ranges) - most + 1 :]]


class Repeats:
    def __init__(self, store: Store) -> None:
        self._store = store

    def admit(self, sensor: str, run: str, topic: str, number: int) -> int | None:
        """None for a repeat. For another, how many more of the sensor's messages are now missing."""
        key = f"hub/taken/{sensor}/{run}"
        taken: dict[str, Ranges] = self._store.recall(key, {})
        ranges = taken.get(topic, [])
        if (more_missing := added(ranges, number)) is None:
            return None
        self._store.remember(key, taken | {topic: shortened(ranges, MOST_RANGES)})
        self._put_last(sensor, run)
        return 0 if topic == BY_TIME else more_missing

    def _put_last(self, sensor: str, run: str) -> None:
        """Runs are forgotten in the order in which they were last heard."""
        runs: list[str] = self._store.recall(f"hub/runs/{sensor}", [])
        if runs[-1:] == [run]:
            return
        runs = [each for each in runs if each != run] + [run]
        if len(runs) > MOST_RUNS:
            self._store.remember(f"hub/taken/{sensor}/{runs.pop(0)}", None)
        if len(runs) > RECENT_RUNS:
            key = f"hub/taken/{sensor}/{runs[-RECENT_RUNS - 1]}"
            taken = self._store.recall(key).items()
            self._store.remember(
                key, {topic: shortened(each, MOST_RANGES_OF_OLD_RUNS) for topic, each in taken}
            )
        self._store.remember(f"hub/runs/{sensor}", runs)
