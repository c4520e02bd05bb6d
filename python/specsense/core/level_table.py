"""Tables of level offsets and of antenna factors in CSV, as people and spreadsheets save them."""

import csv
import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .levels import LevelRow, parse_db
from .plans.cells import HZ_PER_UNIT, parse_cell
from .plans.channel_list import HIGHEST_HZ, read_text
from .plans.entries import Entry, at
from .plans.headings import Column, heading_key
from .plans.reading import ListReading
from .plans.table import DELIMITERS, MAX_HEADER_CHARACTERS, MAX_TITLE_ROWS, NUMBER_START, Row, split_rows

_FREQUENCY_KEYS = ("frequency", "center", "centre", "unit")
_UNIT = re.compile(r"(?<![a-z])db(?:fs|m|[/_ ]?(?:per[_ ])?m| ?\(?1/m\)?)?(?![a-z])|(?<=[a-z]{2})db$")


class Kind(NamedTuple):
    headings: dict[str, tuple[str, ...]]  # For each role but the frequency, the best first
    example: str


OFFSETS = Kind(
    {
        "level": ("offset", "leveloffset", "correction", "calibration"),
        "gain": ("gain", "rxgain", "rfgain", "receivergain", "tunergain"),
    },
    "frequency_hz,gain_db,offset_db",
)
# A maker's table may have a column of gain too, which is the antenna's.
ANTENNA_FACTORS = Kind(
    {"level": ("antennafactor", "af", "factor", "acf", "afe", "correction")}, "frequency_hz,antenna_factor_db"
)


class Layout(NamedTuple):
    delimiter: str
    header: list[str]
    columns: dict[str, Column]  # By role: `level`, and maybe `frequency` and `gain`
    first_line: int


class LevelTable(NamedTuple):
    text: str
    layout: Layout
    lines: list[int]  # Of each of the levels
    levels: list[LevelRow]


def _columns(cells: list[str], kind: Kind) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for position, heading in enumerate(cells):
        key, unit_hz = heading_key(_UNIT.sub(" ", heading.lower()))
        if key or unit_hz:
            found.setdefault(key, Column(position, heading, unit_hz))
    columns = {}
    for role, keys in (kind.headings | {"frequency": _FREQUENCY_KEYS}).items():
        if fitting := [found[key] for key in keys if key in found]:
            columns[role] = fitting[0]
    # Left unread, a column of frequencies or gains would make its offset hold for all of them.
    for role, word in (("frequency", r"freq|hz\b"), ("gain", "gain")):
        if role not in columns and role in (*kind.headings, "frequency"):
            taken = {column.position for column in columns.values()}
            named = [each for each in found.values() if re.search(word, each.heading.lower())]
            if column := next((each for each in named if each.position not in taken), None):
                columns[role] = column
    return columns


def _layout(text: str, kind: Kind, path: Path) -> Layout:
    """A title may hold the word "offset" too, so the header is the row that names the most."""
    headed = [
        Layout(delimiter, cells, columns, line + 1)
        for delimiter in DELIMITERS
        for line, cells in islice(split_rows(text[:MAX_HEADER_CHARACTERS], delimiter), MAX_TITLE_ROWS)
        if "level" in (columns := _columns(cells, kind))
    ]
    if not headed:
        raise ValueError(f"{path} has no header row that names its levels: name the columns {kind.example}")
    return max(headed, key=lambda each: len(each.columns))


def _cell(cells: list[str], layout: Layout, role: str) -> str:
    column = layout.columns.get(role)
    return cells[column.position] if column and column.position < len(cells) else ""


def _data_rows(text: str, layout: Layout) -> tuple[Layout, list[Row]]:
    """Without comments and repeated headers. A row of units gives the layout its unit."""
    rows = [
        (line, cells)
        for line, cells in split_rows(text, layout.delimiter)
        if line >= layout.first_line
        and cells != layout.header
        and not re.match(r"#(?!N/A|[A-Z/0]+[!?])", cells[0])
        and any(_cell(cells, layout, role) for role in layout.columns)
    ]
    unit = _cell(rows[0][1], layout, "frequency").strip("()[]").lower() if rows else ""
    if unit not in HZ_PER_UNIT:
        return layout, rows
    column = layout.columns["frequency"]._replace(unit_hz=HZ_PER_UNIT[unit])
    return layout._replace(columns=layout.columns | {"frequency": column}), rows[1:]


def _frequencies_hz(rows: list[Row], layout: Layout, path: Path) -> list[float | None]:
    if "frequency" not in layout.columns:
        known = {column.position for column in layout.columns.values()}
        for position, text in enumerate(rows[0][1] if rows else ()):
            if position not in known and NUMBER_START.match(text):  # It may be one, in another language
                raise ValueError(
                    f"{path} has numbers in column {position + 1}: give that column the heading frequency, "
                    "or remove it"
                )
        return [None] * len(rows)
    column, entries = layout.columns["frequency"], []
    for line, cells in rows:
        with at(place := f"{path}, line {line}"):
            if not (text := _cell(cells, layout, "frequency")):
                raise ValueError(f"{column.heading!r} is empty: fill it in, or remove the row")
            entries.append(Entry(place, "", [parse_cell(text, column.unit_hz)]))
    reading = ListReading(entries, layout.delimiter)
    found: list[float | None] = []
    for entry in entries:
        found.append(hz := float(reading.frequencies_hz(entry)[0]))
        if not 0 <= hz <= HIGHEST_HZ:
            raise ValueError(f"{entry.place}: {entry.frequencies[0].text!r} is not a radio frequency")
    return found


def _level(cells: list[str], hz: float | None, layout: Layout) -> LevelRow:
    if any(cells[len(layout.header) :]):
        raise ValueError(f"it has more fields than the header: put quotes around any {layout.delimiter!r}")
    if not (level := _cell(cells, layout, "level")):
        raise ValueError(f"{layout.columns['level'].heading!r} is empty: fill it in, or remove the row")
    gain = _cell(cells, layout, "gain")
    return LevelRow(hz, parse_db(gain) if gain else None, parse_db(level))


def level_table_in(text: str, kind: Kind, path: Path) -> LevelTable:
    """`path` is for messages."""
    try:
        layout, rows = _data_rows(text, _layout(text, kind, path))
    except csv.Error as error:
        raise ValueError(f"{path} is not CSV: {error}") from None
    table = LevelTable(text, layout, [], [])
    earlier: dict[tuple[float | None, float | None], tuple[int, LevelRow]] = {}
    for (line, cells), hz in zip(rows, _frequencies_hz(rows, layout, path), strict=True):
        with at(f"{path}, line {line}"):
            level = _level(cells, hz, layout)
            if table.levels and (level.gain_db is None) != (table.levels[0].gain_db is None):
                raise ValueError(
                    f"only one of this row and line {table.lines[0]} has a gain: fill in every gain"
                )
            other_line, other = earlier.setdefault((hz, level.gain_db), (line, level))
            if other != level:
                raise ValueError(
                    f"line {other_line} has another level for the same frequency and gain: remove one of them"
                )
        table.lines.append(line)
        table.levels.append(level)
    return table


def read_level_table(path: Path, kind: Kind, may_be_empty: bool = False) -> LevelTable:
    if not path.exists():
        raise ValueError(f"{str(path)!r} is neither a number of dB nor a file")
    table = level_table_in(read_text(path), kind, path)
    if not table.levels and not may_be_empty:
        raise ValueError(f"{path} has no rows under its header: add one")
    return table
