"""PyTorch data sets. An item is one frame: its features, its context, and a label for each bin."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from gnuradio.specsense import PLANES
from gnuradio.specsense.specsense_python import CONTEXT_SIZE
from torch import Tensor
from torch.utils.data import Dataset

from ..data.data_set import FRAMING, TRAIN, AnyPath, recordings_in
from ..data.examples import FRAMES_KEPT, Examples
from ..data.labels import UNSURE
from ..data.recordings import Annotated
from ..networks.spec import ModelSpec
from ..simulation.framing import Framing
from .examples import simulated_examples

Item = tuple[Tensor, Tensor, Tensor]

# The sensor's memory starts afresh after this many frames, so that any frame is quick to reach.
STRETCH_FRAMES = 128
MOST_STRETCH_SAMPLES = 1 << 23  # 64 MB


class SimulatedDataset(Dataset[Item]):
    """Frames of random scenes, which are simulated as they are read.

    An item depends only on the seed and its index. Eight in a row share a scene, so it is several times
    faster to read them in order than shuffled.
    """

    def __init__(
        self, frames: int, planes: Sequence[str] = PLANES, fft_size: int = FRAMING.fft_size, seed: int = 0
    ) -> None:
        if frames < 1 or seed < 0:
            raise ValueError("a simulated data set needs at least one frame, and a seed of 0 or more")
        self.planes, self.fft_size = ModelSpec(planes, fft_size=fft_size).planes, fft_size
        self._frames, self._seed = frames, seed
        self._latest: tuple[int, Examples] | None = None

    def __len__(self) -> int:
        return self._frames

    def __getitem__(self, index: int) -> Item:
        scene, frame = divmod(range(self._frames)[index], FRAMES_KEPT)
        if not self._latest or self._latest[0] != scene:
            rng = np.random.default_rng([self._seed, scene, 2])
            examples = simulated_examples(rng, self.fft_size, self.planes)
            self._latest = scene, examples[np.resize(rng.permutation(len(examples)), FRAMES_KEPT)]
        features, context, labels = (torch.tensor(each[frame]) for each in vars(self._latest[1]).values())
        return features, context, labels


class _Stretch(NamedTuple):
    path: Path
    start: int
    frames: int


def _remove(folder: str, owner_pid: int) -> None:
    if os.getpid() == owner_pid:  # A loader's workers hold copies of the data set
        shutil.rmtree(folder, ignore_errors=True)


class RecordingDataset(Dataset[Item]):
    """Every frame of annotated SigMF recordings, given as files or folders.

    Of a folder with splits it takes `split`. A frame is `fft_count` FFTs. Features are worked out when they
    are first read, and kept in a temporary folder that all workers share.
    """

    def __init__(
        self,
        recordings: AnyPath | Sequence[AnyPath],
        planes: Sequence[str] = PLANES,
        fft_size: int = FRAMING.fft_size,
        fft_count: int = FRAMING.fft_count,
        split: str = TRAIN,
    ) -> None:
        if fft_count < 1:
            raise ValueError(f"a frame of {fft_count} FFTs is empty: use 1 or more")
        self.planes, self.fft_size = ModelSpec(planes, fft_size=fft_size).planes, fft_size
        self._framing = Framing(fft_size, fft_count)
        given = [recordings] if isinstance(recordings, str | os.PathLike) else recordings
        self.paths = [path for each in given for path in recordings_in(each, split)]
        self._stretches = [stretch for path in self.paths for stretch in self._stretches_of(path)]
        if not self._stretches:
            raise ValueError(f"no recording holds a frame of {self._framing.samples} samples: use fewer FFTs")
        self._firsts = np.cumsum([0, *(stretch.frames for stretch in self._stretches)])
        self._latest: tuple[Path, Annotated] | None = None
        self._folder = tempfile.mkdtemp(prefix="specsense-features-")
        weakref.finalize(self, _remove, self._folder, os.getpid())

    def _stretches_of(self, path: Path) -> list[_Stretch]:
        source, samples = Annotated(path), self._framing.samples
        most_frames = int(np.clip(MOST_STRETCH_SAMPLES // samples, 1, STRETCH_FRAMES))
        stretches = []
        for capture in source.recording.captures:
            frames = source.frames_from(capture.sample_start, self._framing)
            stretches += [
                _Stretch(
                    path.resolve(), capture.sample_start + first * samples, min(most_frames, frames - first)
                )
                for first in range(0, frames, most_frames)
            ]
        return stretches

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_latest": None}

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def __getitem__(self, index: int) -> Item:
        index = range(len(self))[index]
        number = int(self._firsts.searchsorted(index, "right")) - 1
        kept = Path(self._folder, f"{number}.npy")
        if not kept.exists():
            draft = kept.with_name(f"{number}.{os.getpid()}.npy")
            np.save(draft, self._rows(self._stretches[number]))
            draft.replace(kept)
        row = np.load(kept, mmap_mode="r")[index - self._firsts[number]]
        features, context, labels = (torch.tensor(np.array(row[name])) for name in row.dtype.names)
        return features, context, labels

    def _rows(self, stretch: _Stretch) -> np.ndarray:
        layout = [
            ("features", np.float32, (len(self.planes), self.fft_size)),
            ("context", np.float32, (CONTEXT_SIZE,)),
            ("labels", np.int8, (self.fft_size,)),
        ]
        rows = np.zeros(stretch.frames, layout)
        if not self._latest or self._latest[0] != stretch.path:
            self._latest = stretch.path, Annotated(stretch.path)
        self._fill(rows, self._latest[1], stretch.start)
        return rows

    def _fill(self, rows: np.ndarray, source: Annotated, start: int) -> None:
        """A stretch with damaged samples is halved until only their frames are left, which teach nothing."""
        wanted, half = range(len(rows)), len(rows) // 2
        if examples := source.examples(start, self._framing, wanted, self.planes, np.random.default_rng(0)):
            for name, values in vars(examples).items():
                rows[name] = values
        elif half:
            self._fill(rows[:half], source, start)
            self._fill(rows[half:], source, start + half * self._framing.samples)
        else:
            rows["labels"] = UNSURE
