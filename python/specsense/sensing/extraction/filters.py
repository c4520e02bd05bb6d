"""The filter and the sample rate that a signal is cut out with."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from ...core.records import Signal
from ...specsense_python import Downconverter

ATTENUATION_DB = 60
# In bandwidths from the centre. The 99% band ends at 0.5, and the skirts beyond it shape the pulses.
PASS_EDGE, STOP_EDGE = 0.625, 1.0
# No usual modulation has a symbol rate much above its 99% bandwidth, so this leaves three samples a symbol.
RATE_PER_BANDWIDTH = 3
# A carrier has no width of its own. These keep a filter within 0.1 s, and within 150,000 taps.
NARROWEST_HZ, NARROWEST_SHARE = 100, 2e-5
# Most of a voice signal's power is in its carrier, and all of it in a pause, so its width says little of the
# speech. By Carson's rule, FM with 5 kHz of deviation and 3 kHz of audio takes this much, and AM takes less.
VOICE_PASSBAND_HZ = 16e3
SHORTEST_VOICE_S = 0.25  # One syllable
# Of the output rate. It keeps the second filter within 240 taps, however high a rate is asked for.
NARROWEST_TRANSITION = 1 / 64
WIDEST_PASS_EDGE = 0.4  # Of the output rate, which leaves room for the transition


@lru_cache(maxsize=64)
def _low_pass(pass_edge: float, stop_edge: float) -> list[float]:
    """Edges are in cycles a sample. The gain is 1 up to one, and ATTENUATION_DB less from the other."""
    from gnuradio.fft import window
    from gnuradio.filter import firdes

    if pass_edge >= 0.5:
        return [1.0]
    # Kaiser's formulas for the window and its length. firdes takes the length as attenuation / (22 × width).
    beta, width = 0.1102 * (ATTENUATION_DB - 8.7), stop_edge - pass_edge
    length_db = 22 * ((ATTENUATION_DB - 7.95) / 14.36 + 2 * width)
    return firdes.low_pass_2(1, 1, pass_edge + width / 2, width, length_db, window.WIN_KAISER, beta)


def decimation_for(input_rate_hz: float, least_rate_hz: float) -> int:
    return max(1, math.floor(input_rate_hz / least_rate_hz + 1e-9))


@dataclass(frozen=True)
class Passband:
    center_hz: float
    pass_hz: float  # From the centre to where the gain starts to fall
    stop_hz: float
    decimation: int
    tuned_hz: float
    input_rate_hz: float

    @classmethod
    def around(cls, signal: Signal, pass_hz: float, stop_hz: float, least_rate_hz: float) -> "Passband":
        """The edges are moved as far as the rate needs."""
        decimation = decimation_for(signal.rate_hz, least_rate_hz)
        rate_hz = signal.rate_hz / decimation
        stop_hz = max(stop_hz, pass_hz + NARROWEST_TRANSITION * rate_hz)
        if decimation == 1 and pass_hz > WIDEST_PASS_EDGE * rate_hz:
            pass_hz = stop_hz = rate_hz / 2
        else:
            pass_hz, stop_hz = min(pass_hz, WIDEST_PASS_EDGE * rate_hz), min(stop_hz, rate_hz / 2)
        return cls(signal.center_hz, pass_hz, stop_hz, decimation, signal.tuned_hz, signal.rate_hz)

    @property
    def rate_hz(self) -> float:
        return self.input_rate_hz / self.decimation

    def downconverter(self) -> Downconverter:
        # What the first filter lets through must fold to outside the second one's stop edge.
        first = [1.0]
        if self.decimation > 1:
            fold_hz = self.rate_hz - self.stop_hz
            first = _low_pass(self.pass_hz / self.input_rate_hz, fold_hz / self.input_rate_hz)
        second = _low_pass(self.pass_hz / self.rate_hz, self.stop_hz / self.rate_hz)
        shift = (self.tuned_hz - self.center_hz) / self.input_rate_hz
        return Downconverter(shift, self.decimation, first, second)


def cut_width_hz(signal: Signal) -> float:
    may_be_voice = signal.is_open or signal.duration_s >= SHORTEST_VOICE_S
    least_hz = VOICE_PASSBAND_HZ / (2 * PASS_EDGE) if may_be_voice else NARROWEST_HZ
    return max(signal.bandwidth_hz, least_hz, NARROWEST_SHARE * signal.rate_hz)


def passband_for(signal: Signal, least_rate_hz: float | None = None) -> Passband:
    width_hz = cut_width_hz(signal)
    least_rate_hz = least_rate_hz or RATE_PER_BANDWIDTH * width_hz
    return Passband.around(signal, PASS_EDGE * width_hz, STOP_EDGE * width_hz, least_rate_hz)


def has_outgrown(signal: Signal, earlier: Signal) -> bool:
    """Whether its band now reaches beyond the 6 dB points of the filter that was made for it earlier."""
    edge_hz = (PASS_EDGE + STOP_EDGE) / 2 * cut_width_hz(earlier)
    return signal.low_hz < earlier.center_hz - edge_hz or signal.high_hz > earlier.center_hz + edge_hz


def at_rate_of(earlier: Passband, wanted: Passband) -> Passband:
    """A change of rate upsets a demodulator, so it is made only for a filter that needs the room."""
    fits = earlier.input_rate_hz == wanted.input_rate_hz and wanted.stop_hz <= earlier.rate_hz / 2
    if not fits:
        return wanted
    stop_hz = max(wanted.stop_hz, wanted.pass_hz + NARROWEST_TRANSITION * earlier.rate_hz)
    return replace(wanted, stop_hz=stop_hz, decimation=earlier.decimation)


def check_out_rate(out_rate_hz: float | None, rate_hz: float) -> None:
    least_hz = max(RATE_PER_BANDWIDTH * NARROWEST_SHARE * rate_hz, min(NARROWEST_HZ, rate_hz))
    if out_rate_hz is not None and not least_hz <= out_rate_hz < math.inf:
        raise ValueError(f"the output rate is {out_rate_hz:g} Hz: give at least {least_hz:g} Hz")


def tell_of_rounding(out_rate_hz: float | None, rate_hz: float, warn: Callable[[str], object]) -> None:
    """A demodulator that was set up for the rate asked would fail without a word."""
    if not out_rate_hz:
        return
    real_hz = rate_hz / decimation_for(rate_hz, out_rate_hz)
    if not math.isclose(real_hz, out_rate_hz):
        warn(
            f"the output rate is {real_hz:.10g} Hz, because {out_rate_hz:.10g} Hz does not divide the sample "
            "rate: set up the following blocks for that rate"
        )
