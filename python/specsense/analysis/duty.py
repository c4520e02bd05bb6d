"""Each band's recent duty cycle, for views, summaries and the channel picker."""

import math

import numpy as np

from .. import BUSY, UNKNOWN
from ..runtime.sinks import Record, airtime_of


def duration_s(record: Record) -> float:
    return record["sample_count"] / record["rate_hz"]


def end_s(record: Record) -> float:
    return record["elapsed_s"] + duration_s(record)


class RunningDuty:
    """Time observed and time on the air. Both fade over `memory_s`, and start again with other bands."""

    def __init__(self, memory_s: float = math.inf) -> None:
        self.memory_s = memory_s
        self.low_hz = self.high_hz = self.observed_s = self.air_s = np.zeros(0)

    def has_bands_of(self, record: Record) -> bool:
        return np.array_equal(record["low_hz"], self.low_hz) and np.array_equal(
            record["high_hz"], self.high_hz
        )

    def add(self, record: Record, state: np.ndarray | None = None) -> None:
        state = record["state"] if state is None else state
        if not self.has_bands_of(record):
            self.low_hz, self.high_hz = record["low_hz"], record["high_hz"]
            self.observed_s = self.air_s = np.zeros(len(state))
        length_s = duration_s(record)
        kept = math.exp(-length_s / self.memory_s)
        self.observed_s = kept * self.observed_s + length_s * (state != UNKNOWN)
        self.air_s = kept * self.air_s + length_s * np.where(state == BUSY, airtime_of(record), 0).astype(
            float
        )

    @property
    def duty_cycle(self) -> np.ndarray:
        """NaN for a band that has not been observed."""
        return self.air_s / np.where(self.observed_s > 0, self.observed_s, np.nan)
