"""What one sensor saw in a short time: the unit that a station stores, shows, judges and publishes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .. import BUSY, UNKNOWN
from ..core.records import Frame, Signal
from ..core.settings import DEFAULT_PFA
from .activity import Activity, is_clear
from .period_signals import PeriodsWithSignals
from .tally import Tally


@dataclass(kw_only=True)
class Reading:
    sensor: str
    run: str  # Signals' numbers hold within one run
    watch: str = ""  # The name of the range, if the sensor has several
    tally: Tally
    activity: Activity
    state: np.ndarray  # For each of the tally's bands, in the last frame
    is_clear: np.ndarray  # That state is busy, and no false alarm
    pfa: float = DEFAULT_PFA
    # Those that ended or were merged, and all that are still on the air. None if the sensor does not say.
    signals: list[Signal] | None = None
    dropped_frames: int = 0  # In this run so far, as are the gaps
    gaps: int = 0


@dataclass
class Share:
    """One sensor's part of a slot of time."""

    tally: Tally
    activity: Activity
    pfa: float

    def __add__(self, other: "Share") -> "Share":
        activity = Activity.joined([self.activity, other.activity])
        return Share(Tally.sum_of([self.tally, other.tally]), activity, max(self.pfa, other.pfa))

    def by_slot(self, slot_s: float) -> Iterator[tuple[int, "Share"]]:
        """Cut at each multiple of `slot_s`, with each slot's number. Sums are divided in proportion."""
        tally = self.tally
        first = math.floor(tally.start_s / slot_s)
        for slot in range(first, max(math.ceil(tally.end_s / slot_s), first + 1)):
            span_s = slot * slot_s, (slot + 1) * slot_s
            yield slot, Share(tally.part(*span_s), self.activity.within(*span_s), self.pfa)


class Readings:
    """Call it with the records of one run of one sensor, and close it. `take` gets a reading each period."""

    def __init__(
        self, period_s: float, take: Callable[[Reading], object], sensor: str, run: str, watch: str = ""
    ) -> None:
        self._take, self._sensor, self._run, self._watch = take, sensor, run, watch
        self._periods = PeriodsWithSignals(period_s, self._end_period, on_batch=self._add_batch)
        self._activities: list[Activity] = []
        self._pfa = DEFAULT_PFA

    def __call__(self, record: Frame) -> None:
        self._periods(record)
        if record.run:
            self._pfa = record.run.get("pfa", self._pfa)

    def flush(self) -> None:
        """Tells the period so far, as when the radio turns to another range. Signals stay open."""
        self._periods.flush()

    def close(self) -> None:
        self._periods.close()

    def _add_batch(self, batch: Tally) -> None:
        assert batch.detail
        self._activities.append(Activity.of_tally(batch))
        self._last, self._last_bands = batch.detail.records[-1], batch.bands

    def _end_period(self, tally: Tally, signals: list[Signal]) -> None:
        last, activities, self._activities = self._last, self._activities, []
        kept, columns = tally.index.place(self._last_bands)
        state, clear = np.full(len(tally.bands), UNKNOWN, np.uint8), np.zeros(len(tally.bands), bool)
        state[columns], clear[columns] = last.state[kept], is_clear(last.probability, last.snr_db)[kept]
        reading = Reading(
            sensor=self._sensor,
            run=self._run,
            watch=self._watch,
            tally=tally,
            activity=Activity.joined(activities),
            state=state,
            is_clear=clear & (state == BUSY),
            pfa=self._pfa,
            signals=signals,
            dropped_frames=last.dropped_frames,
            gaps=last.gaps,
        )
        self._take(reading)
