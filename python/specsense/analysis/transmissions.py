"""Each transmission once, with what every sensor heard of it."""

import math
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ..core.records import Signal
from .emitters import MAX_OFFSET_SHARE, MAX_WIDTH_RATIO, mismatch
from .hearings import LONG_S, reach_s, same_transmission

# A carrier at the edge of one sensor's hearing comes in pieces without end. A picture has as many rows.
MAX_PIECES = 1024


class Heard(NamedTuple):
    sensor: str
    signal: Signal


def _faintness(heard: Heard) -> float:
    """Signals that were joined from bands have only a peak."""
    signal = heard.signal
    snr_db = signal.peak_snr_db if signal.snr_db is None else signal.snr_db
    return math.inf if snr_db is None else -snr_db


def _stretched(signal: Signal, start_s: float, end_s: float) -> Signal:
    """To those times, where they differ from its own by more than clocks do."""
    if end_s - start_s < LONG_S:
        return signal
    earlier_s, later_s = (
        each if each > reach_s(signal) else 0 for each in (signal.start_s - start_s, end_s - signal.end_s)
    )
    if not earlier_s and not later_s:
        return signal
    time = signal.time
    if time:
        seconds, fraction_s = divmod(time[1] - earlier_s, 1)
        time = time[0] + int(seconds), fraction_s
    duration_s = signal.duration_s + earlier_s + later_s
    return replace(signal, time=time, elapsed_s=signal.elapsed_s - earlier_s, duration_s=duration_s)


class Transmission(NamedTuple):
    sensor: str  # The one that heard it best
    signal: Signal  # That sensor's. If it heard only a part of a long one, the times are those of the whole
    hearings: list[Heard]  # The best first. A sensor has several if it heard it in pieces

    @classmethod
    def of(cls, hearings: Iterable[Heard], start_s: float, end_s: float) -> "Transmission":
        hearings = sorted(hearings, key=_faintness)
        return cls(hearings[0].sensor, _stretched(hearings[0].signal, start_s, end_s), hearings)

    @classmethod
    def heard_once(cls, sensor: str, signal: Signal) -> "Transmission":
        return cls(sensor, signal, [Heard(sensor, signal)])

    def best_of_each_sensor(self) -> list[Heard]:
        best: dict[str, Heard] = {}
        for heard in self.hearings:
            best.setdefault(heard.sensor, heard)
        return list(best.values())


class _Growing:
    """A transmission that further signals may join. Its frequency is that of the first."""

    is_open = False

    def __init__(self, first: Heard) -> None:
        self.center_hz, self.bandwidth_hz = first.signal.center_hz, first.signal.bandwidth_hz
        self.hearings: list[Heard] = []
        self.sensors: set[str] = set()
        self.start_s, self.end_s = math.inf, -math.inf
        self.add(first)

    def add(self, heard: Heard) -> None:
        if len(self.hearings) < MAX_PIECES or heard.sensor not in self.sensors:
            self.hearings.append(heard)
        self.sensors.add(heard.sensor)
        self.start_s, self.end_s = (
            min(self.start_s, heard.signal.start_s),
            max(self.end_s, heard.signal.end_s),
        )

    def cede(self, later: "_Growing") -> None:
        """A sensor that missed this packet, and heard the next one first, was wrongly joined to this."""
        if len(self.hearings) == 1 or self.end_s - self.start_s >= LONG_S:
            return
        if mismatch(self.center_hz, self.bandwidth_hz, later.center_hz, later.bandwidth_hz) > 1:
            return
        middle_s = (self.start_s + later.start_s) / 2
        hearings, self.hearings, self.sensors, self.end_s = self.hearings, [], set(), -math.inf
        for heard in hearings:
            is_later = self.hearings and heard.signal.start_s > middle_s and heard.sensor not in later.sensors
            (later if is_later else self).add(heard)

    def finished(self) -> Transmission:
        return Transmission.of(self.hearings, self.start_s, self.end_s)


_CENTER = attrgetter("center_hz")


def joined(hearings: Iterable[Heard], most_reach_s: float) -> Iterator[Transmission]:
    """From ended signals in order of their starts, all dated or all undated.

    `most_reach_s` is the longest `reach_s` among them. Only what is on the air within that is held.
    """
    recent: list[_Growing] = []  # By frequency
    next_clearing_s = -math.inf
    for heard in hearings:
        signal = heard.signal
        if signal.start_s >= next_clearing_s:
            by_s, next_clearing_s = signal.start_s - most_reach_s, signal.start_s + most_reach_s
            yield from (each.finished() for each in recent if each.end_s < by_s)
            recent = [each for each in recent if each.end_s >= by_s]
        reach_hz = MAX_OFFSET_SHARE * MAX_WIDTH_RATIO * signal.bandwidth_hz
        first = bisect_left(recent, signal.center_hz - reach_hz, key=_CENTER)
        near = recent[first : bisect_right(recent, signal.center_hz + reach_hz, key=_CENTER)]
        if known := same_transmission(near, *heard):
            known.add(heard)
            continue
        new = _Growing(heard)
        for each in near:
            each.cede(new)
        insort(recent, new, key=_CENTER)
    yield from (each.finished() for each in recent)
