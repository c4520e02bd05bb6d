"""What the display draws, gathered from records. It needs no Qt."""

import math
import threading
from collections import deque
from dataclasses import dataclass

import numpy as np

from ... import BUSY, UNKNOWN
from ...analysis.duty import RunningDuty
from ...analysis.gains import gain_mark
from ...analysis.ranges import ranges_of
from ...analysis.signals import SignalLedger
from ...core.levels import DBM, to_draw
from ...core.records import Frame, Signal
from .folding import Folding

ROWS, MAX_COLUMNS = 200, 1024
FEWEST_RECORDS = 20  # A slow sweep stretches the waterfall to hold this many
MAX_ENDED_SIGNALS = 2000  # Their boxes would cover a fifth of the waterfall


@dataclass(frozen=True)
class Picture:
    record: Frame
    span_hz: tuple[float, float]
    folding: Folding  # Columns and boxes lie at its places
    unit: str  # Of the levels
    history_s: float
    level_db: np.ndarray  # The latest that was observed, in each column
    peak_db: np.ndarray  # The highest at this tuning and gain, or since `forget_peaks`
    waterfall_db: np.ndarray  # Oldest row first; NaN where nothing was observed
    waterfall_busy: np.ndarray
    duty_cycle: np.ndarray
    signals: list[Signal]  # Those in the waterfall
    boxes: np.ndarray  # For each: the places of its edges, and end and start in seconds ago


class History:
    """Call it with each record. A row keeps the highest level of its time, so no burst is lost."""

    def __init__(self, history_s: float, duty_window_s: float) -> None:
        self._wanted_s = history_s
        self._duty = RunningDuty(duty_window_s)
        self._lock = threading.Lock()
        self._record: Frame | None = None
        self._span_hz = (math.nan, math.nan)
        self._is_new = self._lacks_dbm = False
        self._unit, self._gain_db = "dBFS", gain_mark(None)
        self._level_db = self._peak_db = np.zeros(0, np.float32)
        self._ended: deque[Signal] = deque(maxlen=MAX_ENDED_SIGNALS)
        self._ledger = SignalLedger(self._ended.append, joins_bands=False)

    def __call__(self, record: Frame) -> None:
        with self._lock:
            if record.edges_hz != self._span_hz or not self._duty.has_bands_of(record):
                self._start(record)
            self._duty.add(record)
            self._add_rows(record)
            self._ledger(record)
            self._record, self._is_new = record, True

    def take_picture(self) -> Picture | None:
        """None if nothing has come since the last one."""
        with self._lock:
            if not (self._is_new and self._record):
                return None
            self._is_new = False
            order = (self._newest_row + 1 + np.arange(ROWS)) % ROWS
            return Picture(
                self._record,
                self._span_hz,
                self._folding,
                self._unit,
                ROWS * self._row_s,
                self._level_db,
                self._peak_db,
                self._rows_db[order],
                self._rows_busy[order],
                self._duty.duty_cycle,
                *self._boxed_signals(),
            )

    def forget_peaks(self) -> None:
        with self._lock:
            if self._record:
                self._peak_db, self._is_new = self._level_db, True

    def _boxed_signals(self) -> tuple[list[Signal], np.ndarray]:
        """A box takes in the whole of each row that its signal touches."""
        now_s = (self._newest_row + 1) * self._row_s
        oldest_s = max(now_s - ROWS * self._row_s, self._tuned_s + self._row_s / 100)
        signals = [
            each
            for each in (*self._ended, *self._ledger.on_air())
            if each.elapsed_s + each.duration_s > oldest_s
        ]
        boxes = np.array(
            [
                (each.low_hz, each.high_hz, each.elapsed_s + each.duration_s, each.elapsed_s)
                for each in signals
            ]
        ).reshape(-1, 4)
        boxes[:, :2] = self._folding.place(boxes[:, :2])
        boxes[:, 2] = now_s - np.ceil(boxes[:, 2] / self._row_s) * self._row_s
        boxes[:, 3] = now_s - np.floor(boxes[:, 3] / self._row_s) * self._row_s
        return signals, boxes

    def _start(self, record: Frame) -> None:
        low_hz, high_hz = self._span_hz = record.edges_hz
        self._row_s = max(self._wanted_s, FEWEST_RECORDS * record.length_s) / ROWS
        self._newest_row = int(record.elapsed_s / self._row_s)
        self._rows_db = np.full((ROWS, MAX_COLUMNS), np.nan, np.float32)
        self._rows_busy = np.zeros((ROWS, MAX_COLUMNS), bool)
        self._level_db = self._peak_db = self._rows_db[0].copy()
        self._folding, self._lacks_dbm = Folding(ranges_of(record), self._span_hz), False
        places = np.linspace(low_hz, high_hz, MAX_COLUMNS + 1)
        # How far along the span each column starts, with a margin for rounding.
        self._start_shares = (self._folding.hz(places[:-1]) - low_hz) / (high_hz - low_hz) + 1e-9
        self._gap_columns = np.flatnonzero(self._folding.is_in_gap((places[:-1] + places[1:]) / 2))
        self._tuned_s = record.elapsed_s
        scale = MAX_COLUMNS / (high_hz - low_hz)
        first = np.clip(
            np.round((self._folding.place(record.low_hz) - low_hz) * scale), 0, MAX_COLUMNS
        ).astype(int)
        end = np.round((self._folding.place(record.high_hz) - low_hz) * scale)
        self._first, self._end = first, np.clip(np.maximum(end, first + 1), 0, MAX_COLUMNS).astype(int)
        self._band_of_column = np.full(MAX_COLUMNS, -1)
        for band in np.flatnonzero(end >= 0):
            self._band_of_column[self._first[band] : self._end[band]] = band

    def _levels(self, record: Frame, dbfs: np.ndarray, dbm: np.ndarray | None) -> np.ndarray:
        """Those to draw. What was drawn is dropped if it cannot be compared with them."""
        gain_db = gain_mark(record.gain_db)
        is_new_gain, self._gain_db = gain_db != self._gain_db, gain_db
        # A band without an offset may be unknown at times, and the unit must not change with that.
        reference, level_db = to_draw(dbfs, None if self._lacks_dbm and not is_new_gain else dbm, None)
        self._lacks_dbm = reference != DBM
        if reference.unit != self._unit or (is_new_gain and self._lacks_dbm):
            self._unit, self._peak_db = reference.unit, np.full(MAX_COLUMNS, np.nan, np.float32)
            self._rows_db[:], self._tuned_s = np.nan, record.elapsed_s
            self._rows_busy[:] = False
        return level_db

    def _add_rows(self, record: Frame) -> None:
        first = int(record.elapsed_s / self._row_s)
        last = max(first, math.ceil(record.elapsed_end_s / self._row_s) - 1)
        fresh = np.arange(max(self._newest_row + 1, last - ROWS + 1), last + 1) % ROWS
        self._rows_db[fresh], self._rows_busy[fresh] = np.nan, False
        self._newest_row = last
        if record.spectrum_db is not None:
            spectrum_db = self._levels(record, record.spectrum_db, record.spectrum_dbm)
            starts = (self._start_shares * len(spectrum_db)).astype(int)
            self._level_db = np.fmax.reduceat(spectrum_db, starts)
            self._level_db[self._gap_columns] = np.nan
        elif (record.state != UNKNOWN).any():
            power_db = self._levels(record, record.power_db, record.power_dbm)
            self._level_db = np.append(power_db, np.nan)[self._band_of_column]
        else:
            return
        self._peak_db = np.fmax(self._peak_db, self._level_db)
        busy = record.state == BUSY
        opened, closed = (np.bincount(at[busy], minlength=MAX_COLUMNS + 1) for at in (self._first, self._end))
        rows = np.arange(max(first, last - ROWS + 1), last + 1) % ROWS
        self._rows_db[rows] = np.fmax(self._rows_db[rows], self._level_db)
        self._rows_busy[rows] |= np.cumsum(opened - closed)[:-1] > 0
