"""The CSV of rtl_power, which heat-map tools read."""

import os
import time
from collections.abc import Iterator

import numpy as np

from ..analysis.tally import Tally, decibels, ratio
from .log_file import LogFile

# Its times have no fractions, and tools draw one row for each distinct time.
SHORTEST_INTERVAL_S = 1.0


def _spans(tally: Tally) -> Iterator[tuple[float, float, np.ndarray]]:
    """Edges and mean levels: of each spectrum, or else of each row of equal, adjoining bands."""
    for (low_hz, high_hz, _), spectrum in sorted(tally.spectra.items()):
        yield low_hz, high_hz, decibels(ratio(spectrum.power_s, spectrum.observed_s))
    if tally.spectra:
        return
    power_db = tally.figures()["power_db"]
    order = [band for band in tally.order() if not np.isnan(power_db[band])]
    low, high = np.array([tally.bands[band][:2] for band in order]).reshape(-1, 2).T
    breaks = (np.abs(low[1:] - high[:-1]) > 0.01) | (np.abs(np.diff(high - low)) > 0.01)
    for row in np.split(np.arange(len(order)), np.flatnonzero(breaks) + 1) if order else ():
        yield low[row[0]], high[row[-1]], power_db[order][row]


class RtlPowerWriter:
    """Call it with each period's tally."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = LogFile(path)

    def __call__(self, tally: Tally) -> None:
        # A period's first frame may begin just before it.
        start_s = tally.start_s + min(tally.end_s - tally.start_s, SHORTEST_INTERVAL_S) / 2
        stamp = time.strftime("%Y-%m-%d, %H:%M:%S", (time.localtime if tally.dated else time.gmtime)(start_s))
        for low_hz, high_hz, levels_db in _spans(tally):
            step_hz = (high_hz - low_hz) / len(levels_db)
            # rtl_power writes its last level twice, and its readers count on that.
            levels = ", ".join(f"{level:.2f}" for level in [*levels_db.tolist(), levels_db[-1]])
            line = f"{stamp}, {round(low_hz)}, {round(high_hz)}, {step_hz:.2f}, {tally.frames}, {levels}\n"
            self._file.write(line.encode())

    def close(self) -> None:
        self._file.close()
