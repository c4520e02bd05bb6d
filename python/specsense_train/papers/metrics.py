"""Detection figures from scores, where a higher score means busy."""

import numpy as np
from scipy.stats import beta


def threshold_for(idle_scores: np.ndarray, pfa: float) -> float:
    """The score that a share `pfa` of the idle examples exceed."""
    return float(np.quantile(idle_scores, 1 - pfa))


def detection_rate(scores: np.ndarray, busy: np.ndarray, pfa: float) -> float:
    """One point of the ROC curve, with one threshold for all bands."""
    return float(np.mean(scores[busy] > threshold_for(scores[~busy], pfa)))


def balanced_accuracy(decisions: np.ndarray, busy: np.ndarray) -> float:
    """(PD + 1 − PFA) / 2."""
    return float(np.mean(decisions[busy]) + np.mean(~decisions[~busy])) / 2


def confidence_interval(events: int, trials: int) -> list[float]:
    """The exact (Clopper-Pearson) 95% interval of a rate."""
    low = beta.ppf(0.025, events, trials - events + 1) if events else 0
    high = beta.ppf(0.975, events + 1, trials - events) if events < trials else 1
    return [float(low), float(high)]
