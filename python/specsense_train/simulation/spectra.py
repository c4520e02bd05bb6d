"""A scene as spectra, drawn from their distribution with no samples between.

The cost does not grow with the FFTs in a frame, so long integration can be trained on
and rare false alarms counted. Clipping and quantisation need samples, and are left out.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from gnuradio.specsense.specsense_python import Welch

from .physics import LINE_DENSITY, Link, ReceiverModel, linear
from .scene import Scene
from .waveforms import CARRIER, NOISE_LIKE, Waveform, waveform

STRIP_BINS = 1 << 21
MEASURED_FFTS = 8  # Strips of up to this many FFTs are measured; longer ones are their sums
MAX_TABLE_FFT = 2048


@cache
def estimator(fft_size: int) -> Welch:
    return Welch(fft_size)


@dataclass(frozen=True)
class Framing:
    fft_size: int
    fft_count: int

    @property
    def samples(self) -> int:
        return estimator(self.fft_size).frame_samples(self.fft_count)

    @property
    def averages(self) -> float:
        return estimator(self.fft_size).effective_averages(self.fft_count)

    @property
    def frequencies(self) -> np.ndarray:
        return (np.arange(self.fft_size) - self.fft_size // 2) / self.fft_size

    def edges_s(self, scene: Scene) -> np.ndarray:
        frames = round(scene.duration_s * scene.rate_hz) // self.samples
        return np.arange(frames + 1) * self.samples / scene.rate_hz


@lru_cache(maxsize=48)
def _noise_strip(fft_count: int, seed: int) -> np.ndarray:
    """Spectra of white noise, end to end. Any stretch of it is such a spectrum too."""
    rng = np.random.default_rng([seed, fft_count])
    if fft_count > MEASURED_FFTS:
        first, second = fft_count // 2, (fft_count + 1) // 2
        shifted = np.roll(_noise_strip(second, seed), rng.integers(STRIP_BINS // 8, STRIP_BINS // 2))
        strip = first * _noise_strip(first, seed) + second * shifted
    else:
        count = STRIP_BINS // 4096 * estimator(4096).frame_samples(fft_count)
        noise = rng.standard_normal(2 * count, np.float32).view(np.complex64)
        strip = estimator(4096).spectra(noise, fft_count).ravel()
    return strip / np.float32(strip.mean(dtype=float))


def white_noise(rng: np.random.Generator, frames: int, framing: Framing, seed: int = 0) -> np.ndarray:
    """[frames, bins] with mean 1. Each is the mean of two stretches, so that extremes do not recur."""

    def stretches(fft_count: int) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(_noise_strip(fft_count, seed), framing.fft_size)
        return windows[rng.integers(len(windows), size=frames)] * np.float32(fft_count / framing.fft_count)

    half = framing.fft_count // 2
    return stretches(half) + stretches(framing.fft_count - half) if half else stretches(1)


@lru_cache(maxsize=1024)
def _periodogram_sums(wave: Waveform, fft_size: int) -> np.ndarray:
    """Running sums over successive FFTs of the waveform, so that any average is a difference."""
    samples = wave.samples[: max(fft_size * 128, 1 << 13)]
    halves = [estimator(fft_size).spectra(samples[start:], 1) for start in (0, fft_size // 2)]
    rows = np.stack([halves[0][: len(halves[1])], halves[1]], axis=1).reshape(-1, fft_size)
    return np.concatenate([np.zeros((1, fft_size)), np.cumsum(rows, axis=0, dtype=float)])


def _line(offset: float, fft_size: int) -> np.ndarray:
    """Density of a tone of unit power, as the Hann window spreads it."""
    distance = np.arange(fft_size) - fft_size // 2 - offset * fft_size + 1e-4
    return fft_size / 1.5 * (np.sin(np.pi * distance[0]) / (np.pi * distance * (1 - distance**2))) ** 2


def _modulated(link: Link, framing: Framing, frames: int) -> tuple[slice, np.ndarray, bool]:
    """Bins, their density for unit power by frame, and whether noise must still be drawn on it."""
    if link.emitter.modulation == CARRIER:
        return slice(None), _line(link.center, framing.fft_size)[None], False
    wave = waveform(link.emitter.modulation, link.emitter.variant)
    stretch = link.width / wave.bandwidth
    wanted_size = stretch * framing.fft_size
    table_size = int(np.clip(8 * round(2 ** (round(2 * np.log2(wanted_size)) / 2) / 8), 16, MAX_TABLE_FFT))
    sums = _periodogram_sums(wave, table_size)
    rows = len(sums) - 1
    noise_like = link.emitter.modulation in NOISE_LIKE or wanted_size > 1.3 * MAX_TABLE_FFT
    if noise_like or framing.fft_count > rows // 2:
        table, noise_like = sums[-1:] / rows, True
    else:
        first = link.rng.integers(rows - framing.fft_count, size=frames)
        table = np.maximum(sums[first + framing.fft_count] - sums[first], 0) / framing.fft_count
    position = (framing.frequencies - link.center) / stretch * table_size + table_size // 2
    bins = slice(*np.searchsorted(position, [0, table_size - 1]))
    left = position[bins].astype(int)
    right_share = (position[bins] - left).astype(np.float32)
    # The table ends where the waveform's own span does; fade out, or that edge would show.
    taper = np.minimum(1, 4 * (1 - np.abs(2 * position[bins] / table_size - 1))).astype(np.float32) ** 4
    table = table.astype(np.float32) / np.float32(stretch)
    return bins, (table[:, left] * (1 - right_share) + table[:, left + 1] * right_share) * taper, noise_like


def _add_link(link: Link, scene: Scene, framing: Framing, receiver: "_Parts") -> None:
    f, edges_s = framing.frequencies, framing.edges_s(scene)
    on = link.on_share(edges_s)
    active = np.flatnonzero(on > 1e-6)
    inside = np.abs(f - link.center) <= max(link.width, 1 / framing.fft_size) / 2 + 1e-9
    if not len(active) or not inside.any():
        return
    path = receiver.response * link.channel(f)
    path = (path / path[inside].mean()).astype(np.float32)
    power = linear(link.snr_db) * link.width * receiver.floor[inside].mean()
    level = (power * on * link.fading(edges_s[1:]) ** 2).astype(np.float32)
    bins, density, noise_like = _modulated(link, framing, len(active))
    target = receiver.random if noise_like else receiver.steady
    target[active, bins] += level[active, None] * (density * path[bins]).astype(np.float32)
    if (skirts := link.skirts(f) * path).any():
        receiver.random[active] += level[active, None] * skirts.astype(np.float32)
    # A burst that is keyed within a frame splatters, with a skirt that falls as 1/f².
    keyed = active[on[active] < 1 - 1e-6]
    if len(keyed) and link.snr_db > 10:
        distance = np.maximum(np.abs(f - link.center), link.width / 2)
        softness = 1 + (distance * link.emitter.ramp_s * scene.rate_hz) ** 2
        splatter = path / (framing.samples * (2 * np.pi * distance * softness) ** 2)
        receiver.steady[keyed] += np.outer(power * link.rng.exponential(size=len(keyed)), splatter)


class _Parts:
    """The expected spectra: the part that fluctuates as noise does, and the part that does not."""

    def __init__(self, model: ReceiverModel, framing: Framing, frames: int) -> None:
        self.response = model.response(framing.frequencies)
        self.floor = self.response + model.converter_noise
        self.random = np.zeros((frames, framing.fft_size), np.float32)
        self.steady = np.zeros_like(self.random)


def draw_spectra(scene: Scene, links: list[Link], framing: Framing, noise_seed: int = 0) -> np.ndarray:
    """[frames, bins], as the psd block would give for the scene's samples, up to scale."""
    edges_s, f, rx = framing.edges_s(scene), framing.frequencies, scene.receiver
    frames, model = len(edges_s) - 1, ReceiverModel(scene)
    parts = _Parts(model, framing, frames)
    for link in links:
        _add_link(link, scene, framing, parts)
    random, steady = parts.random, parts.steady
    if links and (image := linear(rx.image_db)):
        first = 1 - framing.fft_size % 2
        for part in (random, steady):
            part[:, first:] += np.float32(image) * part[:, first:][:, ::-1]
    whole, front, spur = (level.astype(np.float32)[:, None] for level in model.levels(edges_s[1:]))
    random += parts.response.astype(np.float32) + spur * (parts.floor * model.humps(f)).astype(np.float32)
    random *= front
    random += np.float32(model.converter_noise)
    steady *= front
    steady += (linear(rx.dc_db) / LINE_DENSITY * _line(0, framing.fft_size) * parts.floor).astype(np.float32)
    if model.lines:
        lines = sum(power * _line(offset, framing.fft_size) for offset, power in model.lines)
        steady += spur * (lines * parts.floor).astype(np.float32)
    noise = white_noise(np.random.default_rng([scene.seed, 3]), frames, framing, noise_seed)
    # A steady part beats with the noise, which adds to the variance but not to the mean.
    spread = np.sqrt(random * (random + 2 * steady))
    return whole * np.maximum(random + steady + (noise - 1) * spread, 0)
