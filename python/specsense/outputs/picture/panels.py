"""A panel is one spectrogram in pixels, with the place of each signal on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...analysis.ranges import MAX_RANGES, distant_ranges
from ...analysis.transmissions import Heard
from ...core.levels import Reference
from ..base import PICTURE_SPECTRUM_BINS
from .raster import Raster
from .unsensed import Unsensed
from .waterfall import MAX_ROWS, Waterfall

COLUMNS, ROWS = PICTURE_SPECTRUM_BINS, MAX_ROWS
MAX_PANELS = 12
SHARED_ROWS = 3  # A waterfall's row covers up to two of a panel's, and a box is rounded outwards


class Box(NamedTuple):
    """The pixels that a signal touches. `right` and `bottom` are one past the last."""

    left: int
    top: int
    right: int
    bottom: int
    heard: Heard


@dataclass(eq=False)
class Panel:
    sensor: str
    dated: bool
    span_hz: tuple[float, float]
    span_s: tuple[float, float]
    density_db: np.ndarray  # Per Hz, by row and column; NaN where nothing was observed
    source: str  # What the levels come from
    row_s: float
    reference: Reference
    boxes: list[Box] = field(default_factory=list)
    subject: str = ""
    run_start_s: float = 0.0  # In UTC
    unsensed_rows: dict[str, list[int]] = field(default_factory=dict)  # By the reason, in words
    found_in_all: int | None = None  # The run's signals, if they were too many to keep


def _pixels(begin: float, end: float, span: tuple[float, float], count: int) -> tuple[int, int] | None:
    """The first and one past the last, of `count` across `span`."""
    if not (begin < span[1] and end >= span[0]):
        return None
    scale = count / (span[1] - span[0])
    first = min(math.floor((max(begin, span[0]) - span[0]) * scale), count - 1)
    return first, min(max(math.ceil((min(end, span[1]) - span[0]) * scale), first + 1), count)


def _inner_rows(top: int, bottom: int) -> slice:
    """Without the ends, which the tunings before and after may share, but at least the middle two."""
    middle = (top + bottom) // 2
    return slice(max(min(top + SHARED_ROWS, middle - 1), 0), max(bottom - SHARED_ROWS, middle + 1))


def mark_unsensed(panel: Panel, times: list[Unsensed]) -> None:
    has_levels = ~np.isnan(panel.density_db).all(axis=1)
    for each in times:
        places = (np.array([each.start_s, each.end_s]) - panel.span_s[0]) * ROWS / np.ptp(panel.span_s)
        rows = np.arange(*places.round().clip(0, ROWS).astype(int))
        if each.dated == panel.dated and len(rows := rows[has_levels[rows]]):
            panel.unsensed_rows.setdefault(each.why, []).extend(rows.tolist())


def _boxes(panel: Panel, heard: list[Heard]) -> Iterator[Box]:
    # Tunings may overlap in frequency and take turns, so a signal belongs where its time was observed.
    observed = ~np.isnan(panel.density_db).all(axis=1)
    for each in heard:
        signal = each.signal
        if (each.sensor, signal.time is not None) != (panel.sensor, panel.dated):
            continue
        across = _pixels(signal.low_hz, signal.high_hz, panel.span_hz, COLUMNS)
        down = _pixels(signal.start_s, signal.end_s, panel.span_s, ROWS)
        if across and down and observed[_inner_rows(*down)].any():
            yield Box(across[0], down[0], across[1], down[1], each)


def _panel(waterfalls: list[Waterfall], span_hz: tuple[float, float]) -> Panel:
    spans_s = np.array([each.span_s for each in waterfalls])
    begin_s, end_s = spans_s.min(), spans_s.max()
    raster, picture = Raster(*span_hz, COLUMNS), np.full((ROWS, COLUMNS), np.nan, np.float32)
    for waterfall in waterfalls:
        starts_s, density_db = waterfall.density_db()
        places = (starts_s[:, None] + [0, waterfall.row_s] - begin_s) * ROWS / (end_s - begin_s)
        painted = raster.paint(waterfall.edges_hz, density_db)
        for (top, bottom), row in zip(places.round().astype(int).tolist(), painted, strict=True):
            top = min(max(top, 0), ROWS - 1)
            part = picture[top : max(bottom, top + 1)]
            np.fmax(part, row, out=part)
    first = waterfalls[0]
    row_s = max((end_s - begin_s) / ROWS, *(each.resolution_s for each in waterfalls))
    return Panel(
        first.sensor, first.dated, span_hz, (begin_s, end_s), picture, first.source, row_s, first.reference
    )


def _observed_hz(waterfall: Waterfall) -> np.ndarray:
    return waterfall.edges_hz[~np.isnan(waterfall.density_db()[1]).all(axis=0)]


def _panels_of_one_sensor(waterfalls: list[Waterfall]) -> Iterator[Panel]:
    """One for each tuning. The many tunings of a scanner are laid side by side."""
    groups = [waterfalls] if len(waterfalls) > MAX_RANGES else [[each] for each in waterfalls]
    for group in groups:
        observed_hz = list(map(_observed_hz, group))
        owners = np.repeat(np.arange(len(group)), list(map(len, observed_hz)))
        edges_hz = np.vstack(observed_hz)
        for columns in distant_ranges(edges_hz) if len(edges_hz) else ():
            span_hz = edges_hz[columns].min(), edges_hz[columns].max()
            yield _panel([group[index] for index in np.unique(owners[columns])], span_hz)


def panels_of(waterfalls: list[Waterfall], heard: list[Heard]) -> Iterator[Panel]:
    by_sensor: dict[tuple[str, bool, Reference], list[Waterfall]] = {}
    for each in waterfalls:
        by_sensor.setdefault((each.sensor, each.dated, each.reference), []).append(each)
    for own in by_sensor.values():
        for panel in _panels_of_one_sensor(sorted(own, key=lambda each: each.edges_hz.min())):
            panel.boxes = list(_boxes(panel, heard))
            yield panel
