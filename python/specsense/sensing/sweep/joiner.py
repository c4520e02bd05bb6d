"""Joins the frames of a sweep's hops into one record."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container

import numpy as np

from ... import BUSY, FREE, UNKNOWN
from ...core.records import UNWATCHED_REASONS, HopFrame, Keys, Sweep
from ...core.units import decibels, linear
from ...specsense_python import Channel
from .airtime import BORDER_SHARE, Part, SplitAirtimes, reaches
from .hops import HopPlan
from .signals import SweepSignals
from .stitching import MOST_BINS, StitchedSpectrum, stitched_bins

WHOLE_COVERAGE = 0.999
# A frame with this number for its sweep ends one and begins none: the radio has turned to something else.
PAUSE = 2**32 - 1


def _decibels(power: np.ndarray) -> np.ndarray:
    return decibels(power).astype(np.float32)


class _Sweep:
    """What the visits so far have shown of each channel."""

    def __init__(self, first: HopFrame, channels: int, spectrum: StitchedSpectrum | None) -> None:
        self.first = self.last = first
        self.run: Keys | None = None
        self.busy = np.zeros(channels, bool)
        self.probability = np.zeros(channels, np.float32)
        self.coverage, self.airtime, self.observed_s = np.zeros((3, channels))
        self.power, self.signal, self.noise = np.zeros((3, channels))
        self.spectrum = spectrum
        self.parts: dict[int, list[Part]] = defaultdict(list)  # Of the channels that hops share
        self.unobserved: dict[int, np.ndarray] = {}  # The channels of each hop that has given no frame
        self.clipped_fraction = 0.0
        self.frame_reasons: Counter[str] = Counter()  # Of the frames that were not observed
        self.doubted = np.zeros(channels, bool)  # It was observed, and could not be judged
        self.channel_reasons: dict[int, str] = {}

    def add_visit(
        self, frames: list[HopFrame], borders_hz: np.ndarray, border_densities: list[float]
    ) -> None:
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
        airtime, power, noise = mean(airtime), mean(power), mean(noise)
        self.airtime[channel] = airtime
        self.power[channel] += power
        self.signal[channel] += power - noise
        self.noise[channel] += noise
        for band in np.flatnonzero((share < WHOLE_COVERAGE) & (looks > 0)).tolist():
            width_hz = share[band] * (frames[0].high_hz[band] - frames[0].low_hz[band])
            densities = (power[band] - noise[band]) / width_hz, noise[band] / width_hz
            below, above = (bool(airtime[band]) and reaches(each, *densities) for each in border_densities)
            below &= frames[0].low_hz[band] < borders_hz[0]
            above &= frames[0].high_hz[band] > borders_hz[1]
            self.parts[int(channel[band])].append(Part(frames[0].hop, float(airtime[band]), below, above))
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
        failed_visits: Container[tuple[int, int]] = (),
        most_bins: int = MOST_BINS,
    ) -> None:
        self._low_hz = np.array([each.low_hz for each in channels])
        self._high_hz = np.array([each.high_hz for each in channels])
        self._names = [each.name for each in channels] if any(each.name for each in channels) else None
        self._hops, self._publish, self._signals = hops, publish, signals
        self._span_hz = (self._low_hz.min(), self._high_hz.max())
        self._hop_bins, self._most_bins, self._failed_visits = spectrum_bins, most_bins, failed_visits
        self._is_paused = False
        self._airtimes = SplitAirtimes()
        self._sweep: _Sweep | None = None
        self._visit: list[HopFrame] = []
        self._gain_db: float | None = None
        self._floor_is_known = False

    def __call__(self, record: HopFrame) -> None:
        self._is_paused = record.sweep == PAUSE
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
        if self._is_paused:
            return
        if not self._sweep:
            spectrum = None
            if self._hop_bins:
                low_hz, high_hz = self._span_hz
                bins = stitched_bins(high_hz - low_hz, self._hops, record.rate_hz / self._hop_bins)
                spectrum = StitchedSpectrum(low_hz, high_hz, min(bins, self._most_bins))
            self._sweep = _Sweep(record, len(self._low_hz), spectrum)
        sweep = self._sweep
        if record.gain_db != self._gain_db:  # Each gain has a floor of its own, and levels of its own
            self._gain_db, self._floor_is_known = record.gain_db, False
        sweep.last = record
        sweep.clipped_fraction = max(sweep.clipped_fraction, record.clipped_fraction)
        sweep.run = record.run or sweep.run
        if record.unknown_reason:
            sweep.frame_reasons[record.unknown_reason] += 1
            sweep.unobserved[record.hop] = record.channel
        else:
            self._visit.append(record)

    def _end_visit(self) -> None:
        assert self._sweep
        frames, self._visit = self._visit, []
        self._sweep.unobserved.pop(frames[0].hop, None)
        first, reach_hz, border_densities = frames[0], self._hops.width_hz / 2, [0.0, 0.0]
        if first.spectrum_db is not None:
            bin_hz = first.rate_hz / len(first.spectrum_db)
            density = linear(np.array([frame.spectrum_db for frame in frames])).mean(axis=0) / bin_hz
            offset_hz = (np.arange(len(density)) + 0.5) * bin_hz - first.rate_hz / 2
            used = np.abs(offset_hz) <= reach_hz
            density, count = density[used], max(1, round(BORDER_SHARE * len(density)))
            if len(density):
                border_densities = [np.median(density[:count]), np.median(density[-count:])]
            if self._sweep.spectrum:
                self._sweep.spectrum.add(first.center_hz + offset_hz[used], density)
        self._sweep.add_visit(frames, first.center_hz + np.array([-reach_hz, reach_hz]), border_densities)

    def _joined(self, sweep: _Sweep, following: HopFrame) -> Sweep:
        for channel, parts in sweep.parts.items():
            sweep.airtime[channel] = self._airtimes.airtime(sweep.first.sweep, channel, parts)
        for hop, channels in sweep.unobserved.items():
            if (sweep.first.sweep, hop) in self._failed_visits:
                sweep.channel_reasons |= dict.fromkeys(channels.tolist(), "retune_failed")
        may_be_free = (sweep.coverage > WHOLE_COVERAGE) & ~sweep.doubted
        state = np.where(sweep.busy, BUSY, np.where(may_be_free, FREE, UNKNOWN)).astype(np.uint8)
        if not self._floor_is_known:
            state[:] = UNKNOWN
        known = np.where(state == UNKNOWN, np.nan, 1).astype(np.float32)
        snr = sweep.signal / np.where(sweep.noise > 0, sweep.noise, np.nan)
        low_hz, high_hz = self._span_hz
        first = sweep.first
        learning = bool(sweep.coverage.any()) and not self._floor_is_known
        # A reader would take samples that are in no record for records that it has missed.
        end = following.sample_start + (following.sample_count if self._is_paused else 0)
        return Sweep(
            sample_start=first.sample_start,
            sample_count=end - first.sample_start,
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
            spectrum_db=sweep.spectrum.decibels() if sweep.spectrum else None,
            gain_db=sweep.last.gain_db,
            floor_source="sweep",
            clipped_fraction=sweep.clipped_fraction,
            gaps=following.gaps,
            dropped_frames=following.dropped_frames,
            sweep=first.sweep,
            revisit_s=following.elapsed_s - first.elapsed_s,
            dwell_s=(sweep.observed_s * (state != UNKNOWN)).astype(np.float32),
            run=sweep.run,
            extra={"is_paused": True} if self._is_paused else {},
            **sweep.why_unknown(state == UNKNOWN, learning),
        )
