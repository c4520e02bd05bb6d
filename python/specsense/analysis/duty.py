"""Duty cycles: the one rule for them, and each band's recent one, for views and the channel picker."""

import math

import numpy as np

from .. import BUSY, UNKNOWN
from ..core.records import Frame

# With less than this share of its time unjudged, a band's duty cycle is right to that many points anyway.
MAX_UNJUDGED_SHARE = 0.1


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def duty_cycle(
    air_s: np.ndarray, busy_s: np.ndarray, observed_s: np.ndarray, unjudged_s: np.ndarray
) -> np.ndarray:
    """Time on the air over time observed; NaN for a band that was not observed, or hardly ever seen free.

    A band at the span's edge or under skirts is unknown whenever it is not busy. The time for which it was
    observed is then no fair sample of all time, and would give 100% to a channel that is mostly idle.
    """
    free_s = observed_s - busy_s
    one_sided = (np.minimum(busy_s, unjudged_s) > free_s) & (
        unjudged_s > MAX_UNJUDGED_SHARE * (observed_s + unjudged_s)
    )
    return np.where(one_sided, np.nan, ratio(air_s, observed_s))


class RunningDuty:
    """The times behind a duty cycle. They fade over `memory_s`, and start again with other bands."""

    def __init__(self, memory_s: float = math.inf) -> None:
        self.memory_s = memory_s
        self._first: Frame | None = None
        self._times_s = np.zeros((4, 0))  # As `duty_cycle` takes them

    def has_bands_of(self, record: Frame) -> bool:
        return self._first is not None and record.has_bands_of(self._first)

    def add(self, record: Frame, state: np.ndarray | None = None) -> None:
        state = record.state if state is None else state
        if not self.has_bands_of(record):
            self._first = record
            self._times_s = np.zeros((4, len(state)))
        shares = np.zeros_like(self._times_s)
        shares[0] = np.where(state == BUSY, record.airtime, 0)
        shares[1], shares[2], shares[3] = state == BUSY, state != UNKNOWN, record.unjudged
        self._times_s = math.exp(-record.length_s / self.memory_s) * self._times_s + record.length_s * shares

    @property
    def air_s(self) -> np.ndarray:
        return self._times_s[0]

    @property
    def observed_s(self) -> np.ndarray:
        return self._times_s[2]

    @property
    def duty_cycle(self) -> np.ndarray:
        return duty_cycle(*self._times_s)
