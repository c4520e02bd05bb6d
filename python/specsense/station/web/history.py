"""The last minutes of each sensor's spectra, in a bounded memory. The store has only one for each minute."""

import threading
from collections import deque

import numpy as np

from ...analysis.readings import Reading
from .traces import Axis, Trace, between, traces_of

KEPT_S = 600.0
MOST_BINS = 4096  # Two for each pixel of a wide screen
# A hundred sensors with 1,024 bins a second then have two minutes each, which is the page's default.
BUDGET_BYTES = 32e6
TRACE_BYTES = 500  # What Python needs for one, besides its levels


def _compact(trace: Trace) -> Trace:
    """Half-precision numbers hold levels down to -256 dB to an eighth of a decibel."""
    axis = Axis(trace.axis.low_hz, trace.axis.high_hz, min(trace.axis.bins, MOST_BINS))
    peak_db = trace.peak_db if axis == trace.axis else between(trace.axis, axis)(trace.peak_db)
    return trace._replace(axis=axis, peak_db=peak_db.astype(np.float16), mean_db=None)


def _size_bytes(trace: Trace) -> int:
    return trace.peak_db.nbytes + TRACE_BYTES


class History:
    """Any thread may call it. When the memory is full, what arrived first is dropped."""

    def __init__(self, budget_bytes: float = BUDGET_BYTES) -> None:
        self._budget_bytes, self.size_bytes = budget_bytes, 0
        self._lock = threading.Lock()
        self._traces: deque[tuple[str, str, Trace]] = deque()

    def add(self, reading: Reading) -> None:
        traces = [_compact(each) for each in traces_of(reading.tally)]
        with self._lock:
            self._traces.extend((reading.sensor, reading.watch, each) for each in traces)
            self.size_bytes += sum(map(_size_bytes, traces))
            while self._traces and (self.size_bytes > self._budget_bytes or self._first_is_old(reading)):
                self.size_bytes -= _size_bytes(self._traces.popleft()[2])

    def _first_is_old(self, latest: Reading) -> bool:
        """Only by its own sensor's clock, since another's may be far off."""
        sensor, _, trace = self._traces[0]
        return sensor == latest.sensor and trace.end_s < latest.tally.end_s - KEPT_S

    def traces(self, sensor: str) -> list[tuple[str, Trace]]:
        """Each with the name of its watch, in the order in which they arrived."""
        with self._lock:
            return [(watch, trace) for name, watch, trace in self._traces if name == sensor]
