"""Pictures of decisions and of scores."""

import os

import numpy as np
from gnuradio.specsense import BUSY
from gnuradio.specsense.core.files import written_whole
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ..simulation.framing import estimator
from ..simulation.samples import Simulation
from .cells import Cells
from .rates import CONFIDENCE, Rate
from .scores import Scores

SENSED_COLOUR, TRUE_COLOUR = "#ff5a36", "#19d3ff"


def _save(figure: Figure, path: str | os.PathLike[str]) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=100)


def plot_decisions(simulation: Simulation, cells: Cells, path: str | os.PathLike[str]) -> None:
    scene = simulation.scene
    power_db = 10 * np.log10(estimator(512).spectra(simulation.iq, 24))
    floor_db = np.median(power_db)
    figure = Figure((12, 6.5), layout="constrained")
    axes = figure.subplots()
    low_mhz, high_mhz = (scene.center_hz + np.array([-0.5, 0.5]) * scene.rate_hz) / 1e6
    extent = (low_mhz, high_mhz, len(power_db) * estimator(512).frame_samples(24) / scene.rate_hz, 0.0)
    image = axes.imshow(power_db - floor_db, "gray", aspect="auto", extent=extent, vmin=-6, vmax=18)
    figure.colorbar(image, label="dB over the median", pad=0.01)
    for (low_hz, high_hz), busy in zip(cells.bands_hz, (cells.state == BUSY).T, strict=True):
        for first, end in np.flatnonzero(np.diff(busy, prepend=False, append=False)).reshape(-1, 2):
            start_s, stop_s = cells.frames_s[first, 0], cells.frames_s[end - 1, 1]
            size = (high_hz - low_hz) / 1e6, stop_s - start_s
            axes.add_patch(Rectangle((low_hz / 1e6, start_s), *size, fill=False, color=SENSED_COLOUR, lw=1.6))
    for each in simulation.truth:
        corner = (scene.center_hz + each.low_hz) / 1e6, each.start_s
        size = (each.high_hz - each.low_hz) / 1e6, each.stop_s - each.start_s
        axes.add_patch(Rectangle(corner, *size, fill=False, color=TRUE_COLOUR, lw=1, ls="--"))
    keys = [Line2D([], [], color=SENSED_COLOUR), Line2D([], [], color=TRUE_COLOUR, ls="--")]
    figure.legend(
        keys,
        ["Bands sensed busy", "True transmissions"],
        loc="upper center",
        ncols=2,
        bbox_to_anchor=(0.5, 1.005),
        frameon=False,
    )
    axes.set(xlabel="Frequency (MHz)", ylabel="Time (s)", title=" ")
    _save(figure, path)


def _with_intervals(axes: Axes, rates: dict[float, Rate], colour: str) -> None:
    if rates:
        axes.plot(list(rates), [rate.share for rate in rates.values()], "o-", color=colour, ms=4)
        low, high = np.transpose([rate.interval for rate in rates.values()])
        axes.fill_between(list(rates), low, high, color=colour, alpha=0.15, lw=0)


def plot_scores(all_scores: list[Scores], pfa: float, path: str | os.PathLike[str]) -> None:
    figure = Figure((13, 7.6), layout="constrained")
    grid = figure.subplots(2, 3)
    (detected, unknown, missed), (roc, reliability, boxes) = grid
    by_answer = {"busy": detected, "unknown": unknown, "free": missed}
    reliability.plot([0, 1], [0, 1], color="gray", ls=":")
    for index, scores in enumerate(all_scores):
        colour = f"C{index}"
        for answer, axes in by_answer.items():
            steps = scores.when_busy_by_snr_db.items()
            _with_intervals(axes, {snr_db: getattr(answers, answer) for snr_db, answers in steps}, colour)
        roc.plot(*scores.roc.T, color=colour)
        roc.plot(scores.false_alarms, scores.pd, "o", color=colour)
        reliability.plot(*scores.reliability[:, :2].T, "o-", color=colour, ms=4)
        _with_intervals(boxes, scores.boxes.recall_by_snr_db if scores.boxes else {}, colour)
    for title, axes in zip(("detected", "called unknown", "called free"), by_answer.values(), strict=True):
        axes.set(title=f"Busy cells {title}", xlabel="SNR in the band (dB)", ylabel="Share")
    roc.set(title="ROC (dots: as set)", xlabel="False alarms", ylabel="PD", xscale="log", xlim=(1e-4, 1))
    reliability.set(title="Calibration", xlabel="Probability given", ylabel="Share that was busy")
    boxes.set(title="Signals found as boxes", xlabel="SNR of the signal (dB)", ylabel="Recall")
    if not boxes.lines:
        boxes.set_axis_off()
        boxes.set_title("")
    for axes in grid.flat:
        axes.set_ylim(-0.02, 1.02)
        axes.grid(alpha=0.3)
    keys = [Line2D([], [], color=f"C{index}") for index in range(len(all_scores))]
    names = [f" {scores.model}".replace("$", r"\$") for scores in all_scores]  # A leading "_" would hide it
    detected.legend(keys, names, loc="lower right")
    figure.suptitle(f"At a false-alarm rate of {pfa:g}, with {CONFIDENCE:.0%} confidence intervals shaded")
    _save(figure, path)
