"""Examples: the sensor's own features of simulated scenes, with a label for each bin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gnuradio.specsense.specsense_python import Doubt, Mode

from ..simulation.dice import Dice
from ..simulation.framing import Framing, measure
from ..simulation.modes import Features, features_in, suit_receiver
from ..simulation.physics import links_of
from ..simulation.random_receivers import hold_gain
from ..simulation.random_scenes import fill_span, random_scene
from ..simulation.rendering import render
from ..simulation.scene import Scene
from ..simulation.spectra import Expected, draw
from .labels import BURST, UNSURE, label_bins

FFT_COUNTS = (1, 2, 4, 7, 15, 30, 60, 120, 480, 1920, 7680)
FFT_COUNT_SHARES = (0.02, 0.03, 0.11, 0.12, 0.27, 0.13, 0.11, 0.09, 0.05, 0.035, 0.035)
FRAMES_KEPT = 8
MAX_RENDERED_SAMPLES, MAX_RENDERED_LINKS = 160_000, 30
UNSLICED_SHARE = 0.04  # A flowgraph need not connect the slices


@dataclass
class Examples:
    features: np.ndarray  # [example, plane, bin]
    context: np.ndarray
    labels: np.ndarray  # [example, bin]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.features[rows], self.context[rows], self.labels[rows])

    @staticmethod
    def join(parts: Sequence["Examples"]) -> "Examples":
        return Examples(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def some_frames(rng: np.random.Generator, frames: int) -> list[int]:
    """The early frames of a long scene are left to the short scenes."""
    first = frames // 3 if frames > 2 * FRAMES_KEPT else 0
    return sorted(first + rng.permutation(frames - first)[: FRAMES_KEPT + frames // 20])


def _drive_converter(dice: Dice, scene: Scene) -> None:
    """Set the gain so that the converter's rails, or its steps, begin to show."""
    power = 1 + sum(10 ** (e.snr_db / 10) * max(e.bandwidth_hz, 1 / 680) for e in scene.emitters)
    rx = scene.receiver
    rx.gain_step_db, rx.dc_db = 0, min(rx.dc_db, 35)  # More DC than that would take up the whole range
    rx.noise_dbfs = dice.between(-22, 6) - 10 * np.log10(power + 10 ** (rx.dc_db / 10) / 680)
    rx.noise_dbfs = min(rx.noise_dbfs, -12)
    rx.clip = True
    rx.bits = 8 if rx.noise_dbfs > -42 else 0


def examples_in(
    mode: Mode, rng: np.random.Generator, fft_size: int, planes: Sequence[str], gain_steps: bool = True
) -> Examples:
    dice = Dice(rng)
    framing = Framing(fft_size, int(rng.choice(FFT_COUNTS, p=FFT_COUNT_SHARES)))
    frames = round(dice.log_between(3, 60)) if dice.chance(0.93) else dice.count(60, 200)
    kept = some_frames(rng, frames)
    scene = random_scene(rng, framing, frames, kept)
    suit_receiver(scene, mode, rng)
    if not gain_steps:
        hold_gain(scene.receiver)
    if mode != Mode.estimated and dice.chance(0.15):
        fill_span(rng, scene, framing, frames)
    links = links_of(scene)
    expected = Expected(scene, links, framing)
    labels = label_bins(scene, links, framing, expected.signal_over_noise)[kept]

    # Samples cost more, and are worth it where the front end has something to take out.
    affordable = frames * framing.samples <= MAX_RENDERED_SAMPLES and len(links) <= MAX_RENDERED_LINKS
    wanted = dice.chance(0.9 if scene.receiver.click_rate_hz else 0.45)
    if affordable and wanted and mode in (Mode.estimated, Mode.fixed_gain):
        if dice.chance(0.25):
            _drive_converter(dice, scene)
        measured = measure(render(scene, links), framing)
    else:
        measured = draw(expected, rng, kept)
    if dice.chance(UNSLICED_SHARE):
        measured.slices = None
        labels[labels == BURST] = UNSURE
    features = features_in(mode, scene, measured, planes, kept, rng, frame_s=dice.log_between(0.003, 0.05))
    return labelled(features, labels, mode)


def labelled(features: Features, labels: np.ndarray, mode: Mode) -> Examples:
    for row, doubt in zip(labels, features.doubts, strict=True):
        # There a rule decides: what a change of level hides is unknown, as is what clipping makes.
        if doubt == Doubt.overload:
            row[row < UNSURE] = UNSURE
        elif doubt != Doubt.none and mode == Mode.estimated:
            row[row > UNSURE] = UNSURE
    return Examples(features.planes, features.context, labels)
