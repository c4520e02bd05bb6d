"""The live view of one range of one sensor: its spectrum, its waterfall and its signals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...analysis.emitters import mismatch
from ...analysis.tally import Tally
from ...core.records import Signal
from ..store.periods import MINUTE_S
from .lookups import Extent, Lookups
from .presence import Health, watches_in
from .query import Query
from .site import Site
from .traces import Axis, Trace, between, channel_axes, traces_of
from .waterfall import waterfall

MOST_SIGNALS = 500  # More marks would hide the waterfall
LONGEST_MARKED_S = 600.0  # In a longer window marks would be specks, so only the present signals are given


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


def _told_signals(health: Health | None, newest: Trace) -> list[Signal]:
    """Those of the reading itself, which the store may not have saved yet."""
    readings = [each for each in (health.latest if health else ()) if each.tally.end_s == newest.end_s]
    return [signal for each in readings for signal in each.signals or () if signal.phase != "merged"]


def _present(signals: Sequence[Signal | Extent], axis: Axis) -> list[dict[str, float]]:
    """Bursts on one frequency count once."""
    kept: list[dict[str, float]] = []
    for signal in sorted(signals, key=lambda each: each.center_hz):
        is_inside = (
            axis.low_hz - signal.bandwidth_hz / 2 < signal.center_hz < axis.high_hz + signal.bandwidth_hz / 2
        )
        place = {"center_hz": signal.center_hz, "bandwidth_hz": signal.bandwidth_hz}
        if is_inside and not (kept and mismatch(*kept[-1].values(), *place.values()) <= 1):
            kept.append(place)
    return kept[:MOST_SIGNALS]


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
    picture = waterfall(
        site.history.traces(sensor.name), reader, sensor.name, watch, newest, axis, query.window_s
    )
    marked_since_s = picture["start_s"] if query.window_s <= LONGEST_MARKED_S else newest.start_s
    signals = reader.extents(sensor.name, marked_since_s, low_hz, high_hz, MOST_SIGNALS)
    present = [each for each in signals if each.is_open or each.end_s >= newest.start_s]
    return answer | {
        "low_hz": low_hz,
        "high_hz": high_hz,
        "unit": newest.unit,
        "is_of_channels": newest.is_of_channels,
        "is_current": bool(health and health.is_current),
        "spectrum": _spectrum(latest, axis),
        "waterfall": picture,
        "present": _present(_told_signals(health, newest) or present, axis),
        "signals": [each._asdict() for each in signals],
        "has_all_signals": query.window_s <= LONGEST_MARKED_S and len(signals) < MOST_SIGNALS,
    }
