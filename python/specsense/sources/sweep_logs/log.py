"""A sweep log as its users see it: opened by name, and read once from start to end."""

import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.files import shown_name
from ...core.units import counted
from ..files.notes import Notes
from ..files.recording import check_ppm
from ..files.stored import StoredFile
from .cycles import Cycles
from .layout import Layout
from .lines import encoding_of, file_pieces, lines_of, pipe_pieces
from .rows import Row, RowParser, has_row
from .timing import SweepTime, Timing

FORMAT = "sweep"
# A title and a heading, or all that a program prints as it starts, are far fewer.
MAX_LINES_BEFORE_ROWS = 200
# Titles, headings and a program's own messages do not have a time in their second field.
_MEANT_AS_ROW = re.compile(r"[^:]{5,30}[,;\t][ \"]*\d\d?:\d")


class Sweeps(NamedTuple):
    """Some that follow one another."""

    layout: Layout
    power: np.ndarray  # By sweep and bin. Linear, and NaN where the log has none
    times: list[SweepTime]


class _Rows:
    """Passes over the lines that are no rows, and keeps count of them."""

    def __init__(self, name: object) -> None:
        self._name, self._parse = name, RowParser()
        self._line_count = self._row_count = self._bad_count = 0
        self._first_fault = ""

    def __call__(self, lines: list[str]) -> Iterator[Row]:
        for line in lines:
            self._line_count += 1
            try:
                row = self._parse(line)
            except ValueError as error:
                self._pass_over(line, error)
            else:
                self._row_count += 1
                yield row

    def _pass_over(self, line: str, error: ValueError) -> None:
        if _MEANT_AS_ROW.match(line):
            self._bad_count += 1
            self._first_fault = self._first_fault or f"line {self._line_count}: {error}"
        if self._line_count > MAX_LINES_BEFORE_ROWS:
            self.require_a_row()

    def require_a_row(self) -> None:
        if self._row_count:
            return
        if self._first_fault:
            raise ValueError(f"{self._name} has no row that can be read; {self._first_fault}")
        if not self._line_count:
            raise ValueError(f"{self._name} is empty")
        raise ValueError(
            f"{self._name} is not a log of rtl_power, soapy_power or hackrf_sweep, whose lines have a date, "
            "a time, two edges, a bin width, a count and then levels"
        )

    def notes(self) -> Iterator[str]:
        if self._bad_count:
            yield (
                f"Left out of {self._name}: {counted(self._bad_count, 'line')} that could not be read, "
                f"beginning with {self._first_fault}."
            )


class SweepLog:
    """`path` is None for standard input. The true frequencies are the stated ones times 1 + `ppm` / 10⁶."""

    def __init__(self, path: Path | None, ppm: float) -> None:
        self.path, self._ppm = path, ppm
        self.name = shown_name(path or "standard input")
        self.is_whole = False  # It has been read to its end
        self._notes = Notes()
        self._file = StoredFile(path, self._notes) if path and path.is_file() else None

    @property
    def is_pipe(self) -> bool:
        return self._file is None

    def __str__(self) -> str:
        return os.fspath(self.path or "standard input")

    def check(self) -> None:
        """Raises ValueError unless a file begins as a log does."""
        if self._file:
            rows = _Rows(self)
            with closing(self._lines(lambda: False)) as pieces:
                any(next(rows(lines), None) for lines in pieces)
            rows.require_a_row()

    def _lines(self, is_stopped: Callable[[], bool]) -> Generator[list[str], None, None]:
        if self._file:
            with self._file.open() as file:
                yield from lines_of(file_pieces(file, is_stopped), self)
        else:
            # To open a named pipe would otherwise wait for its writer, and could not be stopped.
            number = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK) if self.path else sys.stdin.fileno()
            with open(number, "rb", buffering=0, closefd=bool(self.path)) as pipe:
                yield from lines_of(pipe_pieces(pipe, is_stopped), self)

    def sweeps(self, is_stopped: Callable[[], bool], notify: Callable[[str], object]) -> Iterator[Sweeps]:
        """As many at a time as have come. Once it is stopped, it still gives those that it has read."""
        rows, cycles, timing = _Rows(self), Cycles(self._ppm), Timing()

        def finished(is_end: bool) -> Iterator[Sweeps]:
            if is_end:
                cycles.finish()
            whole, cycles.done = cycles.done, []
            for cycle in whole:
                timing.add(cycle)
            if is_end:
                timing.finish()
            timed, timing.done = timing.done, []
            for layout, run in groupby(timed, key=lambda each: each[0].layout):
                some, times = zip(*run, strict=True)
                yield Sweeps(layout, layout.power_of([each.rows for each in some]), list(times))

        for lines in self._lines(is_stopped):
            for row in rows(lines):
                cycles.add(row)
            yield from finished(is_end=False)
        self.is_whole = not is_stopped()
        if self.is_whole:
            rows.require_a_row()
        yield from finished(is_end=True)
        # A reader that is stopped cuts a line which the log has whole.
        for note in (*self._notes, *rows.notes()) if self.is_whole else ():
            notify(note)


def is_sweep_log(name: str | os.PathLike[str], format: str | None = None) -> bool:
    """By the format if one is given, or else by the name or the first lines."""
    if format or name == "-":
        return (format or "").lower() == FORMAT
    path = Path(name)
    if not path.is_file():
        return path.suffix.lower() == ".csv"
    file = StoredFile(path, Notes())
    return file.suffix == ".csv" or has_row(file.head.decode(encoding_of(file.head), "replace"))


def open_sweep_log(name: str | os.PathLike[str], ppm: float = 0) -> SweepLog:
    """A log of rtl_power, soapy_power or hackrf_sweep, for a `Pipeline`. `-` is standard input."""
    check_ppm(ppm)
    path = None if name == "-" else Path(name)
    if path:
        path.stat()
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name a log in it")
    log = SweepLog(path, ppm)
    log.check()
    return log
