"""The loop that every network here is trained by: epochs, validation, the best weights and resuming."""

import copy
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch import nn
from tqdm import tqdm

SAVE_EVERY_S = 60  # Within an epoch, which can take hours


@dataclass
class Progress:
    epochs: int = 0
    best_epoch: int = 0
    best_loss: float = math.inf  # On the validation set
    parts: int = 0  # Those done of the epoch under way

    @property
    def epochs_since_best(self) -> int:
        return self.epochs - self.best_epoch


class Trainer(ABC):
    """A subclass has the data, the optimiser and the checkpoint's format."""

    notable_decrease = 0.0  # Of the validation loss, as a share of it

    def __init__(self, network: nn.Module) -> None:
        self.network, self.progress = network, Progress()
        self.best_weights: dict[str, Any] = copy.deepcopy(network.state_dict())

    @abstractmethod
    def train_epoch(self) -> Iterator[None]:
        """Trains on what `progress` leaves of the next epoch. It may yield wherever it could resume."""

    @abstractmethod
    def validate(self) -> float:
        """The loss on the validation set."""

    @abstractmethod
    def save(self) -> None:
        """Writes all that is needed to resume."""

    def note_stall(self) -> None:  # noqa: B027
        """An epoch has brought no progress."""

    def fit(self, epochs: int, bar: tqdm, stop_after: int | None = None) -> nn.Module:
        """The best epoch's network. Training ends early after `stop_after` epochs without progress."""
        progress = self.progress
        while progress.epochs < epochs and progress.epochs_since_best < (stop_after or math.inf):
            self.network.train()
            saved_s = time.monotonic()
            for _ in self.train_epoch():
                progress.parts += 1
                if time.monotonic() - saved_s >= SAVE_EVERY_S:
                    self.save()
                    saved_s = time.monotonic()
            self.network.eval()
            loss = self.validate()
            progress.epochs, progress.parts = progress.epochs + 1, 0
            if loss < progress.best_loss * (1 - self.notable_decrease):
                progress.best_epoch, progress.best_loss = progress.epochs, loss
                self.best_weights = copy.deepcopy(self.network.state_dict())
            else:
                self.note_stall()
            self.save()
            bar.set_postfix(validation_loss=f"{loss:.4f}", refresh=False)
            bar.update()
        self.network.load_state_dict(self.best_weights)
        return self.network.eval()
