"""The line that turns a band's evidence into its probability of being busy."""

from collections.abc import Iterator, Sequence

import numpy as np
from gnuradio.specsense.specsense_python import Calibration
from scipy.optimize import minimize
from scipy.special import expit

from ..training.examples import Examples, simulated_examples
from ..training.labels import BURST, UNSURE
from .idle_scores import Scorer, pool_bands, score_in_batches
from .spec import ModelSpec

SCENES = 3000
WIDTHS = (3, 15, 63, 255, 1023)
BANDS_KEPT = 16  # Of each width in a frame, so that narrow bands do not outvote wide ones
MAX_EVIDENCE = 30


def labelled_bands(
    score: Scorer, pooling: str, examples: Examples, widths: Sequence[int]
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each frame and width: (averages, depth, FFT size, width), pooled scores, and which are busy."""
    scores = score_in_batches(score, examples.features, examples.context)
    widths = [width for width in widths if width < scores.shape[1]]
    kinds = examples.labels >= BURST, examples.labels == UNSURE
    busy, unsure = (pool_bands(kind.astype(np.float32), "mean", widths) for kind in kinds)
    for index, pooled in enumerate(pool_bands(scores, pooling, widths)):
        for frame, context in enumerate(examples.context):
            is_busy = busy[index][frame] > 0
            known = is_busy | (unsure[index][frame] == 0)
            yield np.append(np.exp(context), widths[index]), pooled[frame][known], is_busy[known]


def _terms(conditions: np.ndarray) -> np.ndarray:
    averages, depth, fft_size, width = np.moveaxis((np.log(conditions) - [3, 2, 7, 4]) / 2, -1, 0)
    width = np.clip(width, -1.5, 1.5)  # As far as the fit has seen
    share = width - fft_size
    return np.stack(
        [np.ones_like(width), averages, averages**2, depth, fft_size, width, width**2, share**2], -1
    )


def fit_probability(
    score: Scorer,
    spec: ModelSpec,
    axes: list,
    rates: np.ndarray,
    thresholds: np.ndarray,
    effort: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """[..., (offset, slope)] for each cell, by logistic regression on simulated scenes."""
    no_line = np.zeros((*thresholds.shape[:-1], 2))
    table = Calibration(spec.pooling, axes, rates, np.concatenate([thresholds, no_line], -1).ravel())
    conditions, evidence, truth = [], [], []
    for _ in range(max(40, round(SCENES * effort))):
        fft_size = spec.fft_size or int(rng.choice([64, 256, 1024, 4096], p=[0.05, 0.15, 0.7, 0.1]))
        examples = simulated_examples(rng, fft_size, spec.planes)
        for condition, pooled, busy in labelled_bands(score, spec.pooling, examples, WIDTHS):
            kept = rng.permutation(len(pooled))[:BANDS_KEPT]
            conditions.append(np.tile(condition, (len(kept), 1)))
            evidence.append(table.at(*condition).evidence(pooled[kept]))
            truth.append(busy[kept])
    terms, busy = _terms(np.concatenate(conditions)), np.concatenate(truth)
    design = np.hstack(
        [terms, terms * np.clip(np.concatenate(evidence), -MAX_EVIDENCE, MAX_EVIDENCE)[:, None] / 4]
    )

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights
        value = np.logaddexp(0, logits).sum() - logits[busy].sum() + weights @ weights
        return value / len(busy), (design.T @ (expit(logits) - busy) + 2 * weights) / len(busy)

    offset, slope = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x.reshape(2, -1)
    cells = _terms(np.stack(np.meshgrid(*axes, indexing="ij"), -1))
    return np.stack([cells @ offset, np.maximum(cells @ slope / 4, 0.01)], -1)
