"""A grant, and the two clocks by which it can run out."""

import math
import time
from dataclasses import dataclass

import pmt

# A sink must be given the end of a burst before it runs dry. This is Python's thread switch interval.
SINK_MARGIN_S = 0.005
# How long a simulation that waits for its sensor takes to reach half of real time.
STALL_S = 1.0


@dataclass(frozen=True)
class Grant:
    transmit: bool = False
    freq_hz: float = 0.0
    from_s: float = 0.0  # In the sensor's time, as is next_s
    length_s: float = 0.0
    age_s: float = 0.0
    next_s: float = 0.0  # When the next one is due

    @classmethod
    def from_message(cls, message: pmt.pmt_base) -> "Grant":
        try:
            keys = pmt.to_python(message)
            from_s, length_s, age_s = (float(keys[key]) for key in ("from_s", "length_s", "age_s"))
            next_s, freq_hz = float(keys.get("next_s", from_s + length_s)), float(keys.get("freq", math.nan))
            if math.isfinite(from_s + length_s + age_s + next_s):
                return cls(keys["transmit"] is True, freq_hz, from_s, length_s, age_s, next_s)
        except (ValueError, TypeError, KeyError, IndexError):
            pass
        raise ValueError("a message is not a grant")

    @property
    def end_s(self) -> float:
        return self.from_s + self.length_s


class HostClock:
    """For a radio. What it is given goes on the air at the sample rate, after what it already has."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._closes_s = self._sent_until_s = -math.inf
        self._renewal_due = False

    def follow(self, grant: Grant) -> None:
        left_s = grant.length_s - max(grant.age_s, 0) if grant.transmit else 0
        self._closes_s = time.monotonic() + left_s
        self._renewal_due = grant.transmit and grant.next_s < grant.end_s

    def room(self) -> int:
        """The samples that would still be sent within the grant."""
        return round(max(self._closes_s - max(time.monotonic(), self._sent_until_s), 0) * self._rate_hz)

    def has_run_out(self) -> bool:
        return not self.room()

    def step(self, space: int) -> int:
        """How many samples may be written now."""
        return space

    def advance(self, count: int, in_burst: bool) -> None:
        if in_burst:
            self._sent_until_s = max(time.monotonic(), self._sent_until_s) + count / self._rate_hz

    def can_wait(self, for_grant: bool) -> bool:
        """Whether a burst can be left open for now, in the hope of more samples or of another grant."""
        has_time = self._sent_until_s - time.monotonic() > SINK_MARGIN_S
        return has_time and (self._renewal_due or not for_grant)


class SampleClock:
    """For a simulation, where the gate's sample n is the sensor's.

    Nothing else stops the gate from running buffers ahead of the sensor, and so past each grant
    before it comes. So it waits at the sample where the next one is due.
    """

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._position = self._opens_at = self._closes_at = self._due_at = 0
        self._waiting_since_s: float | None = None

    def follow(self, grant: Grant) -> None:
        self._opens_at = round(grant.from_s * self._rate_hz)
        self._closes_at = round(grant.end_s * self._rate_hz) if grant.transmit else 0
        self._due_at = max(round(grant.next_s * self._rate_hz), self._position)
        self._waiting_since_s = None

    def room(self) -> int:
        return max(self._closes_at - self._position, 0) if self._position >= self._opens_at else 0

    def has_run_out(self) -> bool:
        return self._position >= self._closes_at

    def step(self, space: int) -> int:
        for stop_at in (self._opens_at, self._due_at):
            if self._position < stop_at:
                return min(space, stop_at - self._position)
        if self._waiting_since_s is None:
            self._waiting_since_s = time.monotonic()
        # Filters on the way may hold back the end of the sensor's frame, or the sensor may have
        # stopped. So the simulation creeps on: by 0.1 ms in the first 10 ms, and at last in real time.
        waited_s = time.monotonic() - self._waiting_since_s
        ahead_s = waited_s**2 / (waited_s + STALL_S)
        return min(space, max(self._due_at + int(ahead_s * self._rate_hz) - self._position, 0))

    def advance(self, count: int, in_burst: bool) -> None:
        self._position += count

    def can_wait(self, for_grant: bool) -> bool:
        return False
