"""What all figures share: their style, the time axis, and the way to a small PNG file."""

import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ...core.levels import Reference
from .. import wording

DPI = 150
CLOCK_AXIS_S = 120  # A longer picture is labelled with the time of day
UNSEEN = "#c9ccd1"
STYLE: Any = {"font.size": 9, "axes.formatter.useoffset": False, "text.parse_math": False, "timezone": "UTC"}


def time_axis(axes: Axes, edges_s: np.ndarray, dated: bool, run_start_s: float) -> np.ndarray:
    """Labels the axis, and gives the edges in its units. Seconds count from the run's start."""
    span_s = edges_s[-1] - edges_s[0]
    if dated and span_s > CLOCK_AXIS_S:
        locator = dates.AutoDateLocator(maxticks=13)
        axes.yaxis.set_major_locator(locator)
        formatter = dates.ConciseDateFormatter(locator, show_offset=False)
        formatter.formats[-1] = formatter.zero_formats[-1] = "%H:%M:%S"  # In place of bare seconds
        formatter.formats[2] = formatter.zero_formats[2] = "%b-%d"  # A bare day could be taken for an hour
        axes.yaxis.set_major_formatter(formatter)
        axes.set_ylabel(f"Time (UTC), from {wording.moment(edges_s[0], True, 'minutes')}")
        return dates.date2num(np.datetime64("1970-01-01")) + edges_s / 86400
    origin_s = 0.0
    if dated:  # Long after the run's start, the numbers would have too many digits
        origin_s = run_start_s if abs(edges_s[0] - run_start_s) < CLOCK_AXIS_S else math.floor(edges_s[0])
    scale, unit = (
        (3600.0, "Hours") if span_s > 7200 else (60.0, "Minutes") if span_s > 300 else (1.0, "Seconds")
    )
    if edges_s[-1] - origin_s < 1:
        scale, unit = 1e-3, "Milliseconds"
    origin = wording.moment(round(origin_s, 3), True, "milliseconds").removesuffix(".000")
    axes.set_ylabel(f"{unit} after {origin} UTC" if dated else f"{unit} from the start")
    return (edges_s - origin_s) / scale


def power_label(reference: Reference) -> str:
    gain = "" if reference.gain_db is None else f", gain {reference.gain_db:g} dB"
    return f"Power ({reference.unit}/Hz{gain})"


def rendered(draw: Callable[[], Figure]) -> Image.Image:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The report's tables have the names that the font lacks
        canvas = FigureCanvasAgg(draw())
        canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def png_of(image: Image.Image) -> bytes:
    """With a palette, so that even pure noise takes no more than a byte a pixel."""
    file = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(file, "PNG")
    return file.getvalue()
