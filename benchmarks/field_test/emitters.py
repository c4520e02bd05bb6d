"""The signals that are added to real noise. Frequencies are in cycles a sample."""

from enum import IntEnum

import numpy as np

from .grid import BANDS

BAND_WIDTH_CYCLES = 1 / BANDS


class Modulation(IntEnum):
    QPSK = 0
    OFDM = 1
    GFSK = 2
    FM = 3


def qpsk(rng: np.random.Generator, count: int) -> np.ndarray:
    """With root-raised-cosine pulses, 90% of a band wide."""
    symbol_samples, roll_off = 24, 0.35
    pulses = np.zeros(count, complex)
    pulses[::symbol_samples] = np.exp(0.5j * np.pi * rng.integers(4, size=len(pulses[::symbol_samples])))
    slope = np.clip((np.abs(np.fft.fftfreq(count)) * symbol_samples - (1 - roll_off) / 2) / roll_off, 0, 1)
    return np.fft.ifft(np.fft.fft(pulses) * np.cos(np.pi / 2 * slope))


def ofdm(rng: np.random.Generator, count: int) -> np.ndarray:
    """Flat Gaussian noise over 90% of a band, which is how OFDM looks in a spectrum."""
    spectrum = rng.normal(size=count) + 1j * rng.normal(size=count)
    return np.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(count)) < 0.45 * BAND_WIDTH_CYCLES))


def gfsk(rng: np.random.Generator, count: int) -> np.ndarray:
    """With a modulation index of 0.5, and a Gaussian filter whose BT is 0.5."""
    bit_samples = 64
    bits = np.repeat(rng.choice([-1.0, 1.0], count // bit_samples + 1), bit_samples)[:count]
    gaussian = np.exp(-1.4 * (np.fft.fftfreq(count) * bit_samples) ** 2)
    frequency_cycles = np.fft.ifft(np.fft.fft(bits) * gaussian).real / (4 * bit_samples)
    return np.exp(2j * np.pi * np.cumsum(frequency_cycles))


def fm(rng: np.random.Generator, count: int) -> np.ndarray:
    """Modulated by low-pass noise, with an RMS deviation of a sixteenth of a band."""
    passband = np.abs(np.fft.fftfreq(count)) < BAND_WIDTH_CYCLES / 25
    audio = np.fft.ifft(np.fft.fft(rng.normal(size=count)) * passband).real
    return np.exp(2j * np.pi * np.cumsum(audio / audio.std() * BAND_WIDTH_CYCLES / 16))


MODULATORS = {Modulation.QPSK: qpsk, Modulation.OFDM: ofdm, Modulation.GFSK: gfsk, Modulation.FM: fm}


def emit(rng: np.random.Generator, count: int, band: int, modulation: Modulation) -> np.ndarray:
    """`count` samples of a signal inside the band, with a mean power of 1."""
    wave = MODULATORS[modulation](rng, count)
    center_cycles = (band + 0.5) * BAND_WIDTH_CYCLES - 0.5
    if modulation in (Modulation.GFSK, Modulation.FM):  # Only these are narrow enough to lie off centre
        center_cycles += rng.uniform(-0.12, 0.12) * BAND_WIDTH_CYCLES
    return wave / np.sqrt(np.mean(np.abs(wave) ** 2)) * np.exp(2j * np.pi * center_cycles * np.arange(count))
