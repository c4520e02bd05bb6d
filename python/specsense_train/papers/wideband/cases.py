"""The paper's ten bands, and who transmits on them in each of its four cases."""

from dataclasses import dataclass

import numpy as np

BANDS = 10
BINS_PER_BAND = 64
BINS = BANDS * BINS_PER_BAND
CASES = (1, 2, 3, 4)

# Table II: user k sends MODULATIONS[k], on all of its bands or on none.
MODULATIONS = ("BPSK", "MSK", "2FSK", "16PSK", "4FSK", "16QAM")
USER_OF_BAND = np.array([0, 1, 2, 1, 0, 3, 4, 5, 4, 3])


@dataclass(frozen=True)
class Occupancy:
    """For each band [examples, bands]: whether it is busy, and the indices of its user and modulation."""

    busy: np.ndarray
    user: np.ndarray
    modulation: np.ndarray


def has_leakage(case: int) -> bool:
    return case != 2


def has_fixed_groups(case: int) -> bool:
    return case in (2, 3)


def pattern_count(case: int) -> int:
    """The number of occupancy patterns in the case's training set."""
    return 2 ** (BANDS if case == 1 else len(MODULATIONS))


def paper_volume(case: int) -> int:
    """The paper's number of training examples per pattern."""
    return 7 if case == 1 else 100


def draw_occupancy(case: int, examples: int, rng: np.random.Generator, *, test: bool = False) -> Occupancy:
    """Go through the case's patterns in turn. Only Case 4 is tested on other patterns than it learns."""
    user = np.tile(USER_OF_BAND, (examples, 1))
    modulation = user
    if case == 1 or (case == 4 and test):
        user = np.tile(np.arange(BANDS), (examples, 1))
    if case == 4 and test:
        modulation = rng.integers(len(MODULATIONS), size=user.shape)
    elif case == 4:
        user = modulation = rng.permuted(user, axis=1)
    pattern = np.arange(examples)[:, None]
    return Occupancy(busy=(pattern >> user) & 1 == 1, user=user, modulation=modulation)
