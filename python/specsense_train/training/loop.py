"""The training loop."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn
from tqdm import tqdm

from ..networks.field import FieldTransformer
from ..networks.weights import network_from_model
from ..workers import worker_processes
from .checkpoint import load_checkpoint, network_from_checkpoint, recipe_from_checkpoint, save_checkpoint
from .feed import Feed
from .loss import OccupancyLoss
from .recipe import Recipe

WARM_UP_SHARE, DECAY_SHARE = 0.01, 0.7
MAX_GRADIENT_NORM = 2.0
GPU_WORKERS = 12


class _Optimiser:
    """Muon for the weight matrices, which gets much further in few steps, and AdamW for the rest."""

    def __init__(self, parameters: list[nn.Parameter], recipe: Recipe) -> None:
        self._parameters, self._peak_rate = parameters, recipe.learning_rate
        self._weights = [
            each for each in parameters if each.ndim > 1 and min(len(each), each[0].numel()) >= 16
        ]
        # Muon takes only matrices, so it gets views of the convolutions' kernels.
        self._matrices = [nn.Parameter(each.data.flatten(1)) for each in self._weights]
        others = [each for each in parameters if all(each is not weight for weight in self._weights)]
        self.parts: list[torch.optim.Optimizer] = [torch.optim.AdamW(others, weight_decay=0, fused=True)]
        if self._matrices:
            self.parts.append(
                torch.optim.Muon(
                    self._matrices,
                    weight_decay=recipe.weight_decay,
                    ns_steps=4,
                    adjust_lr_fn="match_rms_adamw",
                )
            )

    def set_progress(self, share: float) -> None:
        rate = self._peak_rate * min(1, share / WARM_UP_SHARE, (1 - share) / DECAY_SHARE)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate

    def step(self, loss: torch.Tensor) -> None:
        for parameter in self._parameters:
            parameter.grad = None
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM, foreach=True)
        for matrix, weight in zip(self._matrices, self._weights, strict=True):
            matrix.grad = None if weight.grad is None else weight.grad.flatten(1)
        for part in self.parts:
            part.step()


@contextmanager
def _one_thread() -> Iterator[None]:
    """A network this small gains little from more, and they would spin while the workers need the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def train(
    recipe: Recipe | None = None, checkpoint: str | os.PathLike[str] | None = None, progress: bool = True
) -> FieldTransformer:
    """Fit a field model. With a checkpoint file, save after each round, and resume from it."""
    recipe = recipe or Recipe()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(recipe.seed)
    state = load_checkpoint(checkpoint) if checkpoint and Path(checkpoint).exists() else None
    if state:
        if recipe_from_checkpoint(state) != recipe:
            raise ValueError(f"{checkpoint} is from a run with other settings: use those, or another file")
        network = network_from_checkpoint(state).to(device)
    elif recipe.start_from:
        network = network_from_model(recipe.start_from).train().to(device)
    else:
        network = FieldTransformer(recipe.channels, recipe.width, recipe.layers, recipe.tokens).to(device)
    criterion = OccupancyLoss().to(device)
    optimiser = _Optimiser([*network.parameters(), *criterion.parameters()], recipe)
    stateful = {"network": network, "loss": criterion} | {
        f"optimiser{i}": p for i, p in enumerate(optimiser.parts)
    }
    losses: list[float] = []
    if state:
        for name, part in stateful.items():
            part.load_state_dict(state[name])
        losses = state["losses"]

    # One worker keeps up with a processor, but not with a GPU.
    worker_count = 1 if device.type == "cpu" else max(1, min(GPU_WORKERS, (os.cpu_count() or 1) - 1))
    with _one_thread(), worker_processes(worker_count) as workers:
        feed, done = Feed(recipe, network.planes, workers, worker_count), len(losses)
        bar = tqdm(range(done, recipe.rounds), "Training", recipe.rounds, initial=done, disable=not progress)
        for round_index in bar:
            optimiser.set_progress((round_index + 0.5) / recipe.rounds)
            round_losses = []
            for step, batch in enumerate(feed.batches(round_index)):
                features, context, labels = (
                    torch.from_numpy(each).to(device) for each in vars(batch).values()
                )
                loss = criterion(network(features, context), labels, shift=37 * (step + round_index))
                optimiser.step(loss)
                round_losses.append(loss.detach())
            losses.append(torch.stack(round_losses).mean().item())
            bar.set_postfix(loss=f"{losses[-1]:.4f}")
            if checkpoint:
                state = {name: part.state_dict() for name, part in stateful.items()}
                state |= {"recipe": asdict(recipe), "sizes": network.sizes, "planes": network.planes}
                save_checkpoint(checkpoint, state | {"losses": losses})
    return network.cpu().eval()
