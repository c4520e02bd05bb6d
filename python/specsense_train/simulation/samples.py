"""A scene as IQ samples."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft
from gnuradio.specsense.core.files import written_whole

from .physics import LINE_DENSITY, Link, ReceiverModel, Transmission, linear
from .scene import Scene, load_scene
from .waveforms import CARRIER, waveform

MAX_SAMPLES = 1 << 26
RESPONSE_POINTS = 4096
LEVEL_STEP = 64  # Samples between updates of what changes slowly


@dataclass(frozen=True)
class Simulation:
    scene: Scene
    iq: np.ndarray
    truth: list[Transmission]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a SigMF pair with the true annotations, and return its metadata file."""
        from sigmf import SigMFFile
        from sigmf.sigmffile import get_sigmf_filenames

        names, scene = get_sigmf_filenames(path), self.scene
        annotations = [
            {
                "core:sample_start": round(each.start_s * scene.rate_hz),
                "core:sample_count": round(each.stop_s * scene.rate_hz) - round(each.start_s * scene.rate_hz),
                "core:freq_lower_edge": scene.center_hz + each.low_hz,
                "core:freq_upper_edge": scene.center_hz + each.high_hz,
                "core:label": each.modulation,
                "specsense:snr_db": round(each.snr_db, 2),
            }
            for each in self.truth
        ]
        description = {
            "core:datatype": "cf32_le",
            "core:sample_rate": scene.rate_hz,
            "core:recorder": "gr-specsense",
            "core:extensions": [{"name": "specsense", "version": "1.0.0", "optional": True}],
            "specsense:scene": scene.to_toml(),
        }
        capture = {"core:sample_start": 0, "core:frequency": scene.center_hz}
        meta = SigMFFile({"global": description, "captures": [capture], "annotations": annotations})
        with written_whole(names["meta_fn"]) as meta_draft, written_whole(names["data_fn"]) as data_draft:
            data_draft.write_bytes(self.iq.data)
            meta_draft.write_text(meta.dumps())
        return names["meta_fn"]


class _Grid:
    """The scene's samples and its FFT's bins. Smooth functions are worked out coarsely."""

    def __init__(self, scene: Scene, count: int) -> None:
        self.size = scipy.fft.next_fast_len(count)
        self.coarse_f = (np.arange(RESPONSE_POINTS) + 0.5) / RESPONSE_POINTS - 0.5
        self.coarse_s = np.arange(self.size // LEVEL_STEP + 1) * LEVEL_STEP / scene.rate_hz
        self._bins_each = np.diff(np.arange(RESPONSE_POINTS + 1) * self.size // RESPONSE_POINTS)

    def amplitude_by_bin(self, power: np.ndarray) -> np.ndarray:
        return np.repeat(np.sqrt(power).astype(np.float32), self._bins_each)

    def by_sample(self, amplitude: np.ndarray) -> np.ndarray:
        return np.repeat(amplitude.astype(np.float32), LEVEL_STEP)[: self.size]

    def to_time(self, bins: np.ndarray) -> np.ndarray:
        return scipy.fft.ifft(scipy.fft.ifftshift(bins), norm="ortho", overwrite_x=True)

    def noise(self, rng: np.random.Generator, density: np.ndarray) -> np.ndarray:
        white = rng.standard_normal(2 * self.size, np.float32).view(np.complex64)
        return white * self.amplitude_by_bin(density / 2)

    def tone(self, f: float) -> np.ndarray:
        fine = np.exp(2j * np.pi * f * np.arange(LEVEL_STEP)).astype(np.complex64)
        coarse = np.exp(2j * np.pi * f * LEVEL_STEP * np.arange(len(self.coarse_s))).astype(np.complex64)
        return np.outer(coarse, fine).ravel()[: self.size]


def _placed_spectrum(link: Link, grid: _Grid) -> np.ndarray:
    """GNU Radio's waveform, resampled and shifted by copying its bins. Unit mean power."""
    wave = waveform(link.emitter.modulation, link.emitter.variant)
    length = max(8, round(grid.size * link.width / wave.bandwidth))
    if length > 4 * MAX_SAMPLES:
        raise ValueError("an emitter is too wide for so long a scene: shorten the scene")
    # Pieces from random places and at random phases, so that a long scene does not repeat.
    starts = link.rng.integers(len(wave.samples) // 2, size=2 * length // len(wave.samples) + 1)
    pieces = [wave.samples[start : start + length] * 1j ** int(start % 4) for start in starts]
    bins = scipy.fft.fftshift(scipy.fft.fft(np.concatenate(pieces)[:length]))
    first = round((link.center + 0.5) * grid.size) - length // 2
    low, high = np.clip([first, first + length], 0, grid.size)
    placed = np.zeros(grid.size, np.complex64)
    placed[low:high] = bins[max(low - first, 0) : max(high - first, 0)] * np.float32(grid.size**0.5 / length)
    return placed


def _add_emitted(iq: np.ndarray, link: Link, scene: Scene, response: np.ndarray, floor: np.ndarray) -> None:
    """Only the stretch from its first burst to its last is made, since many are short."""
    bursts = np.round(link.bursts * scene.rate_hz).astype(int)
    if not len(bursts):
        return
    first, end = bursts[0, 0], min(bursts[-1, 1], len(iq))
    grid = _Grid(scene, max(end - first, RESPONSE_POINTS))
    f = grid.coarse_f
    inside = np.abs(f - link.center) <= max(link.width / 2, 1 / RESPONSE_POINTS)
    if not inside.any():
        return
    path = response * link.channel(f)
    path /= path[inside].mean()
    if link.emitter.modulation == CARRIER:
        bins = scipy.fft.fftshift(scipy.fft.fft(grid.tone(link.center), norm="ortho"))
    else:
        bins = _placed_spectrum(link, grid) * grid.amplitude_by_bin(path)
    if (skirts := link.skirts(f) * path).any():
        bins += grid.noise(link.rng, skirts)
    power = linear(link.snr_db) * link.width * floor[inside].mean()
    envelope = np.zeros(grid.size, np.float32)
    for start, stop in bursts - first:
        envelope[start:stop] = np.sqrt(power)
        ramp = min(round(link.emitter.ramp_s * scene.rate_hz), (stop - start) // 2)
        if ramp:
            rise = np.sin(np.linspace(0, np.pi / 2, ramp)) ** 2
            envelope[start : start + ramp] *= rise
            envelope[stop - ramp : stop] *= rise[::-1]
    if link.emitter.doppler_hz:
        envelope *= grid.by_sample(link.fading(grid.coarse_s))
    iq[first:end] += (grid.to_time(bins) * envelope)[: end - first]


def _front_end_noise(
    scene: Scene, receiver: ReceiverModel, grid: _Grid, rng: np.random.Generator
) -> np.ndarray:
    """Thermal noise, flicker and pick-up, through the receiver's filter."""
    response = receiver.response(grid.coarse_f)
    bins = grid.noise(rng, response + receiver.floor(grid.coarse_f) * receiver.humps(grid.coarse_f))
    times_s, powers = receiver.clicks(scene.duration_s)
    if len(times_s):
        length, clicks = scene.receiver.click_samples, np.zeros(grid.size, np.complex64)
        places = (np.round(times_s * scene.rate_hz).astype(int)[:, None] + np.arange(length)) % grid.size
        shapes = rng.standard_normal((len(times_s), 2 * length), np.float32).view(np.complex64)
        clicks[places] = shapes * np.sqrt(powers / 2)[:, None]
        bins += scipy.fft.fftshift(scipy.fft.fft(clicks, norm="ortho")) * grid.amplitude_by_bin(response)
    return grid.to_time(bins)


def render(scene: Scene, links: list[Link], noise: np.ndarray | None = None) -> np.ndarray:
    """The samples; `noise`, of unit density, stands in for the receiver's own."""
    count = round(scene.duration_s * scene.rate_hz)
    if not LEVEL_STEP <= count <= MAX_SAMPLES:
        raise ValueError(
            f"the scene has {count} samples: keep rate times duration within 64 to {MAX_SAMPLES}"
        )
    grid, receiver, rx = _Grid(scene, count), ReceiverModel(scene), scene.receiver
    rng = np.random.default_rng([scene.seed, 3])
    whole, front, spur, flutter = (np.sqrt(level) for level in receiver.levels(grid.coarse_s, links))
    iq = _front_end_noise(scene, receiver, grid, rng) if noise is None else np.resize(noise, grid.size)
    iq *= grid.by_sample(flutter)
    response = receiver.response(grid.coarse_f)
    for link in links:
        _add_emitted(iq, link, scene, response, response + receiver.converter_noise)
    iq *= grid.by_sample(front)
    iq += np.float32(np.sqrt(linear(rx.image_db))) * iq.conj()
    for offset, power in [(0, linear(rx.dc_db) / LINE_DENSITY), *receiver.lines]:
        if not power:
            continue
        amplitude = np.sqrt(power * receiver.floor(np.array([offset]))[0]) * np.exp(2j * np.pi * rng.random())
        iq += np.complex64(amplitude) * grid.tone(offset) * (grid.by_sample(spur * front) if offset else 1)
    if receiver.converter_noise:
        iq += grid.noise(rng, np.full(RESPONSE_POINTS, receiver.converter_noise))
    iq *= grid.by_sample(whole * np.sqrt(linear(rx.noise_dbfs)))
    values = iq[:count].view(np.float32)
    if rx.clip or rx.bits:
        np.clip(values, -1, 1, out=values)
    if rx.bits:
        half = 2 ** (rx.bits - 1)
        values[:] = (np.minimum(np.floor(values * half), half - 1) + 0.5) / half
    return iq[:count]


def simulate(scene: Scene | str | os.PathLike[str]) -> Simulation:
    """Render a scene, or the scene in a TOML file. The same seed gives the same samples."""
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    links = [Link(scene, index) for index in range(len(scene.emitters))]
    truth = sorted((each for link in links for each in link.transmissions()), key=lambda each: each.start_s)
    return Simulation(scene, render(scene, links), truth)
