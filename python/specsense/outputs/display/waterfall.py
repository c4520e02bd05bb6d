"""The waterfall, with a box around each signal and a colour scale beside it."""

import numpy as np
from PyQt5 import QtCore  # Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from .history import Picture
from .theme import BOX, SHADES, colours, styled_plot

BOX_GAP_PIXELS = 2.5  # So that a box hides no thin signal
SCALE_PIXELS = 100
# Boxes are drawn faint if they are more than this, and so are the ends of those that are shorter than this.
# They would bury the levels, or the next packet of a train.
MANY_BOXES, SHORT_PIXELS, FAINT = 150, 16, 0.4


class Waterfall:
    def __init__(self) -> None:
        self.plot = styled_plot("Seconds ago")
        self.plot.invertY()
        self._image = pg.ImageItem(axisOrder="row-major")
        self._outlines, self._faint_ends = pg.PlotCurveItem(pen=BOX), pg.PlotCurveItem(pen=BOX)
        self._faint_ends.setOpacity(FAINT)
        self._boxes = np.zeros((0, 4))
        for item in (self._image, self._faint_ends, self._outlines):
            self.plot.addItem(item)
        self.plot.vb.sigTransformChanged.connect(self._outline)

        self.scale = styled_plot("Level (dBFS)", side="right")
        self.scale.hideAxis("left")
        self.scale.hideAxis("bottom")
        self.scale.setXRange(0, 1, padding=0)
        shares = np.linspace(0, 1, SHADES)[:, None]
        self._ramps = pg.ImageItem(axisOrder="row-major")
        self._ramps.setImage(colours(shares, np.array([False, True])), levels=None, autoLevels=False)
        self.scale.addItem(self._ramps)

    def show(self, picture: Picture, hz_per_unit: float, levels_db: tuple[float, float]) -> None:
        low, high = (hz / hz_per_unit for hz in picture.span_hz)
        low_db, range_db = levels_db[0], max(levels_db[1] - levels_db[0], 1)
        pixels = colours((picture.waterfall_db - low_db) / range_db, picture.waterfall_busy)
        self._image.setImage(pixels[::-1], levels=None, autoLevels=False)
        self._image.setRect(QtCore.QRectF(low, 0, high - low, picture.history_s))
        self._ramps.setRect(QtCore.QRectF(0, low_db, 1, range_db))
        self.scale.setYRange(low_db, low_db + range_db, padding=0)
        self._boxes = picture.boxes / [hz_per_unit, hz_per_unit, 1, 1]
        self._outlines.setOpacity(FAINT if len(self._boxes) > MANY_BOXES else 1)
        self._outline()

    def gaps(self) -> np.ndarray:
        """What widens a box, in the axes' units. It depends on the zoom."""
        box = self.plot.vb
        (left, right), (top, bottom) = box.viewRange()
        across, down = (right - left) / max(box.width(), 1), (bottom - top) / max(box.height(), 1)
        return BOX_GAP_PIXELS * np.array([-across, across, -down, down])

    def _outline(self) -> None:
        """Two curves for all boxes, since an item for each would be slow."""
        gaps = self.gaps()
        boxes = self._boxes + gaps
        x, y = boxes[:, [0, 1, 1, 0, 0]].ravel(), boxes[:, [2, 2, 3, 3, 2]].ravel()
        is_short = (boxes[:, 3] - boxes[:, 2])[:, None] < SHORT_PIXELS * gaps[3] / BOX_GAP_PIXELS
        sides, ends = np.array([[0, 1, 0, 1, 0], [1, 0, 1, 0, 0]], bool)
        self._outlines.setData(x, y, connect=(sides | (ends & ~is_short)).ravel())
        self._faint_ends.setData(x, y, connect=(ends & is_short).ravel())
