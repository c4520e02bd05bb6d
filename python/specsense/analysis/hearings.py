"""Which signals, of different sensors, are one transmission."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from ..core.records import Signal
from .activity import HOST_CLOCK_STEP_S
from .emitters import mismatch

# A sensor that loses a long transmission for a while hears it in several pieces. Packets are shorter.
LONG_S = 1.0


class Transmission(Protocol):
    start_s: float
    end_s: float
    center_hz: float
    bandwidth_hz: float
    is_open: bool

    @property
    def sensors(self) -> Iterable[str]: ...


Known = TypeVar("Known", bound=Transmission)


def reach_s(signal: Signal) -> float:
    """How far from it in time another sensor may put the same transmission."""
    return HOST_CLOCK_STEP_S + signal.step_s


def _holds_another_piece(known: Transmission, signal: Signal) -> bool:
    """Only while it is on the air, or bursts with short gaps would make one endless transmission."""
    goes_on = known.is_open or signal.start_s + reach_s(signal) < known.end_s or signal.end_s <= known.end_s
    return goes_on and known.end_s - known.start_s >= LONG_S


def _may_be(known: Transmission, sensor: str, signal: Signal) -> bool:
    has_ended = not known.is_open and known.end_s + reach_s(signal) < signal.start_s
    is_later = not signal.is_open and signal.end_s + reach_s(signal) < known.start_s
    if has_ended or is_later:
        return False
    if mismatch(known.center_hz, known.bandwidth_hz, signal.center_hz, signal.bandwidth_hz) > 1:
        return False
    sensors = set(known.sensors)
    return sensor not in sensors or (len(sensors) > 1 and _holds_another_piece(known, signal))


def same_transmission(candidates: Iterable[Known], sensor: str, signal: Signal) -> Known | None:
    """The one that other sensors heard at that frequency, and that began nearest in time."""
    matches = [each for each in candidates if _may_be(each, sensor, signal)]
    return min(matches, key=lambda each: abs(each.start_s - signal.start_s), default=None)
