"""One cell of the narrowband experiment: a detector, trained once on one size of training set."""

from dataclasses import asdict, dataclass

import numpy as np
from torch import nn

from ...evaluation.rates import exact_interval
from ...training.epochs import Progress
from ..fitting import Examples, Schedule, device_name, fit, score
from ..metrics import threshold_for
from ..store import Row, Store, rng_for
from ..threads import made_once
from .baselines import BASELINES, baseline_scores
from .networks import NETWORKS
from .signals import SHARD_EXAMPLES, draw, training_shards

PFA = 0.01
SLOW_AFTER_EPOCHS = 10
STOP_AFTER_EPOCHS = 15


@dataclass(frozen=True)
class Cell:
    network: str  # Or a baseline, which has no training set.
    size: int = 0
    learning_rate: float = 0.0
    batch_size: int = 0
    max_epochs: int = 0
    repeat: int = 0
    bf16: bool = False
    held_out_examples: int = 100_000  # In the validation set, and again in the test set.
    loss_examples: int = 100_000  # How many of the validation set are scored after each epoch.

    @property
    def name(self) -> str:
        return (
            self.network if self.network in BASELINES else f"{self.network}_{self.size}_repeat{self.repeat}"
        )


@made_once
def held_out(purpose: str, count: int) -> Examples:
    return draw(count, rng_for(purpose))


def train(cell: Cell, store: Store) -> tuple[nn.Module, Progress]:
    windows, busy = held_out("validation", cell.held_out_examples)
    step = max(1, len(busy) // cell.loss_examples)
    schedule = Schedule(
        cell.learning_rate,
        cell.batch_size,
        cell.max_epochs,
        slow_after=SLOW_AFTER_EPOCHS,
        stop_after=STOP_AFTER_EPOCHS,
        bf16=cell.bf16,
    )
    is_small = cell.size <= 2 * SHARD_EXAMPLES  # Then the order of its shards does not change.
    return fit(
        NETWORKS[cell.network],
        lambda epoch: training_shards(cell.size, 0 if is_small else epoch),
        (windows[::step], busy[::step]),
        schedule,
        store.checkpoint(cell.name),
        {"cell": cell.name, "validation": f"{len(busy)}/{step}"},
    )


def run(cell: Cell, store: Store) -> Row:
    return store.cached(cell.name, asdict(cell), lambda: _measure(cell, store))


def _measure(cell: Cell, store: Store) -> Row:
    row = asdict(cell)
    validation, validation_busy = held_out("validation", cell.held_out_examples)
    test, busy = held_out("test", cell.held_out_examples)
    inputs = validation[~validation_busy], test
    if cell.network in BASELINES:
        idle_scores, scores = (baseline_scores(cell.network, windows) for windows in inputs)
    else:
        network, progress = train(cell, store)
        idle_scores, scores = (score(network, windows) for windows in inputs)
        row |= {"epochs": progress.epochs, "best_epoch": progress.best_epoch, "device": device_name()}
    detected = scores > threshold_for(idle_scores, PFA)
    misses, trials = int(np.sum(~detected[busy])), int(np.sum(busy))
    return row | {
        "misses": misses,
        "miss_rate": misses / trials,
        "miss_interval": list(exact_interval(misses, trials)),
        "pfa": float(np.mean(detected[~busy])),
    }
