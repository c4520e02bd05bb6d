"""Files of simple traffic, for the benchmarks to time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

PERIOD_SAMPLES = 1 << 22  # A file repeats this many
NOISE_CODES, SNR = 4, 100


class Traffic(NamedTuple):
    name: str
    rate_hz: float
    periods: int
    transmitters: int
    width_hz: float
    packet_s: float | None  # Each is on for a tenth of the time, or with None for all of it


def write(path: Path, traffic: Traffic) -> None:
    rng = np.random.default_rng(0)
    frequencies_hz = np.fft.fftfreq(PERIOD_SAMPLES, 1 / traffic.rate_hz)

    def noise() -> np.ndarray:
        return rng.standard_normal(2 * PERIOD_SAMPLES).view(complex)

    iq, spectrum = noise(), noise() * np.sqrt(SNR * PERIOD_SAMPLES)
    centers_hz = np.linspace(-0.38, 0.35, traffic.transmitters) * traffic.rate_hz
    bands = [np.abs(frequencies_hz - center_hz) < traffic.width_hz / 2 for center_hz in centers_hz]
    if traffic.packet_s:
        length = round(traffic.packet_s * traffic.rate_hz)
        for band in bands:
            phase = (np.arange(PERIOD_SAMPLES) + rng.integers(10 * length)) % (10 * length)
            iq += np.fft.ifft(spectrum * band) * np.sqrt(
                np.clip(np.minimum(phase, length - phase) / 200, 0, 1)
            )
    else:
        iq += np.fft.ifft(spectrum * np.any(bands, axis=0))
    data = np.rint(NOISE_CODES * iq.view(float)).clip(-127, 127).astype(np.int8).tobytes()
    with path.open("wb") as file:
        file.writelines([data] * traffic.periods)
