"""What the user asks of either experiment."""

import ctypes
import os
import platform
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from .store import Store
from .threads import MAX_JOBS


@dataclass(frozen=True)
class Request:
    out: Path
    # "quick" is a smoke test, "standard" suits two cores, "long" a GPU, and "full" is the paper's.
    effort: str = "standard"
    models: tuple[str, ...] = ()  # Empty for all.
    epochs: int | None = None  # In place of the effort's own cap.
    jobs: int = 1  # Cells that train side by side.

    def __post_init__(self) -> None:
        if self.epochs is not None and self.epochs < 1:
            raise ValueError(f"{self.epochs} epochs would train nothing; ask for 1 or more")
        if not 1 <= self.jobs <= MAX_JOBS:
            raise ValueError(f"{self.jobs} jobs is out of range; ask for 1 to {MAX_JOBS}")

    @property
    def store(self) -> Store:
        # Apart, so that a short run never replaces the checkpoints of a long one.
        return Store(self.out / "cache" / self.effort)


def check_choices(what: str, chosen: Iterable[object], known: Collection[object]) -> None:
    for choice in chosen:
        if choice not in known:
            raise ValueError(f"there is no {what} {choice!r}; choose from {', '.join(map(str, known))}")


def tune_process_for_training() -> None:
    """Settings for the whole process, which suit small networks."""
    # More threads gain little here, and on a busy machine they spin, and are fifty times slower.
    torch.set_num_threads(1)
    # With CUDA's default of 8 queues, cells on different streams wait for each other.
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
    # An LSTM's fading gradients reach the denormal range, where arithmetic is slow.
    for dtype in (np.float32, np.float64):
        np.finfo(dtype)  # NumPy warns if it first looks at a type while they are flushed.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise every large tensor goes back to the kernel, and is paged in again on the next step.
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_max, 0)
