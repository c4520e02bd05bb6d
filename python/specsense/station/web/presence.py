"""Which sensors' samples are flowing, and which readings still tell the present state of their channels."""

import threading
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...analysis.fusion import present_states
from ...analysis.readings import Reading
from ...core.records import Band

# One interval is the usual wait, one allows for a reading that is lost, and one for a busy machine.
INTERVALS_ALLOWED = 3
LEAST_ALLOWED_S = 5.0  # A radio takes a second or two to open again with other settings
# Until a sweep has ended once, nothing tells how long it takes. An RTL-SDR's whole range takes minutes.
FIRST_SWEEP_S = 600.0
# A sensor's clock may be this far behind ours. Older readings are a backlog's or a recording's.
CLOCK_ERROR_S = 30.0
REMEMBERED_INTERVALS = 5
MOST_WATCHES = 4096  # Over all sensors. Those heard longest ago are forgotten


def _intervals() -> deque[float]:
    return deque(maxlen=REMEMBERED_INTERVALS)


@dataclass
class _Watch:
    reading: Reading
    arrived_s: float  # By the monotonic clock
    waits_s: deque[float] = field(default_factory=_intervals)  # While the radio was on other ranges

    @property
    def length_s(self) -> float:
        return self.reading.tally.end_s - self.reading.tally.start_s


@dataclass
class _Sensor:
    watches: dict[str, _Watch] = field(default_factory=dict)  # The latest to be heard comes last
    facts: dict[str, Any] = field(default_factory=dict)
    intervals_s: deque[float] = field(default_factory=_intervals)
    flowing_since_s: float = 0.0

    @property
    def latest(self) -> _Watch:
        return next(reversed(self.watches.values()))

    @property
    def is_away(self) -> bool:
        return bool(self.facts.get("trouble")) or self.facts.get("connection") == "offline"

    @property
    def usual_interval_s(self) -> float:
        # The shortest of several, so that outages do not pass for the usual wait.
        between_s = min(self.intervals_s) if len(self.intervals_s) == REMEMBERED_INTERVALS else 0
        return max(between_s, *(each.length_s for each in self.watches.values()))

    def is_flowing(self, now_s: float) -> bool:
        if not self.watches or self.is_away:
            return False
        awaits_sweep = any(each.is_swept and each.name not in self.watches for each in watches_in(self.facts))
        least_s = FIRST_SWEEP_S if awaits_sweep else LEAST_ALLOWED_S
        return now_s - self.latest.arrived_s <= max(least_s, INTERVALS_ALLOWED * self.usual_interval_s)

    def fresh_readings(self, now_s: float, utc_s: float) -> list[Reading]:
        if not self.is_flowing(now_s):
            return []
        fresh, usual_s = [], self.usual_interval_s
        for watch in self.watches.values():
            allowed_s = max(LEAST_ALLOWED_S, INTERVALS_ALLOWED * max([usual_s, *watch.waits_s]))
            is_recent = utc_s - watch.reading.tally.end_s <= allowed_s + CLOCK_ERROR_S
            if is_recent and now_s - watch.arrived_s <= allowed_s:
                fresh.append(watch.reading)
        return fresh

    def add(self, reading: Reading, now_s: float) -> None:
        was_flowing, watch = self.is_flowing(now_s), self.watches.get(reading.watch)
        if self.watches:
            self.intervals_s.append(now_s - self.latest.arrived_s)
        if not was_flowing:
            self.flowing_since_s = now_s
        if watch and watch is not self.latest and watch.arrived_s >= self.flowing_since_s:
            watch.waits_s.append(now_s - watch.arrived_s)
        self.watches.pop(reading.watch, None)
        self.watches[reading.watch] = _Watch(reading, now_s, watch.waits_s if watch else _intervals())


class WatchFacts(NamedTuple):
    name: str
    low_hz: float
    high_hz: float
    is_swept: bool


def watches_in(facts: dict[str, Any]) -> list[WatchFacts]:
    """None if they are malformed, as those that reach a hub may be."""
    try:
        watches = [
            WatchFacts(str(each["name"]), float(each["low_hz"]), float(each["high_hz"]), each["is_swept"])
            for each in facts.get("watches") or ()
        ]
    except (KeyError, TypeError, ValueError, OverflowError):
        return []
    return [each for each in watches if 0 < each.high_hz - each.low_hz < float("inf")]


class Health(NamedTuple):
    is_flowing: bool
    is_current: bool  # Its readings also tell of the present
    latest: list[Reading]  # One for each watch, the newest last

    @property
    def dropped_frames(self) -> int:
        return sum(each.dropped_frames for each in self.latest)

    @property
    def gaps(self) -> int:
        """Each watch counts all of the radio's."""
        return max(each.gaps for each in self.latest)


class Presence:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sensors: dict[str, _Sensor] = {}

    def add(self, reading: Reading) -> None:
        with self._lock:
            sensor = self._sensors.setdefault(reading.sensor, _Sensor())
            is_new = reading.watch not in sensor.watches
            sensor.add(reading, time.monotonic())
            if is_new and sum(len(each.watches) for each in self._sensors.values()) > MOST_WATCHES:
                self._forget_oldest()

    def _forget_oldest(self) -> None:
        _, name, watch = min(
            (each.arrived_s, name, watch)
            for name, sensor in self._sensors.items()
            for watch, each in sensor.watches.items()
        )
        del self._sensors[name].watches[watch]

    def describe(self, sensor: str, facts: dict[str, Any]) -> None:
        with self._lock:
            self._sensors.setdefault(sensor, _Sensor()).facts.update(facts)

    def health(self) -> dict[str, Health]:
        """Of each sensor that has been heard since the start."""
        with self._lock:
            now_s, utc_s = time.monotonic(), time.time()
            return {
                name: Health(
                    sensor.is_flowing(now_s),
                    bool(sensor.fresh_readings(now_s, utc_s)),
                    [each.reading for each in sensor.watches.values()],
                )
                for name, sensor in self._sensors.items()
                if sensor.watches
            }

    def states(self, sensor: str | None = None) -> dict[Band, int]:
        """Of the channels that have a fresh reading, from that sensor or from all as one."""
        with self._lock:
            now_s, utc_s = time.monotonic(), time.time()
            chosen = [each for name, each in self._sensors.items() if sensor in (None, name)]
            fresh = [reading for each in chosen for reading in each.fresh_readings(now_s, utc_s)]
        bands, states = present_states(fresh)
        return dict(zip(bands, states.tolist(), strict=True))
