"""The paper's own data: clean PSD templates, with Gaussian noise added to the PSD and then folded.

No receiver gives such spectra, as they have no noise floor. `received` makes ones that a receiver does give.
"""

import numpy as np
from scipy.special import logsumexp

from ..store import rng_for
from ..threads import made_once
from .cases import (
    BANDS,
    BINS,
    BINS_PER_BAND,
    MODULATIONS,
    USER_OF_BAND,
    Occupancy,
    has_fixed_groups,
    has_leakage,
)
from .waveforms import SPAN_BANDS, modulate

TEMPLATES_PER_MODULATION = 10
TEMPLATE_SYMBOLS = 4096
TEMPLATE_FFT_SIZE = 19_200
LEFT, MAIN, RIGHT = range(SPAN_BANDS)


@made_once
def templates() -> np.ndarray:
    """Clean PSDs [modulation, template, left/main/right, bin], each with a mean of 1 in its main band."""
    rng = rng_for("templates")
    waveforms = (
        modulate(name, TEMPLATE_SYMBOLS, rng) for name in MODULATIONS for _ in range(TEMPLATES_PER_MODULATION)
    )
    power = np.abs([np.fft.fftshift(np.fft.fft(iq, TEMPLATE_FFT_SIZE)) for iq in waveforms]) ** 2
    psd = power.reshape(len(MODULATIONS), TEMPLATES_PER_MODULATION, SPAN_BANDS, BINS_PER_BAND, -1).mean(-1)
    return (psd / psd[:, :, MAIN, None].mean(-1, keepdims=True)).astype(np.float32)


def noise_deviation(snr_db: float) -> float:
    """The paper's SNR is the mean PSD of a busy band over the standard deviation of the noise."""
    return 10 ** (-snr_db / 10)


def observe(case: int, snr_db: float, occupancy: Occupancy, rng: np.random.Generator) -> np.ndarray:
    """Noisy PSDs [examples, bins], by equation (16)."""
    chosen = occupancy.modulation, rng.integers(TEMPLATES_PER_MODULATION, size=occupancy.busy.shape)

    def sent(part: int) -> np.ndarray:
        return templates()[:, :, part][chosen] * occupancy.busy[..., None]

    psd = sent(MAIN)
    if has_leakage(case):
        psd[:, :-1] += sent(LEFT)[:, 1:]
        psd[:, 1:] += sent(RIGHT)[:, :-1]
    psd += np.float32(noise_deviation(snr_db)) * rng.standard_normal(psd.shape, np.float32)
    return np.abs(psd).reshape(-1, BINS)


def band_energy(psd: np.ndarray) -> np.ndarray:
    """The energy detector's score for each band."""
    return psd.reshape(-1, BANDS, BINS_PER_BAND).mean(-1)


def log_likelihood_ratio(case: int, snr_db: float, psd: np.ndarray) -> np.ndarray:
    """The ceiling: a test that knows the mean templates, the noise and the groups, and ignores leakage."""
    deviation = np.float32(noise_deviation(snr_db))
    observed = psd.reshape(-1, BANDS, BINS_PER_BAND) / deviation

    def evidence(template: np.ndarray) -> np.ndarray:
        # A folded normal of mean m over one of mean 0 is exp(-m²/2) cosh(xm), and here xm ≥ 0.
        product = observed * template
        return (product + np.log1p(np.exp(-2 * product)) - np.float32(np.log(2)) - template**2 / 2).sum(-1)

    means = templates()[:, :, MAIN].mean(1) / deviation
    if case == 4:
        return logsumexp([evidence(mean) for mean in means], axis=0, b=1 / len(means))
    ratio = evidence(means[USER_OF_BAND])
    return ratio @ np.equal.outer(USER_OF_BAND, USER_OF_BAND) if has_fixed_groups(case) else ratio
