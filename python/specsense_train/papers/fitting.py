"""The training loop of both papers: Adam, binary cross-entropy, and the best epoch on a validation set."""

import copy
import itertools
import math
import pickle
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from gnuradio.specsense.core.files import written_whole
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from .layers import Dropout
from .replay import STEPS_PER_GRAPH, Steps, replayed
from .store import FORMAT_VERSION, Row, seed_for
from .threads import leave_if_stopping

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
NOTABLE_DECREASE = 1e-4  # Relative; the default of PyTorch's ReduceLROnPlateau.
SCORING_BATCH = 2500 if ON_GPU else 250  # On a CPU, the activations then stay in the cache.

Examples = tuple[np.ndarray, np.ndarray]  # Inputs, and whether each is busy.
Tensors = tuple[Tensor, Tensor]  # The same, on the device.

_building = Lock()  # Starting weights come from the generator that all threads share.


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    batch_size: int
    max_epochs: int
    weight_decay: float = 0.0
    slow_after: int | None = None  # Epochs without progress after which the rate is divided by 10.
    stop_after: int | None = None  # Epochs without progress after which training ends.
    bf16: bool = False


@dataclass
class Progress:
    epochs: int = 0
    best_epoch: int = 0
    best_loss: float = math.inf

    def has_stalled(self, schedule: Schedule) -> bool:
        return schedule.stop_after is not None and self.epochs - self.best_epoch >= schedule.stop_after


def on_device(network: nn.Module) -> nn.Module:
    return network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


def device_name() -> str:
    return torch.cuda.get_device_name() if ON_GPU else "CPU"


def as_tensors(examples: Examples | Tensors) -> Tensors:
    inputs, busy = (torch.as_tensor(part).to(DEVICE, torch.float32) for part in examples)
    return inputs, busy


def _precision(bf16: bool) -> torch.autocast:
    """Never on a GPU, where cuDNN's LSTMs would take float16 and lose their small gradients."""
    return torch.autocast("cpu", torch.bfloat16, enabled=bf16)


def score(network: nn.Module, inputs: np.ndarray | Tensor, bf16: bool = False) -> np.ndarray:
    """The network's logits, with dropout off."""
    network.eval()
    with torch.inference_mode(), _precision(bf16):
        logits = [network(batch.to(DEVICE)) for batch in torch.as_tensor(inputs).split(SCORING_BATCH)]
    return torch.cat(logits).float().cpu().numpy()


def fit(
    build: Callable[[], nn.Module],
    shards: Callable[[int], Iterable[Examples | Tensors]],
    validation: Examples,
    schedule: Schedule,
    checkpoint: Path,
    data_recipe: Row,
) -> tuple[nn.Module, Progress]:
    """Train on `shards(epoch)`, one shard in memory at a time, and return the best epoch's network.

    Every epoch has its own seed, so a run that resumes from `checkpoint` ends as an unbroken one does.
    """
    # The limits are left out, so that raising one carries on from where the last run ended.
    recipe = {**data_recipe, **asdict(schedule), "max_epochs": None, "stop_after": None}
    with _building:
        torch.default_generator.manual_seed(seed_for(data_recipe))
        network = on_device(build())
    generator = torch.Generator(DEVICE)
    for layer in network.modules():
        if isinstance(layer, Dropout):
            layer.generator = generator
    optimizer = torch.optim.Adam(
        network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
    )
    progress, best_weights = Progress(), copy.deepcopy(network.state_dict())
    checkpoint, saved = _resumable(checkpoint, recipe, schedule.max_epochs)
    if saved:
        progress, best_weights = Progress(**saved["progress"]), saved["best_weights"]
        network.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])

    validation_inputs, validation_busy = as_tensors(validation)
    epochs = range(progress.epochs, schedule.max_epochs)
    plain = _steps(network, optimizer, schedule)
    with replayed(plain, optimizer, generator) if ON_GPU else nullcontext(plain) as steps:
        for epoch in tqdm(epochs, desc=checkpoint.stem, unit="epoch", leave=False, disable=None):
            if progress.has_stalled(schedule):
                break
            generator.manual_seed(seed_for(data_recipe, epoch))
            network.train()
            for shard in shards(epoch):
                _train_on(as_tensors(shard), steps, schedule.batch_size, generator)
            logits = torch.from_numpy(score(network, validation_inputs, schedule.bf16))
            loss = binary_cross_entropy_with_logits(logits, validation_busy.cpu()).item()
            progress.epochs = epoch + 1
            if loss < progress.best_loss * (1 - NOTABLE_DECREASE):
                progress.best_epoch, progress.best_loss = progress.epochs, loss
                best_weights = copy.deepcopy(network.state_dict())
            elif progress.epochs - progress.best_epoch == schedule.slow_after:
                optimizer.param_groups[0]["lr"] /= 10
            state: Row = {
                "weights": network.state_dict(),
                "best_weights": best_weights,
                "progress": asdict(progress),
            }
            state |= {"optimizer": optimizer.state_dict(), "recipe": recipe, "version": FORMAT_VERSION}
            with written_whole(checkpoint) as partial:
                torch.save(state, partial)

    network.load_state_dict(best_weights)
    return network.eval(), progress


def _steps(network: nn.Module, optimizer: torch.optim.Optimizer, schedule: Schedule) -> Steps:
    def steps(inputs: Tensor, busy: Tensor) -> None:
        for batch, labels in zip(
            inputs.split(schedule.batch_size), busy.split(schedule.batch_size), strict=True
        ):
            with _precision(schedule.bf16):
                logits = network(batch)
            binary_cross_entropy_with_logits(logits.float(), labels).backward()
            optimizer.step()
            optimizer.zero_grad()

    return steps


def _train_on(shard: Tensors, steps: Steps, batch_size: int, generator: torch.Generator) -> None:
    inputs, busy = shard
    order = torch.randperm(len(inputs), generator=generator, device=DEVICE)
    for chosen in order.split(batch_size * (STEPS_PER_GRAPH if ON_GPU else 1)):
        leave_if_stopping()
        steps(inputs.index_select(0, chosen), busy.index_select(0, chosen))


def _resumable(checkpoint: Path, recipe: Row, max_epochs: int) -> tuple[Path, Row | None]:
    """A file that this run may write, and its state. A longer run's, or another recipe's, is left alone."""
    path, numbers = checkpoint, itertools.count(2)
    while path.exists():
        try:
            saved = torch.load(path, map_location=DEVICE, weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError):
            raise ValueError(f"{path} is damaged; delete it to train that cell again") from None
        is_own = (saved["version"], saved["recipe"]) == (FORMAT_VERSION, recipe)
        if is_own and saved["progress"]["epochs"] <= max_epochs:
            return path, saved
        path = checkpoint.with_stem(f"{checkpoint.stem}.{next(numbers)}")
    return path, None
