"""Channel lists in CSV, as people, spreadsheets and radio programs save them."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from .cells import HZ_PER_UNIT, SURELY_HZ, Cell, bare, parse_cell
from .entries import MAX_NAME_LENGTH, TOTAL, Entry, at
from .headings import Column, Header, implied_header, read_header
from .modes import width_words

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 500  # gqrx lists all its tags above the header
MAX_HEADER_CHARACTERS = 1 << 17
NUMBER_START = re.compile(r"[-+−]?\.?\d")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")  # Such as #REF!, which is no comment
_FREQUENCY_ROLES = ("center", "dial", "low", "high")
_YES, _NO = {"true", "yes", "y", "on", "1", "x", "lo"}, {"false", "no", "n", "off", "0"}

Row = tuple[int, list[str]]  # Its line, and its cells


class Table(NamedTuple):
    delimiter: str
    header: Header
    first_line: int  # Of the rows under the header


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield reader.line_num, [cell.strip() for cell in cells]


def _headed_table(top: str) -> Table | None:
    """A title may hold the word "frequency" too, so the header is the row that names the most."""
    candidates = []
    for delimiter in DELIMITERS:
        for line, row in islice(split_rows(top, delimiter), MAX_TITLE_ROWS):
            if header := read_header(row):
                candidates.append(Table(delimiter, header, line + 1))
                if header.gives_widths:
                    return candidates[-1]
    return max(candidates, key=lambda each: len(each.header.columns) + len(each.header.names), default=None)


def _headless_table(top: str) -> Table | None:
    for delimiter in DELIMITERS:
        first = next((each for each in split_rows(top, delimiter) if NUMBER_START.match(each[1][0])), None)
        if first and (header := implied_header(first[1])):
            return Table(delimiter, header, first[0])
    return None


def find_table(text: str, path: Path) -> Table:
    top = text[:MAX_HEADER_CHARACTERS]
    if table := _headed_table(top) or _headless_table(top):
        return table
    raise ValueError(
        f"{path} has no header row that names a column of frequencies: "
        "name the columns name,center,width or name,low,high"
    )


def _text(row: list[str], column: Column) -> str:
    return row[column.position] if column.position < len(row) else ""


def _name(row: list[str], header: Header) -> str:
    """From the best column that is filled in. A remark that stands in for a name is cut to fit."""
    for column in header.names:
        if name := _text(row, column):
            is_remark = bare(column.heading) in ("description", "comment", "notes")
            return name[:MAX_NAME_LENGTH] if is_remark else name
    return ""


def _is_no_channel(row: list[str], header: Header) -> bool:
    cells = {role: _text(row, column) for role, column in header.columns.items()}
    frequencies = [cells[role] for role in _FREQUENCY_ROLES if role in cells]
    name = _name(row, header)
    if row == header.cells or set(frequencies) == {"-"}:
        return True
    enabled = bare(cells.get("enabled", ""))
    if enabled and enabled not in _YES | _NO and all(map(NUMBER_START.match, frequencies)):
        raise ValueError(
            f"{cells['enabled']!r} does not say whether the channel is enabled: write true or false"
        )
    if enabled in _NO or bare(cells.get("disabled", "")) in _YES:
        return True
    if row[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(row[0]):
        # A name may begin with # too, but then it has frequencies beside it.
        begins_with_name = any(column.position == 0 for column in header.names[:1])
        is_free_text = begins_with_name or not header.program.marks
        return not (is_free_text and all(map(NUMBER_START.match, frequencies)))
    if TOTAL.fullmatch(name) and not (all(frequencies) and cells.get("width", "any")):
        return True
    # An empty memory. In a list that was typed, a name with no frequency is more likely a slip.
    if header.program.marks:
        return not any(text.strip("0.,") for text in frequencies)
    return not any(frequencies) and not cells.get("width") and not name.strip("0123456789")


def _cell(text: str, role: str, header: Header) -> Cell:
    column = header.columns[role]
    if not text:
        raise ValueError(f"{column.heading!r} is empty: fill it in, or remove the row")
    cell = parse_cell(text, column.unit_hz)
    if cell.unit_hz or role not in header.program.units:
        return cell
    if cell.hz(".") >= SURELY_HZ:  # Several programs that write MHz take Hz too
        return cell._replace(unit_hz=1)
    return cell._replace(unit_hz=HZ_PER_UNIT[header.program.units[role]])


def _row_entries(row: list[str], table: Table, place: str) -> list[Entry]:
    header, program = table.header, table.header.program
    cells = {role: _text(row, column) for role, column in header.columns.items()}
    name = _name(row, header)
    if any("\n" in cell and cell.count(table.delimiter) >= len(header.cells) for cell in row):
        raise ValueError("a quotation mark here or above is not closed: close it, or remove it")
    if program.long_rows == "frequencies":
        # A letter after a frequency marks a control channel.
        listed = [text.rstrip("ca") for text in row[header.columns["dial"].position :] if text]
        return [Entry(place, name, [_cell(text, "dial", header)]) for text in listed]
    if program.long_rows == "refused" and any(row[len(header.cells) :]):
        raise ValueError(f"it has more fields than the header: put quotes around any {table.delimiter!r}")
    frequencies = [_cell(cells[role], role, header) for role in _FREQUENCY_ROLES if role in cells]
    width_text = cells.get("width", "")
    width_text = width_words().get(width_text.lower(), width_text)
    width = _cell(width_text, "width", header) if width_text else None
    mode = cells.get("mode", "")
    return [Entry(place, name, frequencies, width, program.modes.get(bare(mode), mode), "center" in cells)]


def _with_units(row: list[str], header: Header) -> Header | None:
    """The header with the units in this row, if it is a row of units."""
    measured = {role: each for role, each in header.columns.items() if role in (*_FREQUENCY_ROLES, "width")}
    units = {role: HZ_PER_UNIT.get(_text(row, each).strip("()[]").lower()) for role, each in measured.items()}
    if not all(units.values()):
        return None
    columns = {role: each._replace(unit_hz=units[role]) for role, each in measured.items()}
    return header._replace(columns=header.columns | columns)


def table_entries(text: str, table: Table, path: Path) -> Iterator[Entry]:
    is_first = True
    for line, row in split_rows(text, table.delimiter):
        if line < table.first_line:
            continue
        if is_first and (header := _with_units(row, table.header)):
            table = table._replace(header=header)
        elif not _is_no_channel(row, table.header):
            place = f"{path}, line {line}"
            with at(place):
                entries = _row_entries(row, table, place)
            yield from entries
            is_first = False
