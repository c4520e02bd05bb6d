"""A file that grows a line at a time: plain or gzip, fresh or appended to, whole or in numbered parts."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

from ..core.files import errors_named, numbered_names, scratch_folder, written_whole
from ..core.targets import claimed

MAX_LINE_BYTES = 32 << 20
GZIP_LEVEL = 4
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_PART = re.compile(r"\.(\d{5,7})(?=\.|$)")  # Eight digits are a date, as in roof.20250301.jsonl


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def check_compression(path: Path) -> None:
    if path.suffix.lower() in (".xz", ".bz2", ".zst", ".zip"):
        raise ValueError(f"{path} cannot be compressed that way: end its name in .gz")


def part_path(path: Path, number: int) -> Path:
    """`day.jsonl.gz` becomes `day.00001.jsonl.gz`."""
    plain, packing = (path.with_suffix(""), path.suffix) if _is_gzip(path) else (path, "")
    return path.with_name(f"{plain.stem}.{number:05}{plain.suffix}{packing}")


def whole_path(part: Path) -> Path:
    return part.with_name(_PART.sub("", part.name))


def parts_of(path: Path) -> dict[int, Path]:
    numbers = (int(number) for name in os.listdir(path.parent) for number in _PART.findall(name))
    return {number: part_path(path, number) for number in sorted(numbers) if part_path(path, number).exists()}


class Lines:
    """The lines of a file. A compressed one that was cut gives all that can be unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cut = False
        self.damaged = False  # More may follow the place at which it was cut

    def __iter__(self) -> Iterator[bytes]:
        with (gzip.open if _is_gzip(self.path) else open)(self.path, "rb") as file:
            try:
                while line := file.readline(MAX_LINE_BYTES):
                    yield line
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                self.cut, self.damaged = True, not isinstance(error, EOFError)


def check_first_line(path: Path, pattern: bytes, kind: str) -> None:
    lines = Lines(path)
    first = next(iter(lines), b"")
    if not re.match(pattern, first.removeprefix(BYTE_ORDER_MARK)) and (first or lines.cut):
        raise ValueError(f"{path} is not {kind}, so nothing is appended to it")


def _mend_plain(path: Path, ended: Callable[[bytes], bytes]) -> None:
    with path.open("r+b") as file:
        file.seek(max(0, path.stat().st_size - MAX_LINE_BYTES))
        if tail := file.read().rpartition(b"\n")[2]:
            file.seek(-len(tail), os.SEEK_END)
            file.write(ended(tail))
            file.truncate()


class LineFile:
    """Hands each line to the system at once, so that a crash loses none before it.

    It touches nothing until the first line. With `rotate_s` or `rotate_bytes` it writes numbered parts,
    after any that are there. With no path, it writes to standard output.
    """

    def __init__(self, path: Path | None, append: bool, rotate_s: float = 0, rotate_bytes: float = 0) -> None:
        self._path = self._whole = path
        self._mode = "ab" if append else "wb"
        self._rotate_s, self._rotate_bytes = rotate_s, rotate_bytes
        self._raw: IO[bytes] | None = None
        self._file: Any = None
        self._period: float | None = None
        self._mend: Callable[[], object] | None = None
        self._held = ExitStack()  # The claim on a part, or a mended copy that is not yet in place

    def prepare_append(self, is_whole: Callable[[bytes], bool], notify: Callable[[str], object]) -> None:
        """After a crash, what is appended would be glued to half a line, or lie in a broken gzip stream.

        Packing a file anew is slow, so it is done now. The copy takes the file's place with the first line.
        """
        path = self._path
        assert path

        def ended(tail: bytes) -> bytes:
            return tail + b"\n" if is_whole(tail) else b""

        if not _is_gzip(path):
            self._mend = lambda: _mend_plain(path, ended)
            return
        lines = Lines(path)
        if all(line.endswith(b"\n") for line in lines) and not lines.cut:
            return
        copy = self._held.enter_context(tempfile.TemporaryDirectory(dir=scratch_folder(path), prefix="."))
        mended = Path(copy, "mended")
        with errors_named(path), gzip.open(mended, "wb", GZIP_LEVEL) as file:
            file.writelines(line if line.endswith(b"\n") else ended(line) for line in lines)

        def put_in_place() -> None:
            if lines.damaged:
                names = numbered_names(path.with_suffix(".damaged"))
                kept = shutil.copy2(path, next(name for name in names if not name.exists()))
                notify(
                    f"{path} is damaged, so writing continues from its last good line. The original is kept "
                    f"as {kept}."
                )
            with written_whole(path) as draft:
                mended.replace(draft)

        self._mend = put_in_place

    def turn_to(self, time_s: float) -> bool:
        """Call it before each line. Tells whether that is this run's first in its file."""
        period = time_s // self._rotate_s if self._rotate_s else 0
        full = self._rotate_bytes and self._raw and self._raw.tell() >= self._rotate_bytes
        is_first = period != self._period or bool(full)
        self._period = period
        if is_first and self._whole and (self._rotate_s or self._rotate_bytes):
            self.close()
            self._path = self._claim_next_part(self._whole)
        return is_first

    def _claim_next_part(self, whole: Path) -> Path:
        number = max(parts_of(whole), default=0)
        while True:
            number += 1
            with suppress(ValueError):  # Another output is to be written under that name
                self._held.enter_context(claimed(part_path(whole, number)))
                return part_path(whole, number)

    def write(self, line: bytes) -> None:
        with errors_named(self._path):
            if self._file is None:
                self._open()
            self._file.write(line)
            self._file.flush()

    def _open(self) -> None:
        if self._mend:
            self._mend()
            self._mend = None
        self._raw = self._file = self._path.open(self._mode) if self._path else sys.stdout.buffer
        self._mode = "ab"
        if self._path and _is_gzip(self._path):
            self._file = gzip.GzipFile("", "wb", GZIP_LEVEL, self._raw)

    def close(self) -> None:
        """A later line opens the file again, as a flowgraph that is restarted needs."""
        file, raw, self._file, self._raw = self._file, self._raw, None, None
        self._mend = None
        with self._held:
            if self._path and raw:
                with errors_named(self._path), raw:
                    file.close()
