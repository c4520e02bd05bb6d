"""Compressed bytes, read as a plain file would be, in bounded memory."""

import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .notes import Notes

# Large enough to make the cost of a call negligible, and small enough to stay in the cache.
CHUNK_BYTES = 1 << 18
# A parser may look ahead at a header and step back, without the whole stream being unpacked again.
LOOK_BACK_BYTES = 1 << 13


class Compression(NamedTuple):
    suffix: str
    signature: bytes  # A pattern for the first bytes
    module: str  # It has `open`, and is imported only when needed


COMPRESSIONS = (
    Compression(".gz", rb"\x1f\x8b\x08[\x00-\x1f]", "gzip"),
    Compression(".xz", rb"\xfd7zXZ\x00", "lzma"),
    Compression(".bz2", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "bz2"),
    Compression(
        ".zst",
        rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18",  # The second is the frame that pzstd puts first
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    ),
)
COMPRESSED_SUFFIXES = tuple(each.suffix for each in COMPRESSIONS)

# Opens the unpacked bytes, and leaves on the stack whatever must be closed.
Opener = Callable[[ExitStack], Any]


def compression_of(head: bytes) -> Compression | None:
    return next((each for each in COMPRESSIONS if re.match(each.signature, head)), None)


def decompressor(path: Path, compression: Compression) -> tuple[Opener, tuple[type[Exception], ...]]:
    """How to open the file, and what its library raises for damage, besides OSError."""
    library = import_module(compression.module)

    def open_stream(stack: ExitStack) -> Any:
        packed = stack.enter_context(path.open("rb"))
        return _WholeStream(stack.enter_context(library.open(packed)), packed)

    return open_stream, (zlib.error, lzma.LZMAError, getattr(library, "ZstdError", zlib.error))


class _WholeStream:
    """The xz and bzip2 readers take a later stream whose start is damaged for the end of the file."""

    def __init__(self, stream: Any, packed: io.BufferedReader) -> None:
        self._stream, self._packed = stream, packed

    def read1(self, size: int) -> bytes:
        data = self._stream.read1(size)
        if not data and self._packed.read(CHUNK_BYTES).strip(b"\0"):
            raise OSError("part of it cannot be unpacked")
        return data


class UnpackedFile(io.RawIOBase):
    """Seeking forward costs the unpacking of what lies between, and seeking far back starts again.

    A stream that is cut short ends there, with a note. Damage is a ValueError.
    """

    def __init__(self, path: Path, opener: Opener, damage: tuple[type[Exception], ...], notes: Notes) -> None:
        self._path, self._opener, self._notes = path, opener, notes
        self._damage: tuple[type[Exception], ...] = (OSError, *damage)
        self._stack = ExitStack()
        self._position = 0
        self._start_again()

    def _start_again(self) -> None:
        self._stack.close()
        self._stream = self._opener(self._stack)
        self._window, self._window_end, self._ended = b"", 0, False

    def _advance(self) -> bool:
        """Unpacks some more, unless the stream has ended."""
        data = b""
        try:
            if not self._ended:
                data = self._stream.read1(CHUNK_BYTES)  # `read` would lose what came before a cut
        except EOFError:
            self._notes.add(
                f"{self._path} is truncated or damaged: only its first {self._window_end} bytes can be "
                "unpacked, and they cannot be verified by a checksum."
            )
        except self._damage as error:
            if isinstance(error, OSError) and error.errno:  # The disk's fault, not the file's
                raise
            raise ValueError(
                f"{self._path} is damaged ({error}), so nothing read from it can be trusted: copy it again"
            ) from None
        self._window = self._window[-LOOK_BACK_BYTES:] + data
        self._window_end += len(data)
        self._ended = not data
        return bool(data)

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer, unless the bytes end."""
        if self._position < self._window_end - len(self._window):
            self._start_again()
        view, done = memoryview(buffer).cast("B"), 0
        while done < len(view) and (self._position < self._window_end or self._advance()):
            ahead = self._window_end - self._position
            if ahead > 0:
                part = memoryview(self._window)[-ahead:][: len(view) - done]
                view[done : done + len(part)] = part
                done += len(part)
                self._position += len(part)
        return done

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            while self._advance():
                pass
            offset += self._window_end
        elif whence == io.SEEK_CUR:
            offset += self._position
        self._position = offset
        return offset

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._stack.close()
        super().close()
