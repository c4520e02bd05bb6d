"""Two-channel WAV and RF64. Audio libraries stop at the first `data` chunk, and skip `auxi`."""

import re
import struct
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..auxi import capture_in_auxi
from ..contents import Contents, Given
from ..datatypes import Datatype
from ..notes import Notes
from ..stored import StoredFile

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_KINDS = {(_PCM, 1): "u", (_PCM, 2): "i", (_PCM, 3): "i", (_PCM, 4): "i", (_FLOAT, 4): "f", (_FLOAT, 8): "f"}
_UNSET_SIZE = 0xFFFFFFFF
_CHUNK = struct.Struct("<4sI")
_CHUNK_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")
MAX_HEADER_CHUNK_BYTES = 1 << 16
# Up to this much after the samples may be padding or a tag. More is samples that the header missed.
MAX_TRAILER_BYTES = 1 << 12


def recognises(file: StoredFile) -> bool:
    return file.head[:4] in (b"RIFF", b"RF64", b"BW64") and file.head[8:12] == b"WAVE"


def _samples_go_on(stream: BinaryIO, offset: int, file_bytes: int) -> bool:
    """Whether what follows a `data` chunk is more samples, since the recorder died between updates."""
    if file_bytes - offset <= MAX_TRAILER_BYTES:
        return False
    stream.seek(offset)
    name, size = _CHUNK.unpack(stream.read(_CHUNK.size))
    if name in (b"data", b"LIST") or name.startswith(b"ID3"):
        return False
    return not (_CHUNK_NAME.fullmatch(name) and offset + size <= file_bytes)


def _data_bytes(stream: BinaryIO, offset: int, size: int, file_bytes: int, notes: Notes) -> int:
    """The true size of a `data` chunk that states this one."""
    left = file_bytes - offset
    if size > left and size != _UNSET_SIZE:
        notes.add(f"The file is truncated: {size - left} bytes of its samples are missing.")
        return left
    if size not in (0, _UNSET_SIZE):
        size += (left - size) >> 32 << 32  # Past 4 GiB, the size in a plain WAV wraps around
        if not _samples_go_on(stream, offset + size + size % 2, file_bytes):
            return size
    notes.add("The WAV header was never finished, so the file is read to its end.")
    return left


def _chunks(stream: BinaryIO, file_bytes: int, notes: Notes) -> Iterator[tuple[bytes, int, int]]:
    """Name, offset and size of each chunk. The stream stands at that offset, except for `data`."""
    offset, long_size = 12, 0
    while offset + _CHUNK.size <= file_bytes:
        stream.seek(offset)
        name, size = _CHUNK.unpack(stream.read(_CHUNK.size))
        if not _CHUNK_NAME.fullmatch(name):
            notes.add(f"The last {file_bytes - offset} bytes are not a WAV chunk, and are left out.")
            return
        offset += _CHUNK.size
        if name == b"ds64":
            long_size = int.from_bytes(stream.read(16)[8:], "little")
        elif name == b"data":
            stated = long_size if size == _UNSET_SIZE and long_size else size
            size = _data_bytes(stream, offset, stated, file_bytes, notes)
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
        raise ValueError(f"{path} is compressed, or has an unsupported encoding: save it as PCM or float WAV")
    return Datatype(_KINDS[code, block_bytes // 2], block_bytes // 2), rate_hz


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    offsets, sizes = array("Q"), array("Q")  # A KiwiSDR writes a chunk for every 512 samples
    headers: dict[bytes, bytes] = {}
    with file.open() as stream:
        for name, offset, size in _chunks(stream, file.measure_size(), notes):
            if name == b"data":
                offsets.append(offset)
                sizes.append(size)
            elif name in (b"fmt ", b"auxi"):
                headers[name] = stream.read(min(size, MAX_HEADER_CHUNK_BYTES))
    if len(headers.get(b"fmt ", b"")) < 16 or not offsets:
        raise ValueError(
            f"{file.path} has a broken WAV header, or no samples: "
            "to read it as raw samples, give --header-bytes, --format and --rate"
        )
    own_datatype, rate_hz = _format(headers[b"fmt "], file.path)
    datatype = given.datatype_or(own_datatype, notes)
    counts = array("Q", (size // datatype.sample_bytes for size in sizes))
    capture = capture_in_auxi(headers.get(b"auxi", b""), file.inner_path.name, notes)
    return Contents(file, datatype, offsets, counts, rate_hz, [capture])
