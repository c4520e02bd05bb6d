"""Training examples: the sensor's own features of simulated scenes, with a label for each bin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.specsense_python import FeatureExtractor

from ..simulation.physics import Link
from ..simulation.random_scenes import Dice, fill_span, random_scene
from ..simulation.samples import render
from ..simulation.scene import Scene
from ..simulation.spectra import Framing, draw_spectra, estimator
from .labels import label_bins

FFT_COUNTS = (1, 2, 4, 7, 15, 30, 60, 120, 480, 1920, 7680)
FFT_COUNT_SHARES = (0.02, 0.03, 0.11, 0.12, 0.27, 0.13, 0.11, 0.09, 0.05, 0.035, 0.035)
FRAMES_KEPT = 8
MAX_RENDERED_SAMPLES = 100_000


@dataclass
class Examples:
    features: np.ndarray  # [example, plane, bin]
    context: np.ndarray
    labels: np.ndarray  # [example, bin]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        return Examples(self.features[rows], self.context[rows], self.labels[rows])

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        return Examples(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def extract(
    spectra: np.ndarray,
    labels: np.ndarray,
    framing: Framing,
    planes: Sequence[str],
    kept: Sequence[int],
    fixed_gain: bool = False,
) -> Examples:
    extractor = FeatureExtractor(framing.fft_size, list(planes), fixed_gain)
    features, context = extractor.extract(spectra[: kept[-1] + 1], framing.averages, kept)
    return Examples(features, context, labels[list(kept)])


def some_frames(rng: np.random.Generator, frames: int) -> list[int]:
    """The early frames of a long scene are left to the short scenes."""
    first = frames // 3 if frames > 2 * FRAMES_KEPT else 0
    return sorted(first + rng.permutation(frames - first)[: FRAMES_KEPT + frames // 20])


def _drive_converter(dice: Dice, scene: Scene) -> None:
    """Set the gain so that the converter's rails, or its steps, begin to show."""
    power = 1 + sum(10 ** (e.snr_db / 10) * max(e.bandwidth_hz, 1 / 680) for e in scene.emitters)
    rx = scene.receiver
    rx.gain_step_db = 0
    rx.noise_dbfs = dice.between(-22, -6) - 10 * np.log10(power + 10 ** (rx.dc_db / 10) / 680)
    rx.clip = True
    rx.bits = 8 if rx.noise_dbfs > -42 else 0


def simulated_examples(rng: np.random.Generator, fft_size: int, planes: Sequence[str]) -> Examples:
    """A few frames of one new scene."""
    dice = Dice(rng)
    framing = Framing(fft_size, int(rng.choice(FFT_COUNTS, p=FFT_COUNT_SHARES)))
    frames = round(dice.log_between(3, 60)) if dice.chance(0.93) else dice.count(60, 200)
    kept = some_frames(rng, frames)
    scene = random_scene(rng, framing, frames, kept)
    if filled := dice.chance(0.04):
        fill_span(rng, scene, framing, frames)
    links = [Link(scene, index) for index in range(len(scene.emitters))]
    if frames * framing.samples <= MAX_RENDERED_SAMPLES and len(links) <= 12 and dice.chance(0.2):
        if dice.chance(0.4):
            _drive_converter(dice, scene)
        spectra = estimator(fft_size).spectra(render(scene, links), framing.fft_count)
    else:
        spectra = draw_spectra(scene, links, framing)
    return extract(spectra, label_bins(scene, links, framing), framing, planes, kept, fixed_gain=filled)
