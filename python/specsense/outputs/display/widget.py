"""Three plots over one frequency axis."""

import html

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets  # Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from ... import BUSY, FREE, UNKNOWN
from ...core.units import counted, hz_unit
from ..health import health, why_unknown
from . import readout
from .history import History, Picture
from .sizing import enlarge_window
from .theme import (
    BACKGROUND,
    BOX,
    BUSY_COLOUR,
    FAINT_INK,
    INK,
    PEAK,
    SEPARATOR,
    TRACE,
    UNKNOWN_COLOUR,
    styled_plot,
)
from .waterfall import SCALE_PIXELS, Waterfall

REDRAW_MS = 100
LEVEL_STEP_DB, LEAST_RANGE_DB = 5, 25
USUAL_SIZE, LEAST_SIZE = (1100, 720), (640, 440)
HINT = "Point to read a value. Scroll to zoom, and double-click to clear the peak hold."


class OccupancyWidget(pg.GraphicsLayoutWidget):
    def __init__(self, history: History, title: str = "") -> None:
        super().__init__()
        self._history, self._title = history, title
        self._picture: Picture | None = None
        self._hz_per_unit = 1.0
        self._levels_db = (0.0, 0.0)
        self._pointer: QtCore.QPointF | None = None
        self.setBackground(BACKGROUND)
        self.setMinimumSize(*LEAST_SIZE)
        self.status = self._add_label(0, "Waiting for the first decision")
        self.readout = self._add_label(4, "")
        self._waterfall = Waterfall()
        self._spectrum, self._duty = styled_plot("Level (dBFS)"), styled_plot("Duty (%)")
        self._plots = (self._spectrum, self._waterfall.plot, self._duty)
        self._cursors = [pg.InfiniteLine(pen=FAINT_INK) for _ in self._plots]
        for row, (plot, cursor, stretch) in enumerate(
            zip(self._plots, self._cursors, (3, 5, 2), strict=True), 1
        ):
            self.addItem(plot, row=row, col=0)
            self.ci.layout.setRowStretchFactor(row, stretch)
            cursor.setZValue(1)
            plot.addItem(cursor)
            if plot is not self._spectrum:
                plot.setXLink(self._spectrum)
        self.addItem(self._waterfall.scale, row=2, col=1)
        self.ci.layout.setColumnFixedWidth(1, SCALE_PIXELS)
        key = {"Peak hold": PEAK, "Now": TRACE}
        self.addLabel("<br>".join(_coloured(*each) for each in key.items()), row=1, col=1)
        self._duty.setYRange(0, 100, padding=0.03)
        self._duty.getAxis("left").setTickSpacing(levels=[(50, 0)])

        self._marks = {
            BUSY: self._add_bars(self._spectrum, (*BUSY_COLOUR, 90)),
            UNKNOWN: self._add_bars(self._spectrum, (*UNKNOWN_COLOUR, 70)),
        }
        self._peak_trace = self._spectrum.plot(pen=PEAK, connect="finite")
        self._trace = self._spectrum.plot(pen=TRACE, connect="finite")
        self._duty_bars = self._add_bars(self._duty, (*BUSY_COLOUR, 255), pen=BACKGROUND)
        self.scene().sigMouseMoved.connect(self._point_at)
        self._point_at(None)
        self._timer = QtCore.QTimer(self)
        self._timer.timeout.connect(self.redraw)
        self._timer.start(REDRAW_MS)

    def sizeHint(self) -> QtCore.QSize:
        return QtCore.QSize(*USUAL_SIZE)

    def showEvent(self, event: QtGui.QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            QtCore.QTimer.singleShot(0, self._enlarge)  # Once the window has been laid out

    def _enlarge(self) -> None:
        enlarge_window(self)

    def mouseDoubleClickEvent(self, event: QtGui.QMouseEvent) -> None:
        self._history.forget_peaks()

    def leaveEvent(self, event: QtCore.QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(None)

    def _add_label(self, row: int, text: str) -> pg.LabelItem:
        label = self.addLabel(text, row=row, col=0, colspan=2, color=INK, justify="left")
        # A long text is cut off. It would otherwise push the plots past the window's edge.
        label.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        return label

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
        if not self._picture or _axes_of(picture) != _axes_of(self._picture):
            for plot in self._plots:
                plot.getAxis("bottom").fold(picture.folding, scale)
                plot.setLimits(xMin=low, xMax=high)
            self._spectrum.setXRange(low, high, padding=0)
            self._waterfall.plot.setYRange(0, picture.history_s, padding=0)
            self._duty.setLabel("bottom", f"Frequency ({unit})", color=INK)
        if not self._picture or picture.unit != self._picture.unit:
            self._spectrum.setLabel("left", f"Level ({picture.unit})", color=INK)
            self._waterfall.scale.setLabel("right", f"Level ({picture.unit})", color=INK)
        self._picture, self._hz_per_unit = picture, scale
        self._follow_levels(picture.waterfall_db)
        self._waterfall.show(picture, scale, self._levels_db)
        # A peak that is held may be older than the waterfall, and above its scale.
        peak_db = np.fmax.reduce(picture.peak_db, initial=self._levels_db[0])
        shown_db = self._levels_db[0], max(self._levels_db[1], float(peak_db) + 1)
        self._spectrum.setYRange(*shown_db, padding=0)
        columns = len(picture.level_db)
        centers = low + (np.arange(columns) + 0.5) / columns * (high - low)
        self._trace.setData(centers, picture.level_db)
        self._peak_trace.setData(centers, picture.peak_db)

        record = picture.record
        lows, highs = (picture.folding.place(hz) / scale for hz in (record.low_hz, record.high_hz))
        for state, bars in self._marks.items():
            _show_bars(bars, lows, highs, record.state == state, *shown_db)
        duty = 100 * np.nan_to_num(picture.duty_cycle)
        _show_bars(self._duty_bars, lows, highs, duty > 0.05, 0, duty)
        self.status.setText(self._status_text(picture))
        self._point_at(self._pointer)

    def _point_at(self, pointer: QtCore.QPointF | None) -> None:
        self._pointer = pointer
        under = [each for each in self._plots if pointer and each.vb.sceneBoundingRect().contains(pointer)]
        for cursor in self._cursors:
            cursor.setVisible(bool(under and self._picture))
        if not under or not self._picture:
            self.readout.setText(_coloured(HINT, FAINT_INK))
            return
        place, scale = under[0].vb.mapSceneToView(pointer), self._hz_per_unit
        for cursor in self._cursors:
            cursor.setPos(place.x())
        if under[0] is self._waterfall.plot:
            gaps = self._waterfall.gaps() * [scale, scale, 1, 1]
            parts = readout.in_waterfall(self._picture, place.x() * scale, place.y(), gaps)
        else:
            parts = readout.at_frequency(self._picture, place.x() * scale)
        self.readout.setText(SEPARATOR.join(map(html.escape, parts)))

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

    def _status_text(self, picture: Picture) -> str:
        record = picture.record
        counts = np.bincount(record.state, minlength=3)
        parts = [
            html.escape(self._title),
            _coloured(f"{counted(len(picture.signals), 'signal')} boxed", BOX) if picture.signals else "",
            _coloured(f"{counts[BUSY]} busy", f"rgb{BUSY_COLOUR}"),
            f"{counts[FREE]} free",
            f"{counts[UNKNOWN]} unknown" if counts[UNKNOWN] else "",
            html.escape(why_unknown(record)),
            *health(record),
        ]
        return SEPARATOR.join(filter(None, parts))


def _axes_of(picture: Picture) -> tuple:
    return picture.span_hz, picture.folding.ranges_hz, picture.history_s


def _coloured(text: str, colour: str) -> str:
    return f"<span style='color: {colour}'>{text}</span>"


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
