"""All that one sensor, or several, saw of each channel."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Generic, TypeVar

import numpy as np

from ..core.records import Frame, Keys, Summary
from .fusion import Cells
from .gains import SEVERAL
from .merging import Merger
from .meter import Meter
from .tally import Tally
from .timeline import FOR_ONE_OF_MANY, FOR_PICTURES, BusyHour, Room, Timeline

# Each may have a log open, and some systems allow a program only 256 open files.
MAX_SENSORS = 200
MAX_SENSOR_PICTURES = 6  # As many lines can be told apart by their colours
MAX_RUNS = 20

State = TypeVar("State")


def check_sensor_count(count: int) -> None:
    if count > MAX_SENSORS:
        raise ValueError(f"the records are from too many sensors: the limit is {MAX_SENSORS}")


class BySensor(dict[str, State], Generic[State]):
    """A state for each sensor's name, made when the name first turns up."""

    def __init__(self, make: Callable[[str], State]) -> None:
        super().__init__()
        self._make = make

    def __missing__(self, name: str) -> State:
        check_sensor_count(len(self) + 1)
        self[name] = self._make(name)
        return self[name]


class Survey:
    """A tally and a timeline of the same channels, in the same order."""

    def __init__(self, name: str = "", room: Room = FOR_PICTURES) -> None:
        self.name = name
        self.tally, self.timeline = Tally(), Timeline(room)
        self.runs: list[Keys] = []  # The different ways in which its records were made

    def add(self, tally: Tally, cells: Sequence[Cells] = ()) -> None:
        self.tally.add(tally)
        self.timeline.index.place(tally.bands)
        self.timeline.add(tally, cells)

    def busy_hour(self) -> BusyHour:
        return self.timeline.busy_hour(left_out=np.isnan(self.tally.duty_cycle))


class Surveys:
    """Call it with each record, in order of time. Flush it before reading.

    Several sensors are fused from when the second turns up, or with `merges` from the start.
    """

    def __init__(self, merges: bool = False, room: Room = FOR_PICTURES) -> None:
        self._room = room
        self._by_sensor: dict[str, Survey] = {}
        self._meters = BySensor(lambda name: Meter(self.of(name).add))
        self._merged = Survey(room=room)
        self._merger = self._new_merger() if merges else None
        self._overlaps_unfused = False

    def __call__(self, record: Frame | Summary) -> None:
        name = record.sensor or ""
        if not self._merger and len(self._by_sensor) == 1 and name not in self._by_sensor:
            self._begin_merging(record)
        self._meters[name](record)
        runs = self._by_sensor[name].runs
        if record.run and record.run not in runs and len(runs) < MAX_RUNS:
            runs.append(record.run)
        if self._merger:
            self._merger(record)

    def _new_merger(self) -> Merger:
        return Merger(lambda fused: self._merged.add(*fused))

    def _begin_merging(self, record: Frame | Summary) -> None:
        self.flush()
        self._merged, self._merger = deepcopy(self.whole), self._new_merger()
        self._merged.name, self._merged.tally.spectra = "", {}
        self._overlaps_unfused = record.start_s + record.length_s / 2 < self._merged.tally.end_s

    def of(self, name: str) -> Survey:
        if name not in self._by_sensor:
            are_few = len(self._by_sensor) < MAX_SENSOR_PICTURES
            self._by_sensor[name] = Survey(name, self._room if are_few else FOR_ONE_OF_MANY)
        return self._by_sensor[name]

    def add_period(self, name: str, tally: Tally, with_times: bool = True) -> None:
        """From a store, in place of records. With no name, it is of all sensors as one."""
        survey = self.of(name) if name else self._merged
        if with_times:
            survey.add(tally)
        else:
            survey.tally.add(tally)
            survey.timeline.index.place(tally.bands)
        survey.timeline.blur(tally.period_s or 0)

    def flush(self) -> None:
        for meter in self._meters.values():
            meter.flush()
        if self._merger:
            self._merger.close()
        if len(self._by_sensor) > 1:
            self._drop_incomparable_levels()

    def _drop_incomparable_levels(self) -> None:
        """Full scale is another level at each receiver, even if they never observed a band at once."""
        observers = Counter(
            tally.bands[band]
            for tally in (survey.tally for survey in self.sensors)
            for band in np.flatnonzero(tally["observed_s"]).tolist()
        )
        tally = self._merged.tally
        tally.gains_db[np.array([observers[band] > 1 for band in tally.bands], bool)] = SEVERAL

    @property
    def is_out_of_order(self) -> bool:
        """Whether some records came after their time had been counted, and so were added to it."""
        return self._overlaps_unfused or bool(self._merger and self._merger.came_too_late)

    @property
    def sensors(self) -> list[Survey]:
        return list(self._by_sensor.values())

    @property
    def whole(self) -> Survey:
        """Of all sensors as one."""
        return self._merged if len(self._by_sensor) > 1 else self.sensors[0]
