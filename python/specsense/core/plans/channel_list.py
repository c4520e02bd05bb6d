"""Channel lists in CSV, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...specsense_python import MAX_BANDS, Channel
from .cells import HZ_PER_UNIT, Cell, decimal_mark_of, parse_cell

MAX_PLAN_BYTES = 4 << 20
MAX_NAME_LENGTH = 200  # A PMT symbol of over 1,024 bytes does not survive ZeroMQ
MAX_TITLE_ROWS = 50
# Best first, where a file has several.
_HEADINGS = {
    "name": ("name", "label", "station", "", "ch", "id", "number", "no"),
    "center": ("center", "centre", "centerfrequency", "centrefrequency", "centerfreq", "frequency", "freq"),
    "width": ("width", "bandwidth", "bw"),
    "low": ("low", "lower", "start", "from", "min"),
    "high": ("high", "higher", "upper", "stop", "end", "to", "max"),
}
_FILLER_WORDS = {"channel", "in", "edge", "frequency", "freq", "f"}
_TOTAL = re.compile(r"(grand )?(total|sum)s?:?", re.IGNORECASE)

Row = tuple[int, list[str]]  # Its line, and its cells


class _Column(NamedTuple):
    position: int
    heading: str
    unit_hz: int | None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield reader.line_num, [cell.strip() for cell in cells]


def _columns(headings: list[str]) -> dict[str, _Column] | None:
    """None unless this row is a header."""
    found: dict[str, _Column] = {}
    for position, heading in enumerate(headings):
        words = re.findall("[a-z]+", re.sub("([kmg]?hz)$", r" \1", heading.lower()))
        unit_hz = next(
            (HZ_PER_UNIT[word] for word in words if word[-2:] == "hz" and word in HZ_PER_UNIT), None
        )
        words = [word for word in words if not (word[-2:] == "hz" and word in HZ_PER_UNIT)]
        key = "".join(word for word in words if word not in _FILLER_WORDS)
        if words:
            key = key or ("frequency" if {"freq", "frequency"} & set(words) else "")
            found.setdefault(key.removeprefix("channel"), _Column(position, heading, unit_hz))
    columns = {role: found[key] for role, keys in _HEADINGS.items() for key in reversed(keys) if key in found}
    for pair in (("center", "width"), ("low", "high")):
        if columns.keys() >= set(pair):
            return {role: columns[role] for role in (*pair, "name") if role in columns}
    return None


def _table(text: str, path: Path) -> tuple[str, list[str], dict[str, _Column], Iterator[Row]]:
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        for _, headings in islice(rows, MAX_TITLE_ROWS):
            if columns := _columns(headings):
                return delimiter, headings, columns, rows
    raise ValueError(f"{path} has no header row: name the columns name,center,width or name,low,high")


@contextmanager
def _at(path: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}, line {line}: {error}") from None


def _frequency_cells(cells: dict[str, str], columns: dict[str, _Column]) -> list[Cell]:
    pair = [role for role in columns if role != "name"]
    parsed = []
    for role in pair:
        if not cells[role]:
            raise ValueError(f"{columns[role].heading!r} is empty: fill it in, or remove the row")
        parsed.append(parse_cell(cells[role], columns[role].unit_hz))
        if parsed[-1].unit_hz is None and any((columns[other].unit_hz or 1) > 1 for other in pair):
            raise ValueError(f"{cells[role]!r} has no unit: add one to it, or to {columns[role].heading!r}")
    return parsed


def _pair_hz(pair: list[Cell], mark: str | None) -> list[Decimal]:
    """Beside `100.2 MHz`, a bare `100.1` or `25` is hardly meant in Hz, while `25000` is."""
    values = [cell.hz(mark) for cell in pair]
    for cell, hz, other in zip(pair, values, reversed(pair), strict=True):
        other_unit_hz = other.unit_hz or 1
        if not cell.unit_hz and 0 < abs(hz) < 1000 and other_unit_hz > (1 if hz % 1 else 1000):
            raise ValueError(f"{cell.text!r} has no unit, while {other.text!r} has: add one")
    return values


def _name(text: str) -> str:
    """On one line, and without the control codes that a terminal would obey."""
    name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"the name is too long: the limit is {MAX_NAME_LENGTH} characters")
    return name


def _channels(text: str, path: Path) -> list[Channel]:
    delimiter, headings, columns, rows = _table(text, path)
    entries: list[tuple[int, str, list[Cell]]] = []
    for line, row in rows:
        cells = {role: "".join(row[each.position : each.position + 1]) for role, each in columns.items()}
        values = {role: cell for role, cell in cells.items() if role != "name"}
        # A name may begin with # too, but then it has frequencies beside it.
        is_comment = row[0].startswith("#") and not all(re.match(r"[-+−]?\.?\d", v) for v in values.values())
        is_total = _TOTAL.fullmatch(cells.get("name", "")) and not all(values.values())
        if row == headings or is_comment or is_total or set(values.values()) == {"-"}:
            continue
        units = {role: HZ_PER_UNIT.get(cell.strip("()[]").lower()) for role, cell in values.items()}
        if not entries and all(units.values()):  # A row of units under the header
            columns |= {role: columns[role]._replace(unit_hz=unit_hz) for role, unit_hz in units.items()}
            continue
        if len(entries) == MAX_BANDS:
            raise ValueError(f"{path} has too many channels: the limit is {MAX_BANDS}")
        with _at(path, line):
            if any(row[len(headings) :]):
                raise ValueError(f"it has more cells than the header: put quotes around any {delimiter!r}")
            entries.append((line, _name(cells.get("name", "")), _frequency_cells(cells, columns)))
    if not entries:
        raise ValueError(f"{path} lists no channels")
    mark = decimal_mark_of([cell for *_, pair in entries for cell in pair], delimiter)
    channels, column_sum = [], Decimal(0)
    for line, name, pair in entries:
        with _at(path, line):
            first, second = _pair_hz(pair, mark)
            edges = (first, second) if "low" in columns else (first - second / 2, first + second / 2)
            low_hz, high_hz = map(float, edges)
            if not 0 < high_hz - low_hz < math.inf:
                raise ValueError(f"{pair[0].text} and {pair[1].text} leave the channel no width")
            # A channel may be called Total too, but then it is not the sum of those above it.
            if not (_TOTAL.fullmatch(name) and math.isclose(first, column_sum)):
                channels.append(Channel(low_hz, high_hz, name))
            column_sum += first
    return channels


def read_channel_list(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        data = file.read(MAX_PLAN_BYTES + 1)
    if len(data) > MAX_PLAN_BYTES:
        raise ValueError(f"{path} is too large for a plan: the limit is {MAX_PLAN_BYTES >> 20} MiB")
    try:
        return _channels(data.decode("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text: save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise ValueError(f"{path} is not CSV: {error}") from None
