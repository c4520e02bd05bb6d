"""Labelled examples from recordings: annotated ones, and quiet ones to which signals are added."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from gnuradio.specsense.sources.files.recording import Recording, open_recording
from gnuradio.specsense.specsense_python import FeatureExtractor, Mode

from ..simulation.framing import Framing, Measured, measure
from ..simulation.modes import extract
from ..simulation.physics import Link, links_of
from ..simulation.random_scenes import random_scene
from ..simulation.rendering import render
from ..simulation.samples import SCENE_KEY, Simulation
from ..simulation.scene import Receiver, Scene, parse_scene
from ..simulation.spectra import Expected
from .annotations import center_at, open_annotated
from .examples import Examples, labelled
from .labels import BUSY, FREE, UNSURE, label_bins, occupied_bins

FEWEST_SAMPLES = 1 << 14


class Source(ABC):
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        if recording.sample_count is None:
            raise ValueError(f"{recording.path} cannot be read out of order: unpack it, or save it to a file")
        self.sample_count = recording.sample_count
        if self.sample_count < FEWEST_SAMPLES:
            raise ValueError(f"{recording.path} is too short to train on: it needs {FEWEST_SAMPLES} samples")
        first = recording.read(0, FEWEST_SAMPLES)
        if not np.isfinite(first).all() or (first == first[0]).all():
            raise ValueError(f"{recording.path} holds no noise to train on: check its format")

    def frames_from(self, start: int, framing: Framing) -> int:
        """As many as fit before the next retune, or the end."""
        return (center_at(self.recording, start)[1] - start) // framing.samples

    def examples(
        self,
        start: int,
        framing: Framing,
        wanted: Sequence[int],
        planes: Sequence[str],
        rng: np.random.Generator,
    ) -> Examples | None:
        """Those frames, as a sensor that began at `start` sees them. None if the samples are damaged."""
        iq = self.recording.read(start, (wanted[-1] + 1) * framing.samples)
        measured = measure(iq, framing)
        spectra = measured.spectra
        if len(spectra) <= wanted[-1] or not np.all(
            np.isfinite(spectra) & spectra.any(axis=1, keepdims=True)
        ):
            return None
        measured, labels = self._label(start, iq, measured, rng)
        features = extract(FeatureExtractor(framing.fft_size, list(planes)), measured, wanted)
        return labelled(features, labels[list(wanted)], Mode.estimated)

    @abstractmethod
    def _label(
        self, start: int, iq: np.ndarray, measured: Measured, rng: np.random.Generator
    ) -> tuple[Measured, np.ndarray]:
        """What the sensor is to see of those samples, and the truth as [frame, bin]."""


class Quiet(Source):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        super().__init__(open_recording(path, rate_hz=1.0))  # Noise has no scale

    def _label(
        self, start: int, iq: np.ndarray, measured: Measured, rng: np.random.Generator
    ) -> tuple[Measured, np.ndarray]:
        framing = measured.framing
        scene = random_scene(rng, framing, len(measured.spectra))
        scene.receiver = Receiver(noise_dbfs=0)
        links = links_of(scene)
        mixed = render(scene, links, noise=iq / np.sqrt(np.median(measured.spectra.mean(axis=0))))
        return measure(mixed, framing), label_bins(scene, links, framing)


class Annotated(Source):
    def __init__(self, path: str | os.PathLike[str]) -> None:
        recording, self._boxes = open_annotated(path)
        super().__init__(recording)
        self._starts, self._ends = np.array([box[:2] for box in self._boxes]).reshape(-1, 2).T

    @cached_property
    def _scene(self) -> Scene | None:
        """The scene that made it, unless its annotations have been edited. It also knows signals' skirts."""
        text = (self.recording.contents.metadata or {}).get("global", {}).get(SCENE_KEY)
        try:
            simulation = Simulation(parse_scene(text)) if isinstance(text, str) else None
        except ValueError:  # The annotations are enough to learn from
            return None
        if simulation and sorted(map(_edges, simulation.annotations())) == sorted(
            map(_edges, self.recording.annotations)
        ):
            return simulation.scene
        return None

    def _label(
        self, start: int, iq: np.ndarray, measured: Measured, rng: np.random.Generator
    ) -> tuple[Measured, np.ndarray]:
        framing = measured.framing
        if not self._scene:
            edges = start + np.arange(len(measured.spectra) + 1) * framing.samples
            return measured, self._labels_of_boxes(edges, framing.fft_size)
        scene = replace(self._scene, duration_s=len(iq) / self._scene.rate_hz)
        links = _links_within(self._scene, start / scene.rate_hz, scene.duration_s)
        return measured, label_bins(scene, links, framing, Expected(scene, links, framing).signal_over_noise)

    def _labels_of_boxes(self, edges: np.ndarray, fft_size: int) -> np.ndarray:
        labels = np.full((len(edges) - 1, fft_size), FREE, np.int8)
        center_hz = center_at(self.recording, edges[0])[0]
        for index in np.flatnonzero((self._ends > edges[0]) & (self._starts < edges[-1])):
            box = self._boxes[index]
            share = box.overlap(edges[:-1], edges[1:])
            low, high = ((hz - center_hz) / self.recording.rate_hz for hz in (box.low_hz, box.high_hz))
            # With no frequencies, it says only that something was on somewhere.
            bins = occupied_bins(low, high, fft_size) if low <= high else slice(None)
            verdict = np.where((share >= 0.5) & (low <= high), BUSY, np.where(share > 0, UNSURE, FREE))
            labels[:, bins] = np.maximum(labels[:, bins], verdict[:, None])
        return labels


def _edges(annotation: dict) -> str:
    keys = "sample_start", "sample_count", "freq_lower_edge", "freq_upper_edge"
    return str([float(annotation.get(f"core:{key}", "nan")) for key in keys])


def _links_within(scene: Scene, start_s: float, length_s: float) -> list[Link]:
    """With time counted from `start_s`, and without the emitters that are silent throughout."""
    links = [
        Link(scene, index)
        for index, emitter in enumerate(scene.emitters)
        if emitter.start_s < start_s + length_s and emitter.stop_s > start_s
    ]
    for link in links:
        bursts = np.clip(link.bursts - start_s, 0, length_s)
        link.bursts = bursts[bursts[:, 1] > bursts[:, 0]]
    return links
