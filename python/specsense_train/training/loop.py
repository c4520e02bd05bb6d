"""Training a network that meets the model contract."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ..data.examples import Examples
from ..networks.field import FieldTransformer
from ..networks.spec import check_contract, spec_of
from ..networks.weights import network_from_model
from ..workers import worker_processes
from .checkpoint import (
    describe_network,
    load_checkpoint,
    network_from_checkpoint,
    recipe_from_checkpoint,
    save_checkpoint,
)
from .epochs import Progress, Trainer
from .feed import Feed
from .loss import OccupancyLoss
from .optimiser import Optimiser
from .recipe import Recipe

GPU_WORKERS = 12
BAND_SHIFT_STEP = 37  # It has no factor in common with a band's width, so every shift comes up

AnyPath = str | os.PathLike[str]


class _RoundTrainer(Trainer):
    """Each epoch is a round of new examples."""

    def __init__(self, network: nn.Module, recipe: Recipe, feed: Feed, checkpoint: AnyPath | None) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        super().__init__(network.to(self._device))
        self._recipe, self._feed, self._checkpoint = recipe, feed, checkpoint
        self._criterion = OccupancyLoss(spec_of(network).pooling).to(self._device)
        learning = [each for each in network.parameters() if each.requires_grad]
        self._optimiser = Optimiser([*learning, *self._criterion.parameters()], recipe)
        self._stateful: dict[str, Any] = {"network": network, "loss": self._criterion}
        self._stateful |= {f"optimiser{index}": part for index, part in enumerate(self._optimiser.parts)}
        self._losses: list[float] = []
        self._validation_losses: list[float] = []

    def resume(self, state: dict[str, Any]) -> None:
        for name, part in self._stateful.items():
            part.load_state_dict(state[name])
        self._losses, self._validation_losses = state["losses"], state["validation_losses"]
        best_loss = min(self._validation_losses, default=math.inf)
        self.progress = Progress(len(self._losses), state["best_round"], best_loss)
        self.best_weights = state["best_network"]

    def _loss(self, batch: Examples, shift: int) -> Tensor:
        features, context, labels = (torch.from_numpy(each).to(self._device) for each in vars(batch).values())
        return self._criterion(self.network(features, context), labels, shift)

    def train_epoch(self) -> Iterator[None]:
        index, losses = self.progress.epochs, []
        # For a network with dropout, so that a run that resumes ends as an unbroken one does.
        torch.manual_seed(np.random.default_rng([self._recipe.seed, index, 3]).integers(1 << 62))
        self._optimiser.set_progress((index + 0.5) / self._recipe.rounds)
        for step, batch in enumerate(self._feed.batches(index)):
            loss = self._loss(batch, BAND_SHIFT_STEP * (step + index))
            self._optimiser.step(loss)
            losses.append(loss.detach())
        self._losses.append(_finite(torch.stack(losses).mean().item(), index))
        return iter(())  # A round is short, and is saved only whole

    def validate(self) -> float:
        batches = list(self._feed.validation_batches())
        with torch.no_grad():
            losses = [self._loss(batch, BAND_SHIFT_STEP * step).item() for step, batch in enumerate(batches)]
        loss = float(np.average(losses, weights=[len(batch) for batch in batches]))
        self._validation_losses.append(_finite(loss, self.progress.epochs))
        return loss

    def save(self) -> None:
        if not self._checkpoint:
            return
        state = {name: part.state_dict() for name, part in self._stateful.items()}
        state |= {"recipe": asdict(self._recipe.with_whole_paths()), **describe_network(self.network)}
        state |= {"losses": self._losses, "validation_losses": self._validation_losses}
        state |= {"best_round": self.progress.best_epoch, "best_network": self.best_weights}
        save_checkpoint(self._checkpoint, state)


def _finite(loss: float, round_index: int) -> float:
    if not math.isfinite(loss):
        raise ValueError(
            f"the loss became {loss} in round {round_index + 1}: lower the learning rate, or check that the "
            "network's scores are always finite"
        )
    return loss


@contextmanager
def _one_thread() -> Iterator[None]:
    """A network this small gains little from more, and they would spin while the workers need the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _check_same_recipe(recipe: Recipe, state: dict[str, Any], checkpoint: AnyPath | None) -> None:
    for key, value in vars(recipe_from_checkpoint(state).with_whole_paths()).items():
        if value != getattr(recipe.with_whole_paths(), key):
            raise ValueError(
                f"{checkpoint} is from a run with other settings ({key} was {value!r}): "
                "use those, or another file"
            )


def _starting_network(recipe: Recipe, own: nn.Module | None) -> nn.Module:
    if own is None and recipe.start_from:
        return network_from_model(recipe.start_from)
    if own is None:
        return FieldTransformer(recipe.channels, recipe.width, recipe.layers, recipe.tokens)
    if recipe.start_from:
        raise ValueError(
            "only a field model can be the start of a run: load your own network's weights yourself"
        )
    return own


def train(
    recipe: Recipe | None = None,
    checkpoint: AnyPath | None = None,
    progress: bool = True,
    *,
    network: nn.Module | None = None,
) -> nn.Module:
    """Fit `network` in place, or else a new field model, and return it as it was in its best round.

    With a checkpoint file, it saves after each round, and resumes from that file.
    """
    recipe = recipe or Recipe()
    if checkpoint and Path(checkpoint).suffix == ".onnx":
        raise ValueError(
            f"{checkpoint} would be a checkpoint: end it in .pt, and write the model with export"
        )
    if network is not None:
        check_contract(network)
        if not any(each.requires_grad for each in network.parameters()):
            raise ValueError("the network has no parameter to train: export it as it is")
    torch.manual_seed(recipe.seed)
    state = load_checkpoint(checkpoint) if checkpoint and Path(checkpoint).exists() else None
    if state:
        network = network_from_checkpoint(state, network)
        _check_same_recipe(recipe, state, checkpoint)
    else:
        network = _starting_network(recipe, network)

    # One worker keeps up with a processor, but not with a GPU.
    worker_count = max(1, min(GPU_WORKERS, (os.cpu_count() or 1) - 1)) if torch.cuda.is_available() else 1
    with _one_thread(), worker_processes(worker_count) as workers:
        trainer = _RoundTrainer(
            network, recipe, Feed(recipe, spec_of(network), workers, worker_count), checkpoint
        )
        if state:
            trainer.resume(state)
        shown = {"total": recipe.rounds, "initial": trainer.progress.epochs, "unit": "round"}
        with tqdm(desc="Training", disable=not progress, **shown) as bar:
            return trainer.fit(recipe.rounds, bar).cpu()
