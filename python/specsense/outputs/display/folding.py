"""The display's frequency axis, on which the gaps between a sweep's ranges are folded away. No Qt."""

import numpy as np

GAP_SHARE = 0.02  # Of the axis, for each gap


class Folding:
    """Turns a frequency into its place along the span, and back. With one range they are the same.

    Ranges share the axis by the square root of their widths, so that a narrow one can still be read.
    """

    def __init__(self, ranges_hz: list[tuple[float, float]], span_hz: tuple[float, float]) -> None:
        self.ranges_hz = ranges_hz
        self._knots_hz = np.ravel(ranges_hz)
        shares = np.full(len(self._knots_hz) - 1, GAP_SHARE)
        roots = np.sqrt(np.diff(self._knots_hz)[::2])
        shares[::2] = roots / roots.sum() * (1 - shares[1::2].sum())
        self._places = span_hz[0] + np.append(0, np.cumsum(shares)) * (span_hz[1] - span_hz[0])

    @property
    def is_folded(self) -> bool:
        return len(self.ranges_hz) > 1

    def place(self, hz: np.ndarray) -> np.ndarray:
        return np.interp(hz, self._knots_hz, self._places) if self.is_folded else hz

    def hz(self, place: np.ndarray) -> np.ndarray:
        return np.interp(place, self._places, self._knots_hz) if self.is_folded else place

    def is_in_gap(self, place: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._places[1:-1], place) % 2 == 1
