"""The airtime of channels that spread over several hops, which are watched one after another."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

SPECTRUM_BINS = 128  # Of each hop, to see what reaches its borders
BORDER_SHARE = 0.04  # Of the span
# A signal reaches a border if it keeps half of its mean density there, and 1 dB over the noise.
KEPT_SHARE, OVER_NOISE = 0.5, 1.26
# Two parts count as one transmitter's for so many sweeps after it was seen to reach their border.
LINKED_SWEEPS = 32
# A part holds a carrier of its own once it has stayed on while the others were off for so many visits.
# A part of the same transmitter does that with a chance of under exp(-5), whatever its duty cycle.
STEADY_AIRTIME, STEADY_LEAD_VISITS = 0.9, 5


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
        self._leads_visits: dict[tuple[int, int], float] = defaultdict(float)  # By channel and hop

    def airtime(self, sweep: int, channel: int, parts: list[Part]) -> float:
        """The parts ascend."""
        for part in parts:
            for below, is_reached in ((part.hop - 1, part.reaches_below), (part.hop, part.reaches_above)):
                if is_reached:
                    self._linked_until[channel, below] = sweep + LINKED_SWEEPS
        runs: list[list[float]] = []
        narrow = [0.0]
        for part in parts:
            if not runs or self._linked_until.get((channel, part.hop - 1), -1) < sweep:
                runs.append([])
            is_wide = part.reaches_below or part.reaches_above
            runs[-1].append(part.airtime if is_wide else 0.0)
            narrow.append(0.0 if is_wide else part.airtime)
        return max(*narrow, *map(fmean, runs), *self._steady_airtimes(channel, parts))

    def _steady_airtimes(self, channel: int, parts: list[Part]) -> list[float]:
        """A carrier under a wide transmitter is not to be averaged with it."""
        total, steady = sum(part.airtime for part in parts), []
        for part in parts:
            lead_visits = self._leads_visits[channel, part.hop]
            if lead_visits > STEADY_LEAD_VISITS:
                steady.append(part.airtime)
            others_off = 1 - (total - part.airtime) / max(len(parts) - 1, 1)
            is_on = part.airtime > STEADY_AIRTIME
            self._leads_visits[channel, part.hop] = lead_visits + others_off if is_on else 0
        return steady
