"""Calibration: for each condition, the score that idle bands pass at each rate."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from gnuradio.specsense.model import CALIBRATION_AXES, open_session, run_graph
from tqdm import tqdm

from ..simulation.spectra import Framing
from ..workers import worker_processes
from .idle_scores import Population, idle_scores, pool_bands
from .probability import fit_probability
from .spec import ModelSpec
from .tails import extend_tails, measure_tail

RATES = np.array([0.5, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6])
FFT_COUNTS = (1, 4, 15, 64, 512, 8192)
FFT_SIZES = (64, 256, 1024, 4096, 16384)
WIDTHS = (1, 3, 15, 63, 255, 1023, 4095, 16383)
# Each depth of the table, and the frames after a fresh start that stand for it.
DEPTHS = {1: [1], 2: [2], 5: [3, 4, 5], 12: range(9, 16), 40: range(32, 50, 2), 128: range(110, 160, 3)}
# Fresh starts at an effort of 1, for 1,024 bins, and the depths that each kind is scored at.
YOUNG = (1, 2, 5)
SEQUENCES = {YOUNG: 2500, (12,): 750, (12, 40, 128): 400}
# A threshold must hold on white noise and on receivers, at these shares of the rate. Short files
# and sweeps are all young memory, and cannot wait for a baseline: there it must hold with humps too.
WHITE_SHARE, RECEIVER_SHARE, YOUNG_RECEIVER_SHARE = 0.9, 1.5, 0.75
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
        population: Population = "white" if not receivers else "humps" if depths == YOUNG else "receivers"
        for scores in idle_scores(
            score, spec.planes, framing, list(owner), count, population, rng, NOISE_SEED
        ):
            for depth in depths:
                frames = scores[:, np.array(list(owner.values())) == depth].reshape(-1, framing.fft_size)
                found[depth].append(pool_bands(frames, spec.pooling, widths))
    tails = []
    for depth, parts in found.items():
        share = WHITE_SHARE if not receivers else YOUNG_RECEIVER_SHARE if depth in YOUNG else RECEIVER_SHARE
        tails.append([measure_tail(np.concatenate(each), RATES * share) for each in zip(*parts, strict=True)])
    return np.moveaxis(np.array(tails), 2, 0)


def check_effort(effort: float) -> float:
    if not 0 < effort <= 100:
        raise ValueError(f"the effort is {effort}: use a number above 0, up to 100")
    return effort


def calibrate(graph: bytes, spec: ModelSpec, effort: float, seed: int, progress: bool) -> dict[str, Any]:
    check_effort(effort)
    sizes = [spec.fft_size] if spec.fft_size else FFT_SIZES
    cells = list(product(FFT_COUNTS, sizes, (False, True)))
    with worker_processes(MOST_WORKERS) as workers:
        results = workers.map(partial(_measure, graph, spec, effort, seed), cells)
        tails = np.array(list(tqdm(results, "Calibrating", len(cells), disable=not progress)))
    # To [population, (threshold, count), FFT count, depth, FFT size, width, rate].
    measured = tails.reshape(len(FFT_COUNTS), len(sizes), 2, *tails.shape[1:]).transpose(2, 3, 0, 4, 1, 5, 6)
    score, rng = partial(run_graph, open_session(graph)), np.random.default_rng([seed, 1 << 31])
    thresholds = np.maximum(*(extend_tails(found, counts, RATES) for found, counts in measured))
    averages = [Framing(1024, fft_count).averages for fft_count in FFT_COUNTS]
    axes = [averages, list(DEPTHS), list(sizes), list(WIDTHS)]
    line = fit_probability(score, spec, axes, RATES, thresholds, effort, rng)
    table = np.concatenate([thresholds, line], axis=-1)
    return {
        "effort": effort,
        "seed": seed,
        "axes": dict(zip(CALIBRATION_AXES, axes, strict=True)),
        "rates": RATES.tolist(),
        "table": [float(f"{value:.7g}") for value in table.ravel()],
    }
