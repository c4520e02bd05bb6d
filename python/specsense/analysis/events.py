"""Transmissions: busy cells, joined across successive frames and neighbouring bands."""

import math
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import orjson

from .. import BUSY, FREE
from .batches import Band, Batcher, Frames

# A burst beside a signal that lasts this many times longer is another transmission.
# Otherwise one steady carrier would swallow all that happens next to it.
MAX_LENGTH_RATIO = 16
# Bands are neighbours if the gap between them is less than this share of a band.
MAX_GAP_SHARE = 0.05
# A signal under this SNR flickers about the threshold, and goes on while it is likelier than not.
FAINT_SNR_DB, LIKELY = 0.0, 0.5


@dataclass
class Event:
    start_s: float  # UTC if dated, else since the first sample
    end_s: float
    dated: bool
    sample_start: int
    sample_end: int
    bands: set[Band]
    peak_snr_db: float
    frame_s: float

    @property
    def low_hz(self) -> float:
        return min(band[0] for band in self.bands)

    @property
    def high_hz(self) -> float:
        return max(band[1] for band in self.bands)

    @property
    def names(self) -> list[str]:
        return [name for *_, name in sorted(self.bands) if name]

    def absorb(self, other: "Event") -> None:
        self.start_s, self.end_s = min(self.start_s, other.start_s), max(self.end_s, other.end_s)
        self.sample_start = min(self.sample_start, other.sample_start)
        self.sample_end = max(self.sample_end, other.sample_end)
        self.bands |= other.bands
        self.peak_snr_db = max(self.peak_snr_db, other.peak_snr_db)


class _Run:
    """One band's unbroken busy time. Joined runs form a tree, whose root holds their event."""

    def __init__(self, event: Event, row: int) -> None:
        self.event = event
        self.row = row  # The first of this batch that is not yet counted
        self.frames = 0
        self.open = True
        self.undecided = 1  # Its end, and each neighbour that it may yet be joined to
        self.parent: _Run | None = None

    def root(self) -> "_Run":
        run = self
        while run.parent:
            run = run.parent
        if run is not self:
            self.parent = run
        return run

    def extend(self, frames: Frames, snr_db: np.ndarray, end_row: int) -> None:
        if end_row > self.row:
            last, event = frames.records[end_row - 1], self.event
            event.end_s = float(frames.start_s[end_row - 1] + frames.length_s[end_row - 1])
            event.sample_end = last["sample_start"] + last["sample_count"]
            event.peak_snr_db = max(event.peak_snr_db, float(snr_db[self.row : end_row].max()))
            self.frames += end_row - self.row
        self.row = 0


class EventFinder(Batcher):
    """Call it with each record, and close it. Events are handed on in no set order."""

    def __init__(self, take: Callable[[Event], object], min_duration_s: float = 0) -> None:
        super().__init__(self._find)
        self._take_event, self._min_duration_s = take, min_duration_s
        self._known_bands: list[Band] = []
        self._edges_hz = np.zeros((2, 0))
        self._faint = np.zeros(0, bool)  # For each band: it is in an event, of a faint signal
        self._neighbours: dict[int, list[int]] = {}
        self._open: dict[int, _Run] = {}
        self._pairs: list[tuple[_Run, _Run]] = []

    def close(self) -> None:
        self.flush()
        self._end_all()

    def _end_all(self) -> None:
        for band in list(self._open):
            self._end(band)
        self._decide_pairs()

    def _neighbours_of(self, band: int) -> list[int]:
        if band not in self._neighbours:
            low_hz, high_hz = self._edges_hz
            gap_hz = np.maximum(low_hz - high_hz[band], low_hz[band] - high_hz)
            width_hz = np.minimum(high_hz - low_hz, high_hz[band] - low_hz[band])
            self._neighbours[band] = np.flatnonzero(gap_hz < MAX_GAP_SHARE * width_hz).tolist()
        return self._neighbours[band]

    def _busy_or_flickering(self, frames: Frames, snr_db: np.ndarray) -> np.ndarray:
        busy, faint = frames.state == BUSY, snr_db < FAINT_SNR_DB
        likely = (frames.state == FREE) & (frames.column("probability") > LIKELY)
        may_go_on = faint & likely & ~frames.jumped[:, None]
        for row in range(len(busy)):
            busy[row] |= self._faint & may_go_on[row]
            self._faint = busy[row] & faint[row]
        return busy

    def _find(self, frames: Frames) -> None:
        if frames.bands is not self._known_bands:
            self._end_all()
            self._known_bands, self._neighbours = frames.bands, {}
            self._edges_hz = np.array([band[:2] for band in frames.bands]).T
            self._faint = np.zeros(len(frames.bands), bool)
        # An SNR too low to measure is faint, and is no peak.
        snr_db = np.fmax(frames.column("snr_db"), -math.inf).T
        busy = self._busy_or_flickering(frames, snr_db.T)
        was_busy = np.vstack([np.isin(np.arange(busy.shape[1]), list(self._open)), busy[:-1]])
        # In each frame the ends come before the starts, so that runs which only abut stay apart.
        changes = np.stack([was_busy, busy], axis=1) & ((was_busy != busy) | frames.jumped[:, None])[:, None]
        for row, starts, band in np.argwhere(changes).tolist():
            if starts:
                self._start(frames, row, band)
            else:
                self._open[band].extend(frames, snr_db[band], row)
                self._end(band)
        for band, run in self._open.items():
            run.extend(frames, snr_db[band], len(busy))
        self._decide_pairs()

    def _start(self, frames: Frames, row: int, band: int) -> None:
        record, time_s = frames.records[row], float(frames.start_s[row])
        sample, dated, frame_s = (
            record["sample_start"],
            record["time"] is not None,
            float(frames.length_s[row]),
        )
        run = _Run(
            Event(time_s, time_s, dated, sample, sample, {frames.bands[band]}, -math.inf, frame_s), row
        )
        for neighbour in self._neighbours_of(band):
            if other := self._open.get(neighbour):
                self._pairs.append((other, run))
                other.undecided += 1
                run.undecided += 1
        self._open[band] = run

    def _end(self, band: int) -> None:
        run = self._open.pop(band)
        run.open = False
        self._settle(run)

    def _settle(self, run: _Run) -> None:
        root = run.root()
        root.undecided -= 1
        # Half a microsecond is how far a time in UTC can be rounded.
        if not root.undecided and root.event.end_s - root.event.start_s > self._min_duration_s - 5e-7:
            self._take_event(root.event)

    def _decide_pairs(self) -> None:
        pairs, self._pairs = self._pairs, []
        for pair in pairs:
            short, long = sorted(pair, key=lambda run: run.frames)
            apart = not short.open and long.frames > MAX_LENGTH_RATIO * short.frames
            if not apart and (short.open or long.open):
                self._pairs.append(pair)
                continue
            keeper, other = pair[0].root(), pair[1].root()
            if not apart and keeper is not other:
                keeper.event.absorb(other.event)
                keeper.undecided += other.undecided
                other.parent = keeper
            self._settle(short)
            self._settle(long)


class SortedEvents:
    """Keeps events on disk, since a day can have millions, and gives them back in order of start."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE events (start_s, sample_start, low_hz, sensor, event)")

    def add(self, event: Event, sensor: str = "") -> None:
        peak_snr_db = event.peak_snr_db if math.isfinite(event.peak_snr_db) else None
        text = orjson.dumps(vars(event) | {"bands": list(event.bands), "peak_snr_db": peak_snr_db})
        row = (event.start_s, event.sample_start, event.low_hz, sensor, text)
        self._database.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)

    def ordered(self, by_sample: bool = False) -> Iterator[tuple[str, Event]]:
        """Each event, after its sensor's name."""
        key = "sample_start" if by_sample else "start_s"
        for sensor, text in self._database.execute(
            f"SELECT sensor, event FROM events ORDER BY {key}, low_hz"
        ):
            event = Event(**orjson.loads(text))
            event.bands = {(low_hz, high_hz, name) for low_hz, high_hz, name in event.bands}
            yield sensor, event if event.peak_snr_db is not None else replace(event, peak_snr_db=math.nan)

    def close(self) -> None:
        self._database.close()
