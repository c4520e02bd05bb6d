"""Examples from random stretches of the recordings that a recipe names."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..data.data_set import TRAIN, VALIDATION, recordings_in, split_folders
from ..data.examples import FFT_COUNTS, Examples, some_frames
from ..data.recordings import FEWEST_SAMPLES, Annotated, Quiet, Source
from ..simulation.framing import Framing
from .recipe import Recipe

MOST_SAMPLES, MOST_FRAMES = 1 << 18, 60  # Of one stretch
HELD_OUT_SHARE = 0.1
MOST_KEPT_OPEN = 2000  # Each takes about 100 kB


class OwnData:
    """A folder's own validation split is used if it has one. Otherwise each recording's end is held out."""

    def __init__(self, recipe: Recipe, split: str) -> None:
        self._split = split
        self._entries: list[tuple[type[Annotated | Quiet], Path, bool]] = []
        for given in [*recipe.annotated, *filter(None, [recipe.data])]:
            is_split = VALIDATION in split_folders(given)
            paths = recordings_in(given, split if is_split else TRAIN)
            self._entries += [(Annotated, path, is_split) for path in paths]
        self._entries += [(Quiet, Path(path), False) for path in recipe.noise]
        self._open = lru_cache(MOST_KEPT_OPEN)(lambda kind, path: kind(path))

    def __bool__(self) -> bool:
        return bool(self._entries)

    def check(self) -> None:
        """A bad file should end the run now, and not in the round that first draws it."""
        for kind, path, _ in self._entries:
            kind(path)

    def _span(self, source: Source, is_split: bool) -> tuple[int, int]:
        """A recording that is too short to divide serves for both."""
        held_out = int(HELD_OUT_SHARE * source.sample_count)
        if is_split or held_out < FEWEST_SAMPLES:
            return 0, source.sample_count
        border = source.sample_count - held_out
        return (0, border) if self._split == TRAIN else (border, source.sample_count)

    def examples(self, rng: np.random.Generator, fft_size: int, planes: Sequence[str]) -> Examples | None:
        """A few frames from a random stretch, or None if that stretch is of no use."""
        kind, path, is_split = self._entries[rng.integers(len(self._entries))]
        source = self._open(kind, path)
        first, end = self._span(source, is_split)
        length = min(end - first, int(FEWEST_SAMPLES * (MOST_SAMPLES / FEWEST_SAMPLES) ** rng.random()))
        start = int(rng.integers(first, end - length + 1))
        framing = Framing(fft_size, int(rng.choice(FFT_COUNTS[2:7])))
        frames = min(length // framing.samples, source.frames_from(start, framing), MOST_FRAMES)
        return source.examples(start, framing, some_frames(rng, frames), planes, rng) if frames > 0 else None
