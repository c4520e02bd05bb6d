"""Draws a panel: its spectrogram pixel for pixel, the boxes, the axes and a colour scale."""

import math
from collections.abc import Iterable

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from ...core.units import counted, format_hz, hz_unit
from .. import wording
from .panels import COLUMNS, ROWS, Box, Panel
from .plotting import DPI, UNSEEN, png_of, power_label, rendered, time_axis

# Margins and sizes, in pixels.
LEFT, TOP, RIGHT, BOTTOM = 125, 84, 140, 76
WIDTH, HEIGHT = LEFT + COLUMNS + RIGHT, TOP + ROWS + BOTTOM
MAX_HEADING_LENGTH = 80
REMARK_POINTS, MAX_REMARK_LENGTH = 8.5, 118  # A longer remark is set smaller, to fit
HATCH_COLOUR, HATCH_PIXELS = (201, 204, 209), 12
HATCH_OPACITIES = 0.25, 0.7  # Between the lines, and on them

SHADES = 64  # More can't be told apart, and make a larger file
LEAST_RANGE_DB, MOST_RANGE_DB = 20, 90
# Beside strong signals the noise would be black, and faint signals with it. So the scale is bent, by an
# exponent of no less than this, to put the noise this far up it.
LEAST_EXPONENT, NOISE_SHARE = 0.6, 0.25
BOX_COLOUR = (60, 255, 190)  # The colour scale has no green
BOX_COLOUR_ON_PALE, PALE = (0, 150, 100), 185  # Over pixels whose mean is more than that
BOX_GAP = 2  # Pixels between a signal and its box
THIN_PIXELS = 6  # A signal no wider or longer than this could be lost under the box of another
# Lines are thinner if they would cover more than the first share of a panel, and fainter over the second.
BOLD_COVER, OPAQUE_COVER, FAINTEST = 0.1, 0.05, 0.4


def _level_scale(density_db: np.ndarray) -> PowerNorm:
    """From just under the noise to the strong signals. A few cells, such as a DC spike's, may saturate."""
    seen_db = density_db[~np.isnan(density_db)]
    floor_db, noise_db, top_db = np.percentile(seen_db, [15, 60, 99.9]).tolist()
    low_db = max(floor_db - 2, top_db - MOST_RANGE_DB)
    range_db = max(top_db - low_db, LEAST_RANGE_DB)
    share = np.clip((noise_db - low_db) / range_db, 1e-3, NOISE_SHARE)
    exponent = max(math.log(NOISE_SHARE) / math.log(share), LEAST_EXPONENT)
    return PowerNorm(exponent, low_db, low_db + range_db)


def _outlines(boxes: list[Box], line: int) -> np.ndarray:
    """Marks the pixels of the boxes' lines. A box that reaches the panel's edge is closed just inside it."""
    marked = np.zeros((ROWS, COLUMNS), bool)
    reach = BOX_GAP + line
    for box in boxes:
        part = marked[
            max(box.top - reach, 0) : box.bottom + reach, max(box.left - reach, 0) : box.right + reach
        ]
        part[:line] = part[-line:] = part[:, :line] = part[:, -line:] = True
    for box in boxes:
        if min(box.right - box.left, box.bottom - box.top) <= THIN_PIXELS:
            marked[
                max(box.top, line) : min(box.bottom, ROWS - line),
                max(box.left, line) : min(box.right, COLUMNS - line),
            ] = False
    return marked


def _boxed(pixels: np.ndarray, boxes: list[Box]) -> np.ndarray:
    marked, opacity = _outlines(boxes, line=2), 1.0
    if marked.mean() > BOLD_COVER:
        marked = _outlines(boxes, line=1)
        opacity = max(FAINTEST, OPAQUE_COVER / max(marked.mean(), OPAQUE_COVER))
    under = pixels[marked]
    colours = np.where(under.mean(axis=1, keepdims=True) > PALE, BOX_COLOUR_ON_PALE, BOX_COLOUR)
    pixels[marked] = opacity * colours + (1 - opacity) * under
    return pixels


def _hatched(pixels: np.ndarray, panel: Panel) -> np.ndarray:
    rows = np.unique([row for each in panel.unsensed_rows.values() for row in each]).astype(int)
    on_line = (rows[:, None] + np.arange(COLUMNS)) % HATCH_PIXELS < 2
    opacity = np.take(HATCH_OPACITIES, on_line.astype(int))[..., None]
    pixels[rows] = opacity * HATCH_COLOUR + (1 - opacity) * pixels[rows]
    return pixels


def hatch_words(panel: Panel) -> str:
    return f" Hatched: not sensed ({'; '.join(panel.unsensed_rows)})." if panel.unsensed_rows else ""


def range_words(panel: Panel) -> str:
    return " to ".join(format_hz(round(edge_hz), 6) for edge_hz in panel.span_hz)


def box_words(panel: Panel) -> str:
    if panel.found_in_all:
        return f"{len(panel.boxes)} of the strongest signals boxed, out of {panel.found_in_all}"
    return f"{counted(len(panel.boxes), 'signal')} boxed" if panel.boxes else "No signal was found"


def _shortened(text: str) -> str:
    text, half = " ".join(text.split()), MAX_HEADING_LENGTH // 2
    return text if len(text) <= MAX_HEADING_LENGTH else f"{text[:half]}…{text[1 - half :]}"


def _frame(panel: Panel, title: str, colours: ScalarMappable) -> Figure:
    """All but the spectrogram, for which it leaves room."""
    figure = Figure((WIDTH / DPI, HEIGHT / DPI), DPI)
    axes = figure.add_axes((LEFT / WIDTH, BOTTOM / HEIGHT, COLUMNS / WIDTH, ROWS / HEIGHT))
    scale, unit = hz_unit(max(map(abs, panel.span_hz)))
    begin, end = time_axis(axes, np.array(panel.span_s), panel.dated, panel.run_start_s)
    axes.set(xlabel=f"Frequency ({unit})", xlim=np.divide(panel.span_hz, scale), ylim=(end, begin))
    axes.locator_params(axis="x", nbins=8)
    axes.minorticks_on()
    heading = _shortened(" · ".join(filter(None, [title, panel.subject])) or range_words(panel))
    figure.text(LEFT / WIDTH, 1 - 36 / HEIGHT, heading, fontsize=10.5, fontweight="bold")
    remark = f"{box_words(panel)}. From {panel.source}; a row is {wording.length(panel.row_s)}."
    remark += hatch_words(panel)
    size = REMARK_POINTS * min(1, MAX_REMARK_LENGTH / len(remark))
    figure.text(LEFT / WIDTH, 1 - 68 / HEIGHT, remark, fontsize=size, color="#566173")
    bar = figure.add_axes(((LEFT + COLUMNS + 16) / WIDTH, BOTTOM / HEIGHT, 20 / WIDTH, ROWS / HEIGHT))
    figure.colorbar(
        colours,
        bar,
        label=power_label(panel.reference),
        format="{x:.0f}",
        ticks=MaxNLocator(steps=[1, 2, 5, 10]),
    )
    return figure


def panel_image(panel: Panel, title: str = "") -> Image.Image:
    palette = matplotlib.colormaps["magma"].resampled(SHADES).with_extremes(bad=UNSEEN)
    colours = ScalarMappable(_level_scale(panel.density_db), palette)
    image = rendered(lambda: _frame(panel, title, colours))
    pixels = colours.to_rgba(np.ma.masked_invalid(panel.density_db), bytes=True)[..., :3].copy()
    image.paste(Image.fromarray(_boxed(_hatched(pixels, panel), panel.boxes)), (LEFT, TOP))
    return image


def _notice(text: str) -> Figure:
    figure = Figure((WIDTH / DPI, 1), DPI)
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def sheet_png(panels: Iterable[Panel], title: str) -> bytes:
    """The panels in rows, in the order in which text is read."""
    images = [panel_image(panel, title) for panel in panels]
    if not images:
        return png_of(rendered(lambda: _notice("Nothing was observed.")))
    across = math.ceil(math.sqrt(len(images)))
    sheet = Image.new("RGB", (across * WIDTH, math.ceil(len(images) / across) * HEIGHT), "white")
    for index, image in enumerate(images):
        sheet.paste(image, (index % across * WIDTH, index // across * HEIGHT))
    return png_of(sheet)
