"""Running totals for each band, from which the closing table is drawn."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from .. import BUSY, UNKNOWN
from .records import Record

# Records are summed in batches, since NumPy costs more per call than per value.
BATCH_RECORDS = 128
MAX_LISTED_BANDS = 1 << 16


@dataclass
class BandTotal:
    low_hz: float
    high_hz: float
    name: str
    observed_s: float = 0
    busy_s: float = 0
    power_s: float = 0  # Linear, integrated over the time observed
    snr_s: float = 0  # Linear, integrated over the time busy

    @property
    def duty_cycle(self) -> float | None:
        return self.busy_s / self.observed_s if self.observed_s else None

    @property
    def power_db(self) -> float | None:
        return 10 * np.log10(self.power_s / self.observed_s) if self.power_s else None

    @property
    def snr_db(self) -> float | None:
        return 10 * np.log10(self.snr_s / self.busy_s) if self.snr_s else None


class Totals:
    """Call it with each record, from one thread; read it when they have all come."""

    def __init__(self) -> None:
        self.frames = 0
        self.clipped_frames = 0
        self.worst_clipped_fraction = 0.0
        self.unknown_reasons: Counter[str] = Counter()
        self.last: Record | None = None
        self._bands: dict[tuple[float, float, str], BandTotal] = {}
        self._batch: list[Record] = []
        self._tuning: tuple | None = None

    def __call__(self, record: Record) -> None:
        tuning = (record["center_hz"], record["rate_hz"], len(record["state"]))
        if tuning != self._tuning or len(self._batch) >= BATCH_RECORDS:
            self._sum_batch()
        self._tuning, self.last = tuning, record
        self._batch.append(record)
        self.frames += 1
        if record["clipped_fraction"]:
            self.clipped_frames += 1
            self.worst_clipped_fraction = max(self.worst_clipped_fraction, record["clipped_fraction"])
        if "unknown_reason" in record:
            self.unknown_reasons[record["unknown_reason"]] += 1

    def bands(self) -> list[BandTotal]:
        self._sum_batch()
        return [self._bands[key] for key in sorted(self._bands)]

    def _sum_batch(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        frame_s = np.array([[record["sample_count"] / record["rate_hz"]] for record in batch])
        state, power_db, snr_db = (
            np.array([r[key] for r in batch]) for key in ("state", "power_db", "snr_db")
        )
        observed_s, busy_s = frame_s * (state != UNKNOWN), frame_s * (state == BUSY)
        power, snr = (
            np.exp(np.nan_to_num(db).astype(float) * (np.log(10) / 10)) for db in (power_db, snr_db)
        )
        sums = np.stack([observed_s, busy_s, observed_s * power, busy_s * snr]).sum(axis=1)
        first = batch[0]
        names = first.get("name") or [""] * state.shape[1]
        keys = zip(first["low_hz"].tolist(), first["high_hz"].tolist(), names, strict=True)
        for key, row in zip(keys, sums.T.tolist(), strict=True):
            if key not in self._bands and len(self._bands) < MAX_LISTED_BANDS:
                self._bands[key] = BandTotal(*key)
            if total := self._bands.get(key):
                total.observed_s += row[0]
                total.busy_s += row[1]
                total.power_s += row[2]
                total.snr_s += row[3]
