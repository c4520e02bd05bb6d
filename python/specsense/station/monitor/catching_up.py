"""Whether the reader of a radio's new stream has caught up with the air."""

import math
from collections import deque

# Each window holds a transfer that was read promptly, unless the host is busy.
LEAST_WINDOW_S, WINDOW_TRANSFERS = 0.025, 2
STEADY_WINDOWS, STEADY_S = 3, 0.003  # Prompt reads agree to a time slice of the scheduler
LONGEST_S = 3.0  # A host that cannot keep up never gets there


class CatchingUp:
    """A radio may begin well before its reader does. Until that backlog is read, no clock shows it, and a
    retune would seem to have taken effect too soon. The delay of the samples falls meanwhile, and then holds.
    """

    def __init__(self, transfer_s: float) -> None:
        self.is_done = False
        self._window_s = max(LEAST_WINDOW_S, WINDOW_TRANSFERS * transfer_s)
        self._least_delays_s: deque[float] = deque(maxlen=STEADY_WINDOWS)
        self._least_s = self._began_s = self._window_began_s = math.inf

    def arrive(self, stream_s: float, host_s: float) -> None:
        self._began_s, self._window_began_s = min(self._began_s, host_s), min(self._window_began_s, host_s)
        self._least_s = min(self._least_s, host_s - stream_s)
        if host_s < self._window_began_s + self._window_s:
            return
        delays_s = self._least_delays_s
        delays_s.append(self._least_s)
        self._least_s, self._window_began_s = math.inf, host_s
        is_steady = len(delays_s) == STEADY_WINDOWS and max(delays_s) - min(delays_s) < STEADY_S
        self.is_done = is_steady or host_s > self._began_s + LONGEST_S
