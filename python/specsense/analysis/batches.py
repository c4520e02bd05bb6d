"""Records stacked into arrays, since NumPy costs more per call than per value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .. import BUSY
from ..runtime.sinks import Record, airtime_of

BATCH_RECORDS = 256
BATCH_CELLS = 1 << 16
_NO_STATE = 255

Band = tuple[float, float, str]  # Low edge and high edge in Hz, and name


def start_s(record: Record) -> float:
    """UTC, or for an undated record the time since the first sample."""
    time = record["time"]
    return time[0] + time[1] if time else record["elapsed_s"]


def length_s(record: Record) -> float:
    """The time that a record stands for: its frame, or a whole sweep."""
    return record.get("revisit_s") or record["sample_count"] / record["rate_hz"]


def bands_of(record: Record) -> list[Band]:
    names = record.get("name") or [""] * len(record["low_hz"])
    return list(zip(record["low_hz"].tolist(), record["high_hz"].tolist(), names, strict=True))


@dataclass
class Frames:
    """Successive records with the same bands. Arrays are indexed by frame, then by band."""

    records: list[Record]
    bands: list[Band]  # The same object for as long as the bands stay the same
    start_s: np.ndarray
    length_s: np.ndarray
    state: np.ndarray
    jumped: np.ndarray  # For each frame: time does not go on from the one before
    begins: np.ndarray  # A run of one state begins here: the state has changed, or time has jumped

    def column(self, key: str) -> np.ndarray:
        return np.array([record[key] for record in self.records], float)

    @cached_property
    def airtime(self) -> np.ndarray:
        """The share of each frame on the air, with 0 for unknown, so that it can be summed."""
        airtime = np.array([airtime_of(record) for record in self.records], float)
        return np.where(self.state == BUSY, airtime, 0)


class Batcher:
    """Takes records, and hands on Frames."""

    def __init__(self, take: Callable[[Frames], object]) -> None:
        self._take = take
        self._records: list[Record] = []
        self._plan: tuple | None = None
        self._setting: tuple | None = None
        self._bands: list[Band] = []
        self._last_state = np.zeros(0, np.uint8)
        self._end_s = 0.0

    def __call__(self, record: Record) -> None:
        plan = (record["low_hz"].tobytes(), record["high_hz"].tobytes(), record.get("name"))
        setting = (record["center_hz"], record["rate_hz"], record["time"] is None)
        if plan != self._plan:
            self.flush()
            self._plan, self._bands = plan, bands_of(record)
            self._last_state = np.full(len(self._bands), _NO_STATE, np.uint8)
        elif setting != self._setting:
            self.flush()
        self._setting = setting
        self._records.append(record)
        if len(self._records) >= BATCH_RECORDS or len(self._records) * len(self._bands) >= BATCH_CELLS:
            self.flush()

    def flush(self) -> None:
        records, self._records = self._records, []
        if not records or not self._bands:
            return
        starts = np.array([start_s(record) for record in records])
        lengths = np.array([length_s(record) for record in records])
        state = np.array([record["state"] for record in records])
        jumped = np.abs(starts - np.append(self._end_s, (starts + lengths)[:-1])) > lengths / 2 + 2e-6
        begins = jumped[:, None] | (state != np.vstack([self._last_state, state[:-1]]))
        self._last_state, self._end_s = state[-1], starts[-1] + lengths[-1]
        self._take(Frames(records, self._bands, starts, lengths, state, jumped, begins))
