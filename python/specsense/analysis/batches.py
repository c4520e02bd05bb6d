"""Records stacked into arrays, since NumPy costs more per call than per value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import BUSY
from ..core.records import Band, Frame, level_setting

BATCH_RECORDS = 256
BATCH_CELLS = 1 << 16
BATCH_BINS = 1 << 19  # Of spectra, of which a sweep's can be long
_NO_STATE = 255


@dataclass
class Frames:
    """Successive records with the same bands. Arrays are indexed by frame, then by band."""

    records: list[Frame]
    bands: list[Band]  # The same object for as long as the bands stay the same
    start_s: np.ndarray
    length_s: np.ndarray
    state: np.ndarray
    jumped: np.ndarray  # For each frame: time does not go on from the one before
    begins: np.ndarray  # A run of one state begins here: the state has changed, or time has jumped

    def column(self, key: str) -> np.ndarray:
        return np.array([getattr(record, key) for record in self.records], float)

    @cached_property
    def airtime(self) -> np.ndarray:
        """The share of each frame on the air, with 0 for unknown, so that it can be summed."""
        return np.where(self.state == BUSY, self.column("airtime"), 0)

    @property
    def unjudged(self) -> np.ndarray:
        unjudged = np.zeros(self.state.shape, bool)
        for row, record in enumerate(self.records):
            if record.reason:
                unjudged[row] = record.unjudged
        return unjudged


class Batcher:
    """Takes records, and hands on Frames."""

    def __init__(self, take: Callable[[Frames], object]) -> None:
        self._take = take
        self._records: list[Frame] = []
        self._plan: tuple | None = None
        self._setting: tuple | None = None
        self._bands: list[Band] = []
        self._last_state = np.zeros(0, np.uint8)
        self._end_s = 0.0

    def __call__(self, record: Frame) -> None:
        plan = (record.low_hz.tobytes(), record.high_hz.tobytes(), record.name)
        setting = (record.edges_hz, record.time is None, type(record), level_setting(record))
        if plan != self._plan:
            self.flush()
            self._plan, self._bands = plan, record.bands
            self._last_state = np.full(len(self._bands), _NO_STATE, np.uint8)
        elif setting != self._setting:
            self.flush()
        self._setting = setting
        self._records.append(record)
        count, bins = len(self._records), 0 if record.spectrum_db is None else len(record.spectrum_db)
        if count >= BATCH_RECORDS or count * len(self._bands) >= BATCH_CELLS or count * bins >= BATCH_BINS:
            self.flush()

    def flush(self) -> None:
        records, self._records = self._records, []
        if not records or not self._bands:
            return
        starts = np.array([record.start_s for record in records])
        lengths = np.array([record.length_s for record in records])
        state = np.array([record.state for record in records])
        jumped = np.abs(starts - np.append(self._end_s, (starts + lengths)[:-1])) > lengths / 2 + 2e-6
        begins = jumped[:, None] | (state != np.vstack([self._last_state, state[:-1]]))
        self._last_state, self._end_s = state[-1], starts[-1] + lengths[-1]
        self._take(Frames(records, self._bands, starts, lengths, state, jumped, begins))
