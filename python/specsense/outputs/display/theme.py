"""The display's colours, and the look that its plots share."""

import numpy as np
from PyQt5 import QtCore  # noqa: F401  Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from .frequency_axis import FrequencyAxis

BACKGROUND, INK, FAINT_INK, TRACE, PEAK, BOX = (
    "#14171c",
    "#d5d9e0",
    "#8b93a1",
    "#8fd0ff",
    "#c79bf2",
    "#3cffbe",
)
BUSY_COLOUR, UNKNOWN_COLOUR = (255, 140, 40), (150, 150, 150)
SEPARATOR = " &nbsp;·&nbsp; "
AXIS_PIXELS = 68
SHADES = 128


def _ramp(*colours: tuple[int, int, int]) -> np.ndarray:
    stops = np.linspace(0, SHADES - 1, len(colours))
    return np.transpose([np.interp(np.arange(SHADES), stops, part) for part in np.transpose(colours)])


_PALETTE = np.vstack(
    [_ramp((10, 20, 50), (40, 110, 180), (200, 235, 255)), _ramp((90, 35, 0), BUSY_COLOUR, (255, 245, 200))]
).astype(np.uint8)
_PALETTE[0] = 0


def colours(share: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """Brightness is the share of the scale. Orange is busy, blue is not, and black is NaN."""
    shade = np.nan_to_num(1 + (SHADES - 2) * np.clip(share, 0, 1)).astype(np.uint8)
    return _PALETTE[shade + SHADES * busy.astype(np.uint8)]


def styled_plot(label: str, side: str = "left") -> pg.PlotItem:
    plot = pg.PlotItem(enableMenu=False, axisItems={"bottom": FrequencyAxis()})
    plot.setLabel(side, label, color=INK)
    plot.getAxis(side).setWidth(AXIS_PIXELS)
    plot.getAxis(side).style["hideOverlappingLabels"] = False  # Or a low plot loses those at its ends
    for each in (side, "bottom"):
        plot.getAxis(each).setTextPen(INK)
        plot.getAxis(each).enableAutoSIPrefix(False)
    plot.setMouseEnabled(x=side == "left", y=False)
    plot.hideButtons()
    plot.disableAutoRange()
    return plot
