"""Frequencies in a spreadsheet's cells, where a comma or a point may mark decimals or thousands."""

import re
from decimal import Decimal
from typing import NamedTuple

HZ_PER_UNIT = {"hz": 1, "khz": 10**3, "mhz": 10**6, "ghz": 10**9, "k": 10**3, "m": 10**6, "g": 10**9}
_CELL = re.compile(r"([-+]?)([\d.,]*\d[.,]?)(e[-+]?\d{1,2})?\s*([kmg]?hz|[kmg])?", re.IGNORECASE)
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'\u2019_](?=\d{3})")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# No channel list goes this high, so 145.500 MHz is not 145,500 MHz.
HIGHEST_LIKELY_HZ = 70e9
# Lists in kHz seldom reach 1 GHz, so bare frequencies from here on are in Hz.
SURELY_HZ = 1_000_000


class Cell(NamedTuple):
    text: str
    sign: str
    digits: str
    exponent: str
    unit_hz: int | None

    @property
    def ambiguous(self) -> bool:
        if self.exponent or not _EITHER_WAY.fullmatch(self.digits):
            return False
        return self.unit_hz != 10**9 and int(re.sub("[.,]", "", self.digits)) * (self.unit_hz or 1) < (
            HIGHEST_LIKELY_HZ
        )

    @property
    def decimal_mark(self) -> str | None:
        """The mark that this cell alone shows to be the decimal one."""
        marks = re.findall("[.,]", self.digits)
        if not marks or self.ambiguous:
            return None
        return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")

    @property
    def is_zero(self) -> bool:
        return not self.digits.strip("0.,")

    def hz(self, file_mark: str | None) -> Decimal:
        """With no unit, the number as it is written."""
        if self.ambiguous and not file_mark:
            plain = re.sub("[.,]", "", self.digits)
            advice = f"write {plain} or {self.digits}0"
            if not self.unit_hz:
                advice += ", and give its unit"
            raise ValueError(f"{self.text!r} could mean {plain} or {int(plain) / 1000:g}: {advice}")
        mark = self.decimal_mark or file_mark or "."
        whole, _, fraction = self.digits.partition(mark)
        if not re.fullmatch(r"\d*|\d{1,3}([.,]\d{2,3})*[.,]\d{3}", whole) or re.search("[.,]", fraction):
            raise ValueError(f"{self.text!r} is not a number")
        number = Decimal(f"{self.sign}0{re.sub('[.,]', '', whole)}.{fraction}{self.exponent}")
        return number * (self.unit_hz or 1)


def bare(name: str) -> str:
    """Only the letters and digits, so that `FM-N` is `fmn`."""
    return "".join(filter(str.isalnum, name.lower()))


def parse_cell(text: str, column_unit_hz: int | None) -> Cell:
    match = _CELL.fullmatch(_GROUPING_SPACE.sub("", text).replace("−", "-").removeprefix("'"))
    if not match:
        raise ValueError(f"{text!r} is not a frequency: write it as 100e6, 100M or 100 MHz")
    sign, digits, exponent, unit = match.groups("")
    return Cell(text, sign, digits, exponent, HZ_PER_UNIT[unit.lower()] if unit else column_unit_hz)


def decimal_mark_of(cells: list[Cell], delimiter: str) -> str | None:
    """By the cells that leave no doubt, or else by how spreadsheets pair marks with delimiters."""
    shown = {cell.decimal_mark for cell in cells} - {None}
    if shown:
        return shown.pop() if len(shown) == 1 else None
    usual = "," if delimiter == ";" else "."
    doubtful = [cell for cell in cells if cell.ambiguous]
    # Nobody gives a channel to the millihertz.
    return usual if all(usual in cell.digits and cell.unit_hz != 1 for cell in doubtful) else None
