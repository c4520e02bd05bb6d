"""When the samples of a radio's old tuning have passed."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median

from ...specsense_python import LagMeter

USUAL_QUEUE_S = 2.0  # More than any USB driver holds
TUNING_TOLERANCE = 1e-3  # Of the sample rate
# On a busy host even the promptest samples are late, which no clock shows. The spread of the delays does
# show, so their median over so many arrivals is waited too, up to two of the scheduler's time slices.
LATENESS_ARRIVALS, MOST_HIDDEN_DELAY_S = 64, 0.008


@dataclass(frozen=True)
class Retuning:
    """How a radio is retuned, and how long its old tuning can last."""

    settling_s: float
    queue_s: float = USUAL_QUEUE_S
    tune: Callable[[float], object] | None = None  # If None, commands are sent
    reads_back: bool = False  # `tune` returns the frequency that was reached


def is_elsewhere(tuned_hz: float, wanted_hz: float, rate_hz: float) -> bool:
    return abs(tuned_hz - wanted_hz) > TUNING_TOLERANCE * rate_hz


class Arrivals:
    """Compares the count of samples that have come with the host's clock, and so needs no tags."""

    def __init__(self, rate_hz: float, retuning: Retuning) -> None:
        self._rate_hz, self._retuning = rate_hz, retuning
        self._lag = LagMeter(cautious=True)
        self._lateness: deque[float] = deque([0], LATENESS_ARRIVALS)  # In samples

    def sample_in_the_air(self, newest: int, keeping_up: bool = False) -> float:
        """Samples that were lost make this late, and never early."""
        backlog_s = self._lag.measure_s(newest / self._rate_hz, time.monotonic(), keeping_up)
        return newest + backlog_s * self._rate_hz

    def note_lateness(self, samples: float) -> None:
        self._lateness.append(samples)

    def first_settled(self, tuned_at: float, newest: int) -> int:
        """What waits in the driver was captured before the retune, or may have been."""
        tuned_at += min(median(self._lateness), MOST_HIDDEN_DELAY_S * self._rate_hz)
        stale_end = min(max(tuned_at, newest), newest + self._retuning.queue_s * self._rate_hz)
        return math.ceil(stale_end + self._retuning.settling_s * self._rate_hz)
