"""Receiver noise."""

import numpy as np


def complex_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """White Gaussian noise of unit power."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * np.float32(0.5**0.5)
