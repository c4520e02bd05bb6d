"""Classical detectors for the paper's windows [examples, 111, I/Q]."""

import numpy as np
from scipy.linalg import toeplitz

from .signals import BANDWIDTH, ROLL_OFF, SAMPLES_PER_SYMBOL, SNR_DB, WINDOW_SAMPLES

# Ideally filtered noise has a nearly singular covariance, and every weaker direction that a detector may
# use improves it. No receiver could use them all, so the depth is part of the detector's definition.
DEPTHS_DB = {"correlator-20dB": 20, "correlator-60dB": 60}
BASELINES = ("energy", *DEPTHS_DB)


def baseline_scores(name: str, windows: np.ndarray) -> np.ndarray:
    if name == "energy":
        return np.einsum("nti,nti->n", windows, windows)
    directions, weights = _estimator_correlator(DEPTHS_DB[name])
    return np.sum((windows.transpose(0, 2, 1) @ directions) ** 2 @ weights, axis=1)


def _estimator_correlator(depth_db: float) -> tuple[np.ndarray, np.ndarray]:
    """The best test for a Gaussian signal with QPSK's spectrum: the energy along directions, weighted."""
    lags = np.arange(WINDOW_SAMPLES)
    symbols = lags / SAMPLES_PER_SYMBOL
    raised_cosine = (
        np.sinc(symbols) * np.cos(np.pi * ROLL_OFF * symbols) / (1 - (2 * ROLL_OFF * symbols) ** 2)
    )
    noise_power, directions = np.linalg.eigh(toeplitz(np.sinc(BANDWIDTH * lags)))
    kept = noise_power > noise_power.max() * 10 ** (-depth_db / 10)
    whitening = directions[:, kept] / np.sqrt(noise_power[kept])
    snr, rotation = np.linalg.eigh(whitening.T @ toeplitz(10 ** (SNR_DB / 10) * raised_cosine) @ whitening)
    return (whitening @ rotation).astype(np.float32), snr / (1 + snr)
