"""Ticks at round frequencies within each range of a folded axis."""

from typing import Any

import numpy as np
from PyQt5 import QtCore  # noqa: F401  Before pyqtgraph, which would otherwise pick a Qt of its own

# isort: split
import pyqtgraph as pg

from .folding import Folding

LABEL_PIXELS = 70


def _round_values(edges_hz: np.ndarray, most: float) -> np.ndarray:
    low, high = edges_hz
    least_step = (high - low) / max(most, 1.5)
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least_step))
    step = steps[steps >= least_step][0]
    return np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step


class FrequencyAxis(pg.AxisItem):
    def __init__(self) -> None:
        super().__init__("bottom")
        self._folding: Folding | None = None
        self._hz_per_unit = 1.0

    def fold(self, folding: Folding, hz_per_unit: float) -> None:
        self._folding, self._hz_per_unit = folding if folding.is_folded else None, hz_per_unit
        self.picture = None  # pyqtgraph's cache of the ticks
        self.update()

    def tickValues(self, low: float, high: float, pixels: float) -> Any:
        folding, scale = self._folding, self._hz_per_unit
        if not folding or high <= low:
            return super().tickValues(low, high, pixels)
        shown_hz, pixels_per_place = folding.hz(np.array([low, high]) * scale), pixels / (high - low) / scale
        places: list[float] = []
        for edges_hz in np.clip(folding.ranges_hz, *shown_hz):
            if (room := np.ptp(folding.place(edges_hz)) * pixels_per_place) > 1:
                for place in folding.place(_round_values(edges_hz, room / LABEL_PIXELS)).tolist():
                    if not places or (place - places[-1]) * pixels_per_place > LABEL_PIXELS / 2:
                        places.append(place)
        return [(1, [place / scale for place in places])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not self._folding:
            return super().tickStrings(values, scale, spacing)
        return [
            f"{hz / self._hz_per_unit:.9g}" for hz in self._folding.hz(np.array(values) * self._hz_per_unit)
        ]
