"""The API's answers, as JSON holds them. NaN is written as null."""

import time
from typing import Any
from urllib.parse import quote

import numpy as np
from msgspec.structs import asdict

from ... import STATE_NAMES, UNKNOWN, __version__
from ...analysis.tally import Tally
from ...core.times import format_time
from ..store.periods import DAY_S
from ..store.rows import Alert, Event, Hearing, Sensor
from .downloads import recording_files
from .lookups import Lookups
from .presence import Health
from .query import Query
from .site import Site

API_VERSION = 1
Row = dict[str, Any]
_CHANNEL_FIGURES = (
    *("duty_cycle", "observed_s", "on_count", "longest_on_s"),
    *("power_db", "peak_power_db", "snr_db", "peak_snr_db"),
)
_HEARING_KEYS = ("snr_db", "peak_snr_db", "power_db", "gain_db", "power_dbm", "field_dbuv_m")
_FACTS = (
    *("place", "latitude", "longitude", "device", "trouble", "reopenings", "connection"),
    *("lost_messages", "learning_left_s", "watches"),
)


def utc(time_s: float | None) -> str | None:
    try:
        return None if time_s is None else format_time(time_s)
    except (OverflowError, ValueError):  # Infinite, or beyond the calendar
        return None


def _with_dates(row: Row, **keys: str) -> Row:
    """Each keyword is the name of a date, and its value the key of the seconds that it replaces."""
    return {name: utc(row.pop(key)) for name, key in keys.items()} | row


def emitters(site: Site, reader: Lookups, query: Query) -> list[Row]:
    return [
        _with_dates(asdict(each), first_seen="first_seen_s", last_seen="last_seen_s")
        for each in reader.chosen_emitters(query)
    ]


def _hearing(hearing: Hearing) -> Row:
    return {"sensor": hearing.sensor} | {key: getattr(hearing.signal, key) for key in _HEARING_KEYS}


def _event(event: Event) -> Row:
    row = _with_dates(asdict(event), start="start_s", end="end_s")
    return row | {
        "duration_s": round(event.end_s - event.start_s, 6),
        "channels": event.hearings[0].signal.channels if event.hearings else [],
        "hearings": list(map(_hearing, event.hearings)),
    }


def events(site: Site, reader: Lookups, query: Query) -> list[Row]:
    return list(map(_event, reader.chosen_events(query)))


def _alert(site: Site, alert: Alert) -> Row:
    files = [f"recordings/{quote(name)}" for name in recording_files(site, alert.recording)]
    return _with_dates(asdict(alert), time="time_s") | {"recording_files": files}


def alerts(site: Site, reader: Lookups, query: Query) -> list[Row]:
    return [_alert(site, each) for each in reader.chosen_alerts(query)]


def channels(site: Site, reader: Lookups, query: Query) -> list[Row]:
    tally, states = reader.tally(query.start_s, query.end_s, query.sensor), site.presence.states(query.sensor)
    if query.start_s <= time.time() < query.end_s:  # Those that are so new that they have not been saved yet
        tally.add(Tally(list(states)))
    figures, order = tally.figures(), query.channels_of(tally)[: query.limit]
    figures = {key: figures[key] for key in _CHANNEL_FIGURES} | tally.calibrated_figures()
    columns = {
        key: np.round(values[order], 2 if "_db" in key else 6).tolist() for key, values in figures.items()
    }
    rows = []
    for column, *values in zip(order, *columns.values(), strict=True):
        band = low_hz, high_hz, name = tally.bands[column]
        state = STATE_NAMES[states.get(band, UNKNOWN)]
        rows.append({"name": name, "low_hz": low_hz, "high_hz": high_hz, "state": state})
        rows[-1].update(zip(columns, values, strict=True))
    return rows


def _sensor(sensor: Sensor, health: Health | None) -> Row:
    latest = health.latest if health else []
    frames = sum(each.tally.frames for each in latest)
    return {
        "name": sensor.name,
        "is_flowing": bool(health and health.is_flowing),
        "is_current": bool(health and health.is_current),
        "first_seen": utc(sensor.first_seen_s),
        "last_seen": utc(sensor.last_seen_s),
        "dropped_frames": health.dropped_frames if health else None,
        "gaps": health.gaps if health else None,
        "clipped_share": sum(each.tally.clipped_frames for each in latest) / frames if frames else None,
    } | {key: sensor.facts.get(key) for key in _FACTS}


def sensors(site: Site, reader: Lookups, query: Query) -> list[Row]:
    def is_chosen(sensor: Sensor) -> bool:
        is_earlier = sensor.last_seen_s is not None and sensor.last_seen_s < query.start_s
        is_later = sensor.first_seen_s is not None and sensor.first_seen_s >= query.end_s
        return query.sensor in (None, sensor.name) and not is_earlier and not is_later

    health = site.presence.health()
    return [_sensor(each, health.get(each.name)) for each in reader.sensors() if is_chosen(each)][
        : query.limit
    ]


def status(site: Site, reader: Lookups, query: Query) -> Row:
    now_s, health, usage = time.time(), site.presence.health(), reader.usage()
    troubles = (each.facts.get("trouble") for each in reader.sensors())
    return {
        "api_version": API_VERSION,
        "version": __version__,
        "title": site.title,
        "is_hub": reader.fuses,
        "now": utc(now_s),
        "last_seen": utc(reader.seen_span_s()[1]),
        "sensors": reader.sensor_names(),
        "flowing_sensors": sum(each.is_flowing for each in health.values()),
        "current_sensors": sum(each.is_current for each in health.values()),
        "trouble": None if reader.fuses else next(filter(None, troubles), None),
        "alerts_in_last_day": reader.alert_count(now_s - DAY_S),
        "store": {
            "used_bytes": usage.used_bytes,
            "limit_bytes": usage.limit_bytes,
            "oldest": {kind: utc(time_s) for kind, time_s in usage.oldest_s.items()},
        },
        "counters": site.counters(),
    }
