"""Pictures of decisions and of scores."""

import os

import numpy as np
from gnuradio.specsense import BUSY
from gnuradio.specsense.core.files import written_whole
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from ..simulation.samples import Simulation
from ..simulation.spectra import estimator
from .cells import Cells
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


def plot_scores(all_scores: list[Scores], pfa: float, path: str | os.PathLike[str]) -> None:
    figure = Figure((13, 4.2), layout="constrained")
    by_snr, roc, reliability = figure.subplots(1, 3)
    reliability.plot([0, 1], [0, 1], color="gray", ls=":")
    for scores in all_scores:
        label = scores.model.replace("$", r"\$")
        by_snr.plot(list(scores.pd_by_snr_db), list(scores.pd_by_snr_db.values()), "o-", label=label)
        line = roc.plot(scores.roc[:, 0], scores.roc[:, 1])[0]
        roc.plot(scores.false_alarms, scores.pd, "o", color=line.get_color())
        reliability.plot(scores.reliability[:, 0], scores.reliability[:, 1], "o-")
    by_snr.set(
        title=f"Detection at a false-alarm rate of {pfa:g}", xlabel="SNR in the band (dB)", ylabel="PD"
    )
    roc.set(title="ROC (dots: as set)", xlabel="False alarms", ylabel="PD", xscale="log", xlim=(1e-4, 1))
    reliability.set(title="Calibration", xlabel="Probability given", ylabel="Share that was busy")
    for axes in (by_snr, roc, reliability):
        axes.set_ylim(0, 1.02)
        axes.grid(alpha=0.3)
    by_snr.legend()
    _save(figure, path)
