"""Calibration: for each condition, the score that idle bands pass at each rate."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from gnuradio.specsense.sensing.model import CALIBRATION_AXES, open_session, run_graph
from gnuradio.specsense.specsense_python import Calibration
from scipy.special import expit
from tqdm import tqdm

from ..networks.spec import ModelSpec
from ..simulation.framing import Framing
from ..simulation.modes import MODES
from ..workers import worker_processes
from .idle_scores import Population, idle_evidence, idle_scores, pool_bands
from .probability import fit_probability
from .tails import evidence_of, extend_tails, measure_tail, shortfalls
from .traffic import TrafficBands, score_traffic

RATES = np.array([0.5, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6])
FFT_COUNTS = (1, 4, 15, 64, 512, 8192)
FFT_SIZES = (64, 256, 1024, 4096, 16384)
WIDTHS = (1, 3, 15, 63, 255, 1023, 4095, 16383)
# Each depth of the table, and the frames after a fresh start that stand for it.
DEPTHS = {1: [1], 2: [2], 5: [3, 4, 5], 12: range(9, 16), 40: range(32, 50, 2), 128: range(110, 160, 3)}
# Fresh starts at an effort of 1, for 1,024 bins, and the depths that each kind is scored at.
YOUNG = (1, 2, 5)
SEQUENCES = {YOUNG: 2500, (12,): 750, (12, 40, 128): 400}
# A threshold must hold on white noise, on receivers and amid traffic, at these shares of the rate.
WHITE_SHARE, RECEIVER_SHARE, TRAFFIC_SHARE = 0.9, 0.8, 1.3
# In its first frames the sensor has not measured the noise's spread, and real receivers vary more.
YOUNG_RECEIVER_SHARE = 0.4
TRAFFIC_SCENES, TRAFFIC_JOBS = 8000, 8
# The other modes are held to the same rates, on these widths and frames after a fresh start.
MODE_WIDTHS, MODE_DEPTHS, MODE_SEQUENCES = (15, 63, 1023), (2, 3, 5, 8, 13, 21, 34), 1200
# Receivers that all have clicks set the rarest rates: by FFT count, the fresh starts for them. With fewer
# FFTs the noise hides a click, and in larger ones the blanker finds it.
CLICK_SEQUENCES, CLICK_LARGEST_FFT, CLICK_MOST_RATE = {15: 1500, 64: 600}, 4096, 3e-3
# A few receivers decide those counts, so they aim at half of the rate that must hold.
FEW_RECEIVERS_SHARE = 0.9
MOST_WORKERS = 4  # Each takes about 1 GB
NOISE_SEED = 1  # Not training's


def _share_of_effort(framing: Framing, receivers: bool) -> float:
    """The usual conditions get the most, and white noise needs less than receivers, which vary."""
    # A large FFT has many bands, but they all show the faults of one receiver.
    by_size = {64: 0.6, 256: 0.6, 1024: 2.5}.get(
        framing.fft_size, (1024 / framing.fft_size) ** (0.4 if receivers else 1)
    )
    return by_size * (1 if framing.fft_count in (4, 15, 64) else 0.5) * (1 if receivers else 0.5)


def _measure(
    graph: bytes, spec: ModelSpec, effort: float, seed: int, cell: tuple[int, int, bool]
) -> np.ndarray:
    """[(threshold, count), depth, width, rate], for an FFT count, an FFT size and a population."""
    framing, receivers = Framing(cell[1], cell[0]), cell[2]
    score, rng = partial(run_graph, open_session(graph)), np.random.default_rng([seed, *cell])
    widths = [min(width, framing.fft_size - 1) for width in WIDTHS]
    found: dict[int, list[list[np.ndarray]]] = {depth: [] for depth in DEPTHS}
    for depths, sequences in SEQUENCES.items():
        owner = {frame: depth for depth in depths for frame in DEPTHS[depth]}
        count = max(1, round(sequences * effort * _share_of_effort(framing, receivers)))
        population: Population = "receivers" if receivers else "white"
        for scores in idle_scores(
            score, spec.planes, framing, list(owner), count, population, rng, NOISE_SEED
        ):
            for depth in depths:
                frames = scores[:, np.array(list(owner.values())) == depth].reshape(-1, framing.fft_size)
                found[depth].append(pool_bands(frames, spec.pooling, widths))
    tails = []
    for depth, parts in found.items():
        share = YOUNG_RECEIVER_SHARE if depth in YOUNG else RECEIVER_SHARE
        share = share if receivers else WHITE_SHARE
        tails.append([measure_tail(np.concatenate(each), RATES * share) for each in zip(*parts, strict=True)])
    return np.moveaxis(np.array(tails), 2, 0)


def check_effort(effort: float) -> float:
    if not 0 < effort <= 100:
        raise ValueError(f"the effort is {effort}: use a number above 0, up to 100")
    return effort


def _table(spec: ModelSpec, axes: list, thresholds: np.ndarray) -> Calibration:
    no_line = np.zeros((*thresholds.shape[:-1], 2))
    return Calibration(spec.pooling, axes, RATES, np.concatenate([thresholds, no_line], -1).ravel())


def _raised(
    table: Calibration, axes: list, shortfall_at: Callable[[tuple], np.ndarray | float]
) -> np.ndarray:
    """The thresholds, with that much more evidence asked for in each cell."""
    thresholds = []
    for cell in product(*axes):
        scale = table.at(*cell)
        thresholds.append([scale.threshold(rate) for rate in expit(-evidence_of(RATES) - shortfall_at(cell))])
    return np.reshape(thresholds, (*map(len, axes), -1))


def _raised_for_traffic(traffic: TrafficBands, table: Calibration, axes: list) -> np.ndarray:
    """An idle band scores higher beside a signal, and just after one, than in an empty span."""
    measured = {
        width: shortfalls(evidence, RATES, TRAFFIC_SHARE)
        for width, evidence in traffic.idle_evidence(table).items()
    }
    return _raised(table, axes, lambda cell: measured[min(measured, key=lambda w: abs(np.log(w / cell[-1])))])


def _raised_for_clicks(measured: list[np.ndarray], table: Calibration, axes: list) -> np.ndarray:
    by_averages = {
        axes[0][FFT_COUNTS.index(fft_count)]: np.maximum.accumulate(
            np.where(RATES < CLICK_MOST_RATE, each, 0)
        )
        for fft_count, each in zip(CLICK_SEQUENCES, measured, strict=True)
    }
    return _raised(
        table, axes, lambda cell: by_averages.get(cell[0], 0) if cell[2] <= CLICK_LARGEST_FFT else 0
    )


def _idle_shortfalls(
    graph: bytes,
    spec: ModelSpec,
    axes: list,
    thresholds: np.ndarray,
    effort: float,
    seed: int,
    cell: tuple[Population, int, int],
) -> np.ndarray:
    """For each rate, how much more evidence a band needs: for a population, a mode and an FFT count."""
    population, mode, fft_count = cell
    framing = Framing(spec.fft_size or 1024, fft_count)
    sequences = CLICK_SEQUENCES[fft_count] if population == "clicks" else MODE_SEQUENCES
    evidence = idle_evidence(
        partial(run_graph, open_session(graph)),
        spec,
        _table(spec, axes, thresholds),
        framing,
        [min(width, framing.fft_size - 1) for width in MODE_WIDTHS],
        MODE_DEPTHS,
        max(1, round(sequences * effort)),
        population,
        MODES[mode],
        [NOISE_SEED, seed, mode, fft_count],
    )
    return np.max([shortfalls(each, RATES, FEW_RECEIVERS_SHARE) for each in evidence], axis=0)


def calibrate(graph: bytes, spec: ModelSpec, effort: float, seed: int, progress: bool) -> dict[str, Any]:
    check_effort(effort)
    sizes = [spec.fft_size] if spec.fft_size else FFT_SIZES
    averages = [Framing(1024, fft_count).averages for fft_count in FFT_COUNTS]
    axes = [averages, list(DEPTHS), list(sizes), list(WIDTHS)]
    with worker_processes(MOST_WORKERS) as workers:

        def run(name: str, job: Callable, cells: list) -> list:
            return list(tqdm(workers.map(job, cells), name, len(cells), disable=not progress))

        cells: list[tuple] = list(product(FFT_COUNTS, sizes, (False, True)))
        tails = np.array(run("Calibrating", partial(_measure, graph, spec, effort, seed), cells))
        # To [population, (threshold, count), FFT count, depth, FFT size, width, rate].
        measured = tails.reshape(len(FFT_COUNTS), len(sizes), 2, *tails.shape[1:]).transpose(
            2, 3, 0, 4, 1, 5, 6
        )
        thresholds = np.maximum(*(extend_tails(found, counts, RATES) for found, counts in measured))

        scenes = max(5, round(TRAFFIC_SCENES * effort / TRAFFIC_JOBS))
        seeds = [[seed, 1 << 31, job] for job in range(TRAFFIC_JOBS)]
        traffic = TrafficBands.join(run("Traffic", partial(score_traffic, graph, spec, scenes), seeds))
        thresholds = _raised_for_traffic(traffic, _table(spec, axes, thresholds), axes)

        cells = [("clicks", 0, fft_count) for fft_count in CLICK_SEQUENCES]
        clicks = run("Clicks", partial(_idle_shortfalls, graph, spec, axes, thresholds, effort, seed), cells)
        thresholds = _raised_for_clicks(clicks, _table(spec, axes, thresholds), axes)

        cells = list(product(["receivers"], range(1, len(MODES)), FFT_COUNTS))
        modes = run("Modes", partial(_idle_shortfalls, graph, spec, axes, thresholds, effort, seed), cells)
        margins = [float(each[RATES >= 1e-4].max()) for each in modes]
    line = fit_probability(traffic, _table(spec, axes, thresholds), axes, np.random.default_rng(seed))
    return {
        "effort": effort,
        "seed": seed,
        "axes": dict(zip(CALIBRATION_AXES, axes, strict=True)),
        "rates": RATES.tolist(),
        "table": [float(f"{value:.7g}") for value in np.concatenate([thresholds, line], axis=-1).ravel()],
        "mode_margins": [0.0] * len(FFT_COUNTS) + [round(margin, 3) for margin in margins],
    }
