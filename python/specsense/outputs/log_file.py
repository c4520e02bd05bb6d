"""A log on disk: plain or gzip, fresh or appended to, whole or in numbered parts."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import orjson

from ..core.files import written_whole

MAX_LINE_BYTES = 32 << 20
GZIP_LEVEL = 4
_PART = re.compile(r"\.(\d{5,7})(?=\.|$)")  # Eight digits are a date, as in roof.20250301.jsonl
_RECORD_START = re.compile(rb'\{.*"(sample_start|kind|state)"')


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def part_path(path: Path, number: int) -> Path:
    """`day.jsonl.gz` becomes `day.00001.jsonl.gz`."""
    plain = path.with_suffix("") if _is_gzip(path) else path
    return path.with_name(f"{plain.stem}.{number:05}{plain.suffix}{path.suffix * _is_gzip(path)}")


def whole_path(part: Path) -> Path:
    return part.with_name(_PART.sub("", part.name))


def parts_of(path: Path) -> dict[int, Path]:
    numbers = (int(number) for name in os.listdir(path.parent) for number in _PART.findall(name))
    return {number: part_path(path, number) for number in sorted(numbers) if part_path(path, number).exists()}


class LogLines:
    """The lines of a log. A compressed one that was cut gives all that can be unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cut = False

    def __iter__(self) -> Iterator[bytes]:
        with (gzip.open if _is_gzip(self.path) else open)(self.path, "rb") as file:
            try:
                while line := file.readline(MAX_LINE_BYTES):
                    yield line
            except (EOFError, zlib.error, gzip.BadGzipFile):
                self.cut = True


def _ended(tail: bytes) -> bytes:
    """A last line without its line end is kept only if it is a whole record."""
    with suppress(ValueError):
        orjson.loads(tail)
        return tail + b"\n"
    return b""


def _mend_end(path: Path) -> None:
    """After a crash, what is appended would be glued to half a record, or lie in a broken gzip stream."""
    lines = LogLines(path)
    first = last = next(iter(lines), b"")
    if not _RECORD_START.match(first.removeprefix(b"\xef\xbb\xbf")) and (first or lines.cut):
        raise ValueError(f"{path} is not a log, so nothing is appended to it")
    if not _is_gzip(path):
        with path.open("r+b") as file:
            file.seek(max(0, path.stat().st_size - MAX_LINE_BYTES))
            if tail := file.read().rpartition(b"\n")[2]:
                file.seek(-len(tail), os.SEEK_END)
                file.write(_ended(tail))
                file.truncate()
        return
    for last in lines:  # noqa: B007
        pass
    if lines.cut or not last.endswith(b"\n"):
        with written_whole(path) as draft, gzip.open(draft, "wb", GZIP_LEVEL) as mended:
            mended.writelines(line if line.endswith(b"\n") else _ended(line) for line in lines)


class LogFile:
    """Hands each line to the system at once, so that a crash loses none before it.

    With `rotate_s` or `rotate_bytes` it writes numbered parts, after any that are there.
    """

    def __init__(
        self, path: str | os.PathLike[str], append: bool = False, rotate_s: float = 0, rotate_bytes: float = 0
    ) -> None:
        self._path = self._whole = None if path == "-" else Path(path)
        self._rotate_s, self._rotate_bytes = rotate_s, rotate_bytes
        self._raw: IO[bytes] | None = None
        self._file: Any = None
        self._period: float | None = None
        if rotate_s or rotate_bytes:
            self._next_part()
        elif self._path and self._path.is_file():
            _mend_end(self._path) if append else os.truncate(self._path, 0)
        self._open()

    def _next_part(self) -> None:
        if not self._whole:
            raise ValueError("standard output cannot be rotated: name a file for the log")
        self._path = part_path(self._whole, max(parts_of(self._whole), default=0) + 1)

    def _open(self) -> None:
        self._raw = self._file = self._path.open("ab") if self._path else sys.stdout.buffer
        if self._path and _is_gzip(self._path):
            self._file = gzip.GzipFile("", "wb", GZIP_LEVEL, self._raw)

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            error.filename = error.filename or self._path
            raise

    def write(self, line: bytes, time_s: float = 0) -> None:
        period = self._rotate_s and time_s // self._rotate_s
        full = self._rotate_bytes and self._raw and self._raw.tell() >= self._rotate_bytes
        if self._period is not None and (full or period != self._period):
            self.close()
            self._next_part()
        self._period = period
        with self._named_errors():
            if self._file is None:
                self._open()
            self._file.write(line)
            self._file.flush()

    def close(self) -> None:
        """A later line opens the file again, as a flowgraph that is restarted needs."""
        file, raw, self._file, self._raw = self._file, self._raw, None, None
        if self._path and raw:
            with self._named_errors(), raw:
                file.close()
