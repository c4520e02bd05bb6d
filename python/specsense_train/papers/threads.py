"""Cells side by side. They run in threads, because a GPU overlaps the work of one process only."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import lru_cache, partial
from threading import Event, Lock, local
from typing import Any, TypeVar

import torch
from tqdm import tqdm

MAX_JOBS = 30  # PyTorch has 32 CUDA streams, and a graph cannot be recorded on one that is shared.

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = local()


def side_by_side(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, label: str
) -> list[Result]:
    """The result for each item, in order. A failure or Ctrl-C ends the others at their next step."""
    bar = partial(tqdm, desc=label, total=len(items), unit="cell", leave=False, disable=None)
    if jobs == 1:
        return [work(item) for item in bar(items)]
    stopping = Event()

    def start_thread() -> None:
        _thread.stopping = stopping
        torch.init_num_threads()  # Or its first FFTs use every core, and round differently.

    pool = ThreadPoolExecutor(jobs, initializer=start_thread)
    try:
        futures = [pool.submit(work, item) for item in items]
        for future in bar(as_completed(futures)):
            future.result()
        return [future.result() for future in futures]
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)


def leave_if_stopping() -> None:
    if hasattr(_thread, "stopping") and _thread.stopping.is_set():
        raise CancelledError


def made_once(make: Callable[..., Result]) -> Callable[..., Result]:
    """Keep a function's last few results. Threads that ask together wait for the first."""
    cached = lru_cache(maxsize=3)(make)
    locks: dict[tuple[Any, ...], Lock] = {}

    def get(*arguments: Any) -> Result:
        with locks.setdefault(arguments, Lock()):
            return cached(*arguments)

    return get
