"""Frequencies, times and levels, as people type and read them."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

import numpy as np

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)"
_FREQUENCY = re.compile(_NUMBER + r"\s*([kmg]?)(?:hz|s/s|sps)?", re.IGNORECASE)
_TIME = re.compile(_NUMBER + r"\s*(us|µs|ms|s|min|h|d|)", re.IGNORECASE)
_SIZE = re.compile(r"(\d+\.?\d*) ?([kmgt])i?b?", re.IGNORECASE)
_HZ = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_SECONDS = {"us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "": 1, "min": 60, "h": 3600, "d": 86400}


def parse_hz(text: str) -> float:
    """Read `100e6`, `100M` or `100MHz`. No radio tunes in millihertz, so `m` is mega too."""
    match = _FREQUENCY.fullmatch(text.strip())
    value = float(Decimal(match[1]) * _HZ[match[2].lower()]) if match else math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a frequency: write it as 100e6, 100M or 100MHz")
    return value


def parse_seconds(text: str) -> float:
    match = _TIME.fullmatch(text.strip())
    value = float(match[1]) * _SECONDS[match[2].lower()] if match else math.nan
    if not 0 <= value < math.inf:
        raise ValueError(f"{text!r} is not a length of time: write it as 0.01, 10ms, 5min, 2h or 1d")
    return value


def parse_range_hz(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    if not colon or parse_hz(low) >= parse_hz(high):
        raise ValueError(f"{text!r} is not a range: write LOW:HIGH with LOW below HIGH, as in 88M:108M")
    return parse_hz(low), parse_hz(high)


def parse_limits(parse: Callable[[str], float]) -> Callable[[str], tuple[float, float]]:
    """For `LOW:HIGH`, where either may be left out."""

    def parse_both(text: str) -> tuple[float, float]:
        low, colon, high = (part.strip() for part in text.partition(":"))
        limits = (parse(low) if low else -math.inf, parse(high) if high else math.inf) if colon else (0, 0)
        if not limits[0] < limits[1]:
            raise ValueError(f"{text!r} is not a range: write LOW:HIGH with LOW below HIGH, LOW: or :HIGH")
        return limits

    return parse_both


def parse_bytes(text: str) -> float:
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise ValueError(f"{text!r} is not a size: write it as 500MB or 2GB")
    return float(match[1]) * 1000 ** (1 + "kmgt".index(match[2].lower()))


def positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def parse_positive(text: str) -> float:
        if parse(text) <= 0:
            raise ValueError(f"{text!r} must be above zero")
        return parse(text)

    return parse_positive


def hz_unit(largest_hz: float) -> tuple[float, str]:
    """The unit in which frequencies up to that one are read most easily."""
    return (1e6, "MHz") if largest_hz >= 1e6 else (1e3, "kHz") if largest_hz >= 1e3 else (1, "Hz")


def format_hz(hz: float, digits: int = 10) -> str:
    scale, unit = hz_unit(abs(hz))
    return f"{hz / scale:.{digits}g} {unit}"


def format_seconds(seconds: float) -> str:
    scale, unit = (
        (1, "s") if seconds >= 1 or not seconds else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    )
    value = seconds / scale
    return f"{value:.0f} {unit}" if value >= 1000 else f"{value:.4g} {unit}"


def linear(decibels: np.ndarray) -> np.ndarray:
    """With 0 where there is no value."""
    bounded = np.fmin(np.fmax(decibels, -1e4, dtype=float), 600)
    return np.exp(bounded * (math.log(10) / 10)) * ~np.isnan(decibels)


def decibels(power: np.ndarray) -> np.ndarray:
    """With NaN where there is no power."""
    return 10 * np.log10(np.where(power > 0, power, np.nan))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def without_minus_zero(number: float, decimals: int) -> float:
    """Rounded, so that a small negative number is not written as -0."""
    return round(number, decimals) + 0.0
