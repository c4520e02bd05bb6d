"""Spectrum, duty cycle and occupancy over time, on one frequency axis."""

from collections import Counter
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.image import PcolorImage
from matplotlib.ticker import PercentFormatter

from ...analysis.gains import NOT_STATED, SEVERAL, gain_mark
from ...analysis.ranges import distant_ranges
from ...analysis.surveys import Survey
from ...analysis.tally import Tally
from ...analysis.timeline import mean_over_channels
from ...core.levels import DBM, Reference, full_scale
from ...core.units import decibels, hz_unit
from ..picture.plotting import DPI, UNSEEN, png_of, power_label, rendered, time_axis
from ..picture.raster import Raster, equal_parts_hz

# A little coarser than the picture's pixels, so that no cell falls between two of them.
COLUMNS, ROWS = 1200, 540
MAX_LABELS = 40
MAX_LABEL_LENGTH = 18
INK, PEAK = "#1f5fa8", "#d9822b"
SENSOR_INKS = (INK, PEAK, "#1b8a5a", "#b0348c", "#6b5b4a", "#2aa7c9")


class Curve(NamedTuple):
    name: str
    levels_db: np.ndarray
    ink: str
    width: float = 1


def frequency_ranges(tally: Tally) -> list[np.ndarray]:
    """The observed bands, split where a gap would take up most of a picture."""
    order = np.array([band for band in tally.order() if tally["observed_s"][band]], int)
    if not len(order):
        return []
    return [order[part] for part in distant_ranges(np.array([tally.bands[band][:2] for band in order]))]


def _band_levels(tally: Tally, bands: np.ndarray) -> tuple[Reference, np.ndarray]:
    """Their means and peaks: in dBm, or else those in dBFS at the gain that was used the longest."""
    figures, gains_db = tally.figures() | tally.calibrated_figures(), tally.gains_db[bands]
    if "power_dbm" in figures:
        has_dbm = ~np.isnan(figures["power_dbm"][bands])
        if has_dbm.any() and (has_dbm | (gains_db == SEVERAL)).all():
            return DBM, np.array([figures["power_dbm"], figures["peak_power_dbm"]])[:, bands]
    low_hz, high_hz = tally.bands[bands[0]][0], max(tally.bands[band][1] for band in bands)
    # Channels at several gains have no level, but their spectra are kept for each gain.
    times_s: Counter[float] = Counter()
    for key, sums in tally.spectra.items():
        if key.reference != DBM and key.low_hz < high_hz and key.high_hz > low_hz:
            times_s[gain_mark(key.reference.gain_db)] += sums.observed_s.max()
    if not times_s:
        for gain_db in np.unique(gains_db[gains_db != SEVERAL]).tolist():
            times_s[gain_db] = tally["observed_s"][bands][gains_db == gain_db].sum()
    chosen_db = max(times_s, key=times_s.__getitem__, default=NOT_STATED)
    levels_db = np.array([figures["power_db"], figures["peak_power_db"]])[:, bands]
    levels_db[:, gains_db != chosen_db] = np.nan
    return full_scale(None if chosen_db == NOT_STATED else chosen_db), levels_db


def _spectrum_db(
    tally: Tally, bands: np.ndarray, edges_hz: np.ndarray, raster: Raster
) -> tuple[Reference, np.ndarray]:
    """The mean and the peak per Hz: of the spectra, and where there are none of the bands."""
    reference, levels_db = _band_levels(tally, bands)
    picture = raster.paint(edges_hz, levels_db - decibels(np.diff(edges_hz).T))
    if spectra := [each for each in tally.spectra.items() if each[0].reference == reference]:
        bins_hz = np.vstack([equal_parts_hz(*key[:3]) for key, _ in spectra])
        levels_db = np.hstack([[sums.mean_db, sums.peak_db] for _, sums in spectra])
        detail = raster.paint(bins_hz, levels_db - decibels(np.diff(bins_hz).T))
        picture = np.where(np.isnan(detail), picture, detail)
    return reference, picture


def _shortened(name: str) -> str:
    return name[: MAX_LABEL_LENGTH - 1] + "…" if len(name) > MAX_LABEL_LENGTH else name


def _sensors_curves(sensors: list[Survey], raster: Raster) -> tuple[str, list[Curve]]:
    """Each one's mean spectrum, if it is in the unit that most of them have."""
    found = []
    for sensor, ink in zip(sensors, SENSOR_INKS, strict=False):
        tally, (low_hz, high_hz) = sensor.tally, raster.edges_hz[[0, -1]]
        bands = np.array([band for part in frequency_ranges(tally) for band in part], int)
        edges_hz = np.array([tally.bands[band][:2] for band in bands]).reshape(-1, 2)
        if (inside := (edges_hz[:, 1] > low_hz) & (edges_hz[:, 0] < high_hz)).any():
            reference, (mean_db, _) = _spectrum_db(tally, bands[inside], edges_hz[inside], raster)
            found.append((reference.unit, Curve(_shortened(sensor.name), mean_db, ink)))
    units = [unit for unit, _ in found]
    common = max(units, key=units.count, default="")
    return f"Mean power\n({common}/Hz)", [curve for unit, curve in found if unit == common]


def _curves(
    tally: Tally, bands: np.ndarray, edges_hz: np.ndarray, raster: Raster, merged: list[Survey] | None
) -> tuple[str, list[Curve]]:
    """With the label of their axis. Receivers share no full scale, so many as one show only their SNR."""
    if merged:
        return _sensors_curves(merged, raster)
    if merged is None:
        reference, (mean_db, peak_db) = _spectrum_db(tally, bands, edges_hz, raster)
        label = power_label(reference).replace(", ", ",\n")
    else:
        figures, label = tally.figures(), "SNR at the best\nsensor (dB)"
        mean_db, peak_db = raster.paint(
            edges_hz, np.array([figures["snr_db"], figures["peak_snr_db"]])[:, bands]
        )
    return label, [Curve("Peak", peak_db, PEAK, 0.8), Curve("Mean", mean_db, INK)]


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
        labels = [_shortened(names[band]) for band in chosen]
        top = axes.secondary_xaxis("top")
        top.set_xticks(centers[chosen], labels, rotation=50, ha="left", rotation_mode="anchor", fontsize=8)


def _draw(survey: Survey, bands: np.ndarray, run_start_s: float, merged: list[Survey] | None) -> Figure:
    tally = survey.tally
    edges_hz = np.array([tally.bands[band][:2] for band in bands])
    raster = Raster(edges_hz.min(), edges_hz.max(), COLUMNS)
    scale, unit = hz_unit(np.abs(edges_hz).max())
    x = raster.edges_hz / scale
    figure = Figure((11.5, 8.6), DPI, layout="constrained")
    (spectrum, key), (bars, bar_key), (heat, trend) = figure.subplots(
        3, 2, sharex="col", width_ratios=(7, 1), height_ratios=(1.4, 1, 3.8)
    )
    label, curves = _curves(tally, bands, edges_hz, raster, merged)
    lines = [
        spectrum.stairs(each.levels_db, x, baseline=None, color=each.ink, linewidth=each.width)
        for each in curves
    ]
    spectrum.set(ylabel=label, xlim=(x[0], x[-1]))
    key.legend(lines, [each.name for each in curves], loc="center left", frameon=False)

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


def picture_png(survey: Survey, bands: np.ndarray, run_start_s: float, merged: list[Survey] | None) -> bytes:
    """For a survey of several sensors as one, `merged` has those whose spectra are drawn, if any."""
    return png_of(rendered(lambda: _draw(survey, bands, run_start_s, merged)))
