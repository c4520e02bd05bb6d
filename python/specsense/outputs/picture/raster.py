"""Lays bins or bands out along a picture's frequency axis."""

import numpy as np

TIE_COLUMNS = 1e-3  # Edges in the middle of columns must all round the same way


def equal_parts_hz(low_hz: float, high_hz: float, count: int) -> np.ndarray:
    """By part, then low and high edge."""
    steps_hz = np.linspace(low_hz, high_hz, count + 1)
    return np.column_stack([steps_hz[:-1], steps_hz[1:]])


class Raster:
    """Columns of equal width. Where bands share one, it shows the highest of their values."""

    def __init__(self, low_hz: float, high_hz: float, columns: int) -> None:
        self.edges_hz, self._columns = np.linspace(low_hz, high_hz, columns + 1), columns

    def paint(self, edges_hz: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`edges_hz` is by band, then low and high; the last axis of `values` is by band."""
        columns = self._columns
        place = (edges_hz - self.edges_hz[0]) / (self.edges_hz[1] - self.edges_hz[0])
        inside = (place[:, 1] > 0) & (place[:, 0] < columns)
        place = np.round(place.clip(0, columns) + TIE_COLUMNS).astype(int)
        first = np.minimum(place[:, 0], columns - 1)
        end = np.maximum(place[:, 1], first + 1)
        picture = np.full((*values.shape[:-1], columns), np.nan, np.float32)
        for band in np.flatnonzero(inside):
            part = picture[..., first[band] : end[band]]
            np.fmax(part, values[..., band, None], out=part)
        return picture
