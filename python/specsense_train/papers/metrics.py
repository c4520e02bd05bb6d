"""Detection figures from scores, where a higher score means busy."""

import numpy as np


def threshold_for(idle_scores: np.ndarray, pfa: float) -> float:
    """The score that a share `pfa` of the idle examples exceed."""
    return float(np.quantile(idle_scores, 1 - pfa))


def detection_rate(scores: np.ndarray, busy: np.ndarray, pfa: float) -> float:
    """One point of the ROC curve, with one threshold for all bands."""
    return float(np.mean(scores[busy] > threshold_for(scores[~busy], pfa)))


def balanced_accuracy(decisions: np.ndarray, busy: np.ndarray) -> float:
    """(PD + 1 − PFA) / 2."""
    return float(np.mean(decisions[busy]) + np.mean(~decisions[~busy])) / 2
