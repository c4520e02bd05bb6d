"""Runs a flowgraph to its end, to a failure, or to Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gnuradio import gr

from .errors import first_error
from .internals import wait_for

TICK_S = 0.1
# A source that waits on a silent pipe or radio cannot be interrupted.
STOP_PATIENCE_S = 2.0


@contextmanager
def on_stop_signal(action: Callable[[], object]) -> Iterator[None]:
    """For the main thread, which alone gets signals."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup
        numbers.append(signal.SIGHUP)
    handlers = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def run_flowgraph(
    top: gr.top_block, *blocks: Any, tick: Callable[[], object] = lambda: None, tick_s: float = TICK_S
) -> bool:
    """Returns when the input ends or `tick` returns True, and tells whether every block has stopped.

    Raises what `tick` raises, or the first `error` that one of the blocks holds.
    """
    top.start()
    waiter = threading.Thread(target=wait_for, args=[top], daemon=True)
    waiter.start()
    try:
        while waiter.is_alive() and not first_error(*blocks):
            waiter.join(tick_s)
            if tick() is True:
                break
        error = first_error(*blocks)
    finally:
        top.stop()
        waiter.join(STOP_PATIENCE_S)
    if error:
        raise error
    return not waiter.is_alive()
