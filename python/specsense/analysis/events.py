"""Transmissions in records that carry no signals: busy bands, joined across frames and neighbours."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from .. import BUSY, FREE
from ..core.records import Band, Frame, Signal
from .batches import Batcher, Frames

# A burst beside a signal that lasts this many times longer is another transmission.
# Otherwise one steady carrier would swallow all that happens next to it.
MAX_LENGTH_RATIO = 16
# Bands are neighbours if the gap between them is less than this share of a band.
MAX_GAP_SHARE = 0.05
# A signal under this SNR flickers about the threshold, and goes on while it is likelier than not.
FAINT_SNR_DB, LIKELY = 0.0, 0.5

# A box is the neighbouring bands that were busy for just the same frames. These are its columns.
FIRST, END, LOW_HZ, HIGH_HZ, WIDTH_HZ = range(5)


@dataclass
class Event:
    first: Frame
    last: Frame
    bands: set[Band]
    peak_snr_db: float

    def absorb(self, other: "Event") -> None:
        self.first = min(self.first, other.first, key=attrgetter("start_s"))
        self.last = max(self.last, other.last, key=attrgetter("start_s"))
        self.bands |= other.bands
        self.peak_snr_db = max(self.peak_snr_db, other.peak_snr_db)

    def as_signal(self, number: int) -> Signal:
        first, last, bands = self.first, self.last, sorted(self.bands)
        low_hz, high_hz = bands[0][0], max(band[1] for band in bands)
        return Signal(
            id=number,
            phase="end",
            time=first.time,
            elapsed_s=first.elapsed_s,
            duration_s=round(last.start_s - first.start_s + last.length_s, 6),
            step_s=first.length_s,
            sample_start=first.sample_start,
            sample_count=last.sample_start + last.sample_count - first.sample_start,
            low_hz=low_hz,
            high_hz=high_hz,
            center_hz=(low_hz + high_hz) / 2,
            bandwidth_hz=high_hz - low_hz,
            power_db=None,
            snr_db=None,
            peak_snr_db=self.peak_snr_db if math.isfinite(self.peak_snr_db) else None,
            tuned_hz=first.center_hz,
            rate_hz=first.rate_hz,
            channels=[name for *_, name in bands if name],
        )


class _Part:
    """A box's share in an event. Joined parts form a tree, whose root holds the event."""

    def __init__(self, event: Event) -> None:
        self.event = event
        self.waiting = 1  # Boxes of this tree that a run which is still open may yet join
        self._parent: _Part | None = None

    def root(self) -> "_Part":
        part = self
        while part._parent:
            part = part._parent
        if part is not self:
            self._parent = part
        return part

    def join(self, other: "_Part") -> None:
        smaller, larger = sorted((self.root(), other.root()), key=lambda part: len(part.event.bands))
        if smaller is not larger:
            larger.event.absorb(smaller.event)
            larger.waiting += smaller.waiting
            smaller._parent = larger


def _adjoin(box: np.ndarray, low_hz: np.ndarray, high_hz: np.ndarray, width_hz: np.ndarray) -> np.ndarray:
    gap_hz = np.maximum(low_hz - box[HIGH_HZ], box[LOW_HZ] - high_hz)
    return gap_hz < MAX_GAP_SHARE * np.minimum(width_hz, box[WIDTH_HZ])


class EventFinder(Batcher):
    """Call it with each record, and close it. Events are handed on in no set order."""

    def __init__(self, take: Callable[[Event], object]) -> None:
        super().__init__(self._find)
        self._take_event = take
        self._frame = 0  # The number of the next
        self._last: Frame | None = None
        self._boxes = np.zeros((0, 5))  # Those that are waiting, in the order in which they ended
        self._parts: list[_Part] = []
        self._watch([])

    def close(self) -> None:
        self.flush()
        self._end_all()

    def _watch(self, bands: list[Band]) -> None:
        self._watched = bands
        self._low_hz, self._high_hz = np.array([band[:2] for band in bands]).reshape(-1, 2).T
        self._open = np.zeros(len(bands), bool)
        self._faint = np.zeros(len(bands), bool)  # It is in an event, of a faint signal
        self._first = np.zeros(len(bands), int)  # For each open run
        self._start = np.empty(len(bands), object)
        self._peak_db = np.zeros(len(bands))

    def _find(self, frames: Frames) -> None:
        if frames.bands is not self._watched:
            self._end_all()
            self._watch(frames.bands)
        # An SNR too low to measure is faint, and is no peak.
        snr_db = np.fmax(frames.column("snr_db"), -math.inf)
        busy = self._busy_or_flickering(frames, snr_db)
        was_busy = np.vstack([self._open, busy[:-1]])
        changed = (was_busy != busy) | frames.jumped[:, None]
        ends, starts = was_busy & changed, busy & changed
        any_ends, any_starts = ends.any(axis=1), starts.any(axis=1)
        for row, record in enumerate(frames.records):
            if any_ends[row]:
                self._end(np.flatnonzero(ends[row]))
            if any_starts[row]:
                bands = np.flatnonzero(starts[row])
                self._first[bands], self._peak_db[bands] = self._frame, -math.inf
                self._start[bands] = record
            np.maximum(self._peak_db, snr_db[row], out=self._peak_db)
            self._frame += 1
            self._last = record
        self._open = busy[-1]
        self._release()

    def _busy_or_flickering(self, frames: Frames, snr_db: np.ndarray) -> np.ndarray:
        busy, faint = frames.state == BUSY, snr_db < FAINT_SNR_DB
        likely = (frames.state == FREE) & (frames.column("probability") > LIKELY)
        may_go_on = faint & likely & ~frames.jumped[:, None]
        for row in range(len(busy)):
            busy[row] |= self._faint & may_go_on[row]
            self._faint = busy[row] & faint[row]
        return busy

    def _end_all(self) -> None:
        self._end(np.flatnonzero(self._open))
        self._open = np.zeros_like(self._open)
        self._release()

    def _groups(self, bands: np.ndarray) -> list[np.ndarray]:
        """Those of the bands that began together, and are neighbours. So overlaps cost no time."""
        if len(bands) < 2:
            return [bands] if len(bands) else []
        bands = bands[np.lexsort((self._low_hz[bands], self._first[bands]))]
        groups = []
        for together in np.split(bands, np.flatnonzero(np.diff(self._first[bands])) + 1):
            low_hz, high_hz = self._low_hz[together], self._high_hz[together]
            width_hz = high_hz - low_hz
            gap_hz = low_hz[1:] - np.maximum.accumulate(high_hz)[:-1]
            apart = gap_hz >= MAX_GAP_SHARE * np.minimum(width_hz[1:], width_hz[:-1])
            groups += np.split(together, np.flatnonzero(apart) + 1)
        return groups

    def _end(self, bands: np.ndarray) -> None:
        groups = self._groups(bands)
        self._boxes = np.vstack([self._boxes, np.zeros((len(groups), 5))])
        for group in groups:
            low_hz, high_hz = self._low_hz[group], self._high_hz[group]
            earlier, box = self._boxes[: len(self._parts)], self._boxes[len(self._parts)]
            box[:] = self._first[group[0]], self._frame, low_hz[0], high_hz.max(), (high_hz - low_hz).min()
            part = _Part(self._event_of(group))
            # Boxes that only abut in time stay apart.
            skipped = int(np.searchsorted(earlier[:, END], box[FIRST], "right"))
            if len(others := earlier[skipped:]):
                ratio = (others[:, END] - others[:, FIRST]) / (box[END] - box[FIRST])
                alike = (ratio <= MAX_LENGTH_RATIO) & (ratio >= 1 / MAX_LENGTH_RATIO)
                for index in np.flatnonzero(alike & _adjoin(box, *others.T[LOW_HZ:])).tolist():
                    part.join(self._parts[skipped + index])
            self._parts.append(part)

    def _event_of(self, group: np.ndarray) -> Event:
        assert self._last
        bands = {self._watched[band] for band in group.tolist()}
        return Event(self._start[group[0]], self._last, bands, float(self._peak_db[group].max()))

    def _release(self) -> None:
        """Hands on each event that no open run can join any more."""
        first, low_hz, high_hz = (each[self._open] for each in (self._first, self._low_hz, self._high_hz))
        waits = np.zeros(len(self._parts), bool)
        for index, (box, part) in enumerate(zip(self._boxes, self._parts, strict=True)):
            oldest = self._frame - MAX_LENGTH_RATIO * (box[END] - box[FIRST])
            if oldest < box[END] and len(first):
                in_time = (first >= oldest) & (first < box[END])
                waits[index] = (in_time & _adjoin(box, low_hz, high_hz, high_hz - low_hz)).any()
            if waits[index]:
                continue
            root = part.root()
            root.waiting -= 1
            if not root.waiting:
                self._take_event(root.event)
        self._boxes = self._boxes[waits]
        self._parts = [part for part, kept in zip(self._parts, waits, strict=True) if kept]
