"""The line that turns a band's evidence into its probability of being busy."""

import numpy as np
from gnuradio.specsense.specsense_python import Calibration
from scipy.optimize import minimize
from scipy.special import expit

from .traffic import TrafficBands

BANDS_KEPT = 400_000
MAX_EVIDENCE = 30


def _terms(conditions: np.ndarray) -> np.ndarray:
    averages, depth, fft_size, width = np.moveaxis((np.log(conditions) - [3, 2, 7, 4]) / 2, -1, 0)
    width = np.clip(width, -1.5, 1.5)  # As far as the fit has seen
    share = width - fft_size
    return np.stack(
        [np.ones_like(width), averages, averages**2, depth, fft_size, width, width**2, share**2], -1
    )


def fit_probability(
    traffic: TrafficBands, table: Calibration, axes: list, rng: np.random.Generator
) -> np.ndarray:
    """[..., (offset, slope)] for each cell, by logistic regression on simulated scenes."""
    conditions, evidence, busy = traffic.sample(table, BANDS_KEPT, rng)
    terms = _terms(conditions)
    design = np.hstack([terms, terms * np.clip(evidence, -MAX_EVIDENCE, MAX_EVIDENCE)[:, None] / 4])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights
        value = np.logaddexp(0, logits).sum() - logits[busy].sum() + weights @ weights
        return value / len(busy), (design.T @ (expit(logits) - busy) + 2 * weights) / len(busy)

    offset, slope = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B").x.reshape(2, -1)
    cells = _terms(np.stack(np.meshgrid(*axes, indexing="ij"), -1))
    return np.stack([cells @ offset, np.maximum(cells @ slope / 4, 0.01)], -1)
