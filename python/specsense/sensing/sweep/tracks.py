"""Follows each transmission from sweep to sweep, and makes the news of it that a sweep's record carries."""

from collections.abc import Callable
from itertools import count
from typing import Literal

import numpy as np
from msgspec.structs import replace

from ... import UNKNOWN
from ...core.records import RESTATED_S, Signal, Sweep
from .combining import BEYOND_EDGE, between, in_turn, is_under, power_of, side_by_side
from .sightings import Sighting

# A signal under this SNR may fade from sight while it is still on the air.
FAINT_SNR_DB = 10.0
# For so many sweeps in a row. One that is found in four of five then breaks once in 150 sweeps.
MAX_MISSED_SWEEPS = 2
# Two sightings of one transmission overlap by this share of the narrower, and of the wider as well.
SAME_SHARE = 0.5
# As in lib/blocks/signal_pdu.cc: a signal lies in a channel if they share this much of the narrower.
IN_CHANNEL_SHARE = 0.5
# A signal has outgrown the band that was announced if it reaches this share of that band beyond it.
OUTGROWN_SHARE = 0.25

Phase = Literal["begin", "update", "end", "merged"]


class _Track:
    def __init__(self, number: int, first: Sighting) -> None:
        self.number, self.seen = number, first  # All of its sightings as one
        self.sweeps = 1  # That its measurements are the mean of
        self.missed = 0
        self.told: Signal | None = None  # In a record
        self.announced: Signal | None = None  # On the port

    def add(self, latest: Sighting) -> None:
        """A sighting that was cut measures nothing, unless there has been no better one."""
        old, new = self.seen.signal, latest.signal
        if self.seen.is_cut and latest.is_cut:
            whole = in_turn([old, new], [1, 0] if power_of(old) > power_of(new) else [0, 1])
        else:
            weight = 1 if self.seen.is_cut else 0 if latest.is_cut else 1 / (self.sweeps + 1)
            low_hz = old.low_hz + weight * (new.low_hz - old.low_hz)
            high_hz = old.high_hz + weight * (new.high_hz - old.high_hz)
            whole = between(in_turn([old, new], [1 - weight, weight]), low_hz, high_hz)
            self.sweeps = 1 if self.seen.is_cut else self.sweeps + (not latest.is_cut)
        is_cut = self.seen.is_cut and latest.is_cut
        self.seen, self.missed = Sighting(whole, is_cut, self.seen.start_is_seen, latest.end_is_seen), 0

    def absorb(self, other: "_Track") -> None:
        """Each was a part of the transmission, so the next whole sighting measures it afresh."""
        whole = side_by_side([self.seen.signal, other.seen.signal])
        self.seen = Sighting(whole, is_cut=True, start_is_seen=False, end_is_seen=False)

    def stated(self, phase: Phase, sweep: Sweep) -> Signal:
        signal = self.seen.signal
        step_s = signal.step_s if self.seen.start_is_seen and self.seen.end_is_seen else sweep.revisit_s
        self.told = replace(
            signal, id=self.number, phase=phase, step_s=step_s, channels=_names(signal, sweep)
        )
        return self.told

    def has_outgrown(self) -> bool:
        signal, announced = self.seen.signal, self.announced or self.seen.signal
        beyond_hz = max(announced.low_hz - signal.low_hz, signal.high_hz - announced.high_hz)
        return beyond_hz > OUTGROWN_SHARE * announced.bandwidth_hz

    def is_due(self, revisit_s: float) -> bool:
        """At doubling ages, and before a reader could think that it has gone."""
        told_s = self.told.duration_s if self.told else 0
        return self.seen.signal.duration_s - told_s >= min(told_s, RESTATED_S - revisit_s)


def _names(signal: Signal, sweep: Sweep) -> list[str]:
    """Those of its pieces will not do, since a sliver beyond a border lies wholly in the next channel."""
    if not sweep.name:
        return []
    shared_hz = np.minimum(sweep.high_hz, signal.high_hz) - np.maximum(sweep.low_hz, signal.low_hz)
    inside = shared_hz >= IN_CHANNEL_SHARE * np.minimum(sweep.high_hz - sweep.low_hz, signal.bandwidth_hz)
    return [name for index in np.flatnonzero(inside).tolist() if (name := sweep.name[index])]


def _overlap_hz(signal: Signal, low_hz: float, high_hz: float) -> float:
    return min(signal.high_hz, high_hz) - max(signal.low_hz, low_hz)


def _as_one(sightings: list[Sighting]) -> Sighting:
    """Of one sweep. They are the parts of a patchy signal, or its turns on the air."""
    if len(sightings) == 1:
        return sightings[0]
    parts: list[Signal] = []
    for signal in sorted((each.signal for each in sightings), key=lambda each: each.low_hz):
        if parts and signal.center_hz < parts[-1].high_hz:
            parts[-1] = in_turn([parts[-1], signal], [1, 1])
        else:
            parts.append(signal)
    is_cut = any(each.is_cut for each in sightings)
    return Sighting(side_by_side(parts), is_cut, False, all(each.end_is_seen for each in sightings))


class SweepTracks:
    """Call it with each sweep's record and sightings. `announce` gets what belongs on a `signals` port."""

    def __init__(self, bin_hz: float, announce: Callable[[Signal], object]) -> None:
        self._bin_hz, self._announce = bin_hz, announce
        self._tracks: list[_Track] = []
        self._numbers = count()

    def __call__(self, sweep: Sweep, sightings: list[Sighting]) -> list[Signal]:
        self._news: list[Signal] = []
        self._sweep: Sweep = sweep
        found, hidden, strangers = self._match(sightings)
        for track in self._tracks:
            if track in found:
                track.add(_as_one(found[track]))
            else:
                may_be_on = track in hidden or track.seen.is_cut or _may_be_missed(track.seen.signal, sweep)
                track.missed += 1 if may_be_on else MAX_MISSED_SWEEPS + 1
        tracks, self._tracks = [*self._tracks, *(_Track(next(self._numbers), each) for each in strangers)], []
        for track in tracks:
            if not track.told:
                self._tell(track, "begin")
            if track.seen.end_is_seen or track.missed > MAX_MISSED_SWEEPS:
                self._tell(track, "end")
                continue
            self._tracks.append(track)
            if track.has_outgrown():
                self._tell(track, "update")
            elif track.missed or (track in found and track.is_due(sweep.revisit_s)):
                self._news.append(track.stated("update", sweep))
        return self._news

    def end_all(self, sweep: Sweep) -> list[Signal]:
        self._news, self._sweep = [], sweep
        for track in self._tracks:
            self._tell(track, "end")
        self._tracks = []
        return self._news

    def _tell(self, track: _Track, phase: Phase) -> None:
        track.announced = track.stated(phase, self._sweep)
        self._news.append(track.announced)
        self._announce(track.announced)

    def _match(
        self, sightings: list[Sighting]
    ) -> tuple[dict[_Track, list[Sighting]], set[_Track], list[Sighting]]:
        """Each track's sightings, the tracks that lie under a wider one, and the sightings that are new."""
        found: dict[_Track, list[Sighting]] = {}
        hidden: set[_Track] = set()
        strangers = []
        tracks = self._tracks  # By index. One that was merged gives way to the one that absorbed it
        low_hz, high_hz = np.array([self._reach_hz(each.seen) for each in tracks]).reshape(-1, 2).T
        for sighting in sightings:
            signal, (from_hz, to_hz) = sighting.signal, self._reach_hz(sighting)
            near = np.flatnonzero((low_hz < to_hz) & (high_hz > from_hz)).tolist()
            candidates = list(dict.fromkeys(tracks[index] for index in near))
            same = [each for each in candidates if self._is_same(each.seen, sighting)]
            if not same:
                under = [
                    each for each in candidates if each.seen.signal.bandwidth_hz < signal.bandwidth_hz / 2
                ]
                hidden.update(under)
                if not _fill(under, signal):
                    strangers.append(sighting)
                continue
            kept = max(same, key=lambda each: _likeness(each.seen.signal, signal))
            if kept.seen.is_partial:
                kept, *others = (each for each in same if each.seen.is_partial)
                for other in others:
                    self._tell(other, "merged")
                    kept.absorb(other)
                    found.setdefault(kept, []).extend(found.pop(other, []))
                    tracks = [kept if each is other else each for each in tracks]
            found.setdefault(kept, []).append(sighting)
        self._tracks = list(dict.fromkeys(tracks))
        return found, hidden, strangers

    def _reach_hz(self, sighting: Sighting) -> tuple[float, float]:
        """Its edges, moved out far enough that the pieces on the two sides of a border meet."""
        signal = sighting.signal
        margin_hz = self._bin_hz + 2 * BEYOND_EDGE * signal.bandwidth_hz
        return signal.low_hz - margin_hz, signal.high_hz + margin_hz

    def _is_same(self, earlier: Sighting, later: Sighting) -> bool:
        """Of two that are within reach of each other."""
        if later.start_is_seen:
            return False
        if earlier.is_cut and later.is_cut:
            return True
        narrow, wide = sorted((earlier, later), key=lambda each: each.signal.bandwidth_hz)
        # A carrier's edges move by a bin from one sweep to the next.
        overlap_hz = _overlap_hz(narrow.signal, wide.signal.low_hz, wide.signal.high_hz) + self._bin_hz
        may_be_part = narrow.is_cut or (narrow.is_partial and is_under(wide.signal, FAINT_SNR_DB))
        return overlap_hz >= SAME_SHARE * (narrow if may_be_part else wide).signal.bandwidth_hz


def _likeness(one: Signal, other: Signal) -> float:
    union_hz = max(one.high_hz, other.high_hz) - min(one.low_hz, other.low_hz)
    return _overlap_hz(one, other.low_hz, other.high_hz) / (union_hz or 1)


def _fill(tracks: list[_Track], signal: Signal) -> bool:
    """Whether the signal is just these neighbours, which for once were not told apart."""
    filled_hz = sum(_overlap_hz(each.seen.signal, signal.low_hz, signal.high_hz) for each in tracks)
    return filled_hz > SAME_SHARE * signal.bandwidth_hz


def _may_be_missed(signal: Signal, sweep: Sweep) -> bool:
    channels = (sweep.low_hz < signal.high_hz) & (sweep.high_hz > signal.low_hz)
    return is_under(signal, FAINT_SNR_DB) or bool((sweep.state[channels] == UNKNOWN).any())
