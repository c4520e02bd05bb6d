"""The lines of a file or a pipe, as they come."""

import codecs
import json
import select
from collections.abc import Callable, Iterator
from typing import Any

# A few thousand short rows, so that the work on each piece outweighs its calls.
PIECE_BYTES = 1 << 18
# rtl_power's longest row has 2^21 levels of 8 characters, and soapy_power writes up to 20 for each.
MAX_LINE_CHARACTERS = 1 << 26
# How soon the reader of a silent pipe notices that it is to stop.
PATIENCE_S = 0.1


def encoding_of(head: bytes) -> str:
    """A log is ASCII as JSON is, so the same rule finds the UTF-16 that PowerShell's `>` writes."""
    return json.detect_encoding(head)


def file_pieces(file: Any, is_stopped: Callable[[], bool]) -> Iterator[bytes]:
    while not is_stopped() and (piece := file.read(PIECE_BYTES)):
        yield piece


def pipe_pieces(file: Any, is_stopped: Callable[[], bool]) -> Iterator[bytes]:
    """Of an unbuffered file, which gives what it has without waiting for more."""
    while not is_stopped():
        if select.select([file], [], [], PATIENCE_S)[0]:
            if not (piece := file.read(PIECE_BYTES)):
                return
            yield piece


def lines_of(pieces: Iterator[bytes], name: object) -> Iterator[list[str]]:
    """The lines that each piece completes, with their ends. The very last may have none."""
    decoder, rest = None, ""
    for piece in pieces:
        decoder = decoder or codecs.getincrementaldecoder(encoding_of(piece))("replace")
        lines = (rest + decoder.decode(piece)).splitlines(keepends=True)
        # A carriage return may be half of a line end.
        rest = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        if len(rest) > MAX_LINE_CHARACTERS:
            raise ValueError(
                f"{name} has a line of over {MAX_LINE_CHARACTERS >> 20} MB: it is not a sweep log"
            )
        yield lines
    if rest:
        yield [rest]
