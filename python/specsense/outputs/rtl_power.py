"""The CSV of rtl_power, which heat-map tools read."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from ..analysis.meter import Periods
from ..analysis.surveys import BySensor
from ..analysis.tally import Tally
from ..core.levels import DBM
from ..core.records import Frame, Summary
from ..core.units import counted
from .base import PICTURE_SPECTRUM_BINS, Context, FileOutput, Option
from .line_file import LineFile, check_compression, check_first_line

_LINE_START = rb"\d{4}-\d\d-\d\d, \d\d:\d\d:\d\d"
# Its times have no fractions, and tools draw one row for each distinct time.
SHORTEST_INTERVAL_S = 1.0

Span = tuple[float, float, np.ndarray]  # Low and high edge in Hz, and the mean level in each equal part


def _measured_runs(low_hz: float, high_hz: float, levels_db: np.ndarray) -> Iterator[Span]:
    """The format has no mark for a gap, and its readers would take `nan` for a level."""
    step_hz = (high_hz - low_hz) / len(levels_db)
    changes = np.flatnonzero(np.diff(np.isfinite(levels_db), prepend=False, append=False))
    for first, end in changes.reshape(-1, 2).tolist():
        yield low_hz + first * step_hz, low_hz + end * step_hz, levels_db[first:end]


def _cropped(frame: Frame) -> Frame:
    """Outside the radio's filter lie aliases, which the file could not tell from stations."""
    if frame.usable_hz is None or frame.spectrum_db is None:
        return frame
    count = len(frame.spectrum_db)
    is_inside = np.abs((np.arange(count) + 0.5) / count - 0.5) < frame.usable_hz / frame.rate_hz / 2
    spectra = {"spectrum_db": frame.spectrum_db, "spectrum_dbm": frame.spectrum_dbm}
    cropped = {key: np.where(is_inside, db, np.nan) for key, db in spectra.items() if db is not None}
    return replace(frame, **cropped)


def _spans(tally: Tally, in_dbm: bool) -> Iterator[Span]:
    """Of each spectrum, or else of each row of equal, adjoining bands."""
    for key in sorted(
        (key for key in tally.spectra if (key.reference == DBM) == in_dbm), key=lambda key: key[:3]
    ):
        yield from _measured_runs(key.low_hz, key.high_hz, tally.spectra[key].mean_db)
    if tally.spectra:
        return
    power_db = tally.calibrated["power_dbm"].mean_db if in_dbm else tally.figures()["power_db"]
    order = [band for band in tally.order() if not np.isnan(power_db[band])]
    low, high = np.array([tally.bands[band][:2] for band in order]).reshape(-1, 2).T
    breaks = (np.abs(low[1:] - high[:-1]) > 0.01) | (np.abs(np.diff(high - low)) > 0.01)
    for row in np.split(np.arange(len(order)), np.flatnonzero(breaks) + 1) if order else ():
        yield low[row[0]], high[row[-1]], power_db[order][row]


@dataclass(eq=False, kw_only=True)
class RtlPower(FileOutput):
    """The mean spectrum of each second, or of each `period` if that is longer.

    The format states no unit, so a file keeps that of its first record: dBm if it has an offset.
    """

    option = Option(
        "--rtl-power", "FILE", "write the spectrum in rtl_power's CSV format, once per second or per --period"
    )
    takes_summaries = from_logs = can_append = True
    needs_signals = False

    period: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._file = LineFile(self.path, self.append)
        self._in_dbm: bool | None = None
        self._left_out = 0
        interval_s = max(self.period or 0, SHORTEST_INTERVAL_S)
        self._periods = BySensor(lambda _: Periods(interval_s, self._write_lines, exact=bool(self.period)))

    @property
    def needed_spectrum_bins(self) -> int:
        return PICTURE_SPECTRUM_BINS

    def check(self, context: Context) -> None:
        check_compression(self.path)
        super().check(context)
        if self.continues_file:
            check_first_line(self.path, _LINE_START, "in rtl_power's format")

    def open(self, context: Context) -> None:
        self._notify = context.notify
        if self.continues_file:
            # Nothing shows whether a last level without a line end was cut.
            self._file.prepare_append(lambda _: False, context.notify)

    def write(self, record: Frame | Summary) -> None:
        if self._in_dbm is None:
            self._in_dbm = record.power_dbm is not None
        if self._in_dbm and record.power_dbm is None:
            self._left_out += 1
        else:
            self._periods[record.sensor or ""](_cropped(record) if isinstance(record, Frame) else record)

    def write_period(self, sensor: str, tally: Tally) -> None:
        """A monitor's ranges share a period, so one with no offset keeps the file in dBFS."""
        if not sensor:  # Sensors as one have no spectrum
            return
        dbm = tally.calibrated.get("power_dbm")
        has_dbm = dbm is not None and bool(dbm.observed_s[tally["observed_s"] > 0].all())
        if self._in_dbm is None:
            self._in_dbm = has_dbm
        self._left_out += self._in_dbm and not has_dbm
        if dbm or not self._in_dbm:
            self._write_lines(tally)

    def _write_lines(self, tally: Tally) -> None:
        # A period's first frame may begin just before it.
        start_s = tally.start_s + min(tally.end_s - tally.start_s, SHORTEST_INTERVAL_S) / 2
        stamp = time.strftime("%Y-%m-%d, %H:%M:%S", (time.localtime if tally.dated else time.gmtime)(start_s))
        for low_hz, high_hz, levels_db in _spans(tally, bool(self._in_dbm)):
            step_hz = (high_hz - low_hz) / len(levels_db)
            # rtl_power writes its last level twice, and its readers count on that.
            levels = ", ".join(f"{level:.2f}" for level in [*levels_db.tolist(), levels_db[-1]])
            line = f"{stamp}, {round(low_hz)}, {round(high_hz)}, {step_hz:.2f}, {tally.frames}, {levels}\n"
            self._file.write(line.encode())

    def close(self) -> None:
        with closing(self._file):
            for periods in self._periods.values():
                periods.close()
        if self._left_out:
            self._notify(
                f"{self} is in dBm, so it leaves out {counted(self._left_out, 'record')} with no offset."
            )
