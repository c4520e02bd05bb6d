"""Scenes in which signals of known SNR are added to a real receiver's noise.

Every figure depends on the order of the random draws here, so reordering them changes the model card.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from .emitters import Modulation, emit
from .grid import BAND_BINS, BANDS, FFT_SIZE, FRAME_SAMPLES, spectra
from .truth import Case, Scene, Truth

LOWEST_SNR_DB, HIGHEST_SNR_DB = -15.0, 15.0
NEIGHBOUR_SNR_DB = 40.0
MIN_FRAMES, MAX_FRAMES = 10, 48
BURST_FRAMES, BURST_PERIOD_FRAMES = 3, 12
PACKET_SAMPLES = 256


def snr_ladder_db(rng: np.random.Generator) -> Iterator[float]:
    """Steps of the golden ratio cover the range evenly, however few SNRs are drawn."""
    position = rng.random()
    while True:
        position = (position + 0.6180339887) % 1
        yield LOWEST_SNR_DB + position * (HIGHEST_SNR_DB - LOWEST_SNR_DB)


class SignalAdder:
    """Makes each kind of scene from one recording's noise. An SNR is relative to the noise in its band."""

    def __init__(self, name: str, noise: np.ndarray, bands: Sequence[int], rng: np.random.Generator) -> None:
        self.name, self.noise, self.clean_bands, self.rng = name, noise, bands, rng
        self.frames = len(noise) // FRAME_SAMPLES
        self.floor = np.median(spectra(noise).mean(0).reshape(BANDS, BAND_BINS), axis=1) * BAND_BINS
        # A band 20 dB under the others is in a filter's stop band, where no signal would be received.
        self.passband = [band for band in bands if self.floor[band] > np.median(self.floor) / 100]
        self.snrs_db = snr_ladder_db(rng)

    def bursts(self) -> Scene:
        scene = self._new_scene()
        for band in self._pick(self.passband, 10):
            earliest = int(self.rng.integers(4, min(self.frames - 2, 14)))
            for first in range(earliest, self.frames - 2, BURST_PERIOD_FRAMES):
                after = first + BURST_FRAMES
                self._add_target(scene, "burst", band, first * FRAME_SAMPLES, after * FRAME_SAMPLES)
                for frame in (first - 1, after):
                    scene.truths.append(
                        Truth("edge", band, frame * FRAME_SAMPLES, (frame + 1) * FRAME_SAMPLES)
                    )
        return scene

    def steady(self) -> Scene:
        scene = self._new_scene()
        for band in self._pick(self.passband, 5):
            self._add_target(scene, "steady", band, 0, len(self.noise))
        return scene

    def packets(self) -> Scene:
        scene = self._new_scene()
        margin = FFT_SIZE // 2  # The window hides a packet at the very start or end of a frame
        for frame in range(6, self.frames):
            # The bands take turns, so that each is idle most of the time.
            for band in self._pick(self.passband[frame % 3 :: 3], 3):
                offset = int(self.rng.integers(margin, FRAME_SAMPLES - margin - PACKET_SAMPLES))
                start = frame * FRAME_SAMPLES + offset
                self._add_target(scene, "packet", band, start, start + PACKET_SAMPLES, Modulation.OFDM)
        return scene

    def strong_neighbour(self, modulation: Modulation) -> Scene:
        scene = self._new_scene()
        band = int(self.rng.choice(self.passband))
        self._add(scene.samples, band, NEIGHBOUR_SNR_DB, modulation)
        beside = [each for each in (band - 1, band + 1) if each in self.clean_bands]
        scene.truths = [Truth("neighbour", each, 0, len(self.noise)) for each in beside]
        return scene

    def _new_scene(self) -> Scene:
        return Scene(self.name, self.noise.copy(), self.noise)

    def _pick(self, bands: Sequence[int], count: int) -> list[int]:
        return [int(band) for band in self.rng.permutation(bands)[:count]]

    def _add_target(
        self, scene: Scene, case: Case, band: int, start: int, end: int, modulation: Modulation | None = None
    ) -> None:
        """Adds a signal that should be found, at the next SNR. The modulation is random by default."""
        snr_db = next(self.snrs_db)
        if modulation is None:
            modulation = Modulation(int(self.rng.integers(len(Modulation))))
        self._add(scene.samples[start:end], band, snr_db, modulation)
        scene.truths.append(Truth(case, band, start, end))

    def _add(self, samples: np.ndarray, band: int, snr_db: float, modulation: Modulation) -> None:
        amplitude = np.sqrt(self.floor[band] * 10 ** (snr_db / 10))
        samples += amplitude * emit(self.rng, len(samples), band, modulation)


def added_signal_scenes(
    name: str, noise: np.ndarray, bands: Sequence[int], rng: np.random.Generator
) -> Iterator[Scene]:
    if len(noise) < MIN_FRAMES * FRAME_SAMPLES:
        return
    adder = SignalAdder(name, noise[: MAX_FRAMES * FRAME_SAMPLES], bands, rng)
    for _ in range(3):
        yield adder.bursts()
    for _ in range(6):
        yield adder.steady()
    yield adder.packets()
    yield adder.strong_neighbour(Modulation.QPSK)
    yield adder.strong_neighbour(Modulation.GFSK)
