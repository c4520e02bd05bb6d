"""The page's tables. Each cell holds the number that it sorts by."""

import math
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import numpy as np

from ...analysis.surveys import Survey
from ...analysis.timeline import BusyHour
from ...core.units import hz_unit
from .. import wording

MAX_TABLE_BYTES = 4_500_000
MAX_SENSOR_COLUMNS = 6

Column = tuple[str, Any, Callable[[Any], str]]  # Heading, values, and how to write one


def _cell(value: Any, write: Callable[[Any], str]) -> str:
    if isinstance(value, str):
        return f"<td class=t>{escape(value)}"
    return (
        f"<td data-v={value:.12g}>{escape(write(value))}" if math.isfinite(value) else f"<td>{write(value)}"
    )


def _row(columns: list[Column], index: int) -> str:
    return "<tr>" + "".join(_cell(values[index], write) for _, values, write in columns) + "</tr>\n"


def _table(name: str, columns: list[Column], rows: Iterable[str]) -> str:
    head = "".join(
        f"<th scope=col{' class=t' if write is str else ''}><button>{escape(heading)}</button></th>"
        for heading, _, write in columns
    )
    body = "".join(rows)
    return f"<div class=wide><table id={name}><thead><tr>{head}</tr></thead><tbody>{body}</table></div>"


def _decibels(value: float) -> str:
    return wording.NOTHING if math.isnan(value) else f"{value:.1f}"


def _duty_at(sensor: Survey, whole: Survey) -> list[float]:
    duty = dict(zip(sensor.tally.bands, sensor.tally.figures()["duty_cycle"].tolist(), strict=True))
    return [duty.get(band, math.nan) for band in whole.tally.bands]


def channel_table(whole: Survey, sensors: list[Survey], hour: BusyHour) -> str:
    tally, figures = whole.tally, whole.tally.figures()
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
    columns += [(heading, figures[key], wording.length) for heading, key in lengths.items()]
    columns += [
        ("Power dBFS", figures["power_db"], _decibels),
        ("Peak SNR dB", figures["peak_snr_db"], _decibels),
    ]

    rows, size = {}, 0
    for band in np.argsort(-np.nan_to_num(figures["duty_cycle"], nan=-1), kind="stable").tolist():
        rows[band] = _row(columns, band)
        size += len(rows[band].encode())
        if size > MAX_TABLE_BYTES:
            break
    table = _table("channels", columns, (rows[band] for band in tally.order() if band in rows))
    if len(rows) < len(names):
        return f"<p>The {len(rows)} busiest of {len(names)} channels; --stats writes them all.</p>{table}"
    return table


def sensor_table(sensors: list[Survey]) -> str:
    columns: list[Column] = [
        ("Sensor", [each.name for each in sensors], str),
        ("Time", [wording.span(each) for each in sensors], str),
        ("Frame", [wording.frame_length(each) for each in sensors], str),
        ("Channels observed", [int((each.tally["observed_s"] > 0).sum()) for each in sensors], "{}".format),
        ("Mean occupancy", [each.tally.mean_duty_cycle for each in sensors], wording.percent),
    ]
    return _table("sensors", columns, (_row(columns, index) for index in range(len(sensors))))
