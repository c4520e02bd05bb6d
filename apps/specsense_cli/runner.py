"""Runs a flowgraph to its end, to a failure, or to Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from gnuradio import gr
from gnuradio.gr import gr_python

TICK_S = 0.1
# A source that waits on a silent pipe or radio cannot be interrupted.
STOP_PATIENCE_S = 2.0


@contextmanager
def _on_stop_signal(action: Callable[[], object]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As it is under nohup
        numbers.append(signal.SIGHUP)
    handlers = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class OutputStack(ExitStack):
    """Sits out one stop signal while it closes, since a day's report would be lost to it."""

    _warned = False

    def _warn_or_give_up(self) -> None:
        if self._warned:
            raise KeyboardInterrupt
        self._warned = True
        with suppress(OSError):  # The terminal may be gone
            print("Finishing the outputs. Ctrl-C again gives them up.", file=sys.stderr)

    def __exit__(self, *failure: Any) -> Any:
        with _on_stop_signal(self._warn_or_give_up):
            return super().__exit__(*failure)


def run_flowgraph(
    top: gr.top_block, *blocks: Any, tick: Callable[[], object] = lambda: None, tick_s: float = TICK_S
) -> bool:
    """Return when the input ends, `tick` returns True or a stop signal comes, and tell whether one came.

    Raises what `tick` raises, or the first `error` that one of the blocks holds.
    """
    stopping = threading.Event()
    with _on_stop_signal(stopping.set):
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
    if errors:
        raise errors[0] if isinstance(errors[0], Exception) else RuntimeError(errors[0])
    return stopping.is_set()
