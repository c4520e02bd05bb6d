"""The station's figures for Prometheus. The number of series is bounded."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ... import BUSY, FREE, __version__
from ...analysis.tally import Tally
from .lookups import Lookups
from .site import Site

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MOST_CHANNELS, MOST_SENSORS = 2000, 1000
DUTY_SPAN_S = 300  # Prometheus takes a series to be stale after as long
_STATE_VALUES = {BUSY: 1.0, FREE: 0.0}


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"specsense_{name}", meaning, value)


def _sensor_metrics(site: Site, reader: Lookups) -> Iterator[Metric]:
    healths, sensors = site.presence.health(), reader.sensors()
    families = {
        name: kind(f"specsense_sensor_{name}", meaning, labels=["sensor"])
        for kind, name, meaning in (
            (GaugeMetricFamily, "up", "1 while the sensor's samples flow"),
            (GaugeMetricFamily, "last_seen_timestamp_seconds", "The end of its latest reading"),
            (CounterMetricFamily, "dropped_frames", "Frames dropped because sensing fell behind"),
            (CounterMetricFamily, "gaps", "Gaps in its samples"),
            (CounterMetricFamily, "reopenings", "Times that its radio was opened again"),
            (CounterMetricFamily, "lost_messages", "Its messages that never reached the hub"),
        )
    }
    for sensor in sensors[:MOST_SENSORS]:
        values = {key: sensor.facts.get(key) for key in ("reopenings", "lost_messages")}
        values |= {"up": 0, "last_seen_timestamp_seconds": sensor.last_seen_s}
        if health := healths.get(sensor.name):
            values |= {"up": health.is_flowing, "dropped_frames": health.dropped_frames, "gaps": health.gaps}
        for name, value in values.items():
            if isinstance(value, int | float):
                families[name].add_metric([sensor.name], value)
    yield from families.values()
    yield _gauge("sensors", f"Sensors in the store. The first {MOST_SENSORS} have series", len(sensors))


def _channel_metrics(site: Site, reader: Lookups) -> Iterator[Metric]:
    tally, states = reader.tally(time.time() - DUTY_SPAN_S), site.presence.states()
    tally.add(Tally(list(states)))
    labels = ["low_hz", "high_hz", "name"]
    duty = GaugeMetricFamily(
        "specsense_channel_duty_cycle", "Share of the last five minutes on the air, or NaN", labels=labels
    )
    state = GaugeMetricFamily(
        "specsense_channel_state", "1 if it is busy now, 0 if it is free, NaN if unknown", labels=labels
    )
    duty_cycles = tally.duty_cycle.tolist()
    for column in tally.order()[:MOST_CHANNELS]:
        band = low_hz, high_hz, name = tally.bands[column]
        values = [f"{low_hz:.15g}", f"{high_hz:.15g}", name]
        duty.add_metric(values, duty_cycles[column])
        state.add_metric(values, _STATE_VALUES.get(states.get(band, -1), math.nan))
    yield from (duty, state)
    yield _gauge(
        "channels", f"Channels watched lately. The lowest {MOST_CHANNELS} have series", len(tally.bands)
    )


def _station_metrics(site: Site, reader: Lookups) -> Iterator[Metric]:
    build = GaugeMetricFamily("specsense_build_info", "The version of specsense", labels=["version"])
    build.add_metric([__version__], 1)
    usage = reader.usage()
    yield build
    yield _gauge("store_used_bytes", "What the store holds", usage.used_bytes)
    yield _gauge("store_limit_bytes", "The size within which the store is kept", usage.limit_bytes)
    yield _gauge("stored_alerts", "Alerts in the store", reader.alert_count())
    alerts = CounterMetricFamily("specsense_alerts", "Alerts raised since the start", labels=["kind"])
    for kind, count in site.raised_alerts.items():
        alerts.add_metric([kind], count)
    yield alerts
    for name, total in site.counters().items():
        yield CounterMetricFamily(f"specsense_hub_{name}", f"The hub's count since its start: {name}", total)


@dataclass(eq=False)
class _Collector(Collector):
    site: Site
    reader: Lookups

    def collect(self) -> Iterator[Metric]:
        for family in (_station_metrics, _sensor_metrics, _channel_metrics):
            yield from family(self.site, self.reader)


def metrics(site: Site, reader: Lookups) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(site, reader))
    return generate_latest(registry)
