"""What the columns of a table hold, and which program wrote it."""

import re
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import tomli

from .cells import HZ_PER_UNIT

_FILLER_WORDS = {"channel", "in", "edge", "frequency", "freq", "f"}


class Program(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """programs.toml explains each field."""

    marks: frozenset[str] = frozenset()
    units: dict[str, str] = {}
    headings: dict[str, list[str]] = {}
    modes: dict[str, str] = {}
    long_rows: Literal["refused", "ignored", "frequencies"] = "refused"
    header: list[str] = []
    row: str = ""


class _Vocabulary(msgspec.Struct):
    headings: dict[str, list[str]]
    programs: list[Program]


class Column(NamedTuple):
    position: int
    heading: str
    unit_hz: int | None


class Header(NamedTuple):
    cells: list[str]
    program: Program
    names: list[Column]  # Best first
    columns: dict[str, Column]  # By role: `low` and `high`, or one of `center` and `dial`, and others

    @property
    def gives_widths(self) -> bool:
        return "width" in self.columns or "low" in self.columns


@cache
def _vocabulary() -> _Vocabulary:
    text = Path(__file__).with_name("programs.toml").read_text("utf-8")
    return msgspec.convert(tomli.loads(text), _Vocabulary)


def heading_key(heading: str) -> tuple[str, int | None]:
    """`RX Frequency (MHz)` is `rx`, in units of 1e6 Hz."""
    text = re.sub(r"(?<![a-z])([kmg])[ _]hz", r"\1hz", heading.lower())
    words = re.findall("[a-z]+", re.sub("([kmg]?hz)$", r" \1", text))
    units = [word for word in words if word.endswith("hz") and word in HZ_PER_UNIT]
    words = [word for word in words if word not in units]
    unit_hz = HZ_PER_UNIT[units[0]] if units else None
    if key := "".join(word for word in words if word not in _FILLER_WORDS):
        return key.removeprefix("channel"), unit_hz
    if {"freq", "frequency"} & set(words):
        return "frequency", unit_hz
    if "channel" in words:
        return "channel", unit_hz
    # A cell such as `162.5 MHz` is a value, not a heading.
    return ("unit" if units and not re.match(r"[-+.]?\d", heading) else ""), unit_hz


def read_header(cells: list[str]) -> Header | None:
    """None unless this row names a column of frequencies."""
    found: dict[str, Column] = {}
    for position, heading in enumerate(cells):
        key, unit_hz = heading_key(heading)
        found.setdefault(key, Column(position, heading, unit_hz))
    known = _vocabulary()
    program = next((each for each in known.programs if each.marks and each.marks <= found.keys()), Program())
    by_role = {
        role: [found[key] for key in keys if key in found]
        for role, keys in (known.headings | program.headings).items()
    }
    names = by_role.pop("name")
    columns = {role: fitting[0] for role, fitting in by_role.items() if fitting}
    tuning = next((role for role in ("center", "dial") if role in columns), None)
    if tuning and "width" in columns:
        used = {tuning, "width"}
    elif "low" in columns and "high" in columns:
        used = {"low", "high"}
    elif tuning:
        used = {tuning}
    else:
        return None
    used |= {"mode", "enabled", "disabled"}
    return Header(cells, program, names, {role: each for role, each in columns.items() if role in used})


def implied_header(first_row: list[str]) -> Header | None:
    """For a list that has none, by the look of its first row."""
    joined = "|".join(first_row)
    for program in _vocabulary().programs:
        if program.row and re.fullmatch(program.row, joined):
            return read_header(program.header)
    return None
