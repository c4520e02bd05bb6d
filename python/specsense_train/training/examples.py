"""The mix of simulated examples that a network is trained on."""

from collections.abc import Sequence

import numpy as np

from ..data.examples import Examples, examples_in
from ..simulation.modes import MODES

MODE_SHARES = (0.7, 0.1, 0.1, 0.1)  # Estimated floor, fixed gain, baseline, sweep


def simulated_examples(rng: np.random.Generator, fft_size: int, planes: Sequence[str]) -> Examples:
    """A few frames of one new scene."""
    return examples_in(MODES[rng.choice(len(MODES), p=MODE_SHARES)], rng, fft_size, planes)
