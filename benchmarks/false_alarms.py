"""Counts a model's false alarms over a grid of rates, band counts and integration times.

Each figure is the measured rate over the rate that was set, with seeds that neither
training nor calibration uses. Spectra are drawn, except that clicks meet the real blanker.
"""

import argparse
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from gnuradio.specsense import load_model
from gnuradio.specsense.core.resolution import choose_fft_size
from gnuradio.specsense.sensing.model import model_path
from gnuradio.specsense.specsense_python import Mode

from specsense_train.exporting.idle_scores import Population, idle_evidence
from specsense_train.exporting.tails import evidence_of
from specsense_train.exporting.traffic import TrafficBands, score_traffic
from specsense_train.networks.spec import ModelSpec
from specsense_train.simulation.framing import Framing

RATES = np.array([0.1, 1e-2, 1e-3, 1e-4])
BANDS = (1, 16, 64, 1024)
FFT_COUNTS = (4, 15, 64, 1000, 10_000)
SEED = 1000
FEWEST_EXPECTED = 10  # With fewer false alarms to expect, a count says little
# The frames after a fresh start that are scored, and the share of all frames that each list gives.
PASSES = (((1, 2, 3, 5, 8, 13, 21, 34), 0.88), (tuple(range(60, 200, 10)), 0.12))
# Each has a name, a population, a mode, and the FFT counts at which it is measured.
CASES: list[tuple[str, Population, Mode, Sequence[int]]] = [
    ("White noise", "white", Mode.estimated, FFT_COUNTS),
    ("Receivers", "receivers", Mode.estimated, FFT_COUNTS),
    ("Clicks", "clicks", Mode.estimated, (4, 15, 64)),
    ("Fixed gain", "receivers", Mode.fixed_gain, (15, 1000)),
    ("Baseline", "receivers", Mode.baseline, (15, 1000)),
    ("Sweep", "receivers", Mode.sweep, (15, 1000)),
]


def spec_of(model_name: str) -> ModelSpec:
    metadata = load_model(model_name).metadata
    return ModelSpec(**{key: metadata[key] for key in vars(ModelSpec())})


def ratios(evidence: np.ndarray) -> list[str]:
    found = [np.mean(evidence > least) for least in evidence_of(RATES)] / RATES
    return [
        f"{ratio:.2f}" if enough else ""
        for ratio, enough in zip(found, len(evidence) * RATES >= FEWEST_EXPECTED, strict=True)
    ]


def idle_rows(model_name: str, frames: int, cell: tuple[int, int, int]) -> list[list]:
    case, fft_size, fft_count = cell
    name, population, mode, _ = CASES[case]
    model, framing = load_model(model_name), Framing(fft_size, fft_count)
    all_bands = [bands for bands in BANDS if choose_fft_size(1, 1 / bands, 1e9) == fft_size]
    widths = [fft_size // bands - 1 for bands in all_bands]
    frames = frames * 1024 // fft_size
    if population == "clicks":  # Samples cost in proportion to their number
        frames = frames * 15 // max(fft_count, 15) // 2
    found = [
        idle_evidence(
            model.score,
            spec_of(model_name),
            model.calibration,
            framing,
            widths,
            depths,
            max(1, round(share * frames / len(depths))),
            population,
            mode,
            [SEED, index, *cell],
        )
        for index, (depths, share) in enumerate(PASSES)
    ]
    return [
        [name, bands, fft_count, *ratios(np.concatenate(parts))]
        for bands, *parts in zip(all_bands, *found, strict=True)
    ]


def traffic_rows(model_name: str, scenes: int, pool: Executor) -> list[list]:
    job = partial(score_traffic, model_path(model_name).read_bytes(), spec_of(model_name), scenes // 8)
    traffic = TrafficBands.join(list(pool.map(job, [[SEED, index] for index in range(8)])))
    evidence = traffic.idle_evidence(load_model(model_name).calibration)
    return [
        ["Amid traffic", f"of {width} bins", "any", *ratios(evidence[width])] for width in (3, 15, 63, 255)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="field")
    parser.add_argument("--frames", type=int, default=24_000, help="for each cell, at 1,024 bins")
    args = parser.parse_args()
    sizes = sorted({choose_fft_size(1, 1 / bands, 1e9) for bands in BANDS})
    cells = [(index, *cell) for index, case in enumerate(CASES) for cell in product(sizes, case[-1])]
    with ProcessPoolExecutor() as pool:
        rows = [row for part in pool.map(partial(idle_rows, args.model, args.frames), cells) for row in part]
        rows.sort(key=lambda row: ([case[0] for case in CASES].index(row[0]), *row[1:3]))
        rows += traffic_rows(args.model, args.frames // 4, pool)
    for row in [
        ["Case", "Bands", "FFTs", *(f"{rate:g}" for rate in RATES)],
        ["---"] * (3 + len(RATES)),
        *rows,
    ]:
        print("|", " | ".join(map(str, row)), "|")


if __name__ == "__main__":
    main()
