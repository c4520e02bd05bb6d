"""Lets a transmitter's samples through only while the channel picker allows it."""

import math
import time

import numpy as np
import pmt
from gnuradio import gr

# Bursts rise and fall over this many samples, since a hard edge splatters into other channels.
RAMP_SAMPLES = 128


class transmit_gate(gr.sync_block):
    """Gives zeros unless a message on `grant` is in force, so a sensor that stops silences it.

    With `center_freq`, it also shifts the signal to the granted channel, for a transmitter that
    stays at that frequency. With `shared_clock`, its sample n is the sensor's sample n, as in a
    simulation, and grants run out by count alone.
    """

    def __init__(
        self, samp_rate: float, center_freq: float | None = None, shared_clock: bool = False
    ) -> None:
        if not samp_rate > 0:
            raise ValueError(f"the sample rate is {samp_rate}: give a positive number of Hz")
        super().__init__("specsense_transmit_gate", in_sig=[np.complex64], out_sig=[np.complex64])
        self._rate_hz, self._center_hz, self._shared_clock = samp_rate, center_freq, shared_clock
        self._position = self._opened_at = self._closes_at = 0
        self._deadline_s = math.inf
        self._cycles_per_sample = 0.0
        self.message_port_register_in(pmt.intern("grant"))
        self.set_msg_handler(pmt.intern("grant"), self.handle_grant)

    def handle_grant(self, message: pmt.pmt_base) -> None:
        try:
            grant = pmt.to_python(message)
            start_s, length_s = float(grant["from_s"]), float(grant["length_s"])
            left_s, transmit = length_s - float(grant["age_s"]), grant["transmit"] is True
            shift = 0 if self._center_hz is None else (grant["freq"] - self._center_hz) / self._rate_hz
            end = round((start_s + length_s) * self._rate_hz)
            left = round(left_s * self._rate_hz)
        except (ValueError, TypeError, KeyError, IndexError, OverflowError):
            self.logger.warn("closed on a message that is not a grant")
            transmit = False
        # A channel outside the transmitter's span would alias onto another.
        if not transmit or not abs(shift) < 0.5:
            self._closes_at = min(self._closes_at, self._position + RAMP_SAMPLES)
            return
        if self._closes_at <= self._position + RAMP_SAMPLES:
            self._opened_at = self._position
        self._cycles_per_sample = shift
        self._closes_at = end if self._shared_clock else self._position + left
        self._deadline_s = math.inf if self._shared_clock else time.monotonic() + left_s

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        count = len(outputs[0])
        if time.monotonic() > self._deadline_s:
            self._closes_at = min(self._closes_at, self._position)
        passed = min(max(self._closes_at - self._position, 0), count)
        index = self._position + np.arange(passed)
        edge = np.minimum(index - self._opened_at, self._closes_at - index)
        scale = np.sin(np.pi / 2 * np.minimum(edge / RAMP_SAMPLES, 1)) ** 2
        if self._cycles_per_sample:
            scale = scale * np.exp(2j * np.pi * self._cycles_per_sample * (index - self._opened_at))
        outputs[0][:passed] = inputs[0][:passed] * scale
        outputs[0][passed:] = 0
        self._position += count
        return count
