"""Two-channel WAV and RF64. Audio libraries stop at the first `data` chunk, and skip `auxi`."""

import re
import struct
from array import array
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ...core.times import parse_time_ns
from .contents import Capture, Contents
from .datatypes import Datatype

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_KINDS = {(_PCM, 1): "u", (_PCM, 2): "i", (_PCM, 3): "i", (_PCM, 4): "i", (_FLOAT, 4): "f", (_FLOAT, 8): "f"}
_UNSET_SIZE = 0xFFFFFFFF
_CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")
MAX_HEADER_CHUNK_BYTES = 1 << 16


def is_wav(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(12)
    return start[:4] in (b"RIFF", b"RF64", b"BW64") and start[8:] == b"WAVE"


def _chunks(file: BinaryIO, file_bytes: int, notes: list[str]) -> Iterator[tuple[bytes, int, int]]:
    """Name, offset and size of each chunk. The file stands at that offset."""
    offset, long_size = 12, None
    while offset + 8 <= file_bytes:
        file.seek(offset)
        name, size = struct.unpack("<4sI", file.read(8))
        if not _CHUNK_NAME.fullmatch(name):
            notes.append(f"The last {file_bytes - offset} bytes are no WAV chunk, and are left out.")
            return
        offset += 8
        left = file_bytes - offset
        if name == b"ds64":
            long_size = int.from_bytes(file.read(16)[8:], "little")
        elif name == b"data":
            if size == _UNSET_SIZE and long_size:
                size = long_size
            elif size in (0, _UNSET_SIZE):
                notes.append("The WAV header was never finished, so the file is read to its end.")
                size = left
            elif left > size:  # Past 4 GiB, the size in a plain WAV wraps around
                size += (left - size) >> 32 << 32
            if size > left:
                notes.append(f"The file is truncated: {size - left} bytes of its samples are missing.")
                size = left
        yield name, offset, size
        offset += size + size % 2


def _format(chunk: bytes, path: Path) -> tuple[Datatype, int]:
    code, channels, rate_hz, _, block_bytes = struct.unpack_from("<HHIIH", chunk)
    if code == _EXTENSIBLE:
        code = int.from_bytes(chunk[24:26], "little")
    if channels != 2:
        found = "one channel, so it is real-valued" if channels == 1 else f"{channels} channels"
        raise ValueError(f"{path} has {found}: sensing needs two, I and Q")
    if (code, block_bytes / 2) not in _KINDS:
        raise ValueError(f"{path} is compressed or oddly coded: save it as PCM or float WAV")
    return Datatype(_KINDS[code, block_bytes // 2], block_bytes // 2), rate_hz


def _auxi_capture(chunk: bytes) -> Capture:
    if chunk.lstrip(b"\xff\xfe").startswith(b"<"):  # SDR Console writes XML, in UTF-16
        match = re.search(rb'RadioCenterFreq="(\d+)"', chunk.replace(b"\0", b""))
        return Capture(0, float(match[1]) if match else None)
    if len(chunk) < 36:
        return Capture()
    year, month, _, day, hour, minute, second, ms, center_hz = struct.unpack_from("<8H16xI", chunk)
    time_ns = None
    with suppress(ValueError):
        time_ns = parse_time_ns(f"{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{ms:03}")
    return Capture(0, float(center_hz) or None, time_ns)


def read_wav(path: Path, datatype: Datatype | None) -> Contents:
    offsets, sizes = array("Q"), array("Q")  # A KiwiSDR writes a chunk for every 512 samples
    headers: dict[bytes, bytes] = {}
    notes: list[str] = []
    with path.open("rb") as file:
        for name, offset, size in _chunks(file, path.stat().st_size, notes):
            if name == b"data":
                offsets.append(offset)
                sizes.append(size)
            elif name in (b"fmt ", b"auxi"):
                headers[name] = file.read(min(size, MAX_HEADER_CHUNK_BYTES))
    if len(headers.get(b"fmt ", b"")) < 16 or not offsets:
        raise ValueError(
            f"{path} has a broken WAV header, or no samples: "
            "to read it as raw samples, give --header-bytes, --format and --rate"
        )
    own_datatype, rate_hz = _format(headers[b"fmt "], path)
    datatype = datatype or own_datatype
    counts = array("Q", (size // datatype.sample_bytes for size in sizes))
    capture = _auxi_capture(headers.get(b"auxi", b""))
    return Contents(path, datatype, offsets, counts, rate_hz, [capture], notes=notes)
