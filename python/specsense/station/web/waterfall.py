"""The waterfall of one range: the peak in each row of time, from memory and from the store."""

import math
import time
from typing import Any

import numpy as np

from ..store.periods import LENGTHS_S
from .grids import packed_grid
from .lookups import Lookups
from .traces import Axis, Trace, between, traces_of

MOST_ROWS = 150  # Two pixels each on a phone. It also bounds the periods that are read from the store
FEWEST_ROWS = 15
FRAME_S = 0.05  # By this much a reading may reach into the next second, which it does not fill
FINEST_ROW_S = 1.0  # A monitor's readings are that long
LEAST_LEVEL_RANGE_DB = 20.0


def _recent_traces(
    remembered: list[tuple[str, Trace]],
    reader: Lookups,
    sensor: str,
    watch: str,
    start_s: float,
    end_s: float,
) -> list[Trace]:
    """From memory as far as that reaches, and before that from the store."""
    since_s = min((trace.start_s for _, trace in remembered), default=end_s)
    traces = [trace for name, trace in remembered if watch in ("", name) and trace.end_s > start_s]
    if start_s < since_s:
        length_s = next(each for each in LENGTHS_S if each * MOST_ROWS >= end_s - start_s)
        for tally in reader.tallies(start_s, since_s, sensor, length_s):
            traces += [each._replace(end_s=min(each.end_s, since_s)) for each in traces_of(tally)]
    return [each for each in traces if each.start_s < each.end_s]


def _painted(traces: list[Trace], axis: Axis, start_s: float, row_s: float, rows: int) -> dict[str, Any]:
    peak_db = np.full((rows, axis.bins), np.nan, np.float32)
    for trace in traces:
        first = math.floor((trace.start_s + FRAME_S - start_s) / row_s)
        end = max(math.ceil((trace.end_s - FRAME_S - start_s) / row_s), first + 1)
        filled = peak_db[max(first, 0) : max(end, 0)]
        np.fmax(filled, between(trace.axis, axis)(trace.peak_db), out=filled)
    levels_db = peak_db[np.isfinite(peak_db)]
    # The receiver's filter and the notch at its centre leave a few bins far below the noise.
    least_db = math.floor(np.percentile(levels_db, 2)) if len(levels_db) else 0
    most_db = max(math.ceil(levels_db.max(initial=least_db)), least_db + LEAST_LEVEL_RANGE_DB)
    return {"start_s": start_s, "row_s": row_s} | packed_grid(peak_db, least_db, most_db)


def _turn_wait_s(remembered: list[tuple[str, Trace]], watch: str) -> float:
    """How long the watch is usually left for others, as a power of two, which stays the same for long."""
    waits_s, left_s, has_waited = [], None, False
    for name, trace in remembered:
        if name == watch and left_s and has_waited:
            waits_s.append(trace.start_s - left_s)
        left_s, has_waited = (trace.end_s, False) if name == watch else (left_s, True)
    return 2.0 ** math.ceil(math.log2(max(float(np.percentile(waits_s, 75)), FINEST_ROW_S))) if waits_s else 0


def _window_s(window_s: float, last_s: float, wait_s: float) -> tuple[float, float, int]:
    """Its start, the length of a row and their number. It ends now, unless it would then be empty.

    Each row holds a turn if that leaves enough rows, since gaps between turns would make it all stripes.
    """
    row_s = math.ceil(window_s / MOST_ROWS / FINEST_ROW_S) * FINEST_ROW_S
    if wait_s <= window_s / FEWEST_ROWS:
        row_s = max(row_s, wait_s)
    rows, now_s = math.ceil(window_s / row_s), time.time()
    # The next reading has not come yet, which is no gap.
    end_s = now_s - 2 * FINEST_ROW_S - min(wait_s, row_s) if now_s - window_s < last_s else last_s
    return (math.ceil((max(end_s, last_s) - FRAME_S) / row_s) - rows) * row_s, row_s, rows


def waterfall(
    remembered: list[tuple[str, Trace]],
    reader: Lookups,
    sensor: str,
    watch: str,
    newest: Trace,
    axis: Axis,
    window_s: float,
) -> dict[str, Any]:
    """It shows only levels of the same kind as the newest, so that a colour has one meaning."""
    start_s, row_s, rows = _window_s(window_s, newest.end_s, _turn_wait_s(remembered, watch))
    traces = [
        each
        for each in _recent_traces(remembered, reader, sensor, watch, start_s, start_s + rows * row_s)
        if (each.unit, each.is_of_channels) == (newest.unit, newest.is_of_channels)
        and each.axis.overlaps(axis)
    ]
    return _painted(traces, axis, start_s, row_s, rows)
