"""A radio whose air and faults a test chooses.

It keeps in step with its reader, so each retune falls on the same sample however the threads are scheduled,
and a seed decides the whole run.
"""

import time
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from gnuradio import gr

BLOCK = 8192
POLL_S = 5e-5  # GNU Radio does not tell a source that its samples have been read
PATIENCE_S = 0.05  # Then the scheduler gets a turn, since the flowgraph may be stopping


@dataclass
class Station:
    center_hz: float
    width_hz: float
    snr_db: float
    duty: float = 1
    burst_s: float = 0.05  # It is on or off at random for each such time

    def is_on(self, time_s):
        return np.random.default_rng([int(self.center_hz), int(time_s / self.burst_s)]).random() < self.duty


class modelled_radio(gr.sync_block):
    """`step_db` gives the receiver's gain by its tuning, and `hump_db` the noise by frequency on the air."""

    gain_db = 30.0

    def __init__(
        self,
        rate_hz,
        center_hz=100e6,
        stations=(),
        step_db=lambda tuned_hz: 0,
        hump_db=lambda hz: 0,
        filter_share=0.91,
        usable_share=0.875,
        fails=lambda count, hz: False,
        seed=0,
    ):
        super().__init__("modelled_radio", None, [np.complex64])
        self.rate_hz, self.center_hz, self.usable_share = rate_hz, center_hz, usable_share
        self.stations, self.step_db, self.hump_db, self.fails = list(stations), step_db, hump_db, fails
        self.timing = SimpleNamespace(settling_s=1.5 * BLOCK / rate_hz, queue_s=0)
        self.tunings, self._seed, self._runs = [], seed, 0
        self._offsets_hz = np.fft.fftfreq(BLOCK, 1 / rate_hz)
        self._response = 1 / (1 + (2 * self._offsets_hz / (filter_share * rate_hz)) ** 20)
        self._noise = np.random.default_rng(seed).standard_normal(1 << 20, np.float32).view(np.complex64)
        self._window = np.sin(np.pi / 2 * np.sin(np.pi * (np.arange(BLOCK) + 0.5) / BLOCK) ** 2)
        self.set_output_multiple(BLOCK // 2)

    def start(self):
        """Nothing is carried over from a look around, which ends by the host's clock."""
        self._runs += 1
        self._random = np.random.default_rng([self._seed, self._runs])
        self._blocks = 0
        self._tail = self._wave()[BLOCK // 2 :]
        return True

    def can_tune(self, center_hz):
        return center_hz > 24e6

    def check_frequency(self, center_hz):
        assert self.can_tune(center_hz)

    def retune(self, center_hz):
        self.tunings.append(center_hz)
        if self.fails(len(self.tunings), center_hz):
            raise RuntimeError("the tuner did not answer")
        self.center_hz = center_hz
        return center_hz

    def _buffer_share(self):
        """Python sees how full a buffer is only through the performance counters."""
        detail = self.gateway.detail()
        detail.stop_perf_counters(0, 0)
        return detail.pc_output_buffers_full(0)

    def work(self, inputs, outputs):
        if not self._blocks:
            self._share_when_empty = self._buffer_share()
        patience_ends_s = time.monotonic() + PATIENCE_S
        while self._buffer_share() > self._share_when_empty:
            if time.monotonic() > patience_ends_s:
                return 0
            time.sleep(POLL_S)
        wave, self._blocks = self._wave(), self._blocks + 1
        outputs[0][: BLOCK // 2], self._tail = self._tail + wave[: BLOCK // 2], wave[BLOCK // 2 :]
        return BLOCK // 2

    def _wave(self):
        """The next block of samples, which overlaps its neighbours by half."""
        tuned_hz, time_s = self.center_hz, self._blocks * BLOCK / 2 / self.rate_hz
        hz = tuned_hz + self._offsets_hz
        air = np.ones(BLOCK) * 10 ** (self.hump_db(hz) / 10)
        for each in self.stations:
            if abs(each.center_hz - tuned_hz) < self.rate_hz + each.width_hz and each.is_on(time_s):
                air += (abs(hz - each.center_hz) < each.width_hz / 2) * 10 ** (each.snr_db / 10)
        power = 1e-5 * (air * self._response * 10 ** (self.step_db(tuned_hz) / 10) + 0.01)
        start = self._random.integers(len(self._noise) - BLOCK)
        return self._window * np.fft.ifft(self._noise[start : start + BLOCK] * np.sqrt(power * BLOCK / 2))
