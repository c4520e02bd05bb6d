"""When each band was observed and on the air. Sensors are fused by this, since sums have lost their times."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import BUSY, UNKNOWN
from ..core.records import Band, Frame, Sweep
from .batches import Frames
from .tally import BandIndex, Tally

# A busy decision is clear if it passes either. On white noise, one decision in four million did.
CLEAR_PROBABILITY, CLEAR_SNR_DB = 0.999, 6.0
# Times from hosts' clocks differ by NTP's error and by USB transfers of up to 55 ms.
HOST_CLOCK_STEP_S = 0.25
# A sweep samples a channel, so only the mean of many visits can be compared with another sensor's.
SWEEP_STEP_S = 60.0
SHARE_DECIMALS = 2  # Frames with the same airtime, to that many, make one run
TOUCHING_S = 2e-6  # Logs round their times to a microsecond


class Runs(NamedTuple):
    """Stretches of time, of which each has a band, and the share of it that counts."""

    band: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    share: np.ndarray

    @classmethod
    def of_frames(cls, shares: np.ndarray, frames: Frames) -> "Runs":
        """`shares` is by frame, then by band."""
        band, frame = np.nonzero(shares.T)
        start_s = frames.start_s[frame]
        return cls(band, start_s, start_s + frames.length_s[frame], shares[frame, band]).coalesced()

    @classmethod
    def throughout(cls, seconds: np.ndarray, start_s: float, end_s: float) -> "Runs":
        """Each band's seconds, spread evenly."""
        band = np.flatnonzero(seconds > 0)
        share = np.minimum(seconds[band] / max(end_s - start_s, TOUCHING_S), 1)
        return cls(band, np.full(len(band), start_s), np.full(len(band), end_s), share)

    def where(self, kept: np.ndarray) -> "Runs":
        return Runs(*(column[kept] for column in self))

    def coalesced(self) -> "Runs":
        """With alike neighbours made one. The runs must be in order of band, and then of time."""
        if not len(self.band):
            return self
        is_apart = np.abs(self.start_s[1:] - self.end_s[:-1]) > TOUCHING_S
        differs = np.diff(self.band).astype(bool) | np.diff(self.share.round(SHARE_DECIMALS)).astype(bool)
        firsts = np.flatnonzero(np.append(True, is_apart | differs))
        start_s, end_s = self.start_s[firsts], self.end_s[np.append(firsts[1:], 0) - 1]
        seconds = np.add.reduceat(self.share * (self.end_s - self.start_s), firsts)
        return Runs(self.band[firsts], start_s, end_s, seconds / np.maximum(end_s - start_s, TOUCHING_S))

    def within(self, start_s: float, end_s: float) -> "Runs":
        cut = self._replace(start_s=np.maximum(self.start_s, start_s), end_s=np.minimum(self.end_s, end_s))
        return cut.where(cut.end_s > cut.start_s)

    def seconds(self, bands: int) -> np.ndarray:
        return np.bincount(self.band, self.share * (self.end_s - self.start_s), bands).astype(float)

    def raster(self, bands: int, start_s: float, step_s: float, cells: int) -> np.ndarray:
        """The share of each cell that they fill, by band and then by cell."""
        slopes = np.zeros(bands * (cells + 2))
        for times_s, share in ((self.start_s, self.share), (self.end_s, -self.share)):
            place = np.clip((times_s - start_s) / step_s, 0, cells)
            cell = place.astype(int)
            np.add.at(slopes, self.band * (cells + 2) + cell, share * (1 - (place - cell)))
            np.add.at(slopes, self.band * (cells + 2) + cell + 1, share * (place - cell))
        return np.cumsum(slopes.reshape(bands, cells + 2), axis=1)[:, :cells].round(9)


def is_clear(probability: np.ndarray, snr_db: np.ndarray) -> np.ndarray:
    """Of busy decisions: those that are no false alarm."""
    return (probability >= CLEAR_PROBABILITY) | (snr_db >= CLEAR_SNR_DB)


def _step_s(record: Frame) -> float:
    if isinstance(record, Sweep):
        return SWEEP_STEP_S
    return HOST_CLOCK_STEP_S if record.clock == "host" else 0.0


@dataclass
class Activity:
    """One sensor's. Time on the air is `clear`, or else `faint`, which may be a false alarm."""

    bands: list[Band]
    observed: Runs
    clear: Runs
    faint: Runs
    step_s: float  # Within this, its times cannot be compared with another sensor's

    @classmethod
    def of_tally(cls, tally: Tally) -> "Activity":
        """Frame by frame if the tally is of one batch, and otherwise spread over its time."""
        if frames := tally.detail:
            clear = (frames.state == BUSY) & is_clear(frames.column("probability"), frames.column("snr_db"))
            shares = 1.0 * (frames.state != UNKNOWN), frames.airtime * clear, frames.airtime * ~clear
            observed, clear_runs, faint_runs = (Runs.of_frames(each, frames) for each in shares)
            return cls(tally.bands, observed, clear_runs, faint_runs, _step_s(frames.records[0]))
        clear, span_s = tally.figures()["snr_db"] >= CLEAR_SNR_DB, (tally.start_s, tally.end_s)
        was_swept = (tally["watched_s"] < 0.5 * tally["observed_s"]).any()
        return cls(
            tally.bands,
            Runs.throughout(tally["observed_s"], *span_s),
            Runs.throughout(tally["air_s"] * clear, *span_s),
            Runs.throughout(tally["air_s"] * ~clear, *span_s),
            max(tally.end_s - tally.start_s, SWEEP_STEP_S if was_swept else 0),
        )

    @classmethod
    def joined(cls, parts: Sequence["Activity"]) -> "Activity":
        """Of one sensor at different times."""
        index = BandIndex()
        placed = [part.placed(index) for part in parts]

        def join(all_runs: list[Runs]) -> Runs:
            runs = Runs(*map(np.concatenate, zip(*all_runs, strict=True)))
            return runs.where(np.lexsort((runs.start_s, runs.band))).coalesced()

        return cls(
            index.bands,
            join([each.observed for each in placed]),
            join([each.clear for each in placed]),
            join([each.faint for each in placed]),
            max(each.step_s for each in parts),
        )

    @property
    def size(self) -> int:
        return len(self.observed.band) + len(self.clear.band) + len(self.faint.band)

    def _with_each(self, change: Callable[[Runs], Runs], bands: list[Band], step_s: float) -> "Activity":
        return Activity(bands, change(self.observed), change(self.clear), change(self.faint), step_s)

    def placed(self, index: BandIndex) -> "Activity":
        """With the columns of that index for its bands."""
        kept, columns = index.place(self.bands)
        column_of = np.full(len(self.bands), -1)
        column_of[kept] = columns

        def move(runs: Runs) -> Runs:
            return runs._replace(band=column_of[runs.band]).where(column_of[runs.band] >= 0)

        return self._with_each(move, index.bands, self.step_s)

    def within(self, start_s: float, end_s: float) -> "Activity":
        return self._with_each(lambda runs: runs.within(start_s, end_s), self.bands, self.step_s)

    def coarsened(self, step_s: float) -> "Activity":
        """With one run at most for each band in each step, where steps keep time with UTC."""
        if not len(self.observed.band):
            return self
        first_s, last_s = self.observed.start_s.min(), self.observed.end_s.max()
        edges_s = np.arange(first_s // step_s, math.ceil(last_s / step_s) + 1) * step_s
        cut_s = np.clip(edges_s, first_s, last_s)

        def average(runs: Runs) -> Runs:
            shares = runs.raster(len(self.bands), edges_s[0], step_s, len(edges_s) - 1)
            band, cell = np.nonzero(shares)
            length_s = np.maximum(np.diff(cut_s)[cell], TOUCHING_S)
            return Runs(
                band, cut_s[cell], cut_s[cell + 1], shares[band, cell] * step_s / length_s
            ).coalesced()

        return self._with_each(average, self.bands, max(self.step_s, step_s))
