"""One line of a log: date, time, low and high edge, bin width, a count, and the levels."""

import math
import re
from array import array
from functools import lru_cache
from typing import NamedTuple

from .stamps import Stamp, parse_stamp

FIELDS_BEFORE_LEVELS = 6
# rtl_power repeats its last level, and when it crops it writes up to two that lie beyond its edges.
MOST_SPARE_LEVELS = 3
BIN_ROUNDING_HZ = 0.005  # The width has two decimals
MAX_HZ = 1e12
# As a spreadsheet may have saved it: any date and time, and then three frequencies.
_ROW = re.compile(
    r"""^[ "]*\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ "]*([,;\t])[ "]*\d\d?:[\d:.,]+[ APM"]*"""
    r"""(?:\1[ "]*[-+\d.,eE]+[ "]*){3}""",
    re.MULTILINE,
)
_WHOLE_LEVEL = re.compile(r"\.\d\d\s*$")


class Hop(NamedTuple):
    """What a row states of its frequencies. Every sweep repeats it."""

    low_hz: float
    high_hz: float
    bin_hz: float

    @property
    def stated_bins(self) -> float:
        return (self.high_hz - self.low_hz) / self.bin_hz


class Row(NamedTuple):
    stamp: Stamp
    hop: Hop
    levels_db: array


def has_row(text: str) -> bool:
    return bool(_ROW.search(text.replace("\r", "\n")))


@lru_cache(maxsize=1 << 14)
def _hop_of(*fields: str) -> tuple[Hop, int, int]:
    """The hop, and the fewest and the most levels that its row can have."""
    hop = Hop(*map(float, fields))
    if not (-MAX_HZ < hop.low_hz < hop.high_hz < MAX_HZ and 2 * BIN_ROUNDING_HZ <= hop.bin_hz < MAX_HZ):
        raise ValueError(
            f"its frequencies, {', '.join(map(str.strip, fields))}, are not a range and a bin width"
        )
    slack = hop.stated_bins * BIN_ROUNDING_HZ / hop.bin_hz + 0.5
    return hop, max(1, math.ceil(hop.stated_bins - slack)), int(hop.stated_bins + slack) + MOST_SPARE_LEVELS


def _level_db(text: str) -> float:
    """Windows writes `-1.#J` for a level that it cannot give, and a spreadsheet makes `#NAME?` of `-inf`."""
    try:
        return float(text)
    except ValueError:
        return math.nan


class RowParser:
    """Call it with each line. It raises ValueError for one that is no whole row."""

    def __init__(self) -> None:
        self._to_plain: dict[int, str | None] | None = None

    def __call__(self, line: str) -> Row:
        if self._to_plain is None:
            self._learn_dialect(line)
        plain = line.translate(self._to_plain) if self._to_plain else line
        fields = plain.rstrip(", \r\n").split(",")
        if len(fields) <= FIELDS_BEFORE_LEVELS:
            raise ValueError("it ends before its levels")
        hop, fewest, most = _hop_of(*fields[2:5])
        texts = fields[FIELDS_BEFORE_LEVELS:]
        if not fewest <= len(texts) <= most:
            raise ValueError(
                f"it has {len(texts)} levels, and its frequencies call for {hop.stated_bins:.0f}"
            )
        try:
            levels_db = array("f", map(float, texts))
        except ValueError:
            levels_db = array("f", map(_level_db, texts))
        if not line.endswith(("\n", "\r")) and not _WHOLE_LEVEL.search(plain):
            levels_db[-1] = math.nan  # It may have been cut, and -2 is far from -23.45
        return Row(parse_stamp(fields[0], fields[1]), hop, levels_db)

    def _learn_dialect(self, line: str) -> None:
        if not (match := _ROW.match(line)):
            raise ValueError("it does not begin with a date such as 2025-03-01, a time and three frequencies")
        changes: dict[str, str | None] = {'"': None} if '"' in line else {}
        if match[1] != ",":  # Then a comma is the decimal mark
            changes |= {",": ".", match[1]: ","}
        self._to_plain = str.maketrans(changes)
