"""The power of a test carrier, if it is fit to calibrate with."""

import math
from typing import NamedTuple

import numpy as np

from ..core.records import NOTABLE_CLIPPED_FRACTION
from ..core.units import format_hz

FFT_SIZE, AVERAGES = 1024, 16
FEWEST_FRAMES = 8
# A Hann window keeps all but 0.001 dB of a line within so many bins to each side of its peak.
LINE_BINS = 4
# Modulation or a drift shows as power within so many, and the noise is measured over as many again.
NEAR_BINS = 32
TUNING_ERROR = 100e-6  # That of a cheap dongle's crystal
# Further from the centre, as a share of the rate, a radio's filter takes some of the power.
FLAT_SHARE = 0.35
LEAST_SNR_DB = 20  # Noise is then 1% of the reading, and is subtracted
FOUND_SNR_DB = 3
MOST_SPREAD_DB, MOST_BESIDE_DB = 1.0, 0.2
# Far less than spoils sensing, since a carrier that touches the limits is already compressed.
MOST_CLIPPED_FRACTION = NOTABLE_CLIPPED_FRACTION / 100


class Carrier(NamedTuple):
    power_db: float  # dBFS
    snr_db: float  # In its own few bins
    spread_db: float  # From its weakest frame to its strongest


def _db(ratio: float) -> float:
    return 10 * math.log10(max(ratio, 1e-30))


def check_tuning(carrier_hz: float, center_hz: float, rate_hz: float, usable_share: float) -> None:
    offset_hz = abs(carrier_hz - center_hz)
    if not 2 * LINE_BINS * rate_hz / FFT_SIZE <= offset_hz <= min(FLAT_SHARE, usable_share / 2) * rate_hz:
        raise ValueError(
            f"the receiver is tuned to {format_hz(center_hz)}, and a carrier at {format_hz(carrier_hz)} must "
            "lie clear of both its centre and its edges: "
            f"tune about {format_hz(rate_hz / 8, 3)} beside the carrier, and give that as --freq"
        )


def _peak_bin(mean: np.ndarray, carrier_hz: float, center_hz: float, rate_hz: float) -> int:
    """Near where it should be, and away from the receiver's DC spike."""
    bin_hz = rate_hz / FFT_SIZE
    offsets_hz = (np.arange(FFT_SIZE) - FFT_SIZE // 2) * bin_hz
    is_near = np.abs(center_hz + offsets_hz - carrier_hz) <= TUNING_ERROR * carrier_hz + 2 * bin_hz
    is_clear = (np.abs(offsets_hz) > LINE_BINS * bin_hz) & (
        np.abs(offsets_hz) < (FLAT_SHARE + 0.05) * rate_hz
    )
    return int(np.argmax(np.where(is_near & is_clear, mean, -1)))


def measure_carrier(
    spectra: np.ndarray, clipped_fraction: float, carrier_hz: float, center_hz: float, rate_hz: float
) -> Carrier:
    """`spectra` is by frame and bin, in power per Hz. Raises ValueError for a carrier that will not do."""
    if len(spectra) < FEWEST_FRAMES:
        raise ValueError(
            "there are too few samples to tell whether the carrier is steady: measure for longer"
        )
    if clipped_fraction > MOST_CLIPPED_FRACTION:
        raise ValueError("the receiver is clipping: turn the generator down, or add an attenuator")
    power = spectra * (rate_hz / FFT_SIZE)
    mean = power.mean(axis=0, dtype=float)
    distance = np.abs(np.arange(FFT_SIZE) - _peak_bin(mean, carrier_hz, center_hz, rate_hz))
    line, near = distance <= LINE_BINS, distance <= NEAR_BINS
    noise = float(np.median(mean[~near & (distance <= 2 * NEAR_BINS)]))
    by_frame = power[:, line].sum(axis=1, dtype=float) - noise * line.sum()
    carrier, where = float(by_frame.mean()), format_hz(carrier_hz)
    snr_db = _db(carrier / max(noise * line.sum(), 1e-30))
    if snr_db < FOUND_SNR_DB:
        raise ValueError(f"no carrier was found at {where}: check the generator, the cable and --carrier")
    if snr_db < LEAST_SNR_DB:
        raise ValueError(
            f"the carrier at {where} is only {snr_db:.0f} dB over the noise, and {LEAST_SNR_DB} dB are "
            "needed: turn the generator up"
        )
    spread_db = _db(by_frame.max()) - _db(by_frame.min())
    if spread_db > MOST_SPREAD_DB:
        raise ValueError(
            f"the carrier at {where} is not steady to within {MOST_SPREAD_DB:g} dB: "
            "turn off modulation and automatic gain, and check the cable"
        )
    if _db((mean[near] - noise).sum() / carrier) > MOST_BESIDE_DB:
        raise ValueError(
            f"the carrier at {where} is not a pure tone: turn off modulation, and take the antenna off"
        )
    return Carrier(_db(carrier), snr_db, spread_db)
