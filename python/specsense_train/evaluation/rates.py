"""A share of trials, with its counts and a confidence interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

CONFIDENCE = 0.95
_UPPER = (1 + CONFIDENCE) / 2


def exact_interval(events: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's, for trials that are independent."""
    low = betaincinv(events, trials - events + 1, 1 - _UPPER) if events else 0
    high = betaincinv(events + 1, trials - events, _UPPER) if events < trials else 1
    return float(low), float(high)


@dataclass(frozen=True)
class Rate:
    count: int
    trials: int
    interval: tuple[float, float]

    @property
    def share(self) -> float:
        return self.count / self.trials if self.trials else math.nan


def rate_of(happened: np.ndarray, groups: np.ndarray) -> Rate:
    """Trials of one group, such as the frames of one scene, tend to turn out alike, and so count for less.

    The interval is the exact one for as many independent trials as would vary that much (Korn and Graubard).
    """
    count, trials = int(happened.sum()), len(happened)
    if not trials:
        return Rate(0, 0, (0.0, 1.0))
    members = np.unique(groups, return_inverse=True)[1]
    sizes, share = np.bincount(members), count / trials
    residuals = np.bincount(members, happened) - share * sizes
    independent = float(trials)
    if 0 < count < trials and len(sizes) == 1:
        independent = 1
    elif residuals.any():
        variance = len(sizes) / (len(sizes) - 1) * np.sum(residuals**2) / trials**2
        few_groups = (ndtri(_UPPER) / stdtrit(len(sizes) - 1, _UPPER)) ** 2
        independent = min(trials, max(1, few_groups * share * (1 - share) / variance))
    return Rate(count, trials, exact_interval(share * independent, independent))
