"""How samples are cut into frames and slices, and what the sensor's front end makes of them."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from gnuradio.specsense.specsense_python import Welch, slice_edges

from .scene import Scene


@cache
def estimator(fft_size: int) -> Welch:
    return Welch(fft_size)


@dataclass(frozen=True)
class Framing:
    """A frame's rows are the window across its start, and then its slices."""

    fft_size: int
    fft_count: int

    @cached_property
    def samples(self) -> int:
        return estimator(self.fft_size).frame_samples(self.fft_count)

    @cached_property
    def averages(self) -> float:
        return estimator(self.fft_size).effective_averages(self.fft_count)

    @cached_property
    def frequencies(self) -> np.ndarray:
        return (np.arange(self.fft_size) - self.fft_size // 2) / self.fft_size

    @cached_property
    def row_weights(self) -> np.ndarray:
        """Each row's share in the frame's spectrum."""
        return np.diff(slice_edges(self.fft_count), prepend=0) / self.fft_count

    @cached_property
    def row_averages(self) -> np.ndarray:
        return np.maximum(self.row_weights * self.averages, 1)

    def frames_in(self, scene: Scene) -> int:
        return scene.sample_count // self.samples

    def edges_s(self, scene: Scene) -> np.ndarray:
        return np.arange(self.frames_in(scene) + 1) * self.samples / scene.rate_hz

    def row_edges_s(self, scene: Scene) -> np.ndarray:
        """Where the rows of all frames meet, if each window stands for its middle half."""
        starts = np.append(-1, 2 * np.array(slice_edges(self.fft_count)[:-1]) + 1) * self.fft_size / 4
        edges = np.arange(self.frames_in(scene) + 1)[:, None] * self.samples + starts
        return edges.ravel()[: edges.size - len(starts) + 1] / scene.rate_hz


@dataclass
class Measured:
    """What the psd block gives for some frames, with a row for each."""

    framing: Framing
    spectra: np.ndarray
    slices: np.ndarray | None = None
    distortion: np.ndarray | None = None  # The most power that clipping can have made


def measure(iq: np.ndarray, framing: Framing) -> Measured:
    """By a new front end, since one that has been used remembers the last scene's noise."""
    return Measured(framing, *Welch(framing.fft_size, correct=True).measure(iq, framing.fft_count))
