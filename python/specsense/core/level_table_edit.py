"""Adding a measured offset to a table, whose other lines stay as their owner wrote them."""

import csv
import io
import re
from decimal import Decimal
from pathlib import Path

from ..specsense_python import LevelScale
from .files import written_whole
from .level_table import OFFSETS, Layout, LevelTable, level_table_in, read_level_table
from .levels import LevelRow
from .targets import holds_data


def _table_at(path: Path) -> LevelTable:
    if holds_data(path):
        return read_level_table(path, OFFSETS, may_be_empty=True)
    return level_table_in(OFFSETS.example + "\r\n", OFFSETS, path)


def _is_same_case(row: LevelRow, hz: float | None, gain_db: float | None) -> bool:
    if row.gain_db is None or gain_db is None:
        return (row.hz, row.gain_db) == (hz, gain_db)
    return row.hz == hz and abs(row.gain_db - gain_db) <= LevelScale.SAME_GAIN_DB


def check_room(path: Path, hz: float | None, gain_db: float | None, replaces: bool) -> LevelTable:
    """Raises ValueError if the table cannot take a row for that frequency and gain."""
    table = _table_at(path)
    for role, value in (("frequency", hz), ("gain", gain_db)):
        if value is not None and role not in table.layout.columns:
            raise ValueError(f"{path} has no column for the {role}: add one, or name another file")
    if table.levels and (gain_db is None) != (table.levels[0].gain_db is None):
        advice = "give --recorded-gain" if gain_db is None else "fill them in"
        raise ValueError(f"the rows of {path} must all have gains, or none: {advice}, or name another file")
    for line, row in zip(table.lines, table.levels, strict=True):
        if _is_same_case(row, hz, gain_db) and not replaces:
            raise ValueError(
                f"{path}, line {line}, has an offset for this frequency and gain: "
                "give --overwrite to replace that one"
            )
    return table


def _number(value: float | Decimal, mark: str) -> str:
    text = f"{Decimal(str(value)).normalize():f}"
    # Three decimals could be read as thousands.
    return (text + "0" if re.search(r"\.\d{3}$", text) else text).replace(".", mark)


def _line(cells: list[str], values: dict[str, str], layout: Layout, ending: str) -> str:
    cells = cells + [""] * (len(layout.header) - len(cells))
    for role, text in values.items():
        cells[layout.columns[role].position] = text
    line = io.StringIO()
    csv.writer(line, delimiter=layout.delimiter, lineterminator=ending).writerow(cells)
    return line.getvalue()


def add_level(path: Path, row: LevelRow, replaces: bool) -> None:
    """Makes the table if there is none. With `replaces`, it changes the offset of a row for the same case."""
    assert row.hz is not None
    table = check_room(path, row.hz, row.gain_db, replaces)
    layout, lines = table.layout, io.StringIO(table.text, newline="").readlines()
    ending = "\r\n" if "\r\n" in table.text else "\n"
    mark = "," if layout.delimiter != "," and re.search(r"\d,\d", table.text) else "."
    values = {"level": _number(row.db, mark)}
    expected = list(table.levels)
    for index, (line, old) in enumerate(zip(table.lines, table.levels, strict=True)):
        if _is_same_case(old, row.hz, row.gain_db):
            (cells,) = csv.reader([lines[line - 1]], delimiter=layout.delimiter, skipinitialspace=True)
            lines[line - 1], expected[index] = _line(cells, values, layout, ending), old._replace(db=row.db)
    if not any(_is_same_case(old, row.hz, row.gain_db) for old in table.levels):
        unit_hz = layout.columns["frequency"].unit_hz
        values["frequency"] = _number(Decimal(str(row.hz)) / (unit_hz or 1), mark) + (
            "" if unit_hz else " Hz"
        )
        # Gains that differ by their rounding are one, and their rows must make one curve.
        gain_db = next(
            (old.gain_db for old in table.levels if _is_same_case(old, old.hz, row.gain_db)), row.gain_db
        )
        if gain_db is not None:
            values["gain"] = _number(gain_db, mark)
        lines[-1] = lines[-1].rstrip("\r\n") + ending
        lines.append(_line([], values, layout, ending))
        expected.append(row._replace(gain_db=gain_db))
    text = "".join(lines)
    if level_table_in(text, OFFSETS, path).levels != expected:
        raise ValueError(
            f"{path} would be interpreted differently if a row were added to it: add an offset of {row.db} "
            "by hand"
        )
    with written_whole(path) as draft:
        # Without its mark, a spreadsheet would not take the file for UTF-8.
        draft.write_bytes(text.encode("ascii" if text.isascii() else "utf-8-sig"))
