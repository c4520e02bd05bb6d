"""What recording programs put in a file's name.

Only whole conventions count: a lone `2.4M` could as well be a rate as a frequency.
"""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from ...core.times import NS, parse_time_ns
from ...core.units import parse_hz

_TIME = r"(?P<time>\d{8}[_T]\d{6})"
_NUMBER = r"\d+(?:\.\d+)?"
_URH_NUMBER = r"\d+(?:[._]\d+)?[kMG]?"
_RTL_433_CENTER = rf"(?P<center>{_NUMBER}(?:M|[kMG]?Hz))"
_RTL_433_RATE = rf"(?P<rate>{_NUMBER}(?:k|[kM]?sps))"
_GAMUTRF_TUNING = r"(?<!\d)(?P<epoch>\d{10}(?:\.\d+)?)_(?P<center>\d+Hz)_(?:.*\D)?(?P<rate>\d+sps)"
_CONVENTIONS = [
    ("gqrx", rf"gqrx_{_TIME}_(?P<center>\d+)_(?P<rate>\d+)_fc"),
    ("gamutRF", rf"{_GAMUTRF_TUNING}\.(?:c?(?P<values>[fisu](?:8|16|32)|raw)\b)?"),
    ("URH", rf"-(?P<center>{_URH_NUMBER})Hz-(?P<rate>{_URH_NUMBER})Sps"),
    ("rtl_433", rf"(?:^|[_-]){_RTL_433_CENTER}_{_RTL_433_RATE}(?![a-z])"),
    ("rtl_433", rf"^g\d+_{_RTL_433_RATE}_{_RTL_433_CENTER}(?![a-z])"),
    ("rtl_433", rf"^g\d+_{_RTL_433_CENTER}\.[a-z]"),
    ("SDR#, SDRuno or HDSDR", rf"{_TIME}Z_(?P<center>{_NUMBER}[kM]?Hz)"),
    # Without the Z the time is local, in a zone that nobody recorded.
    ("SDR#, SDRuno or HDSDR", rf"\d{{8}}_\d{{6}}_(?P<center>{_NUMBER}[kM]?Hz)"),
    ("SDR#", r"\d\d-\d\d-\d\d_(?P<center>\d+k?Hz)"),
    ("SDR++", r"baseband_(?P<center>\d+Hz)"),
    ("KiwiSDR", rf"{_TIME}Z_(?P<center>\d+)_(?:.*_)?iq\b"),
    ("SDRangel", r"(?P<time>\d{4}-\d\d-\d\dT\d\d_\d\d_\d\d_\d{3})\."),
    ("SDR Console", rf"\d\d-[a-z]{{3}}-\d{{4}} \d{{6}}\.\d{{3}} (?P<center>{_NUMBER}MHz)"),
    ("PortaPack", r"\d{8}T\d{6}_(?P<center>\d+Hz)\.c(?:8|16)$"),
]


class NameFacts(NamedTuple):
    program: str = ""
    format: str | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    time_ns: int | None = None


def _time_ns(found: dict[str, str]) -> int | None:
    if "epoch" in found:
        return int(Decimal(found["epoch"]) * NS)
    with suppress(ValueError):
        return parse_time_ns(re.sub(r"T(..)_(..)_(..)_", r"T\1:\2:\3.", found.get("time", "")))
    return None


def _format(program: str, found: dict[str, str]) -> str | None:
    values = found.get("values", "").lower()
    if program == "gqrx" or values == "raw":
        return "cf32"
    return "c" + values.replace("s", "i") if values else None


def facts_in_name(name: str) -> NameFacts:
    """The time is given only where the convention has it in UTC."""
    for program, pattern in _CONVENTIONS:
        if match := re.search(pattern, name, re.IGNORECASE):
            found = {key: text for key, text in match.groupdict().items() if text}
            rate_hz, center_hz = (
                parse_hz(found[key].replace("_", ".")) if key in found else None for key in ("rate", "center")
            )
            return NameFacts(program, _format(program, found), rate_hz, center_hz, _time_ns(found))
    return NameFacts()


def frequencies_in_name(name: str) -> list[float]:
    """Each number that has a unit of frequency. It takes other evidence to tell what one stands for."""
    return [parse_hz(text) for text in re.findall(rf"{_NUMBER} ?[kMG]?Hz", name, re.IGNORECASE)]
