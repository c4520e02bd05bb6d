"""The recent samples of a stream, kept until news of the signals in them has come."""

import math
import threading
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from ...core.records import Frame
from ...core.samples import SAMPLE_BYTES

# How far the stream may run ahead of the reader: more than the 64 frames that a pipeline hands on at a time.
SLACK_S, SLACK_SAMPLES = 1.0, 1 << 21
SLACK_FRAMES = 3  # One being sensed, and those that the sensor and a pipeline hold back
# A block that waits must return this often, or its flowgraph could not be stopped.
PATIENCE_S = 0.05


class Moment(NamedTuple):
    """When a sample was taken, as in a record."""

    elapsed_s: float
    time: tuple[int, float] | None


class Break(NamedTuple):
    """The first sample after a gap, a retune or a change of gain."""

    sample: int
    is_retune: bool
    is_missing: bool = False  # The samples from here to the next break never came
    moment: Moment | None = None  # Unless it is not known how much time was lost


class Stretch(NamedTuple):
    """Samples with no break among them. `end` is infinite until the next break, or the stream's end."""

    start: int
    end: float
    ends_in_retune: bool
    is_missing: bool
    moment: Moment | None  # Of its first sample


class SampleHistory:
    """One thread appends, and one reads. It keeps `kept_s` and `kept_samples` behind the reader's progress.

    If the reader falls far behind, the stream waits for it, or if `live` its oldest samples are dropped.
    """

    def __init__(
        self, format: str, rate_hz: float, kept_s: float, kept_samples: int, live: bool, frame_s: float = 0
    ) -> None:
        self.format, self.sample_bytes = format, SAMPLE_BYTES[format]
        self.rate_hz = rate_hz  # The highest so far
        self.end = 0
        self.is_complete = False  # No more samples will come
        self._kept_s, self._kept_samples, self._live = kept_s, kept_samples, live
        self._has_reader = True
        self._slack_s = SLACK_S + SLACK_FRAMES * frame_s
        self._progress: float = 0
        self._starts: list[int] = []
        self._chunks: list[np.ndarray] = []
        self._breaks = [Break(0, False)]
        self._changed = threading.Condition()

    @property
    def start(self) -> int:
        with self._changed:
            return self._starts[0] if self._starts else self.end

    @property
    def _slack(self) -> float:
        return SLACK_SAMPLES + self._slack_s * self.rate_hz

    @property
    def _waits(self) -> bool:
        return self._has_reader and not self._live

    def set_reader(self, has_reader: bool) -> None:
        """The stream does not wait for a reader that has stopped or failed."""
        with self._changed:
            self._has_reader = has_reader
            self._changed.notify_all()

    def wait_for_room(self) -> bool:
        """A reader that has not begun may need more samples first, so it only slows the stream."""
        with self._changed:
            return (
                self._changed.wait_for(
                    lambda: not self._waits or self.end < self._progress + self._slack, PATIENCE_S
                )
                or not self._progress
            )

    def append(self, data: np.ndarray, breaks: list[Break]) -> None:
        chunk = data.copy()
        with self._changed:
            self._breaks += breaks
            self._starts.append(self.end)
            self._chunks.append(chunk)
            self.end += len(chunk) // self.sample_bytes
            self.move_on(self._progress if self._waits else max(self._progress, self.end - self._slack))

    def resume_at(self, sample: int) -> None:
        """After a restart the stream goes on there, which may be before its end or after it."""
        with self._changed:
            if sample > self.end:
                self._breaks.append(Break(self.end, False, is_missing=True))
                self._progress = max(self._progress, sample - SLACK_SAMPLES)
            kept = bisect_right(self._starts, sample - 1)
            del self._starts[kept:], self._chunks[kept:], self._breaks[self._break_after(sample - 1) :]
            if kept:
                self._chunks[-1] = self._chunks[-1][: (sample - self._starts[-1]) * self.sample_bytes]
            self._breaks.append(Break(sample, False))
            self.end = sample

    def set_complete(self, is_complete: bool) -> None:
        with self._changed:
            self.is_complete = is_complete
            self._changed.notify_all()

    def move_on(self, progress: float) -> None:
        """The reader has dealt with the stream up to that sample."""
        with self._changed:
            self._progress = progress
            oldest = progress - self._kept_samples - self._kept_s * self.rate_hz
            spent = max(bisect_right(self._starts, oldest) - 1, 0)
            del self._starts[:spent], self._chunks[:spent]
            del self._breaks[: max(self._break_after(self.start) - 1, 0)]
            self._changed.notify_all()

    def wait_beyond(self, sample: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.end > sample or self.is_complete)

    def _break_after(self, sample: int) -> int:
        return bisect_right(self._breaks, sample, key=lambda each: each.sample)

    def stretch_at(self, sample: int) -> Stretch:
        with self._changed:
            index = max(self._break_after(sample), 1)
            start, _, is_missing, moment = self._breaks[index - 1]
            if index < len(self._breaks):
                following = self._breaks[index]
                return Stretch(start, following.sample, following.is_retune, is_missing, moment)
            return Stretch(start, self.end if self.is_complete else math.inf, False, is_missing, moment)

    def date_by(self, frame: Frame) -> None:
        """A frame begins at each break. Its time may be the host's, which no tag tells."""
        with self._changed:
            index = self._break_after(frame.sample_start) - 1
            if index >= 0 and (found := self._breaks[index]).sample == frame.sample_start:
                self._breaks[index] = found._replace(moment=Moment(frame.elapsed_s, frame.time))

    def read(self, start: int, end: int) -> np.ndarray | None:
        """The bytes of samples that have come, or None if some of them are gone."""
        with self._changed:
            if start < self.start:
                return None
            first, last = bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)
            held = list(zip(self._starts[first:last], self._chunks[first:last], strict=True))
        size = self.sample_bytes
        parts = [chunk[max(start - at, 0) * size : (end - at) * size] for at, chunk in held]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
