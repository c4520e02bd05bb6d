"""Thresholds for rates that are too rare to count in every cell of the table."""

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

FEWEST_EXCEEDING, FEWEST_FOR_SHORTFALL = 5, 15
MOST_SHORTFALL = 20  # A model that lacks more calls whatever is near a signal busy, at any threshold
# How many counted exceedances a neighbour's slope is worth: in another cell, and at the next rate.
CELL_PULL, RATE_PULL = 15.0, 5.0
# Frames of one receiver repeat its faults, so a count overstates what is known.
MOST_WEIGHT = 3000


def evidence_of(rates: np.ndarray) -> np.ndarray:
    return np.log((1 - rates) / rates)


def shortfalls(evidence: np.ndarray, rates: np.ndarray, share: float) -> np.ndarray:
    """For each descending rate, how much more evidence it takes for idle bands to pass at that share of it.

    It is never below 0 and never falls. Where a rate is too rare to count, it is the last that could be.
    """
    found, counts = measure_tail(evidence, np.minimum(rates * share, 0.9))
    lacking = np.where(counts >= FEWEST_FOR_SHORTFALL, found - evidence_of(rates), 0)
    return np.maximum.accumulate(np.clip(lacking, 0, MOST_SHORTFALL))


def measure_tail(scores: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """The score that is exceeded at each rate, and how many exceed it."""
    ordered = np.sort(scores, axis=None)[::-1]
    counts = rates * len(ordered)
    return np.array([ordered[counts.astype(int)], counts])


def _roughness(shape: tuple[int, ...], axis: int) -> scipy.sparse.spmatrix:
    index = np.arange(np.prod(shape)).reshape(shape)
    identity = scipy.sparse.identity(index.size, format="csr")
    steps = identity[np.delete(index, 0, axis).ravel()] - identity[np.delete(index, -1, axis).ravel()]
    return steps.T @ steps


def _smoothed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least squares, with each value drawn toward its neighbours along every axis."""
    pulls = [CELL_PULL] * (values.ndim - 1) + [RATE_PULL]
    system = scipy.sparse.diags(weights.ravel()) + sum(
        pull * _roughness(values.shape, axis) for axis, pull in enumerate(pulls)
    )
    jacobi = scipy.sparse.diags(1 / system.diagonal())
    solution, _ = scipy.sparse.linalg.cg(system, (weights * values).ravel(), M=jacobi, atol=0)
    return solution.reshape(values.shape)


def extend_tails(thresholds: np.ndarray, counts: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """Both are [..., rate]. Where few were counted, a tail takes its neighbours' slope."""
    evidence_steps = np.diff(evidence_of(rates))
    # A model whose scores tie still needs thresholds that rise.
    least_step = 1e-4 * np.abs(thresholds[..., :2]).max(axis=-1) + 1e-6
    log_slopes = np.log(np.maximum(np.diff(thresholds), least_step[..., None]) / evidence_steps)
    weights = np.where(counts[..., 1:] >= FEWEST_EXCEEDING, np.minimum(counts[..., 1:], MOST_WEIGHT), 0)
    steps = np.exp(_smoothed(log_slopes, weights)) * evidence_steps
    result = thresholds.copy()
    for rate in range(1, len(rates)):
        fitted = result[..., rate - 1] + steps[..., rate - 1]
        trust = weights[..., rate - 1] / (weights[..., rate - 1] + 4 * CELL_PULL)
        blended = trust * thresholds[..., rate] + (1 - trust) * fitted
        result[..., rate] = np.maximum(blended, result[..., rate - 1] + least_step)
    return result
