"""Joins the frames of a sweep's hops into one record."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from ... import BUSY, FREE, UNKNOWN
from ...core.records import UNWATCHED_REASONS, HopFrame, Keys, Sweep
from ...core.units import decibels, linear
from ...specsense_python import Channel
from .hops import HopPlan
from .signals import SweepSignals

MAX_SPECTRUM_BINS = 8192


def _decibels(power: np.ndarray) -> np.ndarray:
    return decibels(power).astype(np.float32)


class _Sweep:
    """What the visits so far have shown of each channel."""

    def __init__(self, first: HopFrame, channels: int, spectrum_bins: int) -> None:
        self.first = self.last = first
        self.run: Keys | None = None
        self.busy = np.zeros(channels, bool)
        self.probability = np.zeros(channels, np.float32)
        self.coverage, self.airtime, self.observed_s = np.zeros((3, channels))
        self.power, self.signal, self.noise = np.zeros((3, channels))
        self.density, self.density_count = np.zeros((2, spectrum_bins))
        self.clipped_fraction = 0.0
        self.frame_reasons: Counter[str] = Counter()  # Of the frames that were not observed
        self.doubted = np.zeros(channels, bool)  # It was observed, and could not be judged
        self.channel_reasons: dict[int, str] = {}

    def add_visit(self, frames: list[HopFrame]) -> None:
        channel, share = frames[0].channel, frames[0].coverage
        state, probability, power, noise, airtime = (
            np.array([getattr(frame, key) for frame in frames])
            for key in ("state", "probability", "power", "noise", "airtime")
        )
        known = state != UNKNOWN
        looks = known.sum(axis=0)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.nansum(values * known, axis=0) / np.maximum(looks, 1)

        self.busy[channel] |= (state == BUSY).any(axis=0)
        self.probability[channel] = np.fmax(self.probability[channel], np.fmax.reduce(probability))
        self.coverage[channel] += share * (looks > 0)
        self.airtime[channel] = np.maximum(self.airtime[channel], mean(airtime))
        self.power[channel] += mean(power)
        self.signal[channel] += mean(power - noise)
        self.noise[channel] += mean(noise)
        self.observed_s[channel] += share * looks * frames[0].length_s
        for row, band in np.argwhere(~known).tolist():
            if reasons := frames[row].reason:
                self._add_reason(int(channel[band]), reasons[band] or "")

    def _add_reason(self, channel: int, reason: str) -> None:
        """A channel keeps the first reason that was measured, or else the last of the others."""
        if not self.doubted[channel]:
            self.channel_reasons[channel] = reason
            self.doubted[channel] = reason not in UNWATCHED_REASONS

    def why_unknown(self, unknown: np.ndarray, learning: bool) -> Keys:
        """The keys that explain the unknown channels, if there are any."""
        if not unknown.any():
            return {}
        faults = [reason for reason, _ in self.frame_reasons.most_common() if reason != "settling"]
        fault = "learning" if learning else next(iter(faults), "settling")
        if learning or (unknown.all() and not self.channel_reasons):
            return {"unknown_reason": fault, "reason": [fault] * len(unknown)}
        reasons: list[str | None] = [None] * len(unknown)
        for channel in np.flatnonzero(unknown).tolist():
            reasons[channel] = self.channel_reasons.get(channel, fault)
        return {"reason": reasons}


class SweepJoiner:
    """Call it with each frame's record. It calls `publish` as each sweep ends.

    A channel is busy if any part of it was busy in any frame. It is free only if all of it was seen,
    and no frame that was observed left it in doubt.
    """

    def __init__(
        self,
        channels: list[Channel],
        hops: HopPlan,
        spectrum_bins: int,
        publish: Callable[[Sweep], object],
        signals: SweepSignals | None = None,
    ) -> None:
        self._low_hz = np.array([each.low_hz for each in channels])
        self._high_hz = np.array([each.high_hz for each in channels])
        self._names = [each.name for each in channels] if any(each.name for each in channels) else None
        self._hops, self._publish, self._signals = hops, publish, signals
        self._span_hz = (self._low_hz.min(), self._high_hz.max())
        self._hop_bins, self._spectrum_bins = spectrum_bins, 0
        self._sweep: _Sweep | None = None
        self._visit: list[HopFrame] = []
        self._floor_is_known = False

    def __call__(self, record: HopFrame) -> None:
        if self._signals:
            self._signals.add(record)
        if self._visit and (record.hop, record.sweep) != (self._visit[0].hop, self._visit[0].sweep):
            self._end_visit()
        if self._sweep and record.sweep != self._sweep.first.sweep:
            joined = self._joined(self._sweep, record)
            if self._signals:
                joined.signals = self._signals.news(joined) or None
            self._publish(joined)
            self._floor_is_known |= bool(self._sweep.coverage.any())
            self._sweep = None
        if not self._sweep:
            # No finer than half the hops' own bins, so that each holds at least one of them.
            bins = (self._span_hz[1] - self._span_hz[0]) / record.rate_hz * self._hop_bins / 2
            self._spectrum_bins = min(MAX_SPECTRUM_BINS, int(np.ceil(bins)))
            self._sweep = _Sweep(record, len(self._low_hz), self._spectrum_bins)
        sweep = self._sweep
        sweep.last = record
        sweep.clipped_fraction = max(sweep.clipped_fraction, record.clipped_fraction)
        sweep.run = record.run or sweep.run
        if record.unknown_reason:
            sweep.frame_reasons[record.unknown_reason] += 1
        else:
            self._visit.append(record)

    def _end_visit(self) -> None:
        assert self._sweep
        frames, self._visit = self._visit, []
        self._sweep.add_visit(frames)
        if frames[0].spectrum_db is None:
            return
        rate_hz, parts = frames[0].rate_hz, len(frames[0].spectrum_db)
        density = linear(np.array([frame.spectrum_db for frame in frames])).mean(axis=0) * parts / rate_hz
        offset_hz = ((np.arange(parts) + 0.5) / parts - 0.5) * rate_hz
        low_hz, high_hz = self._span_hz
        place = (frames[0].center_hz + offset_hz - low_hz) / (high_hz - low_hz)
        used = (np.abs(offset_hz) <= self._hops.width_hz / 2) & (place >= 0) & (place < 1)
        bins = (place[used] * self._spectrum_bins).astype(int)
        np.add.at(self._sweep.density, bins, density[used])
        np.add.at(self._sweep.density_count, bins, 1)

    def _joined(self, sweep: _Sweep, following: HopFrame) -> Sweep:
        may_be_free = (sweep.coverage > 0.999) & ~sweep.doubted
        state = np.where(sweep.busy, BUSY, np.where(may_be_free, FREE, UNKNOWN)).astype(np.uint8)
        if not self._floor_is_known:
            state[:] = UNKNOWN
        known = np.where(state == UNKNOWN, np.nan, 1).astype(np.float32)
        snr = sweep.signal / np.where(sweep.noise > 0, sweep.noise, np.nan)
        low_hz, high_hz = self._span_hz
        first, spectrum_db = sweep.first, None
        if self._spectrum_bins:
            bin_hz = (high_hz - low_hz) / self._spectrum_bins
            spectrum_db = _decibels(sweep.density / np.maximum(sweep.density_count, 1) * bin_hz)
        learning = bool(sweep.coverage.any()) and not self._floor_is_known
        return Sweep(
            sample_start=first.sample_start,
            sample_count=following.sample_start - first.sample_start,
            time=first.time,
            clock=first.clock,
            elapsed_s=first.elapsed_s,
            center_hz=(low_hz + high_hz) / 2,
            rate_hz=first.rate_hz,
            span_hz=high_hz - low_hz,
            low_hz=self._low_hz,
            high_hz=self._high_hz,
            name=self._names,
            state=state,
            airtime=known * sweep.airtime.astype(np.float32),
            probability=known * sweep.probability,
            power_db=known * _decibels(sweep.power),
            snr_db=known * _decibels(snr),
            spectrum_db=spectrum_db,
            gain_db=sweep.last.gain_db,
            floor_source="sweep",
            clipped_fraction=sweep.clipped_fraction,
            gaps=following.gaps,
            dropped_frames=following.dropped_frames,
            sweep=first.sweep,
            revisit_s=following.elapsed_s - first.elapsed_s,
            dwell_s=(sweep.observed_s * (state != UNKNOWN)).astype(np.float32),
            run=sweep.run,
            **sweep.why_unknown(state == UNKNOWN, learning),
        )
