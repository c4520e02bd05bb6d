"""The sensor's features of a simulated scene, in each of the modes that users run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from gnuradio.specsense.sensing.baseline import Baseline, MeanSpectrum
from gnuradio.specsense.specsense_python import Doubt, FeatureExtractor, Mode

from .framing import Framing, Measured
from .scene import Scene, Spur
from .spectra import Expected, draw

MODES = tuple(Mode.__members__.values())
BASELINE_FFTS = 1920  # About a second of a dongle
MOST_FIXED_WANDER_DB = 0.5  # Any more, and it is the gain that moves


class Features(NamedTuple):
    planes: np.ndarray  # [frame, plane, bin]
    context: np.ndarray
    floors: np.ndarray
    doubts: list[Doubt]


def suit_receiver(scene: Scene, mode: Mode, rng: np.random.Generator) -> None:
    """Make the receiver one with which a user would choose that mode."""
    rx = scene.receiver
    if mode != Mode.estimated:
        rx.gain_step_db = rx.agc_db = 0
        rx.wander_db = min(rx.wander_db, MOST_FIXED_WANDER_DB)
        rx.flutter_db = min(rx.flutter_db, 4 * MOST_FIXED_WANDER_DB)
    if mode == Mode.baseline:
        offsets_hz = rng.uniform(-0.5, 0.5, rng.integers(6)) * scene.rate_hz
        rx.spurs = [*rx.spurs, *(Spur(offset_hz, rng.uniform(3, 35)) for offset_hz in offsets_hz)]
        rx.spur_wander_db = min(rx.spur_wander_db, 0.3)


def _idle(
    scene: Scene, framing: Framing, frames: int, rng: np.random.Generator, **changes: float
) -> Measured:
    receiver = replace(scene.receiver, dip_db=0, **changes)  # type: ignore[arg-type]
    quiet = replace(
        scene, duration_s=frames * framing.samples / scene.rate_hz, receiver=receiver, emitters=[]
    )
    return draw(Expected(quiet, [], framing), rng, [])


def features_in(
    mode: Mode,
    scene: Scene,
    measured: Measured,
    planes: Sequence[str],
    wanted: Sequence[int],
    rng: np.random.Generator,
    frame_s: float = 0.01,
) -> Features:
    """A baseline, or another hop of a sweep, is drawn from the scene's receiver."""
    framing, baseline = measured.framing, None
    if mode == Mode.baseline:
        long = Framing(framing.fft_size, BASELINE_FFTS)
        still = dict.fromkeys(
            ("wander_db", "front_end_wander_db", "spur_wander_db", "flutter_db", "click_rate_hz"), 0.0
        )
        spectrum = MeanSpectrum(_idle(scene, long, 1, rng, **still).spectra[0], long.averages)
        baseline = Baseline(1 / frame_s, 0, {framing.fft_size: spectrum}).receiver(framing.fft_size)
    extractor = FeatureExtractor(framing.fft_size, list(planes), mode == Mode.fixed_gain, baseline)
    if mode == Mode.sweep:
        extractor.extract(_idle(scene, framing, 3, rng).spectra, framing.averages, [], frame_s=frame_s, hop=1)
    return extract(extractor, measured, wanted, frame_s, hop=0 if mode == Mode.sweep else -1)


def extract(
    extractor: FeatureExtractor,
    measured: Measured,
    wanted: Sequence[int],
    frame_s: float = 0.01,
    hop: int = -1,
) -> Features:
    spectra, slices, distortion = (
        None if each is None else each[: wanted[-1] + 1]
        for each in (measured.spectra, measured.slices, measured.distortion)
    )
    framing = measured.framing
    return Features(
        *extractor.extract(
            spectra, framing.averages, wanted, slices, framing.fft_count, distortion, frame_s, hop
        )
    )
