"""Baseband waveforms from GNU Radio's modulators, made once and then reused.

No block here may use FFTW. It picks its algorithm by timing, so its rounding differs from run to run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from gnuradio import analog, blocks, channels, digital, gr
from gnuradio import filter as gr_filter
from gnuradio.filter import firdes

LENGTH = 1 << 17
VARIANTS = 4  # Of each modulation: roll-off, deviation, and so on
SETTLING = 4096
OCCUPIED_SHARE = 0.99


@dataclass(frozen=True, eq=False)
class Waveform:
    samples: np.ndarray  # Unit power, centred on 0
    bandwidth: float  # That of 99% of the power, in cycles a sample


def run_chain(data: np.ndarray, *chain: gr.basic_block, vector_length: int = 1) -> np.ndarray:
    """Send an array through GNU Radio blocks that end in complex samples."""
    sources = {"u": blocks.vector_source_b, "f": blocks.vector_source_f, "c": blocks.vector_source_c}
    sink = blocks.vector_sink_c()
    top = gr.top_block()
    top.connect(sources[data.dtype.kind](data.tolist(), False, vector_length), *chain, sink)
    top.run()
    return np.array(sink.data(), np.complex64)


def _symbols(rng: np.random.Generator, order: int, samples_each: int) -> np.ndarray:
    return rng.integers(order, size=(LENGTH + 2 * SETTLING) // samples_each, dtype=np.uint8)


def _linear(points: list[complex], rng: np.random.Generator, variant: int) -> np.ndarray:
    sps, rolloff = 4, (0.35, 0.2, 0.1, 0.6)[variant]
    pulse = firdes.root_raised_cosine(1, sps, 1, rolloff, sps * (16, 12, 32, 8)[variant] + 1)
    mapper = digital.chunks_to_symbols_bc(points)
    return run_chain(_symbols(rng, len(points), sps), mapper, gr_filter.interp_fir_filter_ccf(sps, pulse))


def _psk(order: int) -> Callable[[np.random.Generator, int], np.ndarray]:
    return lambda rng, variant: _linear(list(np.exp(2j * np.pi * np.arange(order) / order)), rng, variant)


def _qam(rng: np.random.Generator, variant: int) -> np.ndarray:
    return _linear(digital.constellation_16qam().points(), rng, variant)


def _cpm(rng: np.random.Generator, order: int, index: float, gaussian_bt: float) -> np.ndarray:
    sps = int(8 * max(1, index * (order - 1)))
    levels = (2.0 * _symbols(rng, order, sps) - (order - 1)).astype(np.float32)
    pulse = np.ones(sps)
    if gaussian_bt:
        pulse = np.convolve(pulse, firdes.gaussian(1, sps, gaussian_bt, 4 * sps))
    shaper = gr_filter.interp_fir_filter_fff(sps, pulse.tolist())
    return run_chain(levels, shaper, analog.frequency_modulator_fc(np.pi * index / sps))


def _ofdm(rng: np.random.Generator, variant: int) -> np.ndarray:
    carriers, size, rolloff = ((300, 1024, 32), (52, 256, 8), (600, 2048, 0), (1200, 4096, 256))[variant]
    grid = np.zeros((LENGTH // size + 8, size), complex)
    used = slice((size - carriers) // 2, (size + carriers) // 2)
    grid[:, used] = np.exp(0.5j * np.pi * rng.integers(4, size=(len(grid), carriers)))
    prefixer = digital.ofdm_cyclic_prefixer(size, size + size // 8, rolloff, "")
    chain: list[gr.basic_block] = [prefixer]
    if variant % 3 == 0:  # As a transmitter with a mask to meet does
        edge = carriers / size / 2
        chain.append(gr_filter.fir_filter_ccf(1, firdes.low_pass(1, 1, 1.02 * edge, 0.04 * edge)))
    symbols = np.fft.ifft(np.fft.ifftshift(grid, axes=1), norm="forward")
    return run_chain(symbols.ravel(), *chain, vector_length=size)


def _audio(rng: np.random.Generator, cutoff: float) -> tuple[np.ndarray, gr.basic_block]:
    """Noise whose loudness varies, and the filter that leaves it with unit power."""
    count = LENGTH + 4 * SETTLING
    loudness = np.interp(np.arange(count), np.linspace(0, count, 40), rng.uniform(0.6, 1.3, 40))
    taps = np.array(firdes.low_pass(1, 1, cutoff, cutoff / 2))
    audio_filter = gr_filter.fir_filter_fff(1, (taps / np.linalg.norm(taps)).tolist())
    return (rng.standard_normal(count) * loudness).astype(np.float32), audio_filter


def _fm(rng: np.random.Generator, variant: int) -> np.ndarray:
    cutoff = (0.012, 0.003, 0.03, 0.05)[variant]
    return run_chain(*_audio(rng, cutoff), analog.frequency_modulator_fc(2 * np.pi * 0.02))


def _am(rng: np.random.Generator, variant: int) -> np.ndarray:
    depth = blocks.multiply_const_ff((0.3, 0.4, 0.25, 0.5)[variant])
    return run_chain(*_audio(rng, 0.1), depth, blocks.add_const_ff(1), blocks.float_to_complex())


def _ook(rng: np.random.Generator, variant: int) -> np.ndarray:
    sps = (32, 64, 128, 256)[variant]  # Against the same rise time, so ever squarer pulses
    pulse = np.convolve(np.ones(sps), firdes.gaussian(1, 4, 0.25, 25))
    keyer = gr_filter.interp_fir_filter_fff(sps, pulse.tolist())
    return run_chain(_symbols(rng, 2, sps).astype(np.float32), keyer, blocks.float_to_complex())


def _chirp(rng: np.random.Generator, variant: int) -> np.ndarray:
    length = 4 * (64, 32, 128, 16)[variant]
    shifts = np.repeat(rng.random(LENGTH // length + SETTLING) * (variant != 1), length)[: LENGTH + SETTLING]
    ramp = (np.arange(len(shifts)) / length + shifts) % 1 - 0.5
    return run_chain(ramp.astype(np.float32), analog.frequency_modulator_fc(2 * np.pi / 4))


_MODULATORS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "bpsk": _psk(2),
    "qpsk": _psk(4),
    "16psk": _psk(16),
    "16qam": _qam,
    "ofdm": _ofdm,
    "msk": lambda rng, variant: _cpm(rng, 2, 0.5, 0),
    "gmsk": lambda rng, variant: _cpm(rng, 2, 0.5, (0.3, 0.5, 0.25, 0.8)[variant]),
    "2fsk": lambda rng, variant: _cpm(rng, 2, (0.9, 0.7, 2.1, 4.3)[variant], (0, 0.5, 1, 0)[variant]),
    "4fsk": lambda rng, variant: _cpm(rng, 4, (0.27, 0.5, 0.9, 1.1)[variant], (0.5, 0, 1, 0)[variant]),
    "fm": _fm,
    "am": _am,
    "ook": _ook,
    "chirp": _chirp,
}
CARRIER = "carrier"
MODULATIONS = (*_MODULATORS, CARRIER)
# In one bin these fluctuate just as noise does.
NOISE_LIKE = ("bpsk", "qpsk", "16psk", "16qam", "ofdm")


@cache
def waveform(modulation: str, variant: int) -> Waveform:
    rng = np.random.default_rng([MODULATIONS.index(modulation), variant])
    samples = _MODULATORS[modulation](rng, variant)[SETTLING : SETTLING + LENGTH]
    samples /= np.sqrt(np.mean(np.abs(samples) ** 2))
    power = np.cumsum(np.abs(np.fft.fftshift(np.fft.fft(samples))) ** 2)
    tail = (1 - OCCUPIED_SHARE) / 2
    low, high = np.searchsorted(power / power[-1], [tail, 1 - tail])
    samples *= np.exp(-1j * np.pi * ((low + high) / LENGTH - 1) * np.arange(LENGTH))
    return Waveform(samples, (high - low) / len(samples))


FADING_DOPPLER = 0.02  # Cycles a sample of the record below


@cache
def rayleigh_fading() -> np.ndarray:
    """A long record of GNU Radio's flat fading, with unit mean power."""
    model = channels.fading_model(12, FADING_DOPPLER, False, 0, 1)
    gains = run_chain(np.ones(1 << 15, np.complex64), model)
    return gains / np.sqrt(np.mean(np.abs(gains) ** 2))
