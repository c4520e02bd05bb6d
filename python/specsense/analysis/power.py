"""Levels summed over time, for each band or each bin."""

from dataclasses import dataclass

import numpy as np

from ..core.units import decibels, linear
from .duty import ratio


@dataclass
class PowerSums:
    """In linear power, of whichever unit the levels have."""

    power_s: np.ndarray
    observed_s: np.ndarray
    peak: np.ndarray

    @classmethod
    def of_frames(cls, level_db: np.ndarray, length_s: np.ndarray) -> "PowerSums":
        """`level_db` is by frame, then by column."""
        power, frame_s = linear(level_db), length_s[:, None]
        return cls(
            (power * frame_s).sum(axis=0), (~np.isnan(level_db) * frame_s).sum(axis=0), power.max(axis=0)
        )

    @classmethod
    def of_means(
        cls, mean_db: np.ndarray, peak_db: np.ndarray, observed_s: np.ndarray | float
    ) -> "PowerSums":
        power = linear(mean_db)
        observed_s = (power > 0) * observed_s
        return cls(power * observed_s, observed_s, linear(peak_db).reshape(power.shape))

    @property
    def mean_db(self) -> np.ndarray:
        return decibels(ratio(self.power_s, self.observed_s))

    @property
    def peak_db(self) -> np.ndarray:
        return decibels(self.peak)

    def __add__(self, other: "PowerSums") -> "PowerSums":
        return PowerSums(
            self.power_s + other.power_s, self.observed_s + other.observed_s, np.fmax(self.peak, other.peak)
        )

    def __mul__(self, share: float) -> "PowerSums":
        return PowerSums(self.power_s * share, self.observed_s * share, self.peak)

    def moved(self, kept: np.ndarray, columns: np.ndarray, size: int) -> "PowerSums":
        """Those that are `kept`, at `columns` among `size` empty ones."""
        values = np.zeros((3, size))
        values[:, columns] = self.power_s[kept], self.observed_s[kept], self.peak[kept]
        return PowerSums(*values)
