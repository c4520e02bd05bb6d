"""All that one sensor, or several, saw of each channel."""

from collections.abc import Callable
from copy import deepcopy
from typing import Generic, TypeVar

import numpy as np

from ..core.records import Frame, Keys, Summary
from .meter import Meter
from .tally import Tally
from .timeline import BusyHour, Timeline

MAX_SENSORS = 64
MAX_RUNS = 20

State = TypeVar("State")


class BySensor(dict[str, State], Generic[State]):
    """A state for each sensor's name, made when the name first turns up."""

    def __init__(self, make: Callable[[str], State]) -> None:
        super().__init__()
        self._make = make

    def __missing__(self, name: str) -> State:
        if len(self) == MAX_SENSORS:
            raise ValueError(f"the records are from too many sensors: the limit is {MAX_SENSORS}")
        self[name] = self._make(name)
        return self[name]


class Survey:
    """A tally and a timeline of the same channels, in the same order."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.tally, self.timeline = Tally(), Timeline()
        self.runs: list[Keys] = []  # The different ways in which its records were made

    def add(self, tally: Tally) -> None:
        self.tally.add(tally)
        self.timeline.index.place(tally.bands)
        self.timeline.add(tally)

    def busy_hour(self) -> BusyHour:
        return self.timeline.busy_hour(left_out=np.isnan(self.tally.duty_cycle))


class Surveys:
    """Call it with each record. Each sensor's must come in order of time. Flush it before reading."""

    def __init__(self) -> None:
        self._by_sensor = BySensor(Survey)
        self._meters = BySensor(lambda name: Meter(lambda tally: self._add(name, tally)))
        self._merged: Survey | None = None

    def __call__(self, record: Frame | Summary) -> None:
        name = record.sensor or ""
        if name not in self._by_sensor and len(self._by_sensor) == 1:
            self._merged = deepcopy(self.whole)
            self._merged.name = ""
        runs = self._by_sensor[name].runs
        if record.run and record.run not in runs and len(runs) < MAX_RUNS:
            runs.append(record.run)
        self._meters[name](record)

    def _add(self, name: str, tally: Tally) -> None:
        self._by_sensor[name].add(tally)
        if self._merged:
            self._merged.add(tally)

    def flush(self) -> None:
        for meter in self._meters.values():
            meter.flush()

    @property
    def sensors(self) -> list[Survey]:
        return list(self._by_sensor.values())

    @property
    def whole(self) -> Survey:
        """Of all sensors together."""
        return self._merged or self.sensors[0]
