"""Whether a signal is over a mask."""

from collections.abc import Iterable

import numpy as np

from ...analysis.duty import ratio
from ...analysis.readings import Reading
from ...core.records import Signal
from ...core.units import decibels
from .rules import LEVEL_KEYS, Mask


def _present_level_db(signal: Signal, reading: Reading, key: str) -> float:
    """From the channels that it has to itself. Its own level is a mean, which hides a rise after days."""
    tally = reading.tally
    low_hz, high_hz = np.array([band[:2] for band in tally.bands]).T

    def holding(each: Signal) -> np.ndarray:
        return (low_hz < each.high_hz) & (each.low_hz < high_hz)

    others = [holding(each) for each in reading.signals or () if each.id != signal.id]
    levels_db = (tally.figures() | tally.calibrated_figures()).get(key, np.nan)
    own_db = levels_db + decibels(ratio(tally["snr_s"], tally["snr_s"] + tally["observed_s"]))
    return float(np.fmax.reduce(own_db[holding(signal) & ~np.any(others, axis=0)], initial=-np.inf))


def excess(signal: Signal, reading: Reading, masks: Iterable[Mask]) -> tuple[Mask, float] | None:
    """The first mask that the signal's centre lies in and that it is over, with its level."""
    for mask in masks:
        if mask.low_hz <= signal.center_hz <= mask.high_hz:
            key = LEVEL_KEYS[mask.unit]
            level_db = -np.inf if getattr(signal, key) is None else getattr(signal, key)
            if signal.is_open and signal.start_s < reading.tally.start_s:
                level_db = max(level_db, _present_level_db(signal, reading, key))
            if level_db > mask.level_db:
                return mask, level_db
    return None
