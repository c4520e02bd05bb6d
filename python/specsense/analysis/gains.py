"""Which gain a mean level in dBFS was taken at. Levels at different gains have no mean."""

import math

import numpy as np

# In place of a gain. NaN stands for no level so far.
NOT_STATED, SEVERAL = -math.inf, math.inf


def gain_mark(gain_db: float | None) -> float:
    return NOT_STATED if gain_db is None else gain_db


def joined_gains(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    lower, higher = np.fmin(some, others), np.fmax(some, others)
    return np.where(lower < higher, SEVERAL, higher)
