"""Running totals for each band and each frequency in use, from which the closing table is drawn."""

import math
from collections import Counter
from typing import Any, NamedTuple

from ..core.records import UNWATCHED_REASONS, Frame
from .emitters import Emitter, Emitters
from .meter import Meter
from .signals import SignalLedger
from .tally import Tally


class BandTotal(NamedTuple):
    low_hz: float
    high_hz: float
    name: str
    duty_cycle: float | None
    observed_s: float
    power_db: float | None
    snr_db: float | None
    power_dbm: float | None = None
    field_dbuv_m: float | None = None


def band_totals(tally: Tally) -> list[BandTotal]:
    figures = tally.figures() | tally.calibrated_figures()
    keys = [key for key in BandTotal._fields[3:] if key in figures]
    columns: dict[str, Any] = {
        key: [None if math.isnan(x) else x for x in figures[key].tolist()] for key in keys
    }
    return [
        BandTotal(*tally.bands[band], **{key: each[band] for key, each in columns.items()})
        for band in tally.order()
    ]


class Totals:
    """Call it with each record, from one thread; read it when they have all come."""

    def __init__(self) -> None:
        self.frames = 0
        self.observed_s = 0.0  # The time that the frames which were observed stand for
        self.clipped_frames = 0
        self.worst_clipped_fraction = 0.0
        self.unknown_reasons: Counter[str] = Counter()
        self._cells = 0  # Bands times frames, of the frames that were observed
        self._band_reasons: Counter[str | None] = Counter()
        self.last: Frame | None = None
        self._tally = Tally()
        self._meter = Meter(self._tally.add)
        self._emitters = Emitters()
        self._ledger = SignalLedger(self._emitters, joins_bands=False)

    def __call__(self, record: Frame) -> None:
        self._meter(record)
        self._ledger(record)
        self.last = record
        self.frames += 1
        if record.clipping_matters:
            self.clipped_frames += 1
            self.worst_clipped_fraction = max(self.worst_clipped_fraction, record.clipped_fraction)
        if record.unknown_reason:
            self.unknown_reasons[record.unknown_reason] += 1
        else:
            self.observed_s += record.length_s
            self._cells += len(record.state)
            if record.reason:
                self._band_reasons.update(record.reason)

    def unknown_shares(self) -> dict[str, float]:
        """For each reason, the commonest first: its share of the watched bands in the observed frames."""
        watched = self._cells - sum(self._band_reasons[reason] for reason in UNWATCHED_REASONS)
        return {
            reason: count / watched
            for reason, count in self._band_reasons.most_common()
            if reason and reason not in UNWATCHED_REASONS
        }

    def tally(self) -> Tally:
        self._meter.flush()
        return self._tally

    def bands(self) -> list[BandTotal]:
        return band_totals(self.tally())

    def emitters(self) -> list[Emitter]:
        """The signals, grouped by frequency. There are none if the sensor did not look for them."""
        self._ledger.close()
        return list(self._emitters)

    def signal_count(self) -> int:
        self._ledger.close()
        return self._emitters.signal_count
