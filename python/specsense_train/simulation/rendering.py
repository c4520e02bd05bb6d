"""A scene's samples, a block at a time, so that memory does not grow with its length."""

from collections import deque
from collections.abc import Iterator

import numpy as np
import scipy.fft

from .emission import Emission, is_heard
from .physics import LINE_DENSITY, Link, ReceiverModel, linear
from .scene import Scene
from .synthesis import (
    COARSE_F,
    RESPONSE_POINTS,
    ColouredNoise,
    amplitude_by_bin,
    by_sample,
    step_times_s,
    tone,
    white_noise,
)

BLOCK_SAMPLES = 60 * 1024  # With its margins, a block's FFTs still fit a processor's second cache
CLICK_SHAPES = 1000
CLICK_MARGIN = 1536  # The longest click, and the ringing of the steepest filter


class _Clicks:
    def __init__(
        self, scene: Scene, receiver: ReceiverModel, response: np.ndarray, rng: np.random.Generator
    ) -> None:
        times_s, powers = receiver.clicks(scene.duration_s)
        self._starts = np.sort(np.round(times_s * scene.rate_hz).astype(int))
        self._amplitudes, self._response = np.sqrt(powers), response
        shape = min(len(powers), CLICK_SHAPES), scene.receiver.click_samples
        self._shapes = white_noise(rng, shape[0] * shape[1]).reshape(shape)

    def add_to(self, iq: np.ndarray, first: int) -> None:
        """They pass through the receiver's filter."""
        start, length = first - CLICK_MARGIN, self._shapes.shape[1]
        size = scipy.fft.next_fast_len(max(len(iq) + 2 * CLICK_MARGIN, RESPONSE_POINTS))
        near = np.arange(*self._starts.searchsorted([start, start + size - length]))
        if not len(near):
            return
        clicks = np.zeros(size, np.complex64)
        places = self._starts[near, None] - start + np.arange(length)
        clicks[places] = self._shapes[near % CLICK_SHAPES] * self._amplitudes[near, None]
        bins = scipy.fft.fft(clicks, overwrite_x=True) * amplitude_by_bin(self._response, size)
        iq += scipy.fft.ifft(bins, overwrite_x=True)[CLICK_MARGIN:][: len(iq)]


def _lines(scene: Scene, receiver: ReceiverModel, rng: np.random.Generator) -> list[tuple[float, complex]]:
    """The frequency and amplitude of the DC spike and of each spur."""
    return [
        (f, np.sqrt(power * receiver.floor(np.array([f]))[0]) * np.exp(2j * np.pi * rng.random()))
        for f, power in [(0, linear(scene.receiver.dc_db) / LINE_DENSITY), *receiver.lines]
        if power
    ]


def _convert(iq: np.ndarray, clip: bool, bits: int) -> None:
    values = iq.view(np.float32)
    if clip or bits:
        np.clip(values, -1, 1, out=values)
    if bits:
        half = 2 ** (bits - 1)
        values[:] = (np.minimum(np.floor(values * half), half - 1) + 0.5) / half


def blocks(
    scene: Scene, links: list[Link], noise: np.ndarray | None = None, block_samples: int = BLOCK_SAMPLES
) -> Iterator[np.ndarray]:
    """`noise`, of unit density and as long as the scene, stands in for the receiver's own."""
    receiver, rx, rng = ReceiverModel(scene), scene.receiver, np.random.default_rng([scene.seed, 3])
    levels_at = receiver.levels(scene.duration_s, links)
    response = receiver.response(COARSE_F)
    own_noise = ColouredNoise(
        response + (response + receiver.converter_noise) * receiver.humps(COARSE_F), rng
    )
    clicks, lines = _Clicks(scene, receiver, response, rng), _lines(scene, receiver, rng)
    waiting = deque(sorted(filter(is_heard, links), key=lambda link: link.bursts[0, 0]))
    on_air: list[Emission] = []

    for first in range(0, scene.sample_count, block_samples):
        count = min(block_samples, scene.sample_count - first)
        whole, front, spur, flutter = map(np.sqrt, levels_at(step_times_s(first, count, scene.rate_hz)))
        iq = own_noise.read(count) if noise is None else noise[first : first + count].astype(np.complex64)
        clicks.add_to(iq, first)
        if rx.flutter_db:
            iq *= by_sample(flutter, count)
        while waiting and waiting[0].bursts[0, 0] * scene.rate_hz < first + count:
            on_air.append(Emission(waiting.popleft(), receiver, response, scene.rate_hz))
        for emission in on_air:
            emission.add_to(iq, first)
        on_air = [emission for emission in on_air if emission.end > first + count]
        iq *= by_sample(front, count)
        if image := linear(rx.image_db):
            iq += np.float32(np.sqrt(image)) * iq.conj()
        if spurs := [tone(f, first, count, amplitude) for f, amplitude in lines if f]:
            iq += sum(spurs) * by_sample(spur * front, count)
        iq += np.complex64(sum(amplitude for f, amplitude in lines if not f))
        if receiver.converter_noise:
            iq += white_noise(rng, count, receiver.converter_noise)
        iq *= by_sample(whole * np.sqrt(linear(rx.noise_dbfs)), count)
        _convert(iq, rx.clip, rx.bits)
        yield iq


def render(scene: Scene, links: list[Link], noise: np.ndarray | None = None) -> np.ndarray:
    """All the samples at once."""
    iq = np.empty(scene.sample_count, np.complex64)
    for first, block in zip(range(0, len(iq), BLOCK_SAMPLES), blocks(scene, links, noise), strict=True):
        iq[first : first + len(block)] = block
    return iq
