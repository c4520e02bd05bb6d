"""The waterfall, with a box around each signal and a colour scale beside it."""

import numpy as np
from PyQt5 import QtCore  # Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from .history import Picture
from .theme import BOX, SHADES, colours, styled_plot

BOX_GAP_PIXELS = 2.5  # So that a box hides no thin signal
SCALE_PIXELS = 90
# More boxes than this are drawn faint, or they would bury the levels.
MANY_BOXES, FAINT = 150, 0.45


class Waterfall:
    def __init__(self) -> None:
        self.plot = styled_plot("Seconds ago")
        self.plot.invertY()
        self._image = pg.ImageItem(axisOrder="row-major")
        self._outlines = pg.PlotCurveItem(pen=BOX)
        self._boxes = np.zeros((0, 4))
        self.plot.addItem(self._image)
        self.plot.addItem(self._outlines)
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
        """One curve for all boxes, since an item for each would be slow."""
        boxes = self._boxes + self.gaps()
        x, y = boxes[:, [0, 1, 1, 0, 0]].ravel(), boxes[:, [2, 2, 3, 3, 2]].ravel()
        self._outlines.setData(x, y, connect=np.tile([True, True, True, True, False], len(boxes)))
