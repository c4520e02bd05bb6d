"""Waterfalls that are finer than frames, from a second reading of a recording."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...core.levels import DBM, Reference, full_scale, to_draw
from ...core.records import Frame, Signal
from ...core.units import decibels
from ...specsense_python import Welch
from ..base import PICTURE_SPECTRUM_BINS
from .raster import equal_parts_hz
from .unsensed import LEFT_OVER, Unsensed
from .waterfall import MAX_ROWS, Waterfall

if TYPE_CHECKING:
    from ...sources.files.recording import Recording

# Reading so many again takes less time than drawing does. At 20 MS/s they make 335 frames.
MAX_SAMPLES = 1 << 26
MAX_STRETCHES = 32
PIECE_SAMPLES = 1 << 18
SMALLEST_FFT = 64
# With fewer FFTs in a spectrum the noise is all speckle, and with more a short packet is diluted.
FEWEST_FFTS, MOST_FFTS = 3, 8
# The mean of 8 FFTs of noise has a gamma distribution, and exceeds 3.5 times its expectation once in 400,000.
BURST_RATIO = 3.5


@dataclass
class Stretch:
    """Samples that follow on from one another, at one tuning and gain."""

    first: Frame
    sample_count: int
    calibrated: Frame | None = None  # One that has dBm over the whole span

    @property
    def reference(self) -> Reference:
        return DBM if self.calibrated else full_scale(self.first.gain_db)

    def offsets_db(self, hz: np.ndarray) -> np.ndarray | float:
        """What turns dBFS into its reference."""
        if not (record := self.calibrated):
            return 0
        assert record.spectrum_db is not None and record.spectrum_dbm is not None
        middles_hz = equal_parts_hz(*record.edges_hz, len(record.spectrum_db)).mean(axis=1)
        return np.interp(hz, middles_hz, record.spectrum_dbm - record.spectrum_db)

    def goes_on_with(self, record: Frame) -> bool:
        first = self.first
        late_s = record.start_s - first.start_s - self.sample_count / first.rate_hz
        return (
            record.edges_hz == first.edges_hz
            and record.gain_db == first.gain_db
            and record.sample_start == first.sample_start + self.sample_count
            and abs(late_s) < record.length_s / 2
        )


def fft_size_for(sample_count: int, signals: list[Signal]) -> int:
    """One that gives as many rows as columns, or a smaller one if packets need it.

    A size n makes 2 n samples into a row, so it resolves a signal of L samples and a share b of the span
    into L / 2 n rows and b n columns. These are equal at n = sqrt(L / 2 b). Steady signals never make the
    size larger: the picture must also show the bursts that were missed.
    """
    size = math.sqrt(sample_count / 2)
    shapes = [
        each.sample_count * each.rate_hz / (2 * each.bandwidth_hz) for each in signals if each.bandwidth_hz
    ]
    if shapes:
        for_packets = math.sqrt(size * math.sqrt(np.percentile(shapes, 25)))  # Halfway to their own best
        fills_the_rows = sample_count / (2 * MAX_ROWS)  # A smaller one shows no more
        size = min(size, max(for_packets, fills_the_rows))
    return 1 << round(math.log2(np.clip(size, SMALLEST_FFT, PICTURE_SPECTRUM_BINS)))


def _rows(spectra: np.ndarray, per_row: int) -> np.ndarray:
    """The mean shows faint carriers best. A burst that it would dilute is given at its peak."""
    if per_row == 1:
        return spectra
    rows = []
    for first in range(0, len(spectra), per_row):
        mean, peak = (
            spectra[first : first + per_row].mean(axis=0),
            spectra[first : first + per_row].max(axis=0),
        )
        rows.append(np.where(peak > BURST_RATIO * mean, peak, mean))
    return np.array(rows)


def _columns(record: Frame, fft_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each one's edges, and its bin. DC is in the middle of a bin, so the first has a half at each end."""
    (low_hz, high_hz), half_hz = record.edges_hz, record.rate_hz / fft_size / 2
    edges_hz = equal_parts_hz(low_hz - half_hz, high_hz + half_hz, fft_size + 1)
    return edges_hz.clip(low_hz, high_hz), np.arange(fft_size + 1) % fft_size


class Rereading:
    """Call it with each record of the recording. It notes which samples were sensed, and how tuned."""

    def __init__(self, recording: "Recording") -> None:
        self._recording = recording
        self._stretches: list[Stretch] = []
        file = recording.contents.file
        # A compressed file is unpacked from its start for each stretch.
        self._most_stretches = 0 if not file else 1 if file.is_packed else MAX_STRETCHES
        self.is_possible = not recording.is_pipe
        self._longest_frame = 0

    def __call__(self, record: Frame) -> None:
        if not self.is_possible:
            return
        self._longest_frame = max(self._longest_frame, record.sample_count)
        if self._stretches and self._stretches[-1].goes_on_with(record):
            self._stretches[-1].sample_count += record.sample_count
        else:
            self._stretches.append(Stretch(record, record.sample_count))
        last, dbfs = self._stretches[-1], record.spectrum_db
        if not last.calibrated and dbfs is not None and to_draw(dbfs, record.spectrum_dbm, None)[0] == DBM:
            last.calibrated = record
        self.is_possible = (
            len(self._stretches) <= self._most_stretches
            and record.sample_start + record.sample_count <= MAX_SAMPLES
        )

    def _left_over_samples(self) -> int:
        """After the last frame. If they would fill another, the run was stopped, and none count."""
        last = self._stretches[-1]
        count = (self._recording.sample_count or 0) - last.first.sample_start - last.sample_count
        return count if 0 < count < self._longest_frame else 0

    def left_over(self) -> list[Unsensed]:
        first, sensed = self._stretches[-1].first, self._stretches[-1].sample_count
        start_s = first.start_s + sensed / first.rate_hz
        end_s = start_s + self._left_over_samples() / first.rate_hz
        return [Unsensed(start_s, end_s, first.time is not None, LEFT_OVER)]

    def waterfalls(self, signals: list[Signal]) -> Iterator[Waterfall]:
        *earlier, last = self._stretches
        last = replace(last, sample_count=last.sample_count + self._left_over_samples())
        by_tuning: dict[tuple[tuple[float, float], bool, Reference], list[Stretch]] = {}
        for each in (*earlier, last):
            by_tuning.setdefault((each.first.edges_hz, each.first.time is None, each.reference), []).append(
                each
            )
        for ((low_hz, high_hz), *_), stretches in by_tuning.items():
            inside = [each for each in signals if low_hz <= each.center_hz <= high_hz]
            if (waterfall := self._waterfall(stretches, inside)).rows:
                yield waterfall

    def _waterfall(self, stretches: list[Stretch], signals: list[Signal]) -> Waterfall:
        first = stretches[0].first
        starts_s = [each.first.start_s for each in stretches]
        ends_s = [each.first.start_s + each.sample_count / first.rate_hz for each in stretches]
        least_row_samples = (max(ends_s) - min(starts_s)) * first.rate_hz / (MAX_ROWS - 1)
        longest = max(each.sample_count for each in stretches)
        fft_size = fft_size_for(longest, signals)
        welch = Welch(fft_size)
        # Gaps can make a row far longer than all the samples.
        wanted = min(least_row_samples, longest)
        fft_count = int(np.clip(welch.fft_count_for(wanted) + 1, FEWEST_FFTS, MOST_FFTS))
        spectrum_samples = welch.frame_samples(fft_count)
        per_row = math.ceil(wanted / spectrum_samples)
        row_samples = per_row * spectrum_samples
        row_s = row_samples / first.rate_hz
        edges_hz, bins = _columns(first, fft_size)
        shares = np.diff(edges_hz).T / first.rate_hz
        source = f"the samples, in FFTs of {fft_size}"
        waterfall = Waterfall(
            first.sensor or "",
            first.time is not None,
            edges_hz,
            first.start_s,
            row_s,
            source,
            stretches[0].reference,
        )
        piece_samples = row_samples * math.ceil(PIECE_SAMPLES / row_samples)
        for stretch, start_s, end_s in zip(stretches, starts_s, ends_s, strict=True):
            offsets_db = stretch.offsets_db(edges_hz.mean(axis=1))
            pieces = self._recording.pieces(
                stretch.first.sample_start, stretch.sample_count, True, piece_samples
            )
            for index, piece in enumerate(pieces):
                spectra = welch.spectra(piece.view(np.complex64), fft_count)
                if not len(spectra):
                    continue
                for row, level_db in enumerate(decibels(_rows(spectra, per_row)[:, bins] * shares)):
                    at_s = start_s + index * piece_samples / first.rate_hz + row * row_s
                    waterfall.add(at_s, min(row_s, end_s - at_s), level_db + offsets_db)
        return waterfall
