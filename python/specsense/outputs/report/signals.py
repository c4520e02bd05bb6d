"""The page's spectrograms, beside tables of the signals that are boxed on them."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from html import escape

import numpy as np

from ...core.records import Signal
from ...core.times import format_time
from ...core.units import hz_unit, without_minus_zero
from .. import wording
from ..level_wording import levels_of
from ..picture.air import MAX_NAMED_HEARERS, Air, Kept
from ..picture.drawing import (
    BOX_GAP,
    HEIGHT,
    LEFT,
    TOP,
    WIDTH,
    box_words,
    hatch_words,
    panel_image,
    range_words,
)
from ..picture.panels import COLUMNS, Box, Panel
from ..picture.plotting import png_of
from .markup import Column, image, in_decibels, row, rows_within, size_of, table

MAX_TABLE_BYTES = 1_700_000  # Enough for every signal that is kept, unless their channels have long names
MAX_NAME_LENGTH = 40
DAY_S = 86_400


def _decimals(resolution: float) -> int:
    """Of a number that is known so finely."""
    return min(max(math.ceil(-math.log10(max(resolution, 1e-9))), 0), 6)


def _fixed(decimals: int) -> Callable[[float], str]:
    return lambda value: f"{without_minus_zero(value, decimals):.{decimals}f}"


def _clock(time_s: float, decimals: int, with_date: bool) -> str:
    date, time = format_time(round(time_s, decimals)).removesuffix("Z").split("T")
    time = time[: len("00:00:00.") + decimals].removesuffix(".")
    return f"{date} {time}" if with_date else time


def _columns(
    signals: list[Signal], dated: bool, span_s: tuple[float, float], span_hz: tuple[float, float]
) -> list[Column]:
    starts_s = [each.start_s for each in signals]
    step_s = min(each.step_s for each in signals)
    decimals = _decimals(step_s)
    start: Column = ("Start s", starts_s, _fixed(decimals))
    if dated:
        first_s = min(span_s[0], *starts_s)  # A signal may have begun long before the picture
        with_date = first_s // DAY_S != span_s[1] // DAY_S
        start = ("Start UTC", starts_s, partial(_clock, decimals=decimals, with_date=with_date))
    elif span_s[1] < 1:  # As on the picture's axis
        start = ("Start ms", [1e3 * each for each in starts_s], _fixed(_decimals(1e3 * step_s)))
    scale, unit = hz_unit(max(map(abs, span_hz)))
    widths_hz = [each.bandwidth_hz for each in signals]
    width_scale, width_unit = hz_unit(min(widths_hz))
    column_hz = (span_hz[1] - span_hz[0]) / COLUMNS
    center_decimals = _decimals(min(min(widths_hz) / 10, column_hz) / scale)
    width_decimals = _decimals(min(widths_hz) / 10 / width_scale)
    columns: list[Column] = [
        start,
        ("Length", [each.duration_s for each in signals], wording.length),
        (f"Centre {unit}", [each.center_hz / scale for each in signals], _fixed(center_decimals)),
        (
            f"Bandwidth {width_unit}",
            [hz / width_scale for hz in widths_hz],
            _fixed(width_decimals),
        ),
        *((heading, values, in_decibels) for heading, values in levels_of(signals).items()),
        ("SNR dB", [each.snr_db for each in signals], in_decibels),
    ]
    if any(each.channels for each in signals):
        names = [wording.listed([name[:MAX_NAME_LENGTH] for name in each.channels]) for each in signals]
        columns.append(("Channels", names, str))
    return columns


def _place(box: Box) -> str:
    """Left, top, right and bottom of the box's line, in the image's pixels."""
    reach = BOX_GAP + 1
    left, right = LEFT + box.left - reach, LEFT + box.right + reach
    return f"{left},{TOP + box.top - reach},{right},{TOP + box.bottom + reach}"


def _table(panel: Panel) -> str:
    if not panel.boxes:
        return "<p>No signal was found here.</p>"
    boxes = panel.boxes
    columns = _columns([box.heard.signal for box in boxes], panel.dated, panel.span_s, panel.span_hz)
    rows = rows_within(
        MAX_TABLE_BYTES,
        range(len(boxes)),
        lambda index: row(columns, index, f" tabindex=-1 data-box={_place(boxes[index])}"),
    )
    in_time = sorted(rows, key=lambda index: (boxes[index].heard.signal.start_s, boxes[index].left))
    remark = f"<p>The {len(rows)} strongest; --events writes them all.</p>" if len(rows) < len(boxes) else ""
    return remark + table("class=signals", columns, map(rows.__getitem__, in_time))


def _figure(panel: Panel, subject: str) -> str:
    picture = image(png_of(panel_image(panel)), f"Spectrogram: {subject}", (WIDTH, HEIGHT))
    grey = " Grey was not observed." if np.isnan(panel.density_db).any() else ""
    return (
        f"<figure><div class=picture>{picture}<div class=mark hidden></div></div>"
        f"<figcaption>{escape(subject)}. {box_words(panel)}.{grey}{hatch_words(panel)}</figcaption></figure>"
    )


def signal_sections(air: Air) -> Iterator[str]:
    """One sensor's: each panel with its own table."""
    for panel in air.panels():
        figure = _figure(panel, range_words(panel))
        yield f"<section class=air>{figure}<div class=list>{_table(panel)}</div></section>"


def _hearers(kept: Kept) -> str:
    named = kept.event.best_of_each_sensor()[:MAX_NAMED_HEARERS]
    names = [
        name[:MAX_NAME_LENGTH]
        + ("" if signal.snr_db is None else f"\u00a0({without_minus_zero(signal.snr_db, 0):.0f})")
        for name, signal in named
    ]
    more = kept.sensor_count - len(named)
    return ", ".join(names) + (f" and {more} more" if more else "")


def _shared_table(air: Air, places: dict[int, str]) -> str:
    """`places` has each box, by the `id` of what was heard."""
    kept = air.kept
    if not kept:
        return "<p>No signal was found.</p>"
    dated = any(each.event.signal.time for each in kept)
    kept = [each for each in kept if bool(each.event.signal.time) == dated]
    signals = [each.event.signal for each in kept]
    span_s = min(each.start_s for each in signals), max(each.end_s for each in signals)
    span_hz = min(each.low_hz for each in signals), max(each.high_hz for each in signals)
    columns = [
        *_columns(signals, dated, span_s, span_hz),
        ("Heard by (SNR dB)", list(map(_hearers, kept)), str),
    ]

    def row_of(index: int) -> str:
        boxes = " ".join(places[id(heard)] for heard in kept[index].event.hearings if id(heard) in places)
        return row(columns, index, f' tabindex=-1 data-box="{boxes}"')

    rows = rows_within(MAX_TABLE_BYTES, range(len(kept)), row_of)
    in_time = sorted(rows, key=lambda index: (signals[index].start_s, signals[index].low_hz))
    remark = "Each transmission is listed once, as the sensor with the best SNR measured it."
    if len(rows) < air.signal_count:
        remark += f" These are {len(rows)} of the strongest; --events writes them all."
    return f"<p>{remark}</p>" + table("class=signals", columns, map(rows.__getitem__, in_time))


def shared_section(air: Air, most_bytes: int) -> str:
    """Several sensors': each panel with its own boxes, beside one table."""
    figures, places = "", dict[int, str]()
    for number, panel in enumerate(air.panels()):
        figure = _figure(panel, f"{panel.sensor}, {range_words(panel)}")
        if size_of(figures) + size_of(figure) > most_bytes:
            figures += "<p>Further pictures are left out, to keep this page small.</p>"
            break
        figures += figure
        places |= {id(box.heard): f"{_place(box)},{number}" for box in panel.boxes}
    listed = f"<div class=list>{_shared_table(air, places)}</div>"
    return f'<section class="air shared">{figures and f"<div>{figures}</div>"}{listed}</section>'
