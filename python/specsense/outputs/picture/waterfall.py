"""Levels over time and frequency, gathered from records in bounded memory."""

import math
from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from ...analysis.ranges import spectrum_parts
from ...core.levels import Reference, to_draw
from ...core.records import Frame, Summary
from .raster import equal_parts_hz

# A picture has as many rows of pixels, so no row of a waterfall falls between two of them.
MAX_ROWS = 1024
MAX_CELLS = 1 << 23  # 32 MB, for all waterfalls together
MAX_WATERFALLS = 256
# A sweep's spectrum may have more, which no picture could show, and which would cost it rows.
MOST_COLUMNS = MAX_CELLS // MAX_ROWS
# So many rows of every waterfall must fit in MAX_CELLS, or merging rows could never make room.
FEWEST_ROWS = 8
# Sweeps and summaries differ in length, so rows start finer than the first record.
ROWS_PER_RECORD = 8


class Waterfall:
    """One sensor's levels at one tuning and gain. Rows merge as time grows, and keep their highest level."""

    def __init__(
        self,
        sensor: str,
        dated: bool,
        edges_hz: np.ndarray,
        origin_s: float,
        row_s: float,
        source: str,
        reference: Reference,
    ) -> None:
        self.sensor, self.dated, self.source, self.reference = sensor, dated, source, reference
        self.edges_hz = edges_hz  # By column, then low and high
        self.origin_s, self.row_s = origin_s, row_s
        self.rows: dict[int, np.ndarray] = {}  # The level in each column, by the row's number from the origin
        self._earliest_s = self._latest_s = origin_s
        self._longest_s = 0.0

    @property
    def cells(self) -> int:
        return len(self.rows) * len(self.edges_hz)

    @property
    def span_s(self) -> tuple[float, float]:
        return self._earliest_s, self._latest_s

    @property
    def resolution_s(self) -> float:
        """A record that fills several rows is still one measurement."""
        return max(self.row_s, self._longest_s)

    def add(self, start_s: float, length_s: float, level_db: np.ndarray) -> None:
        self._longest_s = max(self._longest_s, length_s)
        self._earliest_s = min(self._earliest_s, start_s)
        self._latest_s = max(self._latest_s, start_s + length_s)
        while self._latest_s - self._earliest_s > MAX_ROWS * self.row_s:
            self.merge_rows()
        begin, length = (start_s - self.origin_s) / self.row_s, length_s / self.row_s
        for number in range(round(begin), round(begin + length)) or [math.floor(begin + length / 2)]:
            self._hold(number, level_db)

    def merge_rows(self) -> None:
        rows, self.rows, self.row_s = self.rows, {}, 2 * self.row_s
        for number, level_db in rows.items():
            self._hold(number // 2, level_db)

    def _hold(self, number: int, level_db: np.ndarray) -> None:
        if (row := self.rows.get(number)) is None:
            self.rows[number] = level_db.astype(np.float32)
        else:
            np.fmax(row, level_db, out=row)

    def density_db(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's start, and the level per Hz by row and column."""
        starts_s = self.origin_s + np.array(list(self.rows)) * self.row_s
        level_db = np.array(list(self.rows.values()))
        level_db[~np.isfinite(level_db)] = np.nan
        return starts_s, level_db - 10 * np.log10(np.diff(self.edges_hz).T, dtype=np.float32)


class Waterfalls:
    """Call it with each record. One without a spectrum gives the power in each of its bands."""

    def __init__(self) -> None:
        self._by_layout: dict[Hashable, Waterfall] = {}
        self._cells = self._columns = 0
        self.overflowed = False

    def __call__(self, record: Frame | Summary) -> None:
        if isinstance(record, Summary):
            for each in record.spectra or ():
                dbfs = np.array(each["peak_power_db"], float)
                dbm = np.array(each["peak_power_dbm"], float) if "power_dbm" in each else None
                levels = to_draw(dbfs, dbm, record.gain_db)
                self._add_spectrum(record, (each["low_hz"], each["high_hz"]), *levels, "each period's peaks")
            if not record.spectra:
                levels = to_draw(record.peak_power_db, record.peak_power_dbm, record.gain_db)
                self._add_bands(record, None, *levels, "each band's peak in each period")
        elif record.spectrum_db is not None and len(record.spectrum_db):
            for low_hz, high_hz, bins in spectrum_parts(record, len(record.spectrum_db)):
                dbm = None if record.spectrum_dbm is None else record.spectrum_dbm[bins]
                levels = to_draw(record.spectrum_db[bins], dbm, record.gain_db)
                self._add_spectrum(record, (low_hz, high_hz), *levels, "each record's spectrum")
        else:
            levels = to_draw(record.power_db, record.power_dbm, record.gain_db)
            self._add_bands(record, record.edges_hz, *levels, "the power in each band")

    def all(self) -> list[Waterfall]:
        return list(self._by_layout.values())

    def _add_spectrum(
        self,
        record: Frame | Summary,
        span_hz: tuple[float, float],
        reference: Reference,
        level_db: np.ndarray,
        source: str,
    ) -> None:
        count = len(level_db)
        if count > MOST_COLUMNS:
            # The highest density, as a picture would show of them, over a wider column.
            highest_db = np.fmax.reduceat(level_db, np.arange(MOST_COLUMNS) * count // MOST_COLUMNS)
            level_db = highest_db + 10 * math.log10(count / MOST_COLUMNS)
        edges_hz = partial(equal_parts_hz, *span_hz, len(level_db))
        self._add(record, (span_hz, count), edges_hz, reference, level_db, source)

    def _add_bands(
        self,
        record: Frame | Summary,
        span_hz: tuple[float, float] | None,
        reference: Reference,
        level_db: np.ndarray,
        source: str,
    ) -> None:
        if not np.isnan(level_db).all():
            layout = (span_hz, record.low_hz.tobytes(), record.high_hz.tobytes())
            edges_hz = partial(np.column_stack, [record.low_hz, record.high_hz])
            self._add(record, layout, edges_hz, reference, level_db, source)

    def _add(
        self,
        record: Frame | Summary,
        layout: Hashable,
        edges_hz: Callable[[], np.ndarray],
        reference: Reference,
        level_db: np.ndarray,
        source: str,
    ) -> None:
        sensor, dated = record.sensor or "", record.time is not None
        key = (sensor, dated, layout, reference)
        if key not in self._by_layout:
            columns = self._columns + len(level_db)
            if len(self._by_layout) == MAX_WATERFALLS or FEWEST_ROWS * columns > MAX_CELLS:
                self.overflowed = True
                return
            row_s, self._columns = record.length_s / ROWS_PER_RECORD, columns
            self._by_layout[key] = Waterfall(
                sensor, dated, edges_hz(), record.start_s, row_s, source, reference
            )
        waterfall = self._by_layout[key]
        self._cells -= waterfall.cells
        waterfall.add(record.start_s, record.length_s, level_db)
        self._cells += waterfall.cells
        while self._cells > MAX_CELLS:
            tallest = max(self._by_layout.values(), key=lambda each: len(each.rows))
            self._cells -= tallest.cells
            tallest.merge_rows()
            self._cells += tallest.cells
