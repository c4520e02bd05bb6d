"""The radio's latest samples, and how it was tuned for each stretch of them."""

import math
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from .schedule import Visit

# An alert comes about 1 s after a clear signal began, and up to 2 s after a faint one. The rest is for a
# store that is slow. At 20 MS/s that would be 800 MB, so there is a limit in samples too.
KEPT_S, MOST_KEPT_SAMPLES = 5.0, 50e6
MOST_STAYS = 64


class SampleRing:
    """A `Burst` reads it as it does a history. That keeps chunks, which over days fragment the memory."""

    format = "cf32"

    def __init__(self, size: int) -> None:
        self.end = 0
        self._samples = np.empty(size, np.complex64)
        self._lock = threading.Lock()

    @property
    def start(self) -> int:
        return max(self.end - len(self._samples), 0)

    def append(self, samples: np.ndarray) -> None:
        with self._lock:
            while len(samples):
                part = self._samples[self.end % len(self._samples) :][: len(samples)]
                part[:], samples = samples[: len(part)], samples[len(part) :]
                self.end += len(part)

    def read(self, start: int, end: int) -> np.ndarray | None:
        """The bytes of samples that have come, or None if some of them are gone."""
        with self._lock:
            if start < self.start:
                return None
            first = self._samples[start % len(self._samples) :][: end - start]
            return np.concatenate([first, self._samples[: end - start - len(first)]]).view(np.uint8)


@dataclass(eq=False)
class Stay:
    """Samples of one visit with no gap among them, numbered as in the history."""

    visit: Visit
    start: int
    sensor_start: int  # The number that its watch's sensor gives to the first
    dated: tuple[int, tuple[int, float]]  # A recent sample, and its UTC
    end: float = math.inf


class Stays:
    """One thread adds, and another reads. Those of a sweep's hops are too short to be kept."""

    def __init__(self, highest_rate_hz: float) -> None:
        self.history = SampleRing(round(min(KEPT_S * highest_rate_hz, MOST_KEPT_SAMPLES)))
        self._stays: deque[Stay] = deque(maxlen=MOST_STAYS)
        self._open: Stay | None = None

    def add(self, visit: Visit, samples: np.ndarray, sensor_start: int, time: tuple[int, float]) -> None:
        dated = self.history.end, time
        if not self._open:
            self._open = Stay(visit, self.history.end, sensor_start, dated)
            self._stays.append(self._open)
        self._open.dated = dated
        self.history.append(samples)

    def end(self) -> None:
        if self._open:
            self._open.end, self._open = self.history.end, None

    def latest(self) -> list[Stay]:
        """The newest first."""
        return list(self._stays.copy())[::-1]
