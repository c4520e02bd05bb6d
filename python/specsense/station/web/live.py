"""The live view of one range of one sensor: its spectrum, its waterfall and its signals."""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from ...analysis.tally import Tally
from ..intake import COMMIT_S
from ..store.periods import LENGTHS_S, MINUTE_S
from .grids import packed_grid
from .lookups import Lookups
from .presence import Health, watches_in
from .query import Query
from .site import Site
from .traces import Axis, Trace, between, channel_axes, traces_of

MOST_ROWS = 150  # Two pixels each on a phone. It also bounds the periods that are read from the store
FINEST_ROW_S = 1.0  # A monitor's readings are that long
MOST_SIGNALS = 200  # More marks would hide the waterfall
LONGEST_MARKED_S = 600.0  # In a longer window marks would be specks, so only the present signals are given
LEAST_LEVEL_RANGE_DB = 20.0


class Range(NamedTuple):
    name: str
    low_hz: float
    high_hz: float


def _ranges(facts: dict[str, Any], tallies: list[Tally]) -> list[Range]:
    """The sensor's watches, or if it names none the ranges that its latest channels form."""
    if watches := watches_in(facts):
        return [Range(each.name, each.low_hz, each.high_hz) for each in watches]
    bands = tuple(band for tally in tallies for band in tally.bands)
    return [Range("", axis.low_hz, axis.high_hz) for axis, _ in channel_axes(bands)]


def _latest_tallies(reader: Lookups, sensor: str, health: Health | None, watch: str = "") -> list[Tally]:
    """From memory, or after a restart the last minutes in the store. The newest comes last."""
    if health and (tallies := [each.tally for each in health.latest if watch in ("", each.watch)]):
        return tallies
    # The last minute may have ended before some range had its turn.
    return list(reader.tallies(reader.seen_span_s(sensor)[1] - MINUTE_S, math.inf, sensor, MINUTE_S))


def _spectrum(traces: list[Trace], axis: Axis) -> dict[str, Any]:
    mean_db, peak_db = np.full((2, axis.bins), np.nan)
    for trace in traces:
        if trace.end_s == traces[-1].end_s and trace.unit == traces[-1].unit and trace.mean_db is not None:
            spread = between(trace.axis, axis)
            mean_db, peak_db = (
                np.fmax(mean_db, spread(trace.mean_db)),
                np.fmax(peak_db, spread(trace.peak_db)),
            )
    return {
        "start_s": traces[-1].start_s,
        "end_s": traces[-1].end_s,
        "mean_db": mean_db.round(1).tolist(),
        "peak_db": peak_db.round(1).tolist(),
    }


def _recent_traces(
    site: Site, reader: Lookups, sensor: str, watch: str, start_s: float, end_s: float
) -> list[Trace]:
    """From memory as far as that reaches, and before that from the store."""
    remembered = site.history.traces(sensor)
    since_s = min((trace.start_s for _, trace in remembered), default=end_s)
    traces = [trace for name, trace in remembered if watch in ("", name) and trace.end_s > start_s]
    if start_s < since_s:
        length_s = next(each for each in LENGTHS_S if each * MOST_ROWS >= end_s - start_s)
        for tally in reader.tallies(start_s, since_s, sensor, length_s):
            traces += [each._replace(end_s=min(each.end_s, since_s)) for each in traces_of(tally)]
    return [each for each in traces if each.start_s < each.end_s]


def _waterfall(traces: list[Trace], axis: Axis, start_s: float, row_s: float, rows: int) -> dict[str, Any]:
    peak_db = np.full((rows, axis.bins), np.nan, np.float32)
    for trace in traces:
        # Each end goes to the nearest edge of a row, but even the shortest trace fills one.
        first, last = (trace.start_s - start_s) / row_s, (trace.end_s - start_s) / row_s
        middle = math.floor((first + last) / 2)
        filled = peak_db[max(min(round(first), middle), 0) : max(round(last), middle + 1, 0)]
        np.fmax(filled, between(trace.axis, axis)(trace.peak_db), out=filled)
    levels_db = peak_db[np.isfinite(peak_db)]
    # The receiver's filter and the notch at its centre leave a few bins far below the noise.
    least_db = math.floor(np.percentile(levels_db, 2)) if len(levels_db) else 0
    most_db = max(math.ceil(levels_db.max(initial=least_db)), least_db + LEAST_LEVEL_RANGE_DB)
    return {"start_s": start_s, "row_s": row_s} | packed_grid(peak_db, least_db, most_db)


def _window_s(window_s: float, last_s: float) -> tuple[float, float, int]:
    """Its start, the length of a row and their number. It ends now, unless it would then be empty."""
    row_s = math.ceil(window_s / MOST_ROWS / FINEST_ROW_S) * FINEST_ROW_S
    rows, now_s = math.ceil(window_s / row_s), time.time()
    # The reading of the present second has not come yet, which is no gap.
    end_s = now_s - 2 * FINEST_ROW_S if now_s - window_s < last_s else last_s
    return (math.ceil(max(end_s, last_s) / row_s - 0.1) - rows) * row_s, row_s, rows


def live(site: Site, reader: Lookups, query: Query) -> dict[str, Any]:
    healths, sensors = site.presence.health(), reader.sensors()
    flowing = (each for each in sensors if each.name in healths and healths[each.name].is_flowing)
    chosen = (each for each in sensors if each.name == query.sensor)
    if not (sensor := next(chosen, None) or next(flowing, None) or next(iter(sensors), None)):
        return {"sensor": None, "ranges": [], "range": 0, "spectrum": None}
    health = healths.get(sensor.name)
    ranges = _ranges(sensor.facts, _latest_tallies(reader, sensor.name, health))
    number = query.range_number if query.range_number < len(ranges) else 0
    answer = {"sensor": sensor.name, "ranges": [each._asdict() for each in ranges], "range": number}
    if not ranges:
        return answer | {"spectrum": None}
    watch, low_hz, high_hz = ranges[number]
    if max(low_hz, query.low_hz) < min(high_hz, query.high_hz):
        low_hz, high_hz = max(low_hz, query.low_hz), min(high_hz, query.high_hz)
    axis = Axis(low_hz, high_hz, query.columns)
    tallies = _latest_tallies(reader, sensor.name, health, watch)
    if not (latest := [trace for each in tallies for trace in traces_of(each) if trace.axis.overlaps(axis)]):
        return answer | {"spectrum": None}
    newest = latest[-1]
    start_s, row_s, rows = _window_s(query.window_s, newest.end_s)
    end_s = start_s + rows * row_s
    traces = [
        each
        for each in _recent_traces(site, reader, sensor.name, watch, start_s, end_s)
        if (each.unit, each.is_of_channels) == (newest.unit, newest.is_of_channels)
        and each.axis.overlaps(axis)
    ]
    marked_since_s = start_s if query.window_s <= LONGEST_MARKED_S else newest.start_s - COMMIT_S
    signals = reader.extents(sensor.name, marked_since_s, low_hz, high_hz, MOST_SIGNALS)
    return answer | {
        "low_hz": low_hz,
        "high_hz": high_hz,
        "unit": newest.unit,
        "is_of_channels": newest.is_of_channels,
        "is_current": bool(health and health.is_current),
        "spectrum": _spectrum(latest, axis),
        "waterfall": _waterfall(traces, axis, start_s, row_s, rows),
        # They come from the store, which is a little behind the spectrum.
        "signals": [
            each._asdict() | {"is_present": each.is_open or each.end_s >= newest.start_s - COMMIT_S}
            for each in signals
        ],
        "has_all_signals": query.window_s <= LONGEST_MARKED_S and len(signals) < MOST_SIGNALS,
    }
