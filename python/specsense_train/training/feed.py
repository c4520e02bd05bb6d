"""Batches for each round of training. They depend on the seed and the round alone, so a run can resume."""

from collections.abc import Iterator
from concurrent.futures import Executor, Future

import numpy as np

from ..data.data_set import TRAIN, VALIDATION
from ..data.examples import Examples
from ..networks.spec import ModelSpec
from .examples import simulated_examples
from .own_data import OwnData
from .recipe import Recipe

POOL_ROUNDS = 8
BATCH_BINS, MAX_BATCH = 1 << 16, 64
VALIDATION_ROUND = 1 << 29  # No run has so many
TRIES = 4  # To find a stretch of a recording that holds a frame

Round = dict[int, Examples]


def _mirrored(batch: Examples) -> Examples:
    """Frequency reversed about DC, which is as likely a scene as the original."""
    features, labels = (np.roll(each[..., ::-1], 1, -1) for each in (batch.features, batch.labels))
    features[..., 0], labels[..., 0] = features[..., 1], labels[..., 1]
    return Examples(features, batch.context, labels)


class _Maker:
    """Makes a round's examples, by FFT size."""

    def __init__(self, recipe: Recipe, spec: ModelSpec) -> None:
        self._recipe, self._planes = recipe, spec.planes
        self._own = {split: OwnData(recipe, split) for split in (TRAIN, VALIDATION)}
        counts = recipe.scenes_per_round
        self._counts = {spec.fft_size: sum(counts.values())} if spec.fft_size else counts

    def check(self) -> None:
        for own in self._own.values():
            own.check()

    def _scene(self, rng: np.random.Generator, fft_size: int, own: OwnData) -> Examples | None:
        if self._recipe.data:
            return next(filter(None, (own.examples(rng, fft_size, self._planes) for _ in range(TRIES))), None)
        # Half stays simulated, so that the network does not forget other receivers.
        examples = own.examples(rng, fft_size, self._planes) if own and rng.random() < 0.5 else None
        return examples or simulated_examples(rng, fft_size, self._planes)

    def __call__(self, round_index: int) -> Round:
        rng = np.random.default_rng([self._recipe.seed, round_index])
        own = self._own[VALIDATION if round_index == VALIDATION_ROUND else TRAIN]
        made = {}
        for fft_size, count in self._counts.items():
            if scenes := list(filter(None, (self._scene(rng, fft_size, own) for _ in range(count)))):
                made[fft_size] = Examples.join(scenes)
        if not made:
            raise ValueError("the recordings give no frame to train on: they are too short, or hold no noise")
        return made


_makers: dict[str, _Maker] = {}  # Of a worker process, which so opens each recording once


def _make(recipe: Recipe, spec: ModelSpec, round_index: int) -> Round:
    key = repr((recipe, spec))
    if key not in _makers:
        _makers[key] = _Maker(recipe, spec)
    return _makers[key](round_index)


class Feed:
    """Each worker makes a coming round while this one is trained on."""

    def __init__(self, recipe: Recipe, spec: ModelSpec, workers: Executor, worker_count: int) -> None:
        _Maker(recipe, spec).check()
        self._recipe, self._rounds_ahead = recipe, worker_count
        self._submit = lambda round_index: workers.submit(_make, recipe, spec, round_index)
        self._rounds: dict[int, Future[Round]] = {}
        self._validation: Future[Round] | None = None

    def batches(self, round_index: int) -> Iterator[Examples]:
        recent = range(max(0, round_index - POOL_ROUNDS + 1), round_index + 1)
        wanted = range(recent.start, min(round_index + 1 + self._rounds_ahead, self._recipe.rounds))
        self._rounds = {index: self._rounds.get(index) or self._submit(index) for index in wanted}
        pool = {index: self._rounds[index].result() for index in recent}
        rng = np.random.default_rng([self._recipe.seed, round_index, 1])
        sizes: list[int] = []
        for fft_size, examples in pool[round_index].items():
            sizes += [fft_size] * -(-self._recipe.reuse * len(examples) // _batch_size(fft_size))
        for fft_size in rng.permutation(sizes).tolist():
            having = [index for index in recent if fft_size in pool[index]]
            rounds, counts = np.unique(rng.choice(having, _batch_size(fft_size)), return_counts=True)
            sources = [pool[index][fft_size] for index in rounds]
            parts = [each[rng.integers(len(each), size=n)] for each, n in zip(sources, counts, strict=True)]
            yield _mirrored(Examples.join(parts)) if rng.random() < 0.5 else Examples.join(parts)

    def validation_batches(self) -> Iterator[Examples]:
        """The same after every round."""
        self._validation = self._validation or self._submit(VALIDATION_ROUND)
        for fft_size, examples in self._validation.result().items():
            for first in range(0, len(examples), _batch_size(fft_size)):
                yield examples[first : first + _batch_size(fft_size)]


def _batch_size(fft_size: int) -> int:
    return min(max(BATCH_BINS // fft_size, 2), MAX_BATCH)
