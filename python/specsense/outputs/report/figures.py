"""Spectrum, duty cycle and occupancy over time, on one frequency axis."""

from collections.abc import Iterator

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import PcolorImage
from matplotlib.ticker import PercentFormatter

from ...analysis.duty import ratio
from ...analysis.surveys import Survey
from ...analysis.tally import Tally
from ...analysis.timeline import mean_over_channels
from ...core.units import decibels, hz_unit
from ..picture.plotting import DPI, UNSEEN, png_of, rendered, time_axis
from ..picture.raster import Raster, distant_ranges, equal_parts_hz

# A little coarser than the picture's pixels, so that no cell falls between two of them.
COLUMNS, ROWS = 1200, 540
MAX_LABELS = 40
MAX_LABEL_LENGTH = 18
INK, PEAK = "#1f5fa8", "#d9822b"


def frequency_ranges(tally: Tally) -> list[np.ndarray]:
    """The observed bands, split where a gap would take up most of a picture."""
    order = np.array([band for band in tally.order() if tally["observed_s"][band]], int)
    if not len(order):
        return []
    return [order[part] for part in distant_ranges(np.array([tally.bands[band][:2] for band in order]))]


def _densities(
    tally: Tally, bands: np.ndarray, edges_hz: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Edges, with mean and peak power per Hz: of each spectrum, and last of the bands."""
    for (low_hz, high_hz, bins), spectrum in tally.spectra.items():
        power = np.array([ratio(spectrum.power_s, spectrum.observed_s), spectrum.peak])
        yield equal_parts_hz(low_hz, high_hz, bins), power * bins / (high_hz - low_hz)
    power = np.array([ratio(tally["power_s"], tally["observed_s"]), tally["peak_power"]])
    yield edges_hz, power[:, bands] / np.diff(edges_hz).T


def _spectrum_db(tally: Tally, bands: np.ndarray, edges_hz: np.ndarray, raster: Raster) -> np.ndarray:
    *fine, coarse = _densities(tally, bands, edges_hz)
    picture = raster.paint(coarse[0], decibels(coarse[1]))
    if fine:
        detail = raster.paint(
            np.vstack([each[0] for each in fine]), decibels(np.hstack([each[1] for each in fine]))
        )
        picture = np.where(np.isnan(detail), picture, detail)
    return picture


def _label_channels(
    axes: Axes, names: list[str], centers: np.ndarray, duty: np.ndarray, width: float
) -> None:
    """The busiest first, for as long as there is room."""
    chosen: list[int] = []
    for band in np.argsort(-duty, kind="stable")[: 20 * MAX_LABELS]:
        worthy = names[band] and (duty[band] > 0 or len(names) <= MAX_LABELS)
        if worthy and all(abs(centers[band] - centers[other]) > width / 64 for other in chosen):
            chosen.append(band)
    if chosen := chosen[:MAX_LABELS]:
        labels = [
            names[b][: MAX_LABEL_LENGTH - 1] + "…" if len(names[b]) > MAX_LABEL_LENGTH else names[b]
            for b in chosen
        ]
        top = axes.secondary_xaxis("top")
        top.set_xticks(centers[chosen], labels, rotation=50, ha="left", rotation_mode="anchor", fontsize=8)


def _draw(survey: Survey, bands: np.ndarray, run_start_s: float) -> Figure:
    tally = survey.tally
    edges_hz = np.array([tally.bands[band][:2] for band in bands])
    raster = Raster(edges_hz.min(), edges_hz.max(), COLUMNS)
    scale, unit = hz_unit(np.abs(edges_hz).max())
    x = raster.edges_hz / scale
    figure = Figure((11.5, 8.6), DPI, layout="constrained")
    (spectrum, key), (bars, bar_key), (heat, trend) = figure.subplots(
        3, 2, sharex="col", width_ratios=(7, 1), height_ratios=(1.4, 1, 3.8)
    )
    mean_db, peak_db = _spectrum_db(tally, bands, edges_hz, raster)
    spectrum.stairs(peak_db, x, baseline=None, color=PEAK, linewidth=0.8, label="Peak")
    spectrum.stairs(mean_db, x, baseline=None, color=INK, linewidth=1, label="Mean")
    spectrum.set(ylabel="Power (dBFS/Hz)", xlim=(x[0], x[-1]))
    key.legend(*spectrum.get_legend_handles_labels(), loc="center left", frameon=False)

    duty = np.nan_to_num(tally.duty_cycle[bands])
    inset_hz = np.diff(edges_hz) * [0.06, -0.06]
    bars.stairs(np.nan_to_num(raster.paint(edges_hz + inset_hz, duty)), x, fill=True, color=INK)
    bars.set(ylabel="Duty cycle", ylim=(0, max(0.01, 1.05 * duty.max())))
    bars.yaxis.set_major_formatter(PercentFormatter(1))
    names = [tally.bands[band][2] for band in bands]
    _label_channels(spectrum, names, edges_hz.mean(axis=1) / scale, duty, x[-1] - x[0])

    edges_s, grid = survey.timeline.grid(ROWS)
    grid[:, tally.never_free] = np.nan
    y = time_axis(heat, edges_s, survey.timeline.dated, run_start_s)
    colours = matplotlib.colormaps["viridis"].with_extremes(bad=UNSEEN)
    picture = raster.paint(edges_hz, grid[:, bands])
    norm = PowerNorm(0.5, 0, 1)  # Most channels are used for a few percent of the time
    scale_of_colours = ScalarMappable(norm, colours)
    pixels = scale_of_colours.to_rgba(np.ma.masked_invalid(picture), bytes=True)
    heat.add_image(PcolorImage(heat, x, y, pixels, extent=(x[0], x[-1], y[0], y[-1])))  # imshow takes 50 MB
    heat.set(xlabel=f"Frequency ({unit})", ylim=(y[-1], y[0]))
    mean = np.nan_to_num(mean_over_channels(grid[:, bands]))
    trend.stairs(mean, y, orientation="horizontal", fill=True, color=INK)
    trend.set(
        xlabel="Mean occupancy", ylim=heat.get_ylim(), xlim=(0, max(0.01, 1.05 * mean.max())), yticks=[]
    )
    trend.xaxis.set_major_formatter(PercentFormatter(1))
    trend.locator_params(axis="x", nbins=3)
    figure.colorbar(
        scale_of_colours,
        bar_key.inset_axes((0.1, 0, 0.14, 1)),
        format=PercentFormatter(1, 0),
        label="Time on the air",
        ticks=(0, 0.05, 0.25, 0.5, 1),
    )
    for axes in (spectrum, bars, trend):
        axes.grid(color="#e4e6ea", linewidth=0.6)
        axes.set_axisbelow(True)
    key.axis("off")
    bar_key.axis("off")
    return figure


def picture_png(survey: Survey, bands: np.ndarray, run_start_s: float) -> bytes:
    return png_of(rendered(lambda: _draw(survey, bands, run_start_s)))
