"""The airtime of channels that spread over several hops, which are watched one after another."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

import numpy as np

SPECTRUM_BINS = 128  # Of each hop, to see what reaches its borders
BORDER_SHARE = 0.04  # Of the span
# A signal reaches a border if it keeps half of its mean density there, and 1 dB over the noise.
KEPT_SHARE, OVER_NOISE = 0.5, 1.26
# Two parts count as one transmitter's for so many sweeps after it was seen to reach their border.
LINKED_SWEEPS = 32
# A part is steady if it was on for this share of its last few visits.
STEADY_AIRTIME, STEADY_VISITS = 0.9, 8


@dataclass
class Part:
    """What one visit showed of one channel."""

    hop: int
    airtime: float
    reaches_below: bool
    reaches_above: bool


def reaches(border_density: float, signal_density: float, noise_density: float) -> bool:
    return border_density > max(noise_density + KEPT_SHARE * signal_density, OVER_NOISE * noise_density)


class SplitAirtimes:
    """Each part of a wide transmitter is one more look at the same thing, so their mean is its airtime.

    The largest would grow with their number. Transmitters in different parts do count by the largest.
    """

    def __init__(self) -> None:
        self._linked_until: dict[tuple[int, int], int] = {}  # By channel, and the hop below the border
        self._histories: dict[tuple[int, int], list[float]] = defaultdict(list)

    def airtime(self, sweep: int, channel: int, parts: list[Part]) -> float:
        """The parts ascend."""
        for part in parts:
            for below, is_reached in ((part.hop - 1, part.reaches_below), (part.hop, part.reaches_above)):
                if is_reached:
                    self._linked_until[channel, below] = sweep + LINKED_SWEEPS
        runs: list[list[float]] = []
        narrow, steady = [0.0], []
        for part in parts:
            if not runs or self._linked_until.get((channel, part.hop - 1), -1) < sweep:
                runs.append([])
            is_wide = part.reaches_below or part.reaches_above
            runs[-1].append(part.airtime if is_wide else 0.0)
            narrow.append(0.0 if is_wide else part.airtime)
            # A carrier under a wide transmitter is not to be averaged with it.
            history = self._histories[channel, part.hop]
            if len(history) == STEADY_VISITS and np.mean(history) > STEADY_AIRTIME:
                steady.append(part.airtime)
            history[:] = [*history, part.airtime][-STEADY_VISITS:]
        return max(*narrow, *map(fmean, runs), fmean(steady or [0]))
