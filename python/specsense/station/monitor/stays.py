"""The radio's latest samples, and how it was tuned for each stretch of them."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ...sensing.extraction.history import SampleHistory
from .schedule import Visit

# An alert comes about 1 s after a clear signal began, and up to 2 s after a faint one. The history adds
# 1 s and two million samples. At 20 MS/s all that would be 650 MB, so there is a limit in samples too.
KEPT_S, MOST_KEPT_SAMPLES = 3.0, 20e6
MOST_STAYS = 64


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
        kept_samples = round(min(KEPT_S * highest_rate_hz, MOST_KEPT_SAMPLES))
        self.history = SampleHistory("cf32", highest_rate_hz, 0, kept_samples, live=True)
        self._stays: deque[Stay] = deque(maxlen=MOST_STAYS)
        self._open: Stay | None = None

    def add(self, visit: Visit, samples: np.ndarray, sensor_start: int, time: tuple[int, float]) -> None:
        dated = self.history.end, time
        if not self._open:
            self._open = Stay(visit, self.history.end, sensor_start, dated)
            self._stays.append(self._open)
        self._open.dated = dated
        self.history.append(samples.view(np.uint8), [])

    def end(self) -> None:
        if self._open:
            self._open.end, self._open = self.history.end, None

    def latest(self) -> list[Stay]:
        """The newest first."""
        return list(self._stays.copy())[::-1]
