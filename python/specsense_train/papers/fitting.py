"""How both papers train: Adam, binary cross-entropy, and a rate that falls when progress stalls."""

import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock

import numpy as np
import torch
from gnuradio.specsense.core.files import written_whole
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from ..training.epochs import Progress, Trainer
from .layers import Dropout
from .replay import STEPS_PER_GRAPH, Steps, replayed
from .store import FORMAT_VERSION, Row, seed_for
from .threads import leave_if_stopping

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
SCORING_BATCH = 2500 if ON_GPU else 250  # On a CPU, the activations then stay in the cache.

Examples = tuple[np.ndarray, np.ndarray]  # Inputs, and whether each is busy.
Tensors = tuple[Tensor, Tensor]  # The same, on the device.
Shards = Callable[[int], Iterable[Examples | Tensors]]  # Those of an epoch.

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


@dataclass
class _PaperTrainer(Trainer):
    network: nn.Module
    shards: Shards
    validation: Tensors
    schedule: Schedule
    checkpoint: Path
    data_recipe: Row

    notable_decrease = 1e-4  # The default of PyTorch's ReduceLROnPlateau.

    def __post_init__(self) -> None:
        super().__init__(self.network)
        schedule = self.schedule
        # The limits are left out, so that raising one carries on from where the last run ended.
        self._recipe = {**self.data_recipe, **asdict(schedule), "max_epochs": None, "stop_after": None}
        self.generator = torch.Generator(DEVICE)
        for layer in self.network.modules():
            if isinstance(layer, Dropout):
                layer.generator = self.generator
        self.optimizer = torch.optim.Adam(
            self.network.parameters(), schedule.learning_rate, weight_decay=schedule.weight_decay, fused=True
        )
        self.steps = _steps(self.network, self.optimizer, schedule)
        self.checkpoint, saved = _resumable(self.checkpoint, self._recipe, schedule.max_epochs)
        if saved:
            self.progress, self.best_weights = Progress(**saved["progress"]), saved["best_weights"]
            self.network.load_state_dict(saved["weights"])
            self.optimizer.load_state_dict(saved["optimizer"])
            if DEVICE in saved.get("generators", {}):
                self.generator.set_state(saved["generators"][DEVICE].cpu())

    def train_epoch(self) -> Iterator[None]:
        epoch, done = self.progress.epochs, self.progress.parts
        if not done:
            self.generator.manual_seed(seed_for(self.data_recipe, epoch))
        for shard in itertools.islice(self.shards(epoch), done, None):
            _train_on(as_tensors(shard), self.steps, self.schedule.batch_size, self.generator)
            yield

    def validate(self) -> float:
        inputs, busy = self.validation
        logits = torch.from_numpy(score(self.network, inputs, self.schedule.bf16))
        return binary_cross_entropy_with_logits(logits, busy.cpu()).item()

    def note_stall(self) -> None:
        if self.progress.epochs_since_best == self.schedule.slow_after:
            self.optimizer.param_groups[0]["lr"] /= 10

    def save(self) -> None:
        state = {
            "version": FORMAT_VERSION,
            "recipe": self._recipe,
            "progress": asdict(self.progress),
            "weights": self.network.state_dict(),
            "best_weights": self.best_weights,
            "optimizer": self.optimizer.state_dict(),
            "generators": {DEVICE: self.generator.get_state()},  # No other device can use it.
        }
        with written_whole(self.checkpoint) as partial:
            torch.save(state, partial)


def fit(
    build: Callable[[], nn.Module],
    shards: Shards,
    validation: Examples,
    schedule: Schedule,
    checkpoint: Path,
    data_recipe: Row,
) -> tuple[nn.Module, Progress]:
    """Train on `shards(epoch)`, one shard in memory at a time, and return the best epoch's network.

    Every epoch has its own seed, so a run that resumes from `checkpoint` ends as an unbroken one does.
    """
    with _building:
        torch.default_generator.manual_seed(seed_for(data_recipe))
        network = on_device(build())
    trainer = _PaperTrainer(network, shards, as_tensors(validation), schedule, checkpoint, data_recipe)
    with ExitStack() as stack:
        if ON_GPU:
            trainer.steps = stack.enter_context(replayed(trainer.steps, trainer.optimizer, trainer.generator))
        shown = {"total": schedule.max_epochs, "initial": trainer.progress.epochs, "unit": "epoch"}
        bar = stack.enter_context(tqdm(desc=trainer.checkpoint.stem, leave=False, disable=None, **shown))
        return trainer.fit(schedule.max_epochs, bar, schedule.stop_after), trainer.progress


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
