"""One cell of the wideband experiment: a detector, trained and tested on one case at one SNR."""

from dataclasses import asdict, dataclass, replace
from functools import lru_cache

import numpy as np
from torch import nn

from ...training.epochs import Progress
from ..fitting import Examples, Schedule, as_tensors, device_name, fit, score
from ..metrics import balanced_accuracy, detection_rate, threshold_for
from ..store import Row, Store, rng_for
from . import spectra
from .cases import draw_occupancy, has_leakage, pattern_count
from .networks import NETWORKS, Standardise
from .received import Air, Excess, band_snrs

BASELINES = ("energy", "ceiling")
PFA = 0.05
IQ_FFT_COUNT = 16
ROC_PFAS = (0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
LEARNING_RATE = 5e-4
BATCH_SIZE = 100
WEIGHT_DECAY = {"transformer": 2e-3, "deepsense": 1e-3, "mini": 0.0}


@dataclass(frozen=True)
class Cell:
    case: int
    snr_db: float
    model: str
    per_pattern: int  # Training examples for each occupancy pattern.
    trained_on: int  # The case that the network learns from; `case` is the one that it is tested on.
    data: str = "paper"  # Or "iq".
    seed: int = 0
    max_epochs: int = 100
    stop_after: int | None = None
    validation_examples: int = 4096
    test_examples: int = 25_600
    largest_batch: int = BATCH_SIZE

    @property
    def name(self) -> str:
        cases = f"{self.case}" if self.case == self.trained_on else f"{self.trained_on}on{self.case}"
        return f"{self.data}_case{cases}_{self.snr_db:g}dB_{self.model}_x{self.per_pattern}_seed{self.seed}"

    @property
    def training_examples(self) -> int:
        return self.per_pattern * pattern_count(self.trained_on)

    @property
    def schedule(self) -> Schedule:
        # The authors' decay suits their 6,400 examples; they too weaken it as the data grow.
        decay = WEIGHT_DECAY[self.model] * min(1, 100 / self.per_pattern)
        batch_size = BATCH_SIZE if self.trained_on == 1 else min(self.largest_batch, self.per_pattern)
        return Schedule(LEARNING_RATE, batch_size, self.max_epochs, decay, stop_after=self.stop_after)


@lru_cache(maxsize=3)  # The three sets of a cell, which the next model's cell shares.
def _draw(data: str, case: int, snr_db: float, seed: int, purpose: str, count: int) -> Examples:
    rng = rng_for(data, case, float(snr_db), seed, purpose)
    occupancy = draw_occupancy(case, count, rng, test=purpose == "test")
    if data == "paper":
        return spectra.observe(case, snr_db, occupancy, rng), occupancy.busy
    air, snrs = Air(has_leakage(case), rng), band_snrs(occupancy, snr_db, rng)
    return Excess()(*air.features(IQ_FFT_COUNT, occupancy.modulation, snrs)).numpy(), occupancy.busy


def examples(cell: Cell, purpose: str) -> Examples:
    """The cell's "training", "validation" or "test" set."""
    case = cell.case if purpose == "test" else cell.trained_on
    return _draw(cell.data, case, cell.snr_db, cell.seed, purpose, getattr(cell, f"{purpose}_examples"))


def train(cell: Cell, store: Store, weight_decay: bool = True) -> tuple[nn.Module, Progress]:
    """The cell's network, behind the scaling of its input. A finished checkpoint is just read."""
    cell = replace(cell, case=cell.trained_on)
    training = examples(cell, "training")
    mean, deviation = float(training[0].mean()), float(training[0].std())
    shards = [as_tensors(training)]
    return fit(
        lambda: nn.Sequential(Standardise(mean, deviation), NETWORKS[cell.model]()),
        lambda _: shards,
        examples(cell, "validation"),
        cell.schedule if weight_decay else replace(cell.schedule, weight_decay=0),
        store.checkpoint(cell.name if weight_decay else f"{cell.name}_no_decay"),
        {"cell": cell.name, "validation_examples": cell.validation_examples},
    )


def run(cell: Cell, store: Store) -> Row:
    recipe = asdict(cell)
    if cell.largest_batch == BATCH_SIZE:
        del recipe["largest_batch"]  # Stored cells that do not name it have this one.
    return store.cached(cell.name, recipe, lambda: _measure(cell, store))


def _measure(cell: Cell, store: Store) -> Row:
    row = asdict(cell)
    psd, busy = examples(cell, "test")
    threshold = 0.0
    if cell.model == "ceiling":
        scores = spectra.log_likelihood_ratio(cell.case, cell.snr_db, psd)
    elif cell.model == "energy":
        scores, threshold = _energy(cell, psd), _best_energy_threshold(cell)
    else:
        network, progress = train(cell, store)
        scores = score(network, psd)
        row |= {"epochs": progress.epochs, "best_epoch": progress.best_epoch, "device": device_name()}
    return row | {
        "pd": detection_rate(scores, busy, PFA),
        "accuracy": balanced_accuracy(scores > threshold, busy),
        "roc": [[pfa, detection_rate(scores, busy, pfa)] for pfa in ROC_PFAS],
    }


def _energy(cell: Cell, inputs: np.ndarray) -> np.ndarray:
    return spectra.band_energy(np.sinh(inputs) if cell.data == "iq" else inputs)  # Linear in power again.


def _best_energy_threshold(cell: Cell) -> float:
    inputs, busy = examples(cell, "validation")
    energy = _energy(cell, inputs)
    candidates = (threshold_for(energy[~busy], pfa) for pfa in np.geomspace(1e-3, 0.6, 50))
    return max(candidates, key=lambda threshold: balanced_accuracy(energy > threshold, busy))
