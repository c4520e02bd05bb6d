"""All that decides what a training run gives."""

import math
import os
from dataclasses import dataclass, field, replace

import numpy as np


def _scenes_per_round() -> dict[int, int]:
    return {64: 10, 128: 10, 256: 14, 512: 18, 1024: 150, 2048: 14, 4096: 8, 8192: 3, 16384: 2}


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the shipped field model."""

    seed: int = 0
    rounds: int = 340  # Each simulates new scenes, and then trains on the recent ones
    scenes_per_round: dict[int, int] = field(default_factory=_scenes_per_round)  # By FFT size
    reuse: int = 4  # Times that an example is trained on; simulating one costs about two steps
    learning_rate: float = 4e-3
    weight_decay: float = 0.02
    # The sizes of a new field network.
    channels: int = 32
    width: int = 32
    layers: int = 2
    tokens: int = 32
    # What it starts from, and learns from.
    start_from: str | None = None  # A model file or a shipped name, to fine-tune
    annotated: tuple[str, ...] = ()  # SigMF recordings whose annotations mark every signal
    noise: tuple[str, ...] = ()  # Quiet recordings, to which simulated signals are added
    data: str | None = None  # A folder of annotated SigMF. With one, nothing is simulated

    def __post_init__(self) -> None:
        # A checkpoint holds plain values only, and a sweep of settings gives NumPy's.
        for key, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, key, value.item())
        counts = {int(fft_size): int(count) for fft_size, count in self.scenes_per_round.items()}
        object.__setattr__(self, "scenes_per_round", counts)
        for key in ("annotated", "noise"):
            given = getattr(self, key)
            paths = [given] if isinstance(given, str | os.PathLike) else given
            object.__setattr__(self, key, tuple(map(os.fspath, paths)))
        for key in ("start_from", "data"):
            object.__setattr__(self, key, getattr(self, key) and os.fspath(getattr(self, key)))
        if not 0 < self.learning_rate < math.inf:
            raise ValueError(f"the learning rate is {self.learning_rate}: use a number above 0")
        if self.rounds < 1 or self.seed < 0:
            raise ValueError("a recipe needs at least one round, and a seed of 0 or more")
        if self.width % 4 or min(self.channels, self.width, self.tokens) < 4:
            raise ValueError("a network needs 4 or more channels and tokens, and a width that 4 divides")

    def with_whole_paths(self) -> "Recipe":
        """The same however the recordings' names were typed, and from whichever folder."""
        annotated, noise = (tuple(map(os.path.abspath, paths)) for paths in (self.annotated, self.noise))
        return replace(self, annotated=annotated, noise=noise, data=self.data and os.path.abspath(self.data))
