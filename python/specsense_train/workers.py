"""Processes for simulation, which holds Python's lock too much to run in threads."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context, parent_process
from threading import Thread


def _serve_parent() -> None:
    """Ctrl-C is the parent's to handle, and a parent that is killed must leave no worker behind."""

    def follow() -> None:
        parent = parent_process()
        assert parent
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=follow, daemon=True).start()


@contextmanager
def worker_processes(most: int) -> Iterator[Executor]:
    """They are forked, so that a script which uses them needs no main guard."""
    workers = ProcessPoolExecutor(min(most, os.cpu_count() or 1), get_context("fork"), _serve_parent)
    try:
        yield workers
    finally:
        workers.shutdown(cancel_futures=True)
