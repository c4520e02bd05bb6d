"""Sensors that send under one name at the same time, as two hosts that are both called raspberrypi do.

Taken as one, a deaf sensor would halve the other's duty cycles and call its channels free.
"""

from itertools import count
from typing import NamedTuple

from ..store.writer import Store

MOST_RUNS = 32  # For each name
OVERLAP_S = 1.0  # A sensor's own runs are further apart than this, or touch


class _Run(NamedTuple):
    start_s: float
    end_s: float
    number: int  # Among its namesakes, from 1

    def overlaps(self, other: "_Run") -> bool:
        shortest_s = min(self.end_s - self.start_s, other.end_s - other.start_s)
        return min(self.end_s, other.end_s) - max(self.start_s, other.start_s) > min(
            OVERLAP_S, shortest_s / 2
        )


class Namesakes:
    """The run that came first keeps the name, and the others are numbered. This is kept in the store."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def _runs(self, sensor: str) -> dict[str, _Run]:
        """In the order in which they came."""
        return {name: _Run(*each) for name, each in self._store.recall(f"hub/namesakes/{sensor}", {}).items()}

    def name_of(self, sensor: str, run: str) -> str:
        known = self._runs(sensor).get(run)
        return f"{sensor} ({known.number})" if known and known.number > 1 else sensor

    def cover(self, sensor: str, run: str, start_s: float, end_s: float) -> None:
        """Notes a time of which the run has told."""
        runs = self._runs(sensor)
        known = runs.setdefault(run, _Run(start_s, end_s, 1))
        own = _Run(min(known.start_s, start_s), max(known.end_s, end_s), known.number)
        elders = list(runs.values())[: list(runs).index(run)]
        if any(each.number == own.number and each.overlaps(own) for each in elders):
            taken = {each.number for each in runs.values() if each.overlaps(own)}
            own = own._replace(number=next(number for number in count(1) if number not in taken))
        runs[run] = own
        if len(runs) > MOST_RUNS:
            del runs[min(runs.keys() - {run}, key=lambda name: runs[name].end_s)]
        self._store.remember(f"hub/namesakes/{sensor}", runs)
