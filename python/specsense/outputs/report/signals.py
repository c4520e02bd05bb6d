"""The page's spectrograms, each beside a table of the signals that are boxed on it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from html import escape

import numpy as np

from ...core.times import format_time
from ...core.units import hz_unit, without_minus_zero
from .. import wording
from ..level_wording import levels_of
from ..picture.air import Air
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
from .markup import Column, image, in_decibels, row, rows_within, table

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


def _columns(panel: Panel) -> list[Column]:
    signals = [box.heard.signal for box in panel.boxes]
    starts_s = [each.start_s for each in signals]
    step_s = min(each.step_s for each in signals)
    decimals = _decimals(step_s)
    start: Column = ("Start s", starts_s, _fixed(decimals))
    if panel.dated:
        with_date = panel.span_s[0] // DAY_S != panel.span_s[1] // DAY_S
        start = ("Start UTC", starts_s, partial(_clock, decimals=decimals, with_date=with_date))
    elif panel.span_s[1] < 1:  # As on the picture's axis
        start = ("Start ms", [1e3 * each for each in starts_s], _fixed(_decimals(1e3 * step_s)))
    scale, unit = hz_unit(max(map(abs, panel.span_hz)))
    widths_hz = [each.bandwidth_hz for each in signals]
    width_scale, width_unit = hz_unit(min(widths_hz))
    column_hz = (panel.span_hz[1] - panel.span_hz[0]) / COLUMNS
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
    boxes, columns = panel.boxes, _columns(panel)
    rows = rows_within(
        MAX_TABLE_BYTES,
        range(len(boxes)),
        lambda index: row(columns, index, f" tabindex=-1 data-box={_place(boxes[index])}"),
    )
    in_time = sorted(rows, key=lambda index: (boxes[index].heard.signal.start_s, boxes[index].left))
    remark = f"<p>The {len(rows)} strongest; --events writes them all.</p>" if len(rows) < len(boxes) else ""
    return remark + table("class=signals", columns, map(rows.__getitem__, in_time))


def signal_sections(air: Air, names_sensors: bool) -> Iterator[str]:
    for panel in air.panels():
        subject = f"{panel.sensor}, {range_words(panel)}" if names_sensors else range_words(panel)
        picture = image(png_of(panel_image(panel)), f"Spectrogram: {subject}", (WIDTH, HEIGHT))
        grey = " Grey was not observed." if np.isnan(panel.density_db).any() else ""
        yield (
            f"<section class=air><figure><div class=picture>{picture}<div class=mark hidden></div></div>"
            f"<figcaption>{escape(subject)}. {box_words(panel)}.{grey}{hatch_words(panel)}"
            f"</figcaption></figure><div class=list>{_table(panel)}</div></section>"
        )
