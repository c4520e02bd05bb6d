"""One record for each sweep: what `decide` found, with the log's own levels, frequencies and times."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from ... import BUSY, FREE, UNKNOWN
from ...core.records import Frame, Sweep
from ...core.units import decibels
from ...sources.sweep_logs.timing import SweepTime
from .bins import SweepBins
from .channels import LogChannels, sums_between
from .floor_tracker import Floored
from .noise import HANN_VARIANCE
from .signals import split_time

NOT_LOGGED = "not_logged"
# A sliver of a missing bin leaves a channel whole. Edges are rounded, and bins are stated half a bin off.
MISSING_BINS = 0.01
# A steady signal of 3 dB has gone off only if it would fade as far in under one sweep of 10,000.
STEADY_RATIO, FADED_SHARE = 3, 1e-4
MOST_FREE_GHOST = 2  # 3 dB over the noise, from which `decide` too begins to doubt


class Measured(NamedTuple):
    """What is known of a sweep before the stages have seen it."""

    time: SweepTime
    averages: float
    floor_is_sure: bool
    has_risen: bool
    lacks_bins: np.ndarray  # For each channel
    is_blank: np.ndarray  # It lacks all of them
    may_hide_signal: np.ndarray  # Under a ghost, or in a fade
    power_db: np.ndarray
    spectrum_db: np.ndarray | None
    noise: np.ndarray  # In each place


class SweepRecords:
    def __init__(self, bins: SweepBins, channels: LogChannels, spectrum_bins: int) -> None:
        self._bins, self._channels = bins, channels
        self._span_hz = low_hz, high_hz = bins.span_hz
        parts = min(spectrum_bins, max(1, round((high_hz - low_hz) / bins.bin_hz)))
        edges = bins.place_of(np.linspace(low_hz, high_hz, parts + 1))
        self._parts = np.column_stack([edges[:-1], edges[1:]])
        self._bins_a_part = (high_hz - low_hz) / max(parts, 1) / bins.bin_hz * bins.merged

    def _may_have_faded(self, floored: Floored) -> np.ndarray:
        """In one FFT, a steady signal that is 12 dB above the noise falls to the noise in one bin of 17."""
        bins, places = self._bins, self._channels.places
        widths = np.diff(places)[:, 0]
        steady = sums_between(bins.joined(floored.floor.steady[None], 1), places)[0]
        result, held = np.zeros((len(floored.power), len(places)), bool), steady > STEADY_RATIO * widths
        if held.any():
            averages = floored.floor.averages * np.maximum(widths[held] / HANN_VARIANCE, 1)
            lowest = steady[held] * special.gammaincinv(averages, FADED_SHARE) / averages
            result[:, held] = sums_between(bins.joined(floored.whitened, 1), places[held]) > lowest
        return result

    def measure(self, floored: Floored, times: list[SweepTime]) -> Iterator[Measured]:
        bins, places = self._bins, self._channels.places
        is_missing = np.isnan(floored.power + floored.noise)
        power, noise = (bins.joined(np.where(is_missing, 0, each), 0) for each in floored[:2])
        logged = bins.joined(~is_missing, 0)
        lacks_bins = sums_between(bins.joined(is_missing, 0), places) > MISSING_BINS
        is_blank = sums_between(logged, places) <= MISSING_BINS
        power_db = decibels(sums_between(power, places) * bins.merged).astype(np.float32)
        may_hide_signal = self._may_have_faded(floored)
        if floored.ghosts is not None:
            may_hide_signal |= (
                sums_between(bins.joined(floored.ghosts, 0), places) > MOST_FREE_GHOST * np.diff(places).T
            )
        spectra_db = None
        if len(self._parts):
            counts = sums_between(logged, self._parts)
            flat = power / bins.joined(floored.floor.droop[None], 1)  # Or each hop would show as a stripe
            means = sums_between(flat, self._parts) / np.where(counts > MISSING_BINS, counts, np.nan)
            spectra_db = decibels(means * self._bins_a_part).astype(np.float32)
        for index, time in enumerate(times):
            yield Measured(
                time,
                floored.floor.averages,
                floored.floor.is_sure,
                bool(floored.has_risen[index]),
                lacks_bins[index],
                is_blank[index],
                may_hide_signal[index],
                power_db[index],
                None if spectra_db is None else spectra_db[index],
                noise[index] * bins.merged,
            )

    def _verdicts(self, frame: Frame, measured: Measured) -> tuple[np.ndarray, list[str | None] | None]:
        """The stages were shown noise in place of what the log lacks, so their "free" does not hold there."""
        channels, state = self._channels, frame.state
        is_free = state == FREE
        doubts = {
            "floor_rise": (state != UNKNOWN) & measured.has_risen,
            "new_floor": is_free & (not measured.floor_is_sure),
            "unexplained_power": is_free & measured.may_hide_signal,
            "out_of_span": is_free & channels.is_partial,
            NOT_LOGGED: (is_free & measured.lacks_bins) | measured.is_blank,
            "too_narrow": channels.is_too_narrow,
        }
        reasons = frame.reason
        for reason, is_doubted in doubts.items():
            if is_doubted.any():
                state, reasons = np.where(is_doubted, UNKNOWN, state), reasons or [None] * len(state)
                for index in np.flatnonzero(is_doubted).tolist():
                    reasons[index] = "ignored" if reasons[index] == "ignored" else reason
        return state, reasons

    def record(self, frame: Frame, measured: Measured, number: int, is_one_fft: bool) -> Sweep:
        channels, time, (low_hz, high_hz) = self._channels, measured.time, self._span_hz
        state, reasons = self._verdicts(frame, measured)
        is_known = state != UNKNOWN
        known = np.where(is_known, np.float32(1), np.float32(np.nan))
        # A log does not say. A hop has its share of the sweep at most, and one FFT takes 1 / its bin width.
        dwell_s = time.length_s / len(self._bins.counts)
        if is_one_fft:
            dwell_s = min(dwell_s, self._bins.merged / self._bins.bin_hz)
        return Sweep(
            sample_start=number,
            sample_count=1,
            time=split_time(time),
            clock="stream" if time.is_dated else None,
            elapsed_s=time.elapsed_s,
            center_hz=(low_hz + high_hz) / 2,
            rate_hz=self._bins.hop_hz,
            span_hz=high_hz - low_hz,
            low_hz=channels.low_hz,
            high_hz=channels.high_hz,
            name=channels.names,
            state=state,
            reason=reasons,
            airtime=known * (state == BUSY),
            probability=known * frame.probability,
            power_db=known * measured.power_db,
            snr_db=known * frame.snr_db,
            spectrum_db=measured.spectrum_db,
            gain_db=frame.gain_db,
            floor_source="sweep",
            gaps=time.pauses,
            sweep=number,
            revisit_s=time.length_s,
            dwell_s=is_known * np.float32(dwell_s),
        )
