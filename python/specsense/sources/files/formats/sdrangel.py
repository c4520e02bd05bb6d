"""SDRangel's .sdriq: a header of 32 bytes, and then samples of 16 or 24 bits."""

import struct
import zlib

from ....core.times import NS
from ..contents import Capture, Contents, Given, samples_to_the_end
from ..datatypes import Datatype
from ..notes import Notes
from ..stored import StoredFile

_HEADER = struct.Struct("<IQQI4xI")  # Rate, centre, time, bits, filler, and a CRC-32 of all those
_CRC_BYTES = 4
_DATATYPES = {16: Datatype("i", 2), 24: Datatype("i", 4)}
# Older versions count seconds, and newer ones milliseconds. This many is the year 5138, or else 1973.
_LEAST_MILLISECONDS = 10**11


def _has_header(head: bytes) -> bool:
    if len(head) < _HEADER.size:
        return False
    return _HEADER.unpack_from(head)[-1] == zlib.crc32(head[: _HEADER.size - _CRC_BYTES])


def recognises(file: StoredFile) -> bool:
    return file.suffix == ".sdriq" or _has_header(file.head)


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    advice = f"give --header-bytes {_HEADER.size}, --format ci16 (or ci32 for 24 bits), --rate and --freq"
    if not _has_header(file.head):
        raise ValueError(f"{file.path} has an SDRangel header that fails its CRC: {advice}")
    rate_hz, center_hz, stamp, bits, _ = _HEADER.unpack_from(file.head)
    if bits not in _DATATYPES:
        raise ValueError(f"{file.path} says that its samples have {bits} bits, not 16 or 24: {advice}")
    contents = samples_to_the_end(file, given.datatype_or(_DATATYPES[bits], notes), _HEADER.size, notes)
    if contents.datatype == _DATATYPES[bits]:
        contents.scale = 2 ** (8 * contents.datatype.value_bytes - bits)
    time_ns = stamp * (NS // 1000 if stamp >= _LEAST_MILLISECONDS else NS)
    contents.rate_hz = rate_hz
    contents.captures = [Capture(0, float(center_hz) or None, time_ns or None)]
    return contents
