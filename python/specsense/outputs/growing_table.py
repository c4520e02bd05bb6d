"""A CSV file that grows as a run goes, and can be written anew or put back as it was."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from ..core.files import errors_named, written_whole

_QUOTED = re.compile(rb'"[^"]*("|$)')


def _rows_in(file: IO[bytes]) -> Iterator[bytes]:
    """A quoted cell may hold the end of a line."""
    row = b""
    for line in file:
        row += line
        if not row.count(b'"') % 2:
            yield row
            row = b""
    if row:
        yield row


def _cell_count(row: bytes) -> int:
    return _QUOTED.sub(b"", row).count(b",") + 1


def copy_rows(earlier: IO[bytes], file: IO[bytes], heading: bytes) -> None:
    """Those of a table with fewer columns than `heading` get empty cells at their ends."""
    earlier.seek(-1, os.SEEK_END)
    ends_whole = earlier.read() == b"\n"
    earlier.seek(0)
    columns = _cell_count(earlier.readline())
    padding = b"," * (_cell_count(heading) - columns)
    if ends_whole and not padding:
        shutil.copyfileobj(earlier, file)
        return
    for row in _rows_in(earlier):
        was_cut = not row.endswith(b"\n") and _cell_count(row) < columns
        if row.strip() and not was_cut:
            file.write(row.rstrip(b"\r\n") + padding + b"\r\n")


class GrowingTable:
    """It touches nothing until `begin`. With `keeps_rows`, the rows that are in the file stay first."""

    def __init__(self, path: Path, heading: str, keeps_rows: bool) -> None:
        self._path, self._heading, self._keeps_rows = path, heading.encode(), keeps_rows
        self._files = ExitStack()
        self._earlier: IO[bytes] | None = None  # Held open, it outlives its name and leaves nothing behind
        self._file: IO[bytes] | None = None

    def begin(self) -> None:
        if self._path.is_file() and os.access(self._path, os.R_OK):
            self._earlier = self._files.enter_context(self._path.open("rb"))
        self.write_whole(())
        self._file = self._files.enter_context(self._path.open("ab"))

    def add(self, rows: Iterable[bytes]) -> None:
        """Hands them to the system at once, so that a crash loses none."""
        assert self._file
        with errors_named(self._path):
            self._file.write(b"".join(rows))
            self._file.flush()

    def write_whole(self, rows: Iterable[bytes]) -> None:
        """These take the place of all that were added."""
        with written_whole(self._path) as draft, draft.open("wb") as file:
            file.write(self._heading + b"\r\n")
            if self._keeps_rows and self._earlier:
                copy_rows(self._earlier, file, self._heading)
            file.writelines(rows)

    def put_back(self) -> None:
        if self._earlier:
            self._earlier.seek(0)
            with written_whole(self._path) as draft, draft.open("wb") as file:
                shutil.copyfileobj(self._earlier, file)
        elif self._file:
            self._path.resolve().unlink(missing_ok=True)

    def close(self) -> None:
        with errors_named(self._path):
            self._files.close()
