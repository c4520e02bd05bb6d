"""How far a stream's reader is behind the air."""

import math

WINDOW_S = 3.0
# More than any driver's queue and the flowgraph's buffers hold together.
MAX_BACKLOG_S = 2.0


class Backlog:
    """Compares stream time with the host's clock, and takes the least delay seen as no backlog.

    Lost samples and a slow sample clock add a delay that never goes. So the least delay is
    learnt afresh after each window in which the reader was seen to keep up.
    """

    def __init__(self) -> None:
        self._least_s = self._least_in_window_s = math.inf
        self._window_end_s = -math.inf
        self._kept_up = False

    def measure_s(self, stream_s: float, host_s: float, keeping_up: bool) -> float:
        delay_s = host_s - stream_s
        if host_s >= self._window_end_s:
            if self._kept_up:
                self._least_s = self._least_in_window_s
            self._least_in_window_s, self._kept_up = math.inf, False
            self._window_end_s = host_s + WINDOW_S
        self._least_s = min(self._least_s, delay_s)
        self._least_in_window_s = min(self._least_in_window_s, delay_s)
        self._kept_up |= keeping_up
        return min(delay_s - self._least_s, MAX_BACKLOG_S)
