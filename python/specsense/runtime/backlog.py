"""How far a stream's reader is behind the air."""

import math
from collections import deque

WINDOW_S, STEADY_WINDOWS, STEADY_S = 0.5, 3, 0.003
# More than any driver's queue and the flowgraph's buffers hold together.
MAX_BACKLOG_S = 2.0


class Backlog:
    """Compares stream time with the host's clock, and takes the least delay seen as no backlog.

    Lost samples and a slow sample clock add a delay that never goes. A backlog wanders, but such
    a delay is steady, so one that several windows agree on becomes the new least.
    """

    def __init__(self) -> None:
        self._least_s = self._least_in_window_s = math.inf
        self._window_end_s = -math.inf
        self._windows_s: deque[float] = deque([math.inf], STEADY_WINDOWS)

    def measure_s(self, stream_s: float, host_s: float, keeping_up: bool) -> float:
        """`keeping_up` is False while the reader itself has input waiting."""
        delay_s = host_s - stream_s
        if host_s >= self._window_end_s:
            self._windows_s.append(self._least_in_window_s)
            if max(self._windows_s) - min(self._windows_s) < STEADY_S:
                self._least_s = min(self._windows_s)
            self._least_in_window_s, self._window_end_s = math.inf, host_s + WINDOW_S
        self._least_s = min(self._least_s, delay_s)
        if keeping_up:
            self._least_in_window_s = min(self._least_in_window_s, delay_s)
        return min(delay_s - self._least_s, MAX_BACKLOG_S)
