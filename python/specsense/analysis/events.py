"""Transmissions in records that carry no signals: busy bands, joined across frames and neighbours."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress, pairwise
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
MAX_PAIRS = 1 << 16  # Of boxes, compared at a time. They take about 8 MB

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
            gain_db=first.gain_db if first.gain_db == last.gain_db else None,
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


def _neighbours(some: np.ndarray, others: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of each pair of boxes that adjoin in frequency, a bounded number at a time."""
    if not len(some) or not len(others):
        return
    order = np.argsort(others[:, LOW_HZ])
    lows_hz, slack_hz = others[order, LOW_HZ], MAX_GAP_SHARE * some[:, WIDTH_HZ]
    reach_hz = np.maximum.accumulate(others[order, HIGH_HZ])
    firsts = np.searchsorted(reach_hz, some[:, LOW_HZ] - slack_hz)
    counts = np.maximum(np.searchsorted(lows_hz, some[:, HIGH_HZ] + slack_hz, "right") - firsts, 0)
    step = max(MAX_PAIRS // max(counts.max(), 1), 1)
    for start in range(0, len(some), step):
        part = counts[start : start + step]
        rows = np.repeat(np.arange(start, start + len(part)), part)
        columns = order[firsts[rows] + np.arange(len(rows)) - np.repeat(np.cumsum(part) - part, part)]
        one, other = some[rows].T, others[columns].T
        gap_hz = np.maximum(other[LOW_HZ] - one[HIGH_HZ], one[LOW_HZ] - other[HIGH_HZ])
        adjoin = gap_hz < MAX_GAP_SHARE * np.minimum(one[WIDTH_HZ], other[WIDTH_HZ])
        yield rows[adjoin], columns[adjoin]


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

    def _groups(self, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bands in order, and where each group starts: those that began together, and are neighbours."""
        bands = bands[np.lexsort((self._low_hz[bands], self._first[bands]))]
        low_hz, high_hz = self._low_hz[bands], self._high_hz[bands]
        later = np.diff(self._first[bands]) != 0
        together = np.split(high_hz, np.flatnonzero(later) + 1)
        gap_hz = low_hz[1:] - np.concatenate(list(map(np.maximum.accumulate, together)))[:-1]
        width_hz = high_hz - low_hz
        apart = later | (gap_hz >= MAX_GAP_SHARE * np.minimum(width_hz[1:], width_hz[:-1]))
        return bands, np.append(0, np.flatnonzero(apart) + 1)

    def _end(self, bands: np.ndarray) -> None:
        if not len(bands):
            return
        bands, starts = self._groups(bands)
        low_hz, high_hz = self._low_hz[bands], self._high_hz[bands]
        new = np.empty((len(starts), 5))
        new[:, FIRST], new[:, END], new[:, LOW_HZ] = self._first[bands[starts]], self._frame, low_hz[starts]
        new[:, HIGH_HZ] = np.maximum.reduceat(high_hz, starts)
        new[:, WIDTH_HZ] = np.minimum.reduceat(high_hz - low_hz, starts)
        earlier, self._boxes = len(self._parts), np.vstack([self._boxes, new])
        self._parts += map(_Part, self._events_of(bands, starts))
        # Boxes that only abut in time stay apart.
        skipped = int(np.searchsorted(self._boxes[:, END], new[:, FIRST].min(), "right"))
        for rows, columns in _neighbours(new, self._boxes[skipped:]):
            rows, columns = rows + earlier, columns + skipped
            box, other = self._boxes[rows].T, self._boxes[columns].T
            ratio = (other[END] - other[FIRST]) / (box[END] - box[FIRST])
            alike = (ratio <= MAX_LENGTH_RATIO) & (ratio >= 1 / MAX_LENGTH_RATIO)
            joined = alike & (columns < rows) & (other[END] > box[FIRST])
            for row, column in zip(rows[joined].tolist(), columns[joined].tolist(), strict=True):
                self._parts[row].join(self._parts[column])

    def _events_of(self, bands: np.ndarray, starts: np.ndarray) -> Iterator[Event]:
        assert self._last
        watched = [self._watched[band] for band in bands.tolist()]
        peaks_db = np.maximum.reduceat(self._peak_db[bands], starts).tolist()
        edges = pairwise([*starts.tolist(), len(bands)])
        for first, (start, end), peak_db in zip(self._start[bands[starts]], edges, peaks_db, strict=True):
            yield Event(first, self._last, set(watched[start:end]), peak_db)

    def _release(self) -> None:
        """Hands on each event that no open run can join any more."""
        first, low_hz, high_hz = (each[self._open] for each in (self._first, self._low_hz, self._high_hz))
        runs = np.column_stack([first, first, low_hz, high_hz, high_hz - low_hz])
        ends = self._boxes[:, END]
        oldest = self._frame - MAX_LENGTH_RATIO * (ends - self._boxes[:, FIRST])
        recent = np.flatnonzero(oldest < ends)
        waits = np.zeros(len(self._parts), bool)
        for rows, columns in _neighbours(self._boxes[recent], runs):
            rows = recent[rows]
            waits[rows[(first[columns] >= oldest[rows]) & (first[columns] < ends[rows])]] = True
        for part in compress(self._parts, (~waits).tolist()):
            root = part.root()
            root.waiting -= 1
            if not root.waiting:
                self._take_event(root.event)
        self._boxes, self._parts = self._boxes[waits], list(compress(self._parts, waits.tolist()))
