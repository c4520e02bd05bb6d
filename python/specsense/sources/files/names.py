"""What recording programs put in a file's name.

Only whole conventions count: a lone `2.4M` could as well be a rate as a frequency.
"""

import re
from contextlib import suppress
from typing import NamedTuple

from ...core.times import parse_time_ns
from ...core.units import parse_hz

_TIME = r"(?P<time>\d{8}[_T]\d{6})"
_NUMBER = r"\d+(?:\.\d+)?"
_URH_NUMBER = r"\d+(?:[._]\d+)?[kMG]?"
_RTL_433_CENTER = rf"(?P<center>{_NUMBER}(?:M|[kMG]?Hz))"
_RTL_433_RATE = rf"(?P<rate>{_NUMBER}(?:k|[kM]?sps))"
_CONVENTIONS = [
    ("gqrx", rf"gqrx_{_TIME}_(?P<center>\d+)_(?P<rate>\d+)_fc"),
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
]


class NameFacts(NamedTuple):
    program: str = ""
    format: str | None = None
    rate_hz: float | None = None
    center_hz: float | None = None
    time_ns: int | None = None


def facts_in_name(name: str) -> NameFacts:
    for program, pattern in _CONVENTIONS:
        if match := re.search(pattern, name, re.IGNORECASE):
            found = match.groupdict()
            rate_hz, center_hz = (
                parse_hz(found[key].replace("_", ".")) if key in found else None for key in ("rate", "center")
            )
            time_ns = None
            with suppress(ValueError):
                time_ns = parse_time_ns(found.get("time", ""))
            return NameFacts(program, "cf32" if program == "gqrx" else None, rate_hz, center_hz, time_ns)
    return NameFacts()
