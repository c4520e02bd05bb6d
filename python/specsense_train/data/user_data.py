"""Training examples from users' own recordings."""

from collections.abc import Sequence

import numpy as np
from gnuradio.specsense.sources.files.recording import Recording, open_recording
from gnuradio.specsense.specsense_python import FeatureExtractor

from ..simulation.framing import Framing, measure
from ..simulation.modes import extract
from ..simulation.physics import links_of
from ..simulation.random_scenes import random_scene
from ..simulation.rendering import render
from ..simulation.scene import Receiver
from .annotations import Box, center_at, open_annotated
from .examples import FFT_COUNTS, Examples, some_frames
from .labels import BUSY, FREE, UNSURE, label_bins, occupied_bins

FEWEST_SAMPLES, MOST_SAMPLES = 1 << 14, 1 << 18  # Of one example's stretch of a recording


def _annotated_labels(recording: Recording, boxes: list[Box], edges: np.ndarray, fft_size: int) -> np.ndarray:
    labels = np.full((len(edges) - 1, fft_size), FREE, np.int8)
    center_hz = center_at(recording, edges[0])[0]
    for box in boxes:
        if box.end <= edges[0] or box.start >= edges[-1]:
            continue
        share = box.overlap(edges[:-1], edges[1:])
        low, high = ((hz - center_hz) / recording.rate_hz for hz in (box.low_hz, box.high_hz))
        # With no frequencies, it says only that something was on somewhere.
        bins, sure = (
            (occupied_bins(low, high, fft_size), share >= 0.5) if low <= high else (slice(None), False)
        )
        verdict = np.where(sure, BUSY, np.where(share > 0, UNSURE, FREE))
        labels[:, bins] = np.maximum(labels[:, bins], verdict[:, None])
    return labels


class UserData:
    def __init__(self, annotated: Sequence[str], noise: Sequence[str]) -> None:
        self._sources: list[tuple[Recording, list[Box] | None]] = [open_annotated(path) for path in annotated]
        self._sources += [(open_recording(path, rate_hz=1.0), None) for path in noise]  # Noise has no scale
        for recording, _ in self._sources:
            if recording.sample_count is None:
                raise ValueError(
                    f"{recording.path} cannot be read out of order: unpack it, or save it to a file"
                )
            if recording.sample_count < FEWEST_SAMPLES:
                raise ValueError(
                    f"{recording.path} is too short to train on: it needs {FEWEST_SAMPLES} samples"
                )
            first = recording.read(0, MOST_SAMPLES)
            if not np.isfinite(first).all() or (first == first[0]).all():
                raise ValueError(f"{recording.path} holds no noise to train on: check its format")

    def __bool__(self) -> bool:
        return bool(self._sources)

    def examples(self, rng: np.random.Generator, fft_size: int, planes: Sequence[str]) -> Examples | None:
        """A few frames from a random stretch, or None if that stretch is of no use."""
        recording, boxes = self._sources[rng.integers(len(self._sources))]
        total = recording.sample_count or 0
        length = min(total, int(FEWEST_SAMPLES * (MOST_SAMPLES / FEWEST_SAMPLES) ** rng.random()))
        start = int(rng.integers(total - length + 1))
        framing = Framing(fft_size, int(rng.choice(FFT_COUNTS[2:7])))
        frames = min(min(length, center_at(recording, start)[1] - start) // framing.samples, 60)
        iq = recording.read(start, max(frames, 0) * framing.samples)
        measured = measure(iq, framing)
        spectra = measured.spectra
        if not len(spectra) or not np.all(np.isfinite(spectra) & (spectra.max(axis=1, keepdims=True) > 0)):
            return None
        if boxes is None:
            scene = random_scene(rng, framing, frames)
            scene.receiver = Receiver(noise_dbfs=0)
            links = links_of(scene)
            mixed = render(scene, links, noise=iq / np.sqrt(np.median(spectra.mean(axis=0))))
            measured, labels = measure(mixed, framing), label_bins(scene, links, framing)
        else:
            labels = _annotated_labels(
                recording, boxes, start + np.arange(frames + 1) * framing.samples, fft_size
            )
        kept = some_frames(rng, frames)
        features = extract(FeatureExtractor(fft_size, list(planes)), measured, kept)
        return Examples(features.planes, features.context, labels[kept])
