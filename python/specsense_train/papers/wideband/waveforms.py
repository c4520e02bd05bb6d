"""The paper's six modulations, made by GNU Radio at a sample rate of three band widths."""

import numpy as np
from gnuradio import analog, blocks, digital, filter, gr

from ...simulation.waveforms import run_chain

SPAN_BANDS = 3  # A signal's own band, and the two that it leaks into.
ROLL_OFF = 0.2
PULSE_SYMBOLS = 4

CONSTELLATIONS = {
    "BPSK": digital.constellation_bpsk().points(),
    "16PSK": np.exp(2j * np.pi * np.arange(16) / 16).tolist(),
    "16QAM": digital.constellation_16qam().points(),
}
# Samples per symbol, and the tones in cycles per sample.
TONES = {
    "MSK": (3, [-1 / 12, 1 / 12]),
    "2FSK": (4, [-1 / 8, 1 / 8]),
    "4FSK": (4, [-3 / 8, -1 / 8, 1 / 8, 3 / 8]),
}


def modulate(modulation: str, symbols: int, rng: np.random.Generator) -> np.ndarray:
    """Random symbols as IQ, at any level."""
    if modulation in CONSTELLATIONS:
        interpolation, alphabet = SPAN_BANDS, CONSTELLATIONS[modulation]
        modulator = [digital.chunks_to_symbols_bc(alphabet)]
    else:
        # The authors interpolate a waveform that is already oversampled, so these fill part of a band.
        interpolation, alphabet = TONES[modulation]
        modulator = [
            digital.chunks_to_symbols_bf(alphabet),
            blocks.repeat(gr.sizeof_float, interpolation),
            analog.frequency_modulator_fc(2 * np.pi),
        ]
    pulse = filter.firdes.root_raised_cosine(1, interpolation, 1, ROLL_OFF, PULSE_SYMBOLS * interpolation + 1)
    data = rng.integers(len(alphabet), size=symbols).astype(np.uint8)
    return run_chain(data, *modulator, filter.interp_fir_filter_ccf(interpolation, pulse))
