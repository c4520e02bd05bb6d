"""One header of GNU Radio's File Meta Sink: two serialised PMT dicts, the second with the stream's tags.

GNU Radio's `parse_file_metadata` ends the process at a bad header, and one damaged byte can make
`pmt.deserialize_str` read billions of items. So the few entries that matter are looked up by their keys.
"""

import math
import struct
from typing import Any, NamedTuple

from ...core.times import NS

HEADER_BYTES = 149  # Of the first dict
MAX_EXTRA_BYTES = 1 << 16
MAX_RATE_HZ = 1e12
# The byte that starts each kind of value, as in pmt_serial_tags.h.
_TRUE, _SYMBOL, _PAIR, _DICT, _TUPLE = b"\x00", b"\x02", b"\x07", b"\x09", b"\x0c"
_NUMBERS = {b"\x03": ">i", b"\x04": ">d", b"\x0b": ">Q", b"\x0d": ">q"}
_PAIR_OF_NUMBERS = _TUPLE + struct.pack(">I", 2)


class Header(NamedTuple):
    header_bytes: int
    data_bytes: int
    item_bytes: int
    type_code: int
    is_complex: bool
    rate_hz: float
    time_ns: int
    center_hz: float | None
    offset: int = 0  # Of the segment's samples, once that is known


def _from_value_on(entries: bytes, key: bytes) -> bytes:
    return entries.partition(_PAIR + _SYMBOL + struct.pack(">H", len(key)) + key)[2]


def _number(data: bytes) -> Any:
    """The finite number that the data start with, or None."""
    layout = _NUMBERS.get(data[:1])
    if not layout or len(data) <= struct.calcsize(layout):
        return None
    [value] = struct.unpack_from(layout, data, 1)
    return value if math.isfinite(value) else None


def _time_ns(data: bytes) -> int | None:
    if not data.startswith(_PAIR_OF_NUMBERS):
        return None
    data = data.removeprefix(_PAIR_OF_NUMBERS)
    seconds, fraction_s = _number(data), _number(data[1 + 8 :])
    if not isinstance(seconds, int) or fraction_s is None or abs(fraction_s) > 1 << 32:
        return None
    return seconds * NS + round(fraction_s * NS)


def is_header(head: bytes) -> bool:
    start = head[:HEADER_BYTES]
    # A dict starts with either, by GNU Radio's version.
    return start[:1] in (_PAIR, _DICT) and all(_from_value_on(start, key) for key in (b"rx_rate", b"strt"))


def read_header(stream: Any) -> Header | None:
    """None if what comes next is not a whole header."""
    entries = stream.read(HEADER_BYTES)
    if len(entries) < HEADER_BYTES or not is_header(entries):
        return None
    sizes = [_number(_from_value_on(entries, key)) for key in (b"strt", b"bytes", b"size", b"type")]
    rate_hz = _number(_from_value_on(entries, b"rx_rate"))
    time_ns = _time_ns(_from_value_on(entries, b"rx_time"))
    if time_ns is None or not all(isinstance(size, int) and size >= 0 for size in sizes):
        return None
    header_bytes, data_bytes, item_bytes, type_code = sizes
    extra_bytes = header_bytes - HEADER_BYTES
    if not (0 <= extra_bytes <= MAX_EXTRA_BYTES and item_bytes and rate_hz and 1 <= rate_hz <= MAX_RATE_HZ):
        return None
    is_complex = _from_value_on(entries, b"cplx").startswith(_TRUE)
    center_hz = _number(_from_value_on(stream.read(extra_bytes), b"rx_freq"))
    return Header(header_bytes, data_bytes, item_bytes, type_code, is_complex, rate_hz, time_ns, center_hz)
