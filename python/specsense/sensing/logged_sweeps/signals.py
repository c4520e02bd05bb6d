"""Brings the signals that `decide` found from its own axes to the log's frequencies and times."""

import math
from collections import deque

import numpy as np
from msgspec.structs import replace

from ...core.records import Signal
from ...sources.sweep_logs.timing import SweepTime
from .bins import SweepBins
from .channels import LogChannels
from .stages import BIN_HZ, Stages

# A faint signal is announced some time after its start, and its end some time after that.
REMEMBERED_SWEEPS = 4096
# As in lib/blocks/signal_pdu.cc: a signal lies in a channel if they share this much of the narrower.
IN_CHANNEL_SHARE = 0.5


def split_time(time: SweepTime) -> tuple[int, float] | None:
    """A log has microseconds at most, and a float holds only a little more of a time since 1970."""
    if not time.is_dated:
        return None
    seconds, microseconds = divmod(round(time.start_s * 1e6), 10**6)
    return seconds, microseconds / 1e6


class LogSignals:
    """For one layout, whose sweeps and signals are numbered on from those of the one before."""

    def __init__(
        self, bins: SweepBins, channels: LogChannels, stages: Stages, first_sweep: int, first_id: int
    ) -> None:
        self._bins, self._channels, self._stages = bins, channels, stages
        self._first_sweep, self._first_id, self.next_id = first_sweep, first_id, first_id
        self._times: deque[SweepTime] = deque(maxlen=REMEMBERED_SWEEPS)
        self._count = 0
        self._starts: dict[int, tuple[int, SweepTime]] = {}  # Of the open signals

    def add_sweep(self, time: SweepTime) -> None:
        self._times.append(time)
        self._count += 1

    def _remembered(self, sweep: int) -> tuple[int, SweepTime]:
        """That sweep and its time, or the nearest that is known."""
        oldest = self._count - len(self._times)
        if sweep < oldest:
            known = [*self._starts.values(), (oldest, self._times[0])]
            return min(known, key=lambda each: abs(each[0] - sweep))
        sweep = min(sweep, self._count - 1)
        return sweep, self._times[sweep - oldest]

    def __call__(self, found: Signal, noise: np.ndarray) -> Signal:
        """`noise` is that in each place of the latest sweep."""
        (first, start), (last, end) = map(self._remembered, self._stages.sweeps_of(found))
        if found.is_open:
            self._starts[found.id] = first, start
        else:
            self._starts.pop(found.id, None)
        places = np.array([found.low_hz, found.high_hz]) / BIN_HZ
        low_hz, high_hz = self._bins.hz_at(places).tolist()
        under = noise[max(int(places[0]), 0) : math.ceil(places[1]) + (places[0] == places[1])]
        unit = float(under.sum()) / max(np.count_nonzero(under), 1) / BIN_HZ
        center_hz = (low_hz + high_hz) / 2
        self.next_id = max(self.next_id, self._first_id + found.id + 1)
        return replace(
            found,
            id=self._first_id + found.id,
            time=split_time(start),
            elapsed_s=start.elapsed_s,
            duration_s=end.elapsed_s + end.length_s - start.elapsed_s,
            step_s=start.length_s,
            sample_start=self._first_sweep + first,
            sample_count=last + 1 - first,
            low_hz=low_hz,
            high_hz=high_hz,
            center_hz=center_hz,
            bandwidth_hz=high_hz - low_hz,
            power_db=found.power_db + 10 * math.log10(unit)
            if found.power_db is not None and unit > 0
            else None,
            tuned_hz=self._bins.hop_center_hz(center_hz),
            rate_hz=self._bins.hop_hz,
            channels=self._names(low_hz, high_hz),
        )

    def _names(self, low_hz: float, high_hz: float) -> list[str]:
        own = self._channels
        if not own.names:
            return []
        shared_hz = np.minimum(own.high_hz, high_hz) - np.maximum(own.low_hz, low_hz)
        inside = shared_hz >= IN_CHANNEL_SHARE * np.minimum(own.high_hz - own.low_hz, high_hz - low_hz)
        return [name for index in np.flatnonzero(inside).tolist() if (name := own.names[index])]
