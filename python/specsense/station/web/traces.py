"""A tally's levels along frequency, in the form in which they are kept and drawn."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...analysis.ranges import distant_ranges
from ...analysis.tally import Tally
from ...core.levels import to_draw
from ...core.records import Band

CHANNEL_BINS = 2048  # For each range of a sensor that sends no spectrum: as many as a wide screen shows
TOUCHING = 1e-6  # Of a column. An edge that only rounding puts inside a column leaves it alone


class Axis(NamedTuple):
    """Equal parts of a range."""

    low_hz: float
    high_hz: float
    bins: int

    def overlaps(self, other: "Axis") -> bool:
        return self.low_hz < other.high_hz and other.low_hz < self.high_hz


class Spread:
    """Puts values that have edges on an axis. Each bin gets the highest that it touches, or else NaN."""

    def __init__(self, low_hz: np.ndarray, high_hz: np.ndarray, axis: Axis) -> None:
        bin_hz, self._count = (axis.high_hz - axis.low_hz) / axis.bins, axis.bins
        first = np.clip(np.floor((low_hz - axis.low_hz) / bin_hz + TOUCHING), 0, axis.bins).astype(int)
        end = np.clip(np.ceil((high_hz - axis.low_hz) / bin_hz - TOUCHING), first, axis.bins).astype(int)
        sources = np.repeat(np.arange(len(first)), end - first)
        bins = np.arange(len(sources)) + (end - np.cumsum(end - first))[sources]
        order = np.argsort(bins, kind="stable")
        self._sources = sources[order]
        self._bins, self._starts = np.unique(bins[order], return_index=True)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        spread = np.full(self._count, np.nan, np.float32)
        if len(self._bins):
            spread[self._bins] = np.fmax.reduceat(values[self._sources].astype(np.float32), self._starts)
        return spread


@lru_cache(maxsize=64)
def between(source: Axis, target: Axis) -> Spread:
    edges_hz = np.linspace(source.low_hz, source.high_hz, source.bins + 1)
    return Spread(edges_hz[:-1], edges_hz[1:], target)


@lru_cache(maxsize=128)
def channel_axes(bands: tuple[Band, ...]) -> list[tuple[Axis, Spread]]:
    """One for each range that the channels form."""
    if not bands:
        return []
    edges_hz = np.array([band[:2] for band in bands])
    ranges_hz = [edges_hz[rows] for rows in distant_ranges(edges_hz)]
    axes = [Axis(float(each.min()), float(each.max()), CHANNEL_BINS) for each in ranges_hz]
    return [(axis, Spread(edges_hz[:, 0], edges_hz[:, 1], axis)) for axis in axes if axis.overlaps(axis)]


class Trace(NamedTuple):
    start_s: float
    end_s: float
    axis: Axis
    unit: str
    is_of_channels: bool  # Its levels are then each a whole channel's, and not a bin's
    peak_db: np.ndarray
    mean_db: np.ndarray | None


def _spectrum_traces(tally: Tally) -> list[Trace]:
    """A spectrum in dBm takes the place of the same one in dBFS, unless it has less."""
    traces = []
    by_axis = {(Axis(*key[:3]), key.reference.unit): sums for key, sums in tally.spectra.items()}
    for axis in dict.fromkeys(axis for axis, _ in by_axis):
        dbfs, dbm = by_axis.get((axis, "dBFS")), by_axis.get((axis, "dBm"))
        if dbm and not (dbfs and (dbfs.observed_s > 0)[dbm.observed_s == 0].any()):
            traces.append(Trace(tally.start_s, tally.end_s, axis, "dBm", False, dbm.peak_db, dbm.mean_db))
        elif dbfs:
            traces.append(Trace(tally.start_s, tally.end_s, axis, "dBFS", False, dbfs.peak_db, dbfs.mean_db))
    return traces


def _channel_traces(tally: Tally) -> list[Trace]:
    figures = tally.figures() | tally.calibrated_figures()
    reference, mean_db = to_draw(figures["power_db"], figures.get("power_dbm"), None)
    peak_db = figures["peak_power_dbm" if reference.unit == "dBm" else "peak_power_db"]
    return [
        Trace(tally.start_s, tally.end_s, axis, reference.unit, True, spread(peak_db), spread(mean_db))
        for axis, spread in channel_axes(tuple(tally.bands))
    ]


def traces_of(tally: Tally) -> list[Trace]:
    """Its spectra, or if it has none the levels of its channels."""
    return _spectrum_traces(tally) or _channel_traces(tally)
