"""Measuring a baseline from a stream of quiet samples."""

import math
from collections.abc import Iterable

import numpy as np
from gnuradio import gr

from ..core.resolution import check_fft_size
from ..core.samples import SAMPLE_BYTES
from ..runtime.internals import hier_block
from ..specsense_python import HEADER_BYTES, FrameHeader, psd
from .baseline import Baseline, MeanSpectrum

FFT_SIZES = tuple(1 << power for power in range(6, 15))
FRAME_SAMPLES = 1 << 13
FEWEST_AVERAGES = 8
MOST_STRETCHES = 32


def _tuning(header: FrameHeader) -> tuple[float, float, float | None]:
    return header.rate_hz, header.center_hz, None if math.isnan(header.gain_db) else round(header.gain_db, 4)


class _averager(gr.sync_block):
    """Keeps the means of a few long stretches of time, so that a passing signal can be left out."""

    def __init__(self, fft_size: int) -> None:
        super().__init__(
            "specsense_averager", in_sig=[(np.float32, fft_size), (np.uint8, HEADER_BYTES)], out_sig=None
        )
        self.first: FrameHeader | None = None
        self._sums: list[np.ndarray] = []
        self._frames, self._frames_each = 0, 1

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        for spectrum, item in zip(*inputs, strict=False):
            header = FrameHeader(item.tobytes())
            if header.flags:
                continue
            self.first = self.first or header
            if _tuning(header) == _tuning(self.first):
                self._add(spectrum)
        return min(map(len, inputs))

    def _add(self, spectrum: np.ndarray) -> None:
        if self._frames == MOST_STRETCHES * self._frames_each:
            self._sums = [a + b for a, b in zip(self._sums[::2], self._sums[1::2], strict=True)]
            self._frames_each *= 2
        if self._frames % self._frames_each == 0:
            self._sums.append(np.zeros(len(spectrum)))
        self._sums[-1] += spectrum
        self._frames += 1

    def mean(self) -> MeanSpectrum | None:
        if self.first is None or self._frames * self.first.averages < FEWEST_AVERAGES:
            return None
        stretches = np.array(self._sums[: self._frames // self._frames_each]) / self._frames_each
        averages_each = self._frames_each * self.first.averages
        ceiling = np.median(stretches, axis=0) * (1.2 + 5 / np.sqrt(averages_each) + 6 / averages_each)
        density = np.mean(stretches, axis=0, where=stretches <= ceiling)
        return MeanSpectrum(np.maximum(density, 1e-11 * density.max()), len(stretches) * averages_each)


class baseline_meter(hier_block):
    """A sink for IQ. When the flowgraph has ended, `baseline()` gives what it measured."""

    def __init__(
        self,
        samp_rate: float,
        center_freq: float = 0,
        format: str = "cf32",
        extra_fft_sizes: Iterable[int] = (),
        gain: float | None = None,
    ) -> None:
        super().__init__(
            "specsense_baseline_meter", gr.io_signature(1, 1, SAMPLE_BYTES[format]), gr.io_signature(0, 0, 0)
        )
        self._averagers = {}
        for size in sorted({*FFT_SIZES, *extra_fft_sizes}):
            check_fft_size(size)
            averages = max(3, 2 * FRAME_SAMPLES // size - 1)
            spectra = psd(samp_rate, center_freq, size, averages=averages, format=format, correct=True)
            if gain is not None:
                spectra.set_gain(gain)
            self._averagers[size] = _averager(size)
            self.connect(self, spectra, self._averagers[size])
            self.connect((spectra, 1), (self._averagers[size], 1))

    def baseline(self) -> Baseline:
        spectra = {size: mean for size, averager in self._averagers.items() if (mean := averager.mean())}
        first = self._averagers[min(spectra)].first if spectra else None
        if first is None:
            raise ValueError(f"a baseline needs at least {FRAME_SAMPLES} samples of a receiver's noise")
        rate_hz, center_hz, gain_db = _tuning(first)
        return Baseline(rate_hz, center_hz, spectra, gain_db)
