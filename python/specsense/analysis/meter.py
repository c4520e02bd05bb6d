"""Turns records into tallies: one for each batch, or one for each period."""

from collections.abc import Callable

import numpy as np

from .. import BUSY, FREE
from ..runtime.sinks import Record
from .batches import Band, Batcher, Frames, length_s, start_s
from .tally import Spectrum, Tally, linear

MIN_PERIOD_S = 1e-3


class Meter(Batcher):
    """Call it with each record, and flush it at the end."""

    def __init__(self, *takers: Callable[[Tally], object]) -> None:
        super().__init__(self._measure)
        self._takers = takers
        self._run_bands: list[Band] | None = None
        self._run_s = np.zeros(0)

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
        if all("dwell_s" in record for record in records):
            dwell_s = frames.column("dwell_s").reshape(len(records), -1)
        snr_db = frames.column("snr_db")
        power, snr = linear(frames.column("power_db")) * observed, linear(snr_db) * busy
        run_s = self._run_lengths_s(frames)
        tally = Tally(frames.bands)
        for name, values in {
            "observed_s": observed * frame_s,
            "busy_s": busy * frame_s,
            "air_s": frames.airtime * frame_s,
            "snr_measured_s": (busy & ~np.isnan(snr_db)) * frame_s,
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
        tally.dated = records[0]["time"] is not None
        tally.frames, tally.detail = len(records), frames
        tally.clipped_frames = sum(bool(record.get("clipped_fraction")) for record in records)
        _add_spectra(tally, frames)
        for take in self._takers:
            take(tally)


def _add_spectra(tally: Tally, frames: Frames) -> None:
    records = frames.records
    for bins in {len(record.get("spectrum_db", ())) for record in records} - {0}:
        rows = [row for row, record in enumerate(records) if len(record.get("spectrum_db", ())) == bins]
        level_db = np.array([records[row]["spectrum_db"] for row in rows], float)
        power, frame_s = linear(level_db), frames.length_s[rows, None]
        center_hz, half_hz = records[0]["center_hz"], (records[0].get("span_hz") or records[0]["rate_hz"]) / 2
        tally.spectra[center_hz - half_hz, center_hz + half_hz, bins] = Spectrum(
            (power * frame_s).sum(axis=0), (~np.isnan(level_db) * frame_s).sum(axis=0), power.max(axis=0)
        )


class Periods:
    """Hands on a tally for each period, when the next one begins and on `close`.

    Periods keep step with UTC, and a frame counts in the period that holds its middle.
    """

    def __init__(self, period_s: float, take: Callable[[Tally], object]) -> None:
        if not MIN_PERIOD_S <= period_s <= 1e9:
            raise ValueError(f"the period is {period_s:g} s: use {MIN_PERIOD_S} s or more")
        self._period_s, self._take = period_s, take
        self._meter = Meter(self._add)
        self._tally, self._period = Tally(), (False, 0.0)

    def __call__(self, record: Record) -> None:
        self._turn_to(record["time"] is not None, start_s(record) + length_s(record) / 2)
        self._meter(record)

    def add_summary(self, summary: Tally, exact: bool = True) -> None:
        """Unless `exact`, a summary that is longer than a period makes one of its own."""
        periods = self._period_s / (summary.period_s or self._period_s)
        if exact and (abs(periods - round(periods)) > 1e-6 or not round(periods)):
            raise ValueError(f"the log has one summary every {summary.period_s:g} s: use a multiple of that")
        self._turn_to(summary.dated, (summary.start_s + summary.end_s) / 2)
        self._add(summary)

    def close(self) -> None:
        self._meter.flush()
        tally, self._tally = self._tally, Tally()
        if tally.frames:
            tally.period_s = self._period_s
            self._take(tally)

    def _add(self, tally: Tally) -> None:
        self._tally.add(tally)

    def _turn_to(self, dated: bool, time_s: float) -> None:
        period = (dated, time_s // self._period_s)
        if period != self._period:
            self.close()
            self._period = period
