"""Sums for each channel over some time. They add up across batches, periods and sensors."""

import math
from collections.abc import Iterable
from copy import copy
from typing import NamedTuple

import numpy as np

from ..core.levels import Reference
from ..core.records import Band
from ..core.units import decibels
from .batches import Frames
from .duty import duty_cycle, ratio
from .gains import SEVERAL, joined_gains
from .power import PowerSums

MAX_CHANNELS = 1 << 17
MAX_SPECTRUM_BINS = 1 << 20
SUMS = (
    "observed_s",
    "busy_s",  # In whole frames, as runs are
    "air_s",  # The part of that on the air, from which duty cycles come
    "snr_measured_s",  # The part of busy_s that had an SNR
    "unjudged_s",  # Unknown, in frames that were observed
    "watched_s",
    "visits",
    "on_count",
    "off_count",
    "power_s",  # The integral of linear power over observed_s
    "snr_s",  # The integral of linear SNR over snr_measured_s
)
PEAKS = ("longest_on_s", "longest_off_s", "peak_power", "peak_snr")


class BandIndex:
    """Gives each band a column, in the order in which they turn up."""

    def __init__(self) -> None:
        self.bands: list[Band] = []
        self.overflowed = False
        self._column_of: dict[Band, int] = {}
        self._last: tuple[list[Band] | None, np.ndarray] = (None, np.zeros(0, int))

    def place(self, bands: list[Band]) -> tuple[np.ndarray, np.ndarray]:
        """Which of those bands there is room for, and their columns."""
        if bands is not self._last[0] or len(bands) != len(self._last[1]):
            for band in bands:
                if band not in self._column_of and len(self.bands) < MAX_CHANNELS:
                    self._column_of[band] = len(self.bands)
                    self.bands.append(band)
            self._last = bands, np.array([self._column_of.get(band, -1) for band in bands], int)
        kept = np.flatnonzero(self._last[1] >= 0)
        self.overflowed |= len(kept) < len(bands)
        return kept, self._last[1][kept]


class SpectrumKey(NamedTuple):
    """Of a spectrum in equal parts of a span."""

    low_hz: float
    high_hz: float
    bins: int
    reference: Reference


class Tally:
    def __init__(self, bands: list[Band] | None = None) -> None:
        self.index = BandIndex()
        self.bands = self.index.bands if bands is None else bands
        self.sums = np.zeros((len(SUMS), len(self.bands)))
        self.peaks = np.zeros((len(PEAKS), len(self.bands)))
        self.gains_db = np.full(len(self.bands), np.nan)  # Of `power_s` and `peak_power`, as in `gains`
        self.calibrated: dict[str, PowerSums] = {}  # By the record's key, if any record had it
        self.spectra: dict[SpectrumKey, PowerSums] = {}
        self.start_s, self.end_s = math.inf, -math.inf
        self.dated = False  # Whether those are UTC
        self.frames = self.clipped_frames = 0
        self.shortest_frame_s, self.longest_frame_s = math.inf, 0.0
        self.period_s: float | None = None  # If it sums up one period
        self.detail: Frames | None = None  # If it sums up one batch

    def __getitem__(self, name: str) -> np.ndarray:
        return self.sums[SUMS.index(name)] if name in SUMS else self.peaks[PEAKS.index(name)]

    @classmethod
    def sum_of(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.add(tally)
        return total

    def moved_to(self, index: BandIndex) -> "Tally":
        """With a column for each band of that index, which must have its own."""
        moved = Tally()
        moved.index, moved.bands = index, index.bands
        moved.add(self)
        return moved

    def part(self, start_s: float, end_s: float) -> "Tally":
        """Its share of that time, as if all that it holds had been spread evenly."""
        if start_s <= self.start_s and self.end_s <= end_s:
            return self
        part, length_s = copy(self), self.end_s - self.start_s
        part.start_s, part.end_s = max(start_s, self.start_s), min(end_s, self.end_s)
        begin, end = (part.start_s - self.start_s) / length_s, (part.end_s - self.start_s) / length_s
        part.sums, part.detail = self.sums * (end - begin), None
        part.calibrated = {key: sums * (end - begin) for key, sums in self.calibrated.items()}
        part.spectra = {key: sums * (end - begin) for key, sums in self.spectra.items()}
        # Whole numbers, which add up to the same over all parts.
        part.frames = round(end * self.frames) - round(begin * self.frames)
        part.clipped_frames = round(end * self.clipped_frames) - round(begin * self.clipped_frames)
        return part

    def add(self, other: "Tally") -> None:
        """For a tally that was made without bands."""
        kept, columns = self.index.place(other.bands)
        if new := len(self.bands) - self.sums.shape[1]:
            self.sums, self.peaks = (np.pad(each, ((0, 0), (0, new))) for each in (self.sums, self.peaks))
            self.gains_db = np.append(self.gains_db, np.full(new, np.nan))
            old = np.arange(len(self.bands) - new)
            self.calibrated = {
                key: each.moved(old, old, len(self.bands)) for key, each in self.calibrated.items()
            }
        self.sums[:, columns] += other.sums[:, kept]
        self.peaks[:, columns] = np.fmax(self.peaks[:, columns], other.peaks[:, kept])
        self.gains_db[columns] = joined_gains(self.gains_db[columns], other.gains_db[kept])
        for name, sums in other.calibrated.items():
            sums = sums.moved(kept, columns, len(self.bands))
            self.calibrated[name] = self.calibrated[name] + sums if name in self.calibrated else sums
        for key, spectrum in other.spectra.items():
            if key in self.spectra:
                self.spectra[key] = self.spectra[key] + spectrum
            elif sum(each.bins for each in self.spectra) < MAX_SPECTRUM_BINS:
                self.spectra[key] = spectrum
        self.add_extent(other)

    def add_extent(self, other: "Tally") -> None:
        """Its times and its frames, but nothing of its bands."""
        if other.dated and not self.dated:
            self.start_s, self.end_s, self.dated = other.start_s, other.end_s, True
        elif other.dated == self.dated:
            self.start_s, self.end_s = min(self.start_s, other.start_s), max(self.end_s, other.end_s)
        self.frames += other.frames
        self.clipped_frames += other.clipped_frames
        self.shortest_frame_s = min(self.shortest_frame_s, other.shortest_frame_s)
        self.longest_frame_s = max(self.longest_frame_s, other.longest_frame_s)

    def order(self) -> list[int]:
        return sorted(range(len(self.bands)), key=self.bands.__getitem__)

    def figures(self) -> dict[str, np.ndarray]:
        """What is reported of each band, in the order of `bands`. NaN stands for not known."""
        observed_s, busy_s, mixed = self["observed_s"], self["busy_s"], self.has_several_gains
        return {
            "duty_cycle": self.duty_cycle,
            "frame_s": ratio(self["watched_s"], self["visits"]),
            "observed_s": observed_s,
            "watched_s": self["watched_s"],
            "revisit_s": ratio(observed_s, self["visits"]),
            "visits": self["visits"],
            "on_count": self["on_count"],
            "mean_on_s": ratio(busy_s, self["on_count"]),
            "longest_on_s": np.where(self["longest_on_s"] > 0, self["longest_on_s"], np.nan),
            "off_count": self["off_count"],
            "mean_off_s": ratio(observed_s - busy_s, self["off_count"]),
            "longest_off_s": np.where(self["longest_off_s"] > 0, self["longest_off_s"], np.nan),
            "power_db": np.where(mixed, np.nan, decibels(ratio(self["power_s"], observed_s))),
            "peak_power_db": np.where(mixed, np.nan, decibels(self["peak_power"])),
            "snr_db": decibels(ratio(self["snr_s"], self["snr_measured_s"])),
            "peak_snr_db": decibels(self["peak_snr"]),
        }

    def calibrated_figures(self) -> dict[str, np.ndarray]:
        """The mean and the peak of each kind of calibrated level that there is."""
        figures = {}
        for key, sums in self.calibrated.items():
            figures[key], figures[f"peak_{key}"] = sums.mean_db, sums.peak_db
        return figures

    @property
    def has_several_gains(self) -> np.ndarray:
        return self.gains_db == SEVERAL

    @property
    def gain_db(self) -> float | None:
        """That of all its levels, if there is one."""
        gains_db = np.unique(self.gains_db[~np.isnan(self.gains_db)])
        return float(gains_db[0]) if len(gains_db) == 1 and math.isfinite(gains_db[0]) else None

    @property
    def duty_cycle(self) -> np.ndarray:
        return duty_cycle(self["air_s"], self["busy_s"], self["observed_s"], self["unjudged_s"])

    @property
    def never_free(self) -> np.ndarray:
        """The bands that were observed, but too seldom free to have a duty cycle."""
        return (self["observed_s"] > 0) & np.isnan(self.duty_cycle)

    @property
    def mean_duty_cycle(self) -> float:
        """Over the channels that have one; NaN if none has."""
        duty = self.duty_cycle[~np.isnan(self.duty_cycle)]
        return float(duty.mean()) if len(duty) else math.nan
