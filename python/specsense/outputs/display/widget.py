"""Three plots over one frequency axis."""

import html

import numpy as np
from PyQt5 import QtCore  # Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from ... import BUSY, FREE, UNKNOWN
from ...core.units import hz_unit
from ..health import health, why_unknown
from .history import History, Picture

REDRAW_MS = 100
BACKGROUND, INK, TRACE = "#14171c", "#d5d9e0", "#8fd0ff"
BUSY_COLOUR, UNKNOWN_COLOUR = (255, 140, 40), (150, 150, 150)
AXIS_PIXELS = 58
LEVEL_STEP_DB, LEAST_RANGE_DB = 5, 25


class OccupancyWidget(pg.GraphicsLayoutWidget):
    def __init__(self, history: History, title: str = "") -> None:
        super().__init__()
        self._history, self._title = history, title
        self._span_hz: tuple[float, float] | None = None
        self._levels_db = (0.0, 0.0)
        self.setBackground(BACKGROUND)
        self.setMinimumSize(640, 440)
        self.status = self.addLabel("Waiting for the first decision", row=0, col=0, color=INK)
        self._spectrum = self._add_plot(1, "Level (dBFS)", stretch=3)
        self._waterfall = self._add_plot(2, "Seconds ago", stretch=4)
        self._duty = self._add_plot(3, "Duty (%)", stretch=2)
        self._waterfall.invertY()
        self._duty.setYRange(0, 100)

        self._marks = {
            BUSY: self._add_bars(self._spectrum, (*BUSY_COLOUR, 90)),
            UNKNOWN: self._add_bars(self._spectrum, (*UNKNOWN_COLOUR, 70)),
        }
        self._trace = self._spectrum.plot(pen=TRACE, connect="finite")
        self._image = pg.ImageItem(axisOrder="row-major")
        self._waterfall.addItem(self._image)
        self._duty_bars = self._add_bars(self._duty, (*BUSY_COLOUR, 255), pen=BACKGROUND)
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(REDRAW_MS)

    def _add_plot(self, row: int, label: str, stretch: int) -> pg.PlotItem:
        plot = self.addPlot(row=row, col=0)
        self.ci.layout.setRowStretchFactor(row, stretch)
        plot.setLabel("left", label, color=INK)
        plot.getAxis("left").setWidth(AXIS_PIXELS)
        for side in ("left", "bottom"):
            plot.getAxis(side).setTextPen(INK)
            plot.getAxis(side).enableAutoSIPrefix(False)
        plot.setMouseEnabled(x=True, y=False)
        plot.setMenuEnabled(False)
        plot.hideButtons()
        plot.disableAutoRange()
        if row > 1:
            plot.setXLink(self._spectrum)
        return plot

    def _add_bars(self, plot: pg.PlotItem, brush: tuple[int, ...], pen: str | None = None) -> pg.BarGraphItem:
        bars = pg.BarGraphItem(x0=[0], x1=[0], y0=0, y1=[0], brush=brush, pen=pg.mkPen(pen))
        plot.addItem(bars)
        return bars

    def redraw(self) -> None:
        picture = self._history.take_picture()
        if picture is None:
            return
        scale, unit = hz_unit(max(map(abs, picture.span_hz)))
        low, high = (hz / scale for hz in picture.span_hz)
        if picture.span_hz != self._span_hz:
            self._span_hz = picture.span_hz
            for plot in (self._spectrum, self._waterfall, self._duty):
                plot.setLimits(xMin=low, xMax=high)
            self._spectrum.setXRange(low, high, padding=0)
            self._waterfall.setYRange(0, picture.history_s, padding=0)
            self._duty.setLabel("bottom", f"Frequency ({unit})", color=INK)
        self._follow_levels(picture.waterfall_db)
        columns = len(picture.level_db)
        self._trace.setData(low + (np.arange(columns) + 0.5) / columns * (high - low), picture.level_db)
        self._image.setImage(self._colours(picture)[::-1], levels=None, autoLevels=False)
        self._image.setRect(QtCore.QRectF(low, 0, high - low, picture.history_s))

        record = picture.record
        lows, highs = record.low_hz / scale, record.high_hz / scale
        for state, bars in self._marks.items():
            _show_bars(bars, lows, highs, record.state == state, *self._levels_db)
        duty = 100 * np.nan_to_num(picture.duty_cycle)
        _show_bars(self._duty_bars, lows, highs, duty > 0.05, 0, duty)
        self.status.setText(self._status_text(picture))

    def _follow_levels(self, waterfall_db: np.ndarray) -> None:
        seen_db = waterfall_db[::2, ::2][np.isfinite(waterfall_db[::2, ::2])]
        if not len(seen_db):
            return
        low_db = LEVEL_STEP_DB * (np.percentile(seen_db, 5) // LEVEL_STEP_DB - 1)
        high_db = max(LEVEL_STEP_DB * (seen_db.max() // LEVEL_STEP_DB + 1), low_db + LEAST_RANGE_DB)
        # Levels near a step must not make the scale jump to and fro.
        moved_db = np.subtract((low_db, high_db), self._levels_db)
        if np.abs(moved_db).max() > LEVEL_STEP_DB or moved_db[1] > 0:
            self._levels_db = (float(low_db), float(high_db))
            self._spectrum.setYRange(*self._levels_db, padding=0)

    def _colours(self, picture: Picture) -> np.ndarray:
        """Brightness is level; orange is busy, blue is not, and black was not observed."""
        low_db, high_db = self._levels_db
        share = np.clip((picture.waterfall_db - low_db) / max(high_db - low_db, 1), 0, 1)
        shade = np.nan_to_num(1 + 126 * share).astype(np.uint8)
        return _PALETTE[shade + 128 * picture.waterfall_busy.astype(np.uint8)]

    def _status_text(self, picture: Picture) -> str:
        record = picture.record
        counts = np.bincount(record.state, minlength=3)
        parts = [
            html.escape(self._title),
            f"<span style='color: rgb{BUSY_COLOUR}'>{counts[BUSY]} busy</span>",
            f"{counts[FREE]} free",
            f"{counts[UNKNOWN]} unknown" if counts[UNKNOWN] else "",
            html.escape(why_unknown(record)),
            *health(record),
        ]
        return " &nbsp;·&nbsp; ".join(filter(None, parts))


def _show_bars(
    bars: pg.BarGraphItem,
    lows: np.ndarray,
    highs: np.ndarray,
    shown: np.ndarray,
    bottom: float,
    top: float | np.ndarray,
) -> None:
    bars.setVisible(bool(shown.any()))
    if shown.any():
        bars.setOpts(x0=lows[shown], x1=highs[shown], y0=bottom, y1=np.broadcast_to(top, shown.shape)[shown])


def _ramp(*colours: tuple[int, int, int]) -> np.ndarray:
    stops = np.linspace(0, 127, len(colours))
    return np.transpose([np.interp(np.arange(128), stops, part) for part in np.transpose(colours)])


_PALETTE = np.vstack(
    [_ramp((10, 20, 50), (40, 110, 180), (200, 235, 255)), _ramp((90, 35, 0), BUSY_COLOUR, (255, 245, 200))]
).astype(np.uint8)
_PALETTE[0] = 0
