"""The page's tables of channels, of sensors and of alerts."""

import math

import numpy as np

from ...analysis.merging import with_whole_counts
from ...analysis.surveys import Survey
from ...analysis.timeline import BusyHour
from ...core.units import counted, hz_unit
from .. import wording
from ..base import ListedAlert
from ..level_wording import level_columns
from .markup import Column, in_decibels, row, rows_within, table

MAX_SENSOR_COLUMNS = 6
MAX_ALERTS_BYTES = 300_000  # About a thousand


def _duty_at(sensor: Survey, whole: Survey) -> list[float]:
    duty = dict(zip(sensor.tally.bands, sensor.tally.figures()["duty_cycle"].tolist(), strict=True))
    return [duty.get(band, math.nan) for band in whole.tally.bands]


def channel_table(whole: Survey, sensors: list[Survey], hour: BusyHour, most_bytes: int) -> str:
    """Channels that were never observed come last, and are hidden until they are asked for."""
    tally = with_whole_counts(whole.tally)
    figures = tally.figures() | tally.calibrated_figures()
    low_hz, high_hz = np.array([band[:2] for band in tally.bands]).T
    scale, unit = hz_unit(max(-low_hz.min(), high_hz.max()))
    center_hz, width_hz = (low_hz + high_hz) / 2, high_hz - low_hz
    decimals = wording.hz_decimals(center_hz.tolist(), width_hz.min(), scale)
    width_scale, width_unit = hz_unit(width_hz.min())
    names = [band[2] for band in tally.bands]
    columns: list[Column] = [("Channel", names, str)] if any(names) else []
    columns += [
        (f"Centre {unit}", center_hz / scale, lambda value: f"{value:.{decimals}f}"),
        (f"Width {width_unit}", width_hz / width_scale, lambda value: f"{value:.5g}"),
        ("Duty cycle", figures["duty_cycle"], wording.percent),
    ]
    if 1 < len(sensors) <= MAX_SENSOR_COLUMNS:
        columns += [(f"At {each.name}", _duty_at(each, whole), wording.percent) for each in sensors]
    if np.isfinite(hour.start_s).any():
        columns += [
            ("Busy hour from", hour.start_s, lambda value: wording.moment(value, tally.dated, "minutes")),
            ("In busy hour", hour.duty_cycle, wording.percent),
        ]
    columns.append(("Times on", figures["on_count"], lambda value: f"{value:.0f}"))
    lengths = {"Mean on": "mean_on_s", "Longest on": "longest_on_s", "Mean off": "mean_off_s"}
    lengths |= {"Longest off": "longest_off_s", "Watched": "watched_s", "Frame": "frame_s"}
    if (figures["watched_s"] < 0.99 * figures["observed_s"]).any():
        lengths["Revisit"] = "revisit_s"
    levels = level_columns(figures["power_db"], figures.get("power_dbm"), figures.get("field_dbuv_m"))
    if len(sensors) > 1:
        levels = {heading: values for heading, values in levels.items() if not np.isnan(values).all()}
    columns += [(heading, figures[key], wording.length) for heading, key in lengths.items()]
    columns += [
        *((heading, values, in_decibels) for heading, values in levels.items()),
        ("Peak SNR dB", figures["peak_snr_db"], in_decibels),
    ]

    unseen = tally["observed_s"] == 0
    rows = rows_within(
        most_bytes,
        np.lexsort((-np.nan_to_num(figures["duty_cycle"], nan=-1), unseen)).tolist(),
        lambda band: row(columns, band, " class=unseen hidden" if unseen[band] else ""),
    )
    order = sorted((band for band in tally.order() if band in rows), key=lambda band: bool(unseen[band]))
    parts = []
    if hidden := int(unseen[order].sum()):
        parts.append(
            f"<label><input id=unseen type=checkbox> Show {counted(hidden, 'channel')} "
            "with no observation</label>"
        )
    if len(rows) < len(names):
        parts.append(f"<p>The {len(rows)} busiest of {len(names)} channels; --stats writes them all.</p>")
    return "".join(parts) + table("id=channels", columns, map(rows.__getitem__, order))


def sensor_table(sensors: list[Survey], places: dict[str, str]) -> str:
    columns: list[Column] = [
        ("Sensor", [each.name for each in sensors], str),
        ("Time", [wording.span(each) for each in sensors], str),
        ("Frame", [wording.frame_length(each) for each in sensors], str),
        ("Channels observed", [int((each.tally["observed_s"] > 0).sum()) for each in sensors], "{}".format),
        ("Mean occupancy", [each.tally.mean_duty_cycle for each in sensors], wording.percent),
    ]
    if places:
        columns.insert(1, ("Place", [places.get(each.name, "") for each in sensors], str))
    return table("id=sensors", columns, (row(columns, index) for index in range(len(sensors))))


def alert_table(alerts: list[ListedAlert], names_sensors: bool) -> str:
    """The latest first."""
    if not alerts:
        return "<p>No alert was raised in this time.</p>"
    columns: list[Column] = [
        ("Time UTC", [each.time_s for each in alerts], lambda time_s: wording.moment(time_s, True)),
        ("What happened", [each.text for each in alerts], str),
        ("Kind", [each.kind.replace("_", " ").capitalize() for each in alerts], str),
    ]
    if names_sensors:
        columns.append(("Sensor", [each.sensor for each in alerts], str))
    if any(each.recording for each in alerts):
        columns.append(("Recording", [each.recording for each in alerts], str))
    rows = rows_within(MAX_ALERTS_BYTES, range(len(alerts)), lambda index: row(columns, index))
    remark = (
        f"<p>The latest {len(rows)} of {len(alerts)}; --to chooses earlier ones.</p>"
        if len(rows) < len(alerts)
        else ""
    )
    return remark + table("id=alerts", columns, rows.values())
