"""Counts a model's false alarms over a grid of rates, band counts and integration times.

Each figure is the measured rate over the rate that was set. Spectra are drawn, not
computed from samples, with seeds that neither training nor calibration uses.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from gnuradio.specsense import load_model
from gnuradio.specsense.resolution import choose_fft_size

from specsense_train.exporting.idle_scores import Population, idle_scores, pool_bands
from specsense_train.simulation.spectra import Framing

RATES = (0.1, 1e-2, 1e-3, 1e-4, 1e-5)
BANDS = (1, 16, 64, 1024)
FFT_COUNTS = (4, 15, 64, 1000, 10_000)
SEED = 1000
FEWEST_EXPECTED = 5  # With fewer false alarms to expect, a count says nothing
# Frames after a fresh start: all of the early ones, and some of those that follow.
DEPTHS = {False: [*range(1, 200)], True: [1, 2, 3, 5, 8, 13, 21, 34]}
DEEP_DEPTHS, DEEP_SHARE = [*range(60, 200, 10)], 0.12


def ratios(
    model_name: str, frames: int, humps: bool, cell: tuple[bool, int, int]
) -> dict[tuple, list[float]]:
    receivers, fft_size, fft_count = cell
    model, framing = load_model(model_name), Framing(fft_size, fft_count)
    all_bands = [bands for bands in BANDS if choose_fft_size(1, 1 / bands, 1e9) == fft_size]
    widths = [fft_size // bands - 1 for bands in all_bands]
    frames = frames * 1024 // fft_size // (1 if fft_count <= 64 else 2)
    passes = [(DEPTHS[receivers], 1.0)] + [(DEEP_DEPTHS, DEEP_SHARE)] * receivers
    alarms, cells = np.zeros((len(widths), len(RATES))), np.zeros(len(widths))
    rng = np.random.default_rng([SEED, *cell])
    population: Population = "white" if not receivers else "humps" if humps else "receivers"
    for depths, share in passes:
        scales = [[model.calibration.at(framing.averages, d, fft_size, w) for d in depths] for w in widths]
        thresholds = np.array(
            [[[scale.threshold(rate) for scale in row] for rate in RATES] for row in scales]
        )
        sequences = max(1, round(share * frames / len(depths)))
        for scores in idle_scores(
            model.score, model.planes, framing, depths, sequences, population, rng, SEED
        ):
            for index, pooled in enumerate(
                pool_bands(scores.reshape(-1, fft_size), model.metadata["pooling"], widths)
            ):
                by_depth = pooled.reshape(len(scores), len(depths), -1)
                alarms[index] += [np.sum(by_depth > each[:, None]) for each in thresholds[index]]
                cells[index] += pooled.size
    expected = np.outer(cells, RATES)
    found = np.where(expected >= FEWEST_EXPECTED, alarms / expected, np.nan)
    return {(receivers, bands, fft_count): row.tolist() for bands, row in zip(all_bands, found, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="field")
    parser.add_argument("--frames", type=int, default=40_000, help="for each cell, at 1,024 bins")
    parser.add_argument("--humps", action="store_true", help="give one receiver in seven humps of pick-up")
    args = parser.parse_args()
    sizes = sorted({choose_fft_size(1, 1 / bands, 1e9) for bands in BANDS})
    results: dict[tuple, list[float]] = {}
    with ProcessPoolExecutor() as pool:
        for part in pool.map(
            partial(ratios, args.model, args.frames, args.humps), product((True, False), sizes, FFT_COUNTS)
        ):
            results |= part
    print(
        "| Bands | FFTs |", " | ".join(f"{rate:g}" for rate in RATES), "|\n" + "|---" * (2 + len(RATES)) + "|"
    )
    for bands, fft_count in product(BANDS, FFT_COUNTS):
        pairs = zip(results[False, bands, fft_count], results[True, bands, fft_count], strict=True)
        texts = ["" if np.isnan(white + rx) else f"{white:.2f} / {rx:.2f}" for white, rx in pairs]
        print(f"| {bands:,} | {fft_count:,} |", " | ".join(texts), "|")
    print("\nEach cell: white noise / simulated receivers.")


if __name__ == "__main__":
    main()
