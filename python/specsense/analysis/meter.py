"""Turns records into tallies: one for each batch, or one for each period."""

from collections.abc import Callable

import numpy as np

from .. import BUSY, FREE
from ..core.levels import DBM, Reference, full_scale
from ..core.records import CALIBRATED_KEYS, Band, Frame, Summary, Sweep, level_setting
from ..core.units import linear
from .batches import Batcher, Frames
from .gains import gain_mark
from .power import PowerSums
from .ranges import spectrum_parts
from .summaries import tally_of
from .tally import SpectrumKey, Tally

MIN_PERIOD_S = 1e-3


class Meter(Batcher):
    """Call it with each record, and flush it at the end."""

    def __init__(self, take: Callable[[Tally], object]) -> None:
        super().__init__(self._measure)
        self._take_tally = take
        self._run_bands: list[Band] | None = None
        self._run_s = np.zeros(0)

    def __call__(self, record: Frame | Summary) -> None:
        if isinstance(record, Summary):
            self._take_tally(tally_of(record))
        else:
            super().__call__(record)

    def _run_lengths_s(self, frames: Frames) -> np.ndarray:
        """How long each band has been in its state, at the end of each frame."""
        if frames.bands is not self._run_bands:
            self._run_bands, self._run_s = frames.bands, np.zeros(len(frames.bands))
        ends_s = np.cumsum(frames.length_s)[:, None]
        began_s = np.where(frames.begins, ends_s - frames.length_s[:, None], -self._run_s)
        lengths_s = ends_s - np.maximum.accumulate(began_s)
        self._run_s = lengths_s[-1]
        return lengths_s

    def _measure(self, frames: Frames) -> None:
        records, frame_s = frames.records, frames.length_s[:, None]
        busy, free = frames.state == BUSY, frames.state == FREE
        observed = busy | free
        # A sweep's record stands for the whole sweep, of which each channel was watched for a part.
        dwell_s = frame_s
        if isinstance(records[0], Sweep):
            dwell_s = frames.column("dwell_s")
        snr_db = frames.column("snr_db")
        power, snr = linear(frames.column("power_db")) * observed, linear(snr_db) * busy
        run_s = self._run_lengths_s(frames)
        tally = Tally(frames.bands)
        for name, values in {
            "observed_s": observed * frame_s,
            "busy_s": busy * frame_s,
            "air_s": frames.airtime * frame_s,
            "snr_measured_s": (busy & ~np.isnan(snr_db)) * frame_s,
            "unjudged_s": frames.unjudged * frame_s,
            "watched_s": np.where(observed, dwell_s, 0),
            "visits": observed,
            "on_count": busy & frames.begins,
            "off_count": free & frames.begins,
            "power_s": power * frame_s,
            "snr_s": snr * frame_s,
        }.items():
            tally[name][:] = values.sum(axis=0)
        peaks = {
            "longest_on_s": run_s * busy,
            "longest_off_s": run_s * free,
            "peak_power": power,
            "peak_snr": snr,
        }
        for name, values in peaks.items():
            tally[name][:] = values.max(axis=0)
        if len(seen_s := np.broadcast_to(dwell_s, observed.shape)[observed]):
            tally.shortest_frame_s, tally.longest_frame_s = float(seen_s.min()), float(seen_s.max())
        tally.start_s, tally.end_s = (
            float(frames.start_s.min()),
            float((frames.start_s + frames.length_s).max()),
        )
        tally.dated = records[0].time is not None
        tally.frames, tally.detail = len(records), frames
        tally.clipped_frames = sum(record.clipping_matters for record in records)
        _add_levels(tally, frames)
        self._take_tally(tally)


def _add_levels(tally: Tally, frames: Frames) -> None:
    first = frames.records[0]
    tally.gains_db[tally["observed_s"] > 0] = gain_mark(first.gain_db)
    for key in CALIBRATED_KEYS:
        if getattr(first, key) is not None:
            tally.calibrated[key] = PowerSums.of_frames(frames.column(key), frames.length_s)
    _add_spectra(tally, frames, "spectrum_db", full_scale(first.gain_db))
    if first.power_dbm is not None:
        _add_spectra(tally, frames, "spectrum_dbm", DBM)


def _add_spectra(tally: Tally, frames: Frames, key: str, reference: Reference) -> None:
    spectra = [getattr(record, key) for record in frames.records]
    sizes = np.array([0 if each is None else len(each) for each in spectra])
    for count in set(sizes.tolist()) - {0}:
        rows = np.flatnonzero(sizes == count)
        for low_hz, high_hz, bins in spectrum_parts(frames.records[0], count):
            level_db = np.array([spectra[row][bins] for row in rows], float)
            span = SpectrumKey(low_hz, high_hz, level_db.shape[1], reference)
            tally.spectra[span] = PowerSums.of_frames(level_db, frames.length_s[rows])


def check_period(period_s: float) -> None:
    if not MIN_PERIOD_S <= period_s <= 1e9:
        raise ValueError(f"the period is {period_s:g} s: use {MIN_PERIOD_S} s or more")


class Periods:
    """Hands on a tally for each period, when the next one begins and on `close`.

    Periods keep step with UTC, and a frame counts in the period that holds its middle. Unless `exact`, a
    summary that is longer than a period makes one of its own. A period is told in parts if the gain
    changes within it, so that each has its levels.
    """

    def __init__(
        self,
        period_s: float,
        take: Callable[[Tally], object],
        exact: bool = True,
        on_batch: Callable[[Tally], object] = lambda batch: None,
    ) -> None:
        check_period(period_s)
        self._on_batch = on_batch
        self._period_s, self._take, self._exact = period_s, take, exact
        self._meter = Meter(self._add)
        self._tally = Tally()
        self._period: tuple = ()

    def __call__(self, record: Frame | Summary) -> None:
        if isinstance(record, Summary) and self._exact:
            periods = self._period_s / (record.period_s or self._period_s)
            if abs(periods - round(periods)) > 1e-6 or not round(periods):
                raise ValueError(
                    f"there is one summary every {record.period_s:g} s: use a period that is a multiple of "
                    "that"
                )
        number = (record.start_s + record.length_s / 2) // self._period_s
        period = (record.time is not None, number, level_setting(record))
        if period != self._period:
            self.close()
            self._period = period
        self._meter(record)

    def unfinished(self) -> Tally:
        """Of the present period, so far."""
        self._meter.flush()
        self._tally.period_s = self._period_s
        return self._tally

    def close(self) -> None:
        tally, self._tally = self.unfinished(), Tally()
        if tally.frames:
            self._take(tally)

    def _add(self, tally: Tally) -> None:
        self._tally.add(tally)
        self._on_batch(tally)
