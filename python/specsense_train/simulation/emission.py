"""One emitter's samples as they reach the converter, for any stretch of a scene.

GNU Radio's waveform is resampled and filtered once, into a table at a fraction of the scene's rate. Each
stretch is then interpolated from that table, so a narrow signal costs one inverse FFT.
"""

import math

import numpy as np
import scipy.fft

from .physics import Link, ReceiverModel, linear
from .synthesis import COARSE_F, RESPONSE_POINTS, ColouredNoise, by_sample, rise, step_times_s, tone
from .waveforms import CARRIER, waveform

MOST_DECIMATION = 64  # More would save little, and lengthen the margins
MARGIN = 32  # Samples of the table on either side of a stretch. They keep its error 80 dB down
MOST_TABLE = 1 << 17  # 1 MB for each emitter on the air
LEAST_WAVEFORM = 256  # With this many samples of it, rounding changes the bandwidth by under 0.2%
JOIN = 32  # Samples of the waveform, or 8 symbols, over which one piece fades into the next


class _Modulation:
    """The modulated signal, of unit mean power, after the channel and the receiver's filter."""

    def __init__(self, link: Link, path: np.ndarray, first: int, end: int) -> None:
        wave = waveform(link.emitter.modulation, link.emitter.variant)
        speed = link.width / wave.bandwidth  # Samples of the waveform for each of the scene
        self._decimation = 2 ** int(np.clip(-math.log2(speed), 0, math.log2(MOST_DECIMATION)))
        self._shift = link.center if self._decimation > 1 else 0
        self._origin = first - MARGIN * self._decimation
        speed *= self._decimation
        # The FFT of a stretch is rounded up to a fast size, which takes under a tenth more.
        needed = round(1.1 * ((end - first) / self._decimation + 2 * MARGIN + 2))
        wanted = max(needed, LEAST_WAVEFORM / speed)
        size = int(min(wanted, MOST_TABLE, 0.9 * len(wave.samples) / speed))
        if size < 2 * MARGIN:
            raise ValueError(f"an emitter is {link.width:.0f} times as wide as the span: make it narrower")
        size = scipy.fft.next_fast_len(size)
        length = min(max(8, round(size * speed)), len(wave.samples))
        start = link.rng.integers(len(wave.samples) - length + 1)
        self._table = self._filtered(wave.samples[start : start + length], size, link.center, path)
        self._piece = size if size >= needed else size // 2
        self._join = int(np.clip(JOIN / speed, 1, size // 4))
        self._seed = link.rng.integers(1 << 62)

    def _filtered(self, samples: np.ndarray, size: int, center: float, path: np.ndarray) -> np.ndarray:
        """Resampled by copying bins. What lies outside the span is left out, and does not fold in."""
        bins = scipy.fft.fftshift(scipy.fft.fft(samples, norm="forward"))
        first = size // 2 + round((center - self._shift) * size) - len(bins) // 2
        low, high = np.clip([first, first + len(bins)], 0, size)
        f = self._shift + (np.arange(low, high) - size // 2) / (size * self._decimation)
        gain = np.sqrt(np.interp(f, COARSE_F, path) * (np.abs(f) <= 0.5))
        placed = np.zeros(size, np.complex64)
        placed[low:high] = bins[max(low - first, 0) : max(high - first, 0)] * gain
        return scipy.fft.ifft(scipy.fft.ifftshift(placed), norm="forward")

    def _slow(self, first: int, count: int) -> np.ndarray:
        """Pieces of the table from random places and at random phases, so that a scene does not repeat."""
        piece, join = self._piece, self._join
        if piece == len(self._table):
            return self._table.take(np.arange(first, first + count), mode="wrap")
        slow, fade = np.zeros(count, np.complex64), rise(join)
        for index in range(max(first - join, 0) // piece, (first + count - 1) // piece + 1):
            start = np.random.default_rng([self._seed, index]).integers(len(self._table) - piece - join)
            part = self._table[start : start + piece + join] * np.complex64(1j ** int(start % 4))
            part[: join if index else 0] *= fade[: join if index else 0]
            part[piece:] *= fade[::-1]
            offset = index * piece - first
            part = part[max(-offset, 0) : count - offset]
            slow[max(offset, 0) :][: len(part)] += part
        return slow

    def read(self, first: int, count: int) -> np.ndarray:
        step, position = self._decimation, first - self._origin
        if step == 1:
            return self._slow(position, count)
        start = position // step - MARGIN
        size = scipy.fft.next_fast_len(count // step + 2 * MARGIN + 2)
        slow, taper = self._slow(start, size), rise(MARGIN) ** 2
        slow[:MARGIN] *= taper
        slow[-MARGIN:] *= taper[::-1]
        # Whole bins of the shift are made by placing the spectrum, and the rest at the table's rate.
        whole_bins = round(self._shift * size * step)
        phase = np.exp(2j * np.pi * (self._shift * start * step % 1))
        slow *= tone(self._shift * step - whole_bins / size, 0, size, phase)
        bins = np.zeros(size * step, np.complex64)
        places = np.arange(size) - size // 2 + whole_bins
        bins.put(places, scipy.fft.fftshift(scipy.fft.fft(slow, norm="forward")), mode="wrap")
        return scipy.fft.ifft(bins, norm="forward", overwrite_x=True)[position - start * step :][:count]


def _inside(link: Link) -> np.ndarray:
    return np.abs(COARSE_F - link.center) <= max(link.width / 2, 1 / RESPONSE_POINTS)


def is_heard(link: Link) -> bool:
    return bool(len(link.bursts) and _inside(link).any())


class Emission:
    """Its stretches must come in order."""

    def __init__(self, link: Link, receiver: ReceiverModel, response: np.ndarray, rate_hz: float) -> None:
        self._link, self._rate_hz = link, rate_hz
        self._bursts = np.round(link.bursts * rate_hz).astype(int)
        self.end = int(self._bursts[-1, 1])
        inside = _inside(link)
        path = response * link.channel(COARSE_F)
        path /= path[inside].mean()
        floor = response[inside].mean() + receiver.converter_noise
        self._amplitude = math.sqrt(linear(link.snr_db) * link.width * floor)
        is_carrier = link.emitter.modulation == CARRIER
        self._modulation = None if is_carrier else _Modulation(link, path, self._bursts[0, 0], self.end)
        skirts = link.skirts(COARSE_F) * path
        self._skirts = ColouredNoise(skirts, link.rng) if skirts.any() else None

    def add_to(self, iq: np.ndarray, iq_first: int) -> None:
        """Only the part from its first burst there to its last is made, since many are short."""
        starts, stops = self._bursts.T
        bursts = self._bursts[stops.searchsorted(iq_first, "right") : starts.searchsorted(iq_first + len(iq))]
        if not len(bursts):
            return
        first = max(int(bursts[0, 0]), iq_first)
        count = min(int(bursts[-1, 1]), iq_first + len(iq)) - first
        if not count:
            return
        if self._modulation:
            signal = self._modulation.read(first, count)
        else:
            signal = tone(self._link.center, first, count)
        if self._skirts:
            signal += self._skirts.read(count)
        signal *= self._envelope(bursts - first, count)
        if self._link.emitter.doppler_hz:
            signal *= by_sample(self._link.fading(step_times_s(first, count, self._rate_hz)), count)
        iq[first - iq_first :][:count] += signal

    def _envelope(self, bursts: np.ndarray, count: int) -> np.ndarray:
        envelope = np.zeros(count, np.float32)
        for start, stop in bursts.tolist():
            envelope[max(start, 0) : stop] = self._amplitude
            ramp = min(round(self._link.emitter.ramp_s * self._rate_hz), (stop - start) // 2)
            for low, foot in ((start, start - 0.5), (stop - ramp, stop - 0.5)) if ramp else ():
                samples = np.arange(max(low, 0), min(low + ramp, count))
                envelope[samples] *= np.sin((samples - foot) * (np.pi / 2 / ramp)) ** 2
        return envelope
