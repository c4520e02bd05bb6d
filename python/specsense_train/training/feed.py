"""Batches for each round of training. They depend on the seed and the round alone, so a run can resume."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future

import numpy as np

from ..data.examples import Examples
from ..data.user_data import UserData
from .examples import simulated_examples
from .recipe import Recipe

POOL_ROUNDS = 8
BATCH_BINS, MAX_BATCH = 1 << 16, 64


def _mirrored(batch: Examples) -> Examples:
    """Frequency reversed about DC, which is as likely a scene as the original."""
    features, labels = (np.roll(each[..., ::-1], 1, -1) for each in (batch.features, batch.labels))
    features[..., 0], labels[..., 0] = features[..., 1], labels[..., 1]
    return Examples(features, batch.context, labels)


def _new_examples(recipe: Recipe, planes: Sequence[str], round_index: int) -> dict[int, Examples]:
    rng = np.random.default_rng([recipe.seed, round_index])
    user_data = UserData(recipe.annotated, recipe.noise)

    def scene(fft_size: int) -> Examples:
        # Half stays simulated, so that the network does not forget other receivers.
        own = user_data and rng.random() < 0.5 and user_data.examples(rng, fft_size, planes)
        return own or simulated_examples(rng, fft_size, planes)

    sizes = recipe.scenes_per_round
    return {
        fft_size: Examples.join([scene(fft_size) for _ in range(count)]) for fft_size, count in sizes.items()
    }


class Feed:
    """Each worker simulates a coming round while this one is trained on."""

    def __init__(self, recipe: Recipe, planes: Sequence[str], workers: Executor, worker_count: int) -> None:
        self._recipe, self._rounds_ahead = recipe, worker_count
        self._simulate = lambda round_index: workers.submit(_new_examples, recipe, planes, round_index)
        self._rounds: dict[int, Future[dict[int, Examples]]] = {}

    def batches(self, round_index: int) -> Iterator[Examples]:
        recent = range(max(0, round_index - POOL_ROUNDS + 1), round_index + 1)
        wanted = range(recent.start, min(round_index + 1 + self._rounds_ahead, self._recipe.rounds))
        self._rounds = {index: self._rounds.get(index) or self._simulate(index) for index in wanted}
        pool = {index: self._rounds[index].result() for index in recent}
        rng = np.random.default_rng([self._recipe.seed, round_index, 1])
        sizes: list[int] = []
        for fft_size, examples in pool[round_index].items():
            sizes += [fft_size] * -(-self._recipe.reuse * len(examples) // _batch_size(fft_size))
        for fft_size in rng.permutation(sizes).tolist():
            rounds, counts = np.unique(rng.choice(recent, _batch_size(fft_size)), return_counts=True)
            sources = [pool[index][fft_size] for index in rounds]
            parts = [each[rng.integers(len(each), size=n)] for each, n in zip(sources, counts, strict=True)]
            yield _mirrored(Examples.join(parts)) if rng.random() < 0.5 else Examples.join(parts)


def _batch_size(fft_size: int) -> int:
    return min(max(BATCH_BINS // fft_size, 2), MAX_BATCH)
