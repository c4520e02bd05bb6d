"""Runs a flowgraph to its end, to a failure, or to Ctrl-C."""

import signal
import threading
from collections.abc import Callable
from typing import Any

from gnuradio import gr
from gnuradio.gr import gr_python

TICK_S = 0.1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A source that waits on a silent pipe or radio cannot be interrupted.
STOP_PATIENCE_S = 2.0


def run_flowgraph(
    top: gr.top_block, *blocks: Any, tick: Callable[[], object] = lambda: None, tick_s: float = TICK_S
) -> None:
    """Return when the input ends, a stop signal comes, or `tick` returns True.

    Raises what `tick` raises, or the first `error` that one of the blocks holds.
    """
    stopping = threading.Event()
    handlers = {number: signal.signal(number, lambda *_: stopping.set()) for number in STOP_SIGNALS}
    top.start()
    waiter = threading.Thread(target=gr_python.top_block_wait_unlocked, args=[top._impl], daemon=True)
    waiter.start()
    try:
        while waiter.is_alive() and not stopping.is_set() and not any(block.error for block in blocks):
            waiter.join(tick_s)
            if tick() is True:
                break
        errors = [block.error for block in blocks if block.error]
    finally:
        top.stop()
        waiter.join(STOP_PATIENCE_S)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if errors:
        raise errors[0] if isinstance(errors[0], Exception) else RuntimeError(errors[0])
