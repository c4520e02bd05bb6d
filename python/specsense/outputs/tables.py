"""What the tables in CSV share."""

import csv
import io
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, ClassVar

from ..core.files import written_whole
from ..core.times import format_time
from .base import Context, FileOutput

TABLE_VERSION = 1


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return f"{round(value, 7):.15g}" if math.isfinite(value) else ""
    # A spreadsheet would run text that begins like a formula.
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def moment(time_s: float, dated: bool) -> str | float:
    return format_time(time_s) if dated and math.isfinite(time_s) else time_s


def write_rows(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    csv.writer(file).writerows([*map(_cell, row), TABLE_VERSION] for row in rows)


@dataclass(eq=False)
class TableOutput(FileOutput):
    """A table that is written at the end, whole or not at all. `overwrite` wins over `append`."""

    columns: ClassVar[tuple[str, ...]]
    from_logs = can_append = written_at_end = True

    @property
    def continues_file(self) -> bool:
        return super().continues_file and not self.overwrite

    @property
    def _heading(self) -> str:
        return ",".join([*self.columns, "version"])

    def check(self, context: Context) -> None:
        super().check(context)
        if self.continues_file:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                if file.readline(len(self._heading) + 2).rstrip() != self._heading:
                    raise ValueError(f"{self.path} has other columns, so nothing is appended to it")

    @contextmanager
    def saving(self) -> Iterator[IO[str]]:
        """Gives the file, with its heading or with the rows of earlier runs."""
        with written_whole(self.path) as draft, draft.open("wb") as raw:
            if self.continues_file:
                with self.path.open("rb") as earlier:
                    shutil.copyfileobj(earlier, raw)
                    earlier.seek(-1, os.SEEK_END)
                    if earlier.read() != b"\n":
                        raw.write(b"\r\n")
            else:
                raw.write(f"{self._heading}\r\n".encode())
            with io.TextIOWrapper(raw, "utf-8", newline="") as file:
                yield file
