"""Frequencies at which signals have been heard, and whether another signal is more of the same."""

from collections import deque

import numpy as np

from ...analysis.emitters import MAX_OFFSET_SHARE, MAX_WIDTH_RATIO, mismatch
from ...core.records import Signal

MAX_PLACES = 4096  # Past it, the one that was heard longest ago is forgotten
# A piece of a known signal, or two at once, has no more than their power. 6 dB allows for fading.
FADING_RATIO = 4
# A signal is beyond doubt from this SNR, if that is so many times the scatter of the noise in its box.
CLEAR_SNR_DB, CLEAR_DEVIATIONS = 6.0, 40.0
# Noise makes no signal that lasts so long, and so many times what its start was timed by.
LASTING_S, LASTING_STEPS = 5.0, 4
SWEPT_STEP_S, WIDE_SHARE = 0.02, 0.2  # At one tuning a step is a part of a frame
# Noise makes a signal in ten minutes at most, in one of some hundred places. So it never does this.
REPEATS, REPEATS_WITHIN_S, MOST_DOUBTFUL = 4, 600.0, 256


def strength_hz(signal: Signal) -> float:
    """Its power over the noise in one hertz, which does not depend on the gain."""
    return 10 ** ((signal.snr_db or 0) / 10) * signal.bandwidth_hz


def _may_be_a_part(signal: Signal) -> bool:
    """A sweep sees wide packets, such as Wi-Fi's, in some hops only. Their width shows after some sweeps."""
    return signal.step_s >= SWEPT_STEP_S and signal.bandwidth_hz >= WIDE_SHARE * signal.rate_hz


class Doubts:
    """Tells signals that noise cannot have made from those that it may have."""

    def __init__(self) -> None:
        self._recent: deque[Signal] = deque(maxlen=MOST_DOUBTFUL)

    def is_convincing(self, signal: Signal) -> bool:
        snr_db = -np.inf if signal.snr_db is None else signal.snr_db
        deviations = 10 ** (snr_db / 10) * np.sqrt(max(signal.bandwidth_hz * signal.duration_s, 1))
        if snr_db >= CLEAR_SNR_DB and deviations >= CLEAR_DEVIATIONS and not _may_be_a_part(signal):
            return True
        if signal.duration_s >= max(LASTING_S, LASTING_STEPS * signal.step_s):
            return True
        if signal.is_open:
            return False
        self._recent.append(signal)
        alike = (
            mismatch(each.center_hz, each.bandwidth_hz, signal.center_hz, signal.bandwidth_hz) <= 1
            for each in self._recent
            if signal.start_s - each.start_s < REPEATS_WITHIN_S
        )
        return sum(alike) >= REPEATS


class Places:
    """`rows` has each one's centre, width, greatest strength, and when it was last heard."""

    def __init__(self, rows: list[list[float]]) -> None:
        self.rows = np.array(rows, float).reshape(-1, 4)

    def _match(self, signal: Signal) -> int | None:
        center_hz, width_hz = self.rows[:, 0], self.rows[:, 1]
        reach_hz = MAX_OFFSET_SHARE * MAX_WIDTH_RATIO * signal.bandwidth_hz
        scores = [
            (mismatch(center_hz[row], width_hz[row], signal.center_hz, signal.bandwidth_hz), row)
            for row in np.flatnonzero(np.abs(center_hz - signal.center_hz) <= reach_hz).tolist()
        ]
        return min(scores)[1] if scores and min(scores)[0] <= 1 else None

    def _explain(self, signal: Signal) -> bool:
        """Whether both of its edges lie in known places that have the power for it."""
        center_hz, width_hz, strengths_hz, _ = self.rows.T
        reach_hz = (0.5 + MAX_OFFSET_SHARE) * width_hz
        low, high = (np.abs(center_hz - hz) <= reach_hz for hz in (signal.low_hz, signal.high_hz))
        return bool(
            low.any() and high.any() and strength_hz(signal) <= FADING_RATIO * strengths_hz[low | high].sum()
        )

    def hear(self, signal: Signal) -> bool:
        """Tells whether the signal is at a known place."""
        if (row := self._match(signal)) is None:
            return self._explain(signal)
        self.rows[row, 2:] = np.maximum(self.rows[row, 2:], [strength_hz(signal), signal.end_s])
        return True

    def add(self, signal: Signal) -> None:
        if len(self.rows) >= MAX_PLACES:
            self.rows = np.delete(self.rows, self.rows[:, 3].argmin(), axis=0)
        row = [signal.center_hz, signal.bandwidth_hz, strength_hz(signal), signal.end_s]
        self.rows = np.vstack([self.rows, row])

    def forget(self, unheard_since_s: float) -> None:
        self.rows = self.rows[self.rows[:, 3] >= unheard_since_s]
