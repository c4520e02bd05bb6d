"""What every kind of channel list is read into, before its units and widths are settled."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .cells import Cell

MAX_NAME_LENGTH = 200  # A PMT symbol of over 1,024 bytes does not survive ZeroMQ
TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)  # The name in a row of sums


class Entry(NamedTuple):
    place: str  # For messages, such as "plan.csv, line 3"
    name: str
    frequencies: list[Cell]  # One, or the two edges
    width: Cell | None = None
    mode: str = ""
    is_centered: bool = False  # The list says "centre", so a single sideband does not lie to one side


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from None
