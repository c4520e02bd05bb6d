"""A list's numbers in Hz. Those with no unit are read only if just one unit is plausible."""

import math
from decimal import Decimal

from .cells import SURELY_HZ, Cell, decimal_mark_of
from .entries import TOTAL, Entry, at

# Lists in kHz have no fractions but a half below 1,800, where the short waves begin. Lists in GHz end at 11.
MHZ_RANGE = (11, 1800)
# A bare width from 1,000 on is most likely in Hz, and one under 50 is not.
SURELY_HZ_WIDTH, LEAST_HZ_WIDTH = 1000, 50
# Below this, whole numbers are as likely to be MHz, or short waves in kHz.
LEAST_NARROW_LIST_HZ = 30_000
# Usual in kHz, and hardly in Hz or MHz. Not 5, 8, 10 or 20, which TV, LTE and Wi-Fi use in MHz.
KHZ_WIDTHS = {Decimal(str(khz)) for khz in (2.4, 2.7, 2.8, 6.25, 8.3, 8.33, 8.333, 9, 12.5, 25, 125, 200)}
# A channel is seldom wider than this share of its frequency.
WIDEST_SHARE = Decimal("0.02")


def _has_mhz_fraction(number: Decimal) -> bool:
    """As in 446.1 or 145.500, but not in 145.5, which could be a beacon's kHz."""
    return bool(number % Decimal("0.5")) or int(number.as_tuple().exponent) <= -3


def _frequency_unit_hz(numbers: list[Decimal], widths: list[Decimal]) -> int | None:
    """For those bare frequencies that are under SURELY_HZ. Widths are in Hz, or as written if bare."""
    small = [number for number in numbers if number and number < SURELY_HZ]
    if not small or min(small) < 0:  # Only offsets from a centre are negative
        return 1
    largest = max(small)
    if MHZ_RANGE[0] <= largest < MHZ_RANGE[1] and any(map(_has_mhz_fraction, small)):
        return 10**6
    if max(numbers) >= SURELY_HZ:  # Long and medium waves, in a list that is in Hz
        return 1 if min(small) >= MHZ_RANGE[1] else None
    widest = max(widths, default=Decimal(0))
    if widest >= SURELY_HZ_WIDTH:
        return 1 if largest >= SURELY_HZ_WIDTH and largest >= widest / 10 else None
    if largest >= LEAST_NARROW_LIST_HZ and widest >= LEAST_HZ_WIDTH and KHZ_WIDTHS.isdisjoint(widths):
        return 1
    return None


def _width_unit_hz(numbers: list[Decimal], frequencies_hz: list[Decimal], are_in_hz: bool) -> int | None:
    """For bare widths, each beside its frequency. `are_in_hz` if those frequencies were written in Hz."""
    widest = max(numbers)
    pairs = zip(numbers, frequencies_hz, strict=True)
    fit_as_khz = all(1 <= number <= hz * WIDEST_SHARE / 1000 for number, hz in pairs)
    if widest < (LEAST_HZ_WIDTH if are_in_hz else SURELY_HZ_WIDTH):
        return 1000 if fit_as_khz and not KHZ_WIDTHS.isdisjoint(numbers) else None
    if any(number < LEAST_HZ_WIDTH and number in KHZ_WIDTHS for number in numbers):
        return None  # Beside widths in Hz, 12.5 is a slip
    if are_in_hz or not fit_as_khz:
        return 1
    # Beside 851 MHz, 12500 is in Hz, but 8000 could be a TV channel's kHz.
    return None if KHZ_WIDTHS.isdisjoint(number / 1000 for number in numbers) else 1


def _no_unit(entry: Entry, cell: Cell, example: str) -> ValueError:
    return ValueError(
        f"{entry.place}: {cell.text!r} has no unit, and more than one is plausible: "
        f"add the unit to the number or to its heading, as in {example}"
    )


class ListReading:
    """One list's decimal mark, and the units of its bare numbers."""

    def __init__(self, entries: list[Entry], delimiter: str) -> None:
        cells = [cell for entry in entries for cell in (*entry.frequencies, entry.width) if cell]
        self._mark = decimal_mark_of(cells, delimiter)
        self.entries = self._without_sums(entries)
        self._frequency_unit_hz = self._find_frequency_unit()
        self._width_unit_hz = self._find_width_unit()

    def _number(self, entry: Entry, cell: Cell) -> Decimal:
        with at(entry.place):
            return cell.hz(self._mark)

    def _without_sums(self, entries: list[Entry]) -> list[Entry]:
        """A channel may be called Total too, but then it is not the sum of those above it."""
        kept, column_sum = [], Decimal(0)
        for entry in entries:
            first = self._number(entry, entry.frequencies[0])
            if not (TOTAL.fullmatch(entry.name) and math.isclose(first, column_sum)):
                kept.append(entry)
            column_sum += first
        return kept

    def _find_frequency_unit(self) -> int:
        bare, widths = [], []
        for entry in self.entries:
            numbers = [self._number(entry, cell) for cell in entry.frequencies]
            for cell, number in zip(entry.frequencies, numbers, strict=True):
                if not cell.unit_hz:
                    bare.append((entry, cell, number))
            if entry.width:
                widths.append(self._number(entry, entry.width))
            elif len(numbers) == 2:
                widths.append(numbers[1] - numbers[0])
        if unit_hz := _frequency_unit_hz([number for *_, number in bare], widths):
            return unit_hz
        entry, cell, _ = min(bare, key=lambda each: each[2] or math.inf)
        raise _no_unit(entry, cell, "Frequency (MHz)")

    def _find_width_unit(self) -> int:
        bare = [(entry, entry.width) for entry in self.entries if entry.width and not entry.width.unit_hz]
        if not bare:
            return 1
        numbers = [abs(self._number(entry, cell)) for entry, cell in bare]
        frequencies_hz = [self.frequencies_hz(entry)[0] for entry, _ in bare]
        are_in_hz = all((entry.frequencies[0].unit_hz or self._frequency_unit_hz) == 1 for entry, _ in bare)
        if unit_hz := _width_unit_hz(numbers, frequencies_hz, are_in_hz):
            return unit_hz
        raise _no_unit(*bare[numbers.index(min(numbers))], "Bandwidth (kHz)")

    def frequencies_hz(self, entry: Entry) -> list[Decimal]:
        values_hz = []
        for cell in entry.frequencies:
            number = self._number(entry, cell)
            if not cell.unit_hz and number < SURELY_HZ:
                number *= self._frequency_unit_hz
            values_hz.append(number)
        return values_hz

    def width_hz(self, entry: Entry) -> Decimal | None:
        if not entry.width:
            return None
        return self._number(entry, entry.width) * (1 if entry.width.unit_hz else self._width_unit_hz)
