"""The four cases as a receiver gets them: IQ through equation (1)'s channel, then the sensor's front end."""

import numpy as np
import torch
from gnuradio.specsense.specsense_python import FeatureExtractor, Welch
from scipy import fft
from torch import Tensor, nn

from ..noise import complex_noise
from .cases import BANDS, BINS, BINS_PER_BAND, MODULATIONS, Occupancy
from .waveforms import SPAN_BANDS, modulate

# Equation (1). The paper gives no values; these are the authors' in a later work.
PATH_LOSS_EXPONENT = 3.71
SHADOWING_DB = 3.65
DISTANCES = (0.8, 1.2)  # In units of the distance at which the SNR is the nominal one.

PLANE = "frame_level"  # The PSD in units of 20 dB.
RECORD_SYMBOLS = 40_000
CARRIER_PERIOD = 2 * BANDS  # Samples after which the carriers of all ten bands repeat.
CARRIERS = np.exp(
    2j * np.pi * np.outer(np.arange(1 - BANDS, BANDS, 2), np.arange(CARRIER_PERIOD)) / CARRIER_PERIOD
)


def band_snrs(occupancy: Occupancy, snr_db: float | np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Signal over noise within each band, 0 where free: a distance for each user, shadowing for each band."""
    distance = np.take_along_axis(rng.uniform(*DISTANCES, occupancy.user.shape), occupancy.user, axis=1)
    shadowing_db = rng.normal(0, SHADOWING_DB, distance.shape)
    return occupancy.busy * distance**-PATH_LOSS_EXPONENT * 10 ** ((snr_db - shadowing_db) / 10)


class Air:
    """A long record of each modulation at the rate of the whole span, from which frames are mixed."""

    def __init__(self, leakage: bool, rng: np.random.Generator) -> None:
        self._rng = rng
        self._records = [_widen(modulate(name, RECORD_SYMBOLS, rng), leakage) for name in MODULATIONS]

    def iq(self, samples: int, modulations: np.ndarray, snrs: np.ndarray) -> np.ndarray:
        """Noise of unit power, and a signal in each band whose SNR is above 0."""
        periods = -(-samples // CARRIER_PERIOD)
        iq = complex_noise((periods, CARRIER_PERIOD), self._rng)
        for band in np.flatnonzero(snrs):
            record = self._records[modulations[band]]
            first = self._rng.integers(len(record))
            carrier = CARRIERS[band] * np.sqrt(snrs[band] / BANDS) * np.exp(2j * np.pi * self._rng.random())
            iq += record.take(np.arange(first, first + periods), 0, mode="wrap") * carrier.astype(
                np.complex64
            )
        return iq.ravel()[:samples]

    def features(self, fft_count: int, modulations: np.ndarray, snrs: np.ndarray) -> tuple[Tensor, Tensor]:
        """What the sensor would give a model, for one frame from each row."""
        welch = Welch(BINS)
        samples = welch.frame_samples(fft_count)
        spectra = [
            welch.spectra(self.iq(samples, *row), fft_count)[0] for row in zip(modulations, snrs, strict=True)
        ]
        averages, every_frame = welch.effective_averages(fft_count), list(range(len(spectra)))
        planes, context, *_ = FeatureExtractor(BINS, [PLANE]).extract(
            np.array(spectra), averages, every_frame
        )
        return torch.from_numpy(planes), torch.from_numpy(context)


def _widen(waveform: np.ndarray, leakage: bool) -> np.ndarray:
    """From a rate of three bands to one of ten, with unit power in the signal's own band."""
    spectrum = fft.fft(waveform[: SPAN_BANDS * RECORD_SYMBOLS], norm="forward")
    half_band = RECORD_SYMBOLS // 2
    own_power = np.sum(np.abs(spectrum[np.r_[-half_band:half_band]]) ** 2)
    reach = half_band * (SPAN_BANDS if leakage else 1)
    wide = np.zeros(BANDS * RECORD_SYMBOLS, np.complex64)
    wide[np.r_[-reach:reach]] = spectrum[np.r_[-reach:reach]] / np.sqrt(own_power)
    return fft.ifft(wide, norm="forward").reshape(-1, CARRIER_PERIOD)


class Excess(nn.Module):
    """The networks' input: each bin's excess over the noise, in deviations, and logarithmic when large.

    The noise level is that of the quietest slices of the six middle bands, which a receiver's filter leaves
    flat. It comes from the one frame, for the paper's networks have no memory.
    """

    SLICE_BINS = 16
    QUIET_SLICES = 4
    LEAST_DEVIATION = 0.02  # No receiver is flatter than this, however long it averages.

    def __init__(self) -> None:
        super().__init__()
        self.beside_dc: Tensor
        self.register_buffer("beside_dc", ((torch.arange(BINS) - BINS // 2).abs() > 1).float())

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        power = torch.exp(features[:, 0] * float(np.log(100)))
        middle = power[:, 2 * BINS_PER_BAND : -2 * BINS_PER_BAND].unflatten(1, (-1, self.SLICE_BINS)).mean(2)
        noise = middle.topk(self.QUIET_SLICES, largest=False).values.mean(1, keepdim=True)
        deviation = torch.sqrt(torch.exp(-context[:, :1]) + self.LEAST_DEVIATION**2)
        return torch.asinh(self.beside_dc * (power / noise - 1) / (2 * deviation))
