"""Sums for each channel over some time. They add up across batches, periods and sensors."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.records import Band
from ..core.units import decibels
from .batches import Frames
from .duty import duty_cycle, ratio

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


@dataclass
class Spectrum:
    """Linear power in equal parts of a span."""

    power_s: np.ndarray
    observed_s: np.ndarray
    peak: np.ndarray

    def __add__(self, other: "Spectrum") -> "Spectrum":
        return Spectrum(
            self.power_s + other.power_s, self.observed_s + other.observed_s, np.fmax(self.peak, other.peak)
        )


class Tally:
    def __init__(self, bands: list[Band] | None = None) -> None:
        self.index = BandIndex()
        self.bands = self.index.bands if bands is None else bands
        self.sums = np.zeros((len(SUMS), len(self.bands)))
        self.peaks = np.zeros((len(PEAKS), len(self.bands)))
        self.spectra: dict[tuple[float, float, int], Spectrum] = {}  # By edges in Hz, and bins
        self.start_s, self.end_s = math.inf, -math.inf
        self.dated = False  # Whether those are UTC
        self.frames = self.clipped_frames = 0
        self.shortest_frame_s, self.longest_frame_s = math.inf, 0.0
        self.period_s: float | None = None  # If it sums up one period
        self.detail: Frames | None = None  # If it sums up one batch

    def __getitem__(self, name: str) -> np.ndarray:
        return self.sums[SUMS.index(name)] if name in SUMS else self.peaks[PEAKS.index(name)]

    def add(self, other: "Tally") -> None:
        """For a tally that was made without bands."""
        kept, columns = self.index.place(other.bands)
        if new := len(self.bands) - self.sums.shape[1]:
            self.sums, self.peaks = (np.pad(each, ((0, 0), (0, new))) for each in (self.sums, self.peaks))
        self.sums[:, columns] += other.sums[:, kept]
        self.peaks[:, columns] = np.fmax(self.peaks[:, columns], other.peaks[:, kept])
        for key, spectrum in other.spectra.items():
            if key in self.spectra:
                self.spectra[key] = self.spectra[key] + spectrum
            elif sum(bins for *_, bins in self.spectra) < MAX_SPECTRUM_BINS:
                self.spectra[key] = spectrum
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
        observed_s, busy_s = self["observed_s"], self["busy_s"]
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
            "power_db": decibels(ratio(self["power_s"], observed_s)),
            "peak_power_db": decibels(self["peak_power"]),
            "snr_db": decibels(ratio(self["snr_s"], self["snr_measured_s"])),
            "peak_snr_db": decibels(self["peak_snr"]),
        }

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
