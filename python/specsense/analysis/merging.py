"""Several sensors' records as one, slot by slot, as a hub fuses its stations' readings."""

import math
from collections.abc import Callable
from copy import copy

from ..core.records import Frame, Summary
from ..core.settings import DEFAULT_PFA
from .activity import TOUCHING_S, Activity
from .fusion import Fused, fuse
from .meter import Meter
from .readings import Share
from .tally import Tally
from .timeline import MINUTE_S


class _Unfused:
    """What one sensor has seen since the open slot began."""

    def __init__(self) -> None:
        self.meter, self.pfa = Meter(self._add_batch), DEFAULT_PFA
        self.slot_end_s = self.latest_s = -math.inf
        self.tally, self.activities = Tally(), list[Activity]()  # Of the open slot
        self.overhanging: list[Share] = []  # Records that go on past it

    def __call__(self, record: Frame | Summary, slot_end_s: float) -> None:
        if record.run and isinstance(pfa := record.run.get("pfa"), float):
            self.pfa = pfa
        self.latest_s, self.slot_end_s = record.start_s, slot_end_s
        if record.start_s + record.length_s > slot_end_s + TOUCHING_S:
            self.meter.flush()  # Only this record's sums are then divided between slots
        self.meter(record)

    def _add_batch(self, batch: Tally) -> None:
        activity = Activity.of_tally(batch)
        batch.spectra, batch.detail = {}, None
        if batch.end_s > self.slot_end_s + TOUCHING_S:
            self.overhanging.append(Share(batch, activity, self.pfa))
        else:
            self._add(batch, activity)

    def _add(self, tally: Tally, activity: Activity) -> None:
        self.tally.add(tally)
        self.activities.append(activity)

    def take(self, start_s: float, end_s: float) -> Share | None:
        for each in self.overhanging:
            self._add(each.tally.part(start_s, end_s), each.activity.within(start_s, end_s))
        self.overhanging = [each for each in self.overhanging if each.tally.end_s > end_s + TOUCHING_S]
        tally, activities, self.tally, self.activities = self.tally, self.activities, Tally(), []
        return Share(tally, Activity.joined(activities), self.pfa) if activities else None


class Merger:
    """Call it with all sensors' records in order of their starts, and close it. It holds one slot.

    Slots keep step with UTC. Where every record is longer than a slot, several slots are fused at once.
    """

    def __init__(self, take: Callable[[Fused], object], slot_s: float = MINUTE_S) -> None:
        self._take, self._slot_s = take, slot_s
        self._sensors: dict[str, _Unfused] = {}
        self._slot: int | None = None  # The open one
        self._dated = False
        self.came_too_late = False  # Some dated record did, and so its time was counted again

    def __call__(self, record: Frame | Summary) -> None:
        name, dated, slot = record.sensor or "", record.time is not None, self._slot_of(record.start_s)
        if name not in self._sensors:
            self._sensors[name] = _Unfused()
        sensor = self._sensors[name]
        if self._slot is not None:
            begins_another_run = not dated and record.start_s < sensor.latest_s
            self.came_too_late |= dated and self._dated and slot < self._slot
            if dated != self._dated or begins_another_run or slot < self._slot:
                self.close()
            elif slot > self._slot:
                self._fuse_before(slot)
        self._slot, self._dated = slot, dated
        sensor(record, (slot + 1) * self._slot_s)

    def close(self) -> None:
        """It may be given more records afterwards."""
        self._fuse_before(math.inf)
        self._slot = None
        for sensor in self._sensors.values():
            sensor.latest_s = -math.inf

    def _slot_of(self, time_s: float) -> int:
        return math.floor((time_s + TOUCHING_S) / self._slot_s)

    def _fuse_before(self, limit: float) -> None:
        sensors, slot = self._sensors.values(), self._slot or 0
        for sensor in sensors:
            sensor.meter.flush()
        while slot < limit:
            end = slot + 1
            if not any(sensor.activities for sensor in sensors):
                if not (ends_s := [each.tally.end_s for sensor in sensors for each in sensor.overhanging]):
                    return
                end = max(end, int(min(limit, self._slot_of(min(ends_s)))))
            shares = [sensor.take(slot * self._slot_s, end * self._slot_s) for sensor in sensors]
            self._take(fuse([share for share in shares if share]))
            slot = end


class LongerPeriods:
    """Call it with tallies in order of time, and close it. Each counts where its middle lies."""

    def __init__(self, period_s: float, take: Callable[[Tally], object]) -> None:
        self._period_s, self._take = period_s, take
        self._tally, self._period = Tally(), (False, math.nan)

    def __call__(self, tally: Tally) -> None:
        period = tally.dated, (tally.start_s + tally.end_s) / 2 // self._period_s
        if period != self._period:
            self.close()
            self._period = period
        self._tally.add(tally)

    def close(self) -> None:
        tally, self._tally = self._tally, Tally()
        if tally.frames:  # Or else it is only the end of a frame that counts in the period before
            tally.period_s = self._period_s
            self._take(tally)


class MergedPeriods:
    """Call it as a `Merger`, and close it. `take` gets the sensors as one for each period."""

    def __init__(self, period_s: float, take: Callable[[Tally], object]) -> None:
        self._periods = LongerPeriods(period_s, take)
        slot_s = period_s / math.ceil(period_s / MINUTE_S)
        self._merger = Merger(lambda fused: self._periods(fused.tally), slot_s)

    def __call__(self, record: Frame | Summary) -> None:
        self._merger(record)

    def close(self) -> None:
        self._merger.close()
        self._periods.close()


def with_whole_counts(tally: Tally) -> Tally:
    """For showing. Counts have fractions where a period was cut, or sensors were fused."""
    shown = copy(tally)
    shown.sums = tally.sums.copy()
    for name in ("visits", "on_count", "off_count"):
        shown[name][:] = tally[name].round()
    return shown
