"""The centre and the time in a WAV file's `auxi` chunk, set against those in the file's name."""

import re
import struct
from contextlib import suppress

from ...core.times import NS, format_time_ns, parse_time_ns
from ...core.units import format_hz
from .contents import Capture
from .names import facts_in_name, frequencies_in_name
from .notes import Notes

_BINARY = struct.Struct("<8H16xI")  # Windows' SYSTEMTIME for the start and for the stop, then the centre
_WRAP_HZ = 1 << 32
_SATURATED_HZ = (2**31 - 1, 2**31, 2**32 - 1)  # What a cast leaves of a number that does not fit
_NAME_ROUNDING_HZ = 1000  # Some programs name a file in whole kHz
# Every zone is a whole number of quarter hours from UTC, and at most 14 hours.
_ZONE_STEP_NS, _MAX_ZONE_NS = 900 * NS, 14 * 3600 * NS
_MAX_START_DELAY_NS = 60 * NS  # From the naming of a file to its first sample


def _xml_capture(chunk: bytes) -> Capture:
    """SDR Console's. It is searched and not parsed, since it is padded, and may be cut short."""
    values = dict(re.findall(r'(\w+)="([^"]*)"', chunk.replace(b"\0", b"").decode("latin-1")))
    center_hz = time_ns = None
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", values.get("RadioCenterFreq", "")):
        center_hz = float(values["RadioCenterFreq"]) or None
    if re.fullmatch(r"[0-9]{1,11}", values.get("UTCSeconds", "")):
        time_ns = int(values["UTCSeconds"]) * NS or None
    elif match := re.fullmatch(r"(\d\d)-(\d\d)-(\d{4}) (.*)", values.get("CurrentTimeUTC", "")):
        with suppress(ValueError):
            time_ns = parse_time_ns(match.expand(r"\3-\2-\1T\4"))
    return Capture(0, center_hz, time_ns)


def _center_hz(stated_hz: int, name: str, notes: Notes) -> float | None:
    """The header has 32 bits for it, and so it takes the name to tell 5.8 GHz from 1.505 GHz."""
    for named_hz in frequencies_in_name(name):
        wraps = round((named_hz - stated_hz) / _WRAP_HZ)
        center_hz = stated_hz + wraps * _WRAP_HZ
        if wraps > 0 and abs(named_hz - center_hz) <= _NAME_ROUNDING_HZ:
            notes.add(
                "The centre frequency overflowed its field in the header. The file's name shows that it is "
                f"{format_hz(center_hz)}."
            )
            return float(center_hz)
    named_hz = facts_in_name(name).center_hz or 0
    if named_hz >= _WRAP_HZ or stated_hz in _SATURATED_HZ:
        return None  # The header can't be right, so the name is left to give it
    return float(stated_hz) or None


def _utc_ns(stated_ns: int, name: str, notes: Notes) -> int | None:
    """The header names no zone, and some programs put local time there."""
    named = facts_in_name(name)
    if named.time_ns is None:
        notes.add("The header's time has no time zone, so UTC is assumed; --start-time overrides it.")
        return stated_ns
    if named.program == "SDRangel":
        return None  # Its header is always in local time, and its name has UTC to the millisecond
    zone_ns = round((stated_ns - named.time_ns) / _ZONE_STEP_NS) * _ZONE_STEP_NS
    if abs(zone_ns) > _MAX_ZONE_NS or abs(stated_ns - zone_ns - named.time_ns) > _MAX_START_DELAY_NS:
        notes.add(
            f"The header's time, {format_time_ns(stated_ns)}, is used, though the file's name has "
            f"{format_time_ns(named.time_ns)}; --start-time overrides it."
        )
        return stated_ns
    if zone_ns:
        notes.add("The header has local time, and the file's name gives its time zone.")
    return stated_ns - zone_ns


def capture_in_auxi(chunk: bytes, name: str, notes: Notes) -> Capture:
    """What the chunk does not give, or gives wrongly, is None."""
    if re.match(rb"[\xff\xfe\xef\xbb\xbf]*<[?A-Za-z]{3}", chunk[:16].replace(b"\0", b"")):
        return _xml_capture(chunk)
    if len(chunk) < _BINARY.size:
        return Capture()
    year, month, _, day, hour, minute, second, ms, center_hz = _BINARY.unpack_from(chunk)
    try:
        time_ns = parse_time_ns(f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{ms:03}")
    except ValueError:
        return Capture(0, _center_hz(center_hz, name, notes))
    return Capture(0, _center_hz(center_hz, name, notes), _utc_ns(time_ns, name, notes))
