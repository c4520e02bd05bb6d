"""What the tables in CSV share."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import IO, Any, ClassVar

from ..core.files import written_whole
from ..core.times import format_time
from .base import Context, FileOutput
from .growing_table import copy_rows


@lru_cache(maxsize=1024)
def quoted_text(text: str) -> str:
    # A spreadsheet would run text that begins like a formula.
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    if any(mark in text for mark in ',"\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return text


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return quoted_text(value)
    return f"{round(value, 7):.15g}" if math.isfinite(value) else ""


def moment(time_s: float, dated: bool) -> str | float:
    return format_time(time_s) if dated and math.isfinite(time_s) else time_s


def write_rows(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    file.writelines(",".join(map(_cell, row)) + "\r\n" for row in rows)


@dataclass(eq=False)
class TableOutput(FileOutput):
    """A table with a heading. `overwrite` wins over `append`."""

    headings: ClassVar[tuple[str, ...]]  # Its own, then those of older versions that it can be added to
    from_logs = can_append = written_at_end = True

    @property
    def continues_file(self) -> bool:
        return super().continues_file and not self.overwrite

    def check(self, context: Context) -> None:
        super().check(context)
        if self.continues_file:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                if file.readline(len(self.headings[0]) + 2).rstrip() not in self.headings:
                    raise ValueError(f"{self.path} has other columns, so nothing is appended to it")

    @contextmanager
    def saving(self) -> Iterator[IO[str]]:
        """Gives the file, with its heading or with the rows of earlier runs."""
        with written_whole(self.path) as draft, draft.open("wb") as raw:
            heading = self.headings[0].encode()
            raw.write(heading + b"\r\n")
            if self.continues_file:
                with self.path.open("rb") as earlier:
                    copy_rows(earlier, raw, heading)
            with io.TextIOWrapper(raw, "utf-8", newline="") as file:
                yield file
