"""Transmitters with known boxes, and the signals that a sensor finds among them."""

from typing import NamedTuple

import numpy as np
from gnuradio import gr, specsense
from gnuradio.specsense.runtime.sinks import signal_sink

from support import RATE, dongle, flat_signal, keyed, noise, source_of

SECOND = int(RATE)


class Box(NamedTuple):
    start_s: float
    end_s: float
    low_hz: float
    high_hz: float
    power: float = 0

    @classmethod
    def of(cls, signal):
        return cls(signal.elapsed_s, signal.elapsed_s + signal.duration_s, signal.low_hz, signal.high_hz)

    def overlap(self, other):
        """Intersection over union."""
        time_s = min(self.end_s, other.end_s) - max(self.start_s, other.start_s)
        width_hz = min(self.high_hz, other.high_hz) - max(self.low_hz, other.low_hz)
        shared = max(time_s, 0) * max(width_hz, 0)
        areas = [(each.end_s - each.start_s) * (each.high_hz - each.low_hz) for each in (self, other)]
        return shared / (sum(areas) - shared)


def bandwidth_edges_hz(wave):
    share = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(wave)) ** 2), dtype=float)
    return (np.searchsorted(share, share[-1] * np.array([0.005, 0.995])) / len(wave) - 0.5) * RATE


def modulated(offsets_hz):
    return np.exp(2j * np.pi * np.cumsum(offsets_hz, dtype=float) / RATE)


def flat(count, width_hz, seed=1):
    return flat_signal(count, -width_hz / RATE / 2, width_hz / RATE / 2, 0, seed)


def fsk(count, baud, deviation_hz, seed=1, tones=2):
    levels = np.random.default_rng(seed).choice(np.linspace(-1, 1, tones), int(count * baud / RATE) + 1)
    return modulated(deviation_hz * levels[(np.arange(count) * baud / RATE).astype(int)])


def ook(count, chip_s, seed=1):
    """Pulses of one chip, whose pauses of two or four chips carry the bits."""
    pauses = np.random.default_rng(seed).choice([2, 4], int(count / RATE / chip_s / 3) + 1)
    chips = np.concatenate([[1] + [0] * pause for pause in pauses])
    return chips[(np.arange(count) / RATE / chip_s).astype(int)].astype(complex)


def speech(count, seed=1):
    """Syllables, with silence between them."""
    audio = flat_signal(count, 300 / RATE, 3000 / RATE, 0, seed).real
    return audio / audio.std() * np.maximum(np.sin(2 * np.pi * 3 * np.arange(count) / RATE), 0)


def chirps(count, width_hz, sweep_s):
    return modulated(width_hz * (np.arange(count) / RATE / sweep_s % 1 - 0.5))


class Scene:
    def __init__(self, seconds, seed=0):
        self.count, self.seed = int(seconds * RATE), seed
        self.air, self.boxes = np.zeros(self.count, np.complex64), []

    def add(self, wave, center_hz, snr_db, spans_s=None, ramp=64, width_hz=None):
        """The SNR is within its bandwidth, which is at least 3 bins."""
        spans_s = spans_s or [(0, self.count / RATE)]
        low_hz, high_hz = (-width_hz / 2, width_hz / 2) if width_hz else bandwidth_edges_hz(wave)
        margin_hz = max(0, 3 * RATE / 1024 - (high_hz - low_hz)) / 2
        low_hz, high_hz = center_hz + low_hz - margin_hz, center_hz + high_hz + margin_hz
        power = 10 ** (snr_db / 10) * (high_hz - low_hz) / RATE
        spans = [(int(start * RATE), int(end * RATE)) for start, end in spans_s]
        on = keyed(self.count, spans, ramp if spans[0][0] else 0)
        carrier = np.exp(2j * np.pi * center_hz / RATE * np.arange(self.count))
        self.air += np.sqrt(power / np.mean(np.abs(wave) ** 2)) * on * wave * carrier
        self.boxes += [Box(*span, low_hz, high_hz, power) for span in spans_s]
        return self

    def received(self, **options):
        return 0.01 * dongle(self.air + noise(self.count, 1000 + self.seed), 2000 + self.seed, **options)

    def found(self, **options):
        return signals_in(self.received(), **options)


def news_of(iq, tags=(), samp_rate=RATE, **options):
    """All that the `signals` port sends."""
    news = []
    source, sensor = source_of(iq, tags), specsense.sensor(samp_rate, **options)
    sink, top = signal_sink(news.append), gr.top_block()
    top.connect(source, sensor)
    top.msg_connect(sensor, "signals", sink, "in")
    top.run()
    assert not sensor.error
    assert not sink.error
    return news


def signals_in(iq, tags=(), **options):
    ended = [each for each in news_of(iq, tags, **options) if each.phase == "end"]
    return sorted(ended, key=lambda each: each.elapsed_s)


def described(boxes):
    return [f"{b.start_s:.4f}-{b.end_s:.4f} s, {b.low_hz / 1e3:.1f}-{b.high_hz / 1e3:.1f} kHz" for b in boxes]


def assert_boxes(found, truth, least_overlap=0.5):
    """Each transmission is one signal, and there are no others. Gives the signals in the same order."""
    boxes = list(map(Box.of, found))
    overlaps = np.array([[each.overlap(box) for box in boxes] for each in truth]).reshape(len(truth), -1)
    matched = overlaps > least_overlap
    missed = [each for each, row in zip(truth, matched, strict=True) if not row.any()]
    extra = [box for box, column in zip(boxes, matched.T, strict=True) if not column.any()]
    assert not missed + extra, f"missed {described(missed)}; extra {described(extra)}"
    assert len(found) == len(truth), described(boxes)
    return [found[index] for index in overlaps.argmax(axis=1)]
