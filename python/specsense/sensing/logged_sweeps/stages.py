"""`features`, the model and `decide`, for spectra whose noise floor has been divided out.

The stages are given a baseline that is flat, so whatever stands above it is a signal, however wide and
steady. They work on axes of their own, on which every log looks alike.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from gnuradio import gr

from ...core.records import Frame, Signal, signal_of
from ...core.settings import Settings
from ...runtime.errors import WORK_DONE, ReportsErrors, first_error
from ...runtime.internals import float_block, wait_for
from ...runtime.sinks import typed_sink
from ...specsense_python import (
    CELL_BINS,
    HEADER_BYTES,
    SLICE_VALUES_PER_BIN,
    BandPlan,
    Channel,
    ReceiverBaseline,
    features_block,
    spectrum_headers,
)
from ..inference import BATCH_BINS, detector
from ..model import Model
from ..stages import make_decide
from .bins import SweepBins

# Bins this wide are beyond the rules that join sidebands and the tones of FSK, which a log cannot show.
BIN_HZ = 1e6
# Frames this long are beyond those that join a packet's symbols, or bridge a fade.
FRAME_S = 1.0
# A pause of two steps in time does not end a signal. So each sweep is given as several slices that are
# alike, and one sweep without a signal ends it.
SLICES = 4
# Noise makes at most one signal in as many sweeps as a recording has frames in the default 10 minutes.
FEWEST_SWEEPS_A_FALSE_SIGNAL = 60_000
# The model takes a signal of one or two bins beside a stronger one for its skirts. So coarse bins are
# given several times over, while that leaves the spectrum short enough to be cheap.
COARSE_BIN_HZ, COARSE_CHANNEL_BINS, MOST_REPEATS, MOST_REPEATED_BINS = 50e3, 3, 4, 1 << 16
EXACT_AVERAGES = 1e9  # Behind the flat baseline
_HEADER_FLOATS = HEADER_BYTES // np.dtype(np.float32).itemsize


class Whitened(NamedTuple):
    spectra: np.ndarray  # By sweep and place, over the noise
    averages: float
    stretches: list[int]  # For each sweep. No signal goes on from one stretch into the next


class _Source(ReportsErrors, float_block):
    """Sends each pair of spectra and headers. It waits within `work` for the next."""

    def __init__(self, size: int, batches: Iterator[tuple[np.ndarray, np.ndarray]]) -> None:
        super().__init__("specsense_logged_sweeps", [], [size, _HEADER_FLOATS, SLICE_VALUES_PER_BIN * size])
        self._batches, self._waiting = batches, (np.zeros((0, size)), np.zeros(0))
        for port in range(3):
            self.set_min_output_buffer(port, 8 * max(1, BATCH_BINS // size))

    def work(self, _: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        try:
            while not len(self._waiting[0]):
                self._waiting = next(self._batches)
        except StopIteration:
            return WORK_DONE
        except Exception as error:  # The sweeps before it are still sensed, and the run then reports it
            self.error = error
            return WORK_DONE
        spectra, headers = self._waiting
        count = min(len(spectra), len(outputs[0]))
        outputs[0][:count], outputs[1][:count] = spectra[:count], headers[:count]
        slices = outputs[2][:count].reshape(count, -1, spectra.shape[1] // CELL_BINS)
        slices[:] = 0
        slices[:, 1 : 1 + SLICES] = spectra[:count].reshape(count, 1, -1, CELL_BINS).mean(axis=3)
        self._waiting = spectra[count:], headers[count:]
        return count


def repeats_for(bins: SweepBins, bands: np.ndarray, averages: float) -> int:
    """Copies of a bin add nothing to a sum, so they share its averages. The model needs one for each."""
    if bins.bin_hz < COARSE_BIN_HZ and np.median(np.diff(bands)) >= COARSE_CHANNEL_BINS:
        return 1
    return next(
        (each for each in (MOST_REPEATS, 2) if each <= min(averages, MOST_REPEATED_BINS / bins.size)), 1
    )


class Stages:
    """For one layout. Bands are given in places, and signals come back in places and frames."""

    def __init__(
        self,
        bins: SweepBins,
        bands: np.ndarray,
        repeats: int,
        model: Model,
        settings: Settings,
        sweep_s: float,
    ) -> None:
        self._repeats = repeats
        self._size, self._model = (size := bins.size * self._repeats), model
        self._rate_hz, self._center_hz = bins.size * BIN_HZ, (size // 2 + 0.5) * BIN_HZ / self._repeats
        ignored = bins.place_of(np.array(settings.ignore).reshape(-1, 2))
        self._frame_samples = round(self._rate_hz * FRAME_S)
        plan = BandPlan()
        plan.channels = [Channel(low, high) for low, high in (bands * BIN_HZ).tolist()]
        plan.ignored_hz = (ignored[ignored[:, 0] < ignored[:, 1]] * BIN_HZ).tolist()
        sweeps_a_false_signal = max(settings.false_signal_interval / sweep_s, FEWEST_SWEEPS_A_FALSE_SIGNAL)
        own = replace(
            settings,
            on_hold=settings.on_hold * FRAME_S / sweep_s,
            off_hold=settings.off_hold * FRAME_S / sweep_s,
            false_signal_interval=min(sweeps_a_false_signal * FRAME_S, 1e9),
            spectrum_bins=0,
            level_offset=None,
            antenna_factor=None,
        )
        self._decide = make_decide(size, model, plan, own, stall_limit=0)

    def sweeps_of(self, signal: Signal) -> tuple[int, int]:
        """The first and the last in which it was seen, counted from 0."""
        start, end = (each / self._frame_samples - 1 for each in (signal.sample_start, signal.sample_end))
        first = max(math.floor(start + 1 / SLICES), 0)
        return first, max(math.ceil(end - 1 / SLICES) - 1, first)

    def run(self, batches: Iterator[Whitened], take: Callable[[Frame], object]) -> list[Signal]:
        """Calls `take` for each sweep, from another thread. It gives the signals that the end ended."""
        size, ones = self._size, np.ones(self._size)
        flat = ReceiverBaseline(self._rate_hz, self._center_hz, EXACT_AVERAGES, ones, 0 * ones, ones)
        source, features = (
            _Source(size, self._headed(batches)),
            features_block(size, self._model.planes, True, flat),
        )
        scorer = detector(size, self._model)
        sink = typed_sink(lambda frame: frame.sample_start and take(frame), name="specsense_logged_records")
        top = gr.top_block()
        for port in (0, 1):
            top.connect((source, port), (features, port))
            top.connect((features, port), (scorer, port))
        for port, output in enumerate([(scorer, 0), (source, 0), (features, 2), (features, 3), (source, 2)]):
            top.connect(output, (self._decide, port))
        top.msg_connect(self._decide, "occupancy", sink, "in")
        top.start()
        wait_for(top)
        top.disconnect_all()
        if error := first_error(source, scorer, self._decide, sink):
            raise error
        return list(map(signal_of, self._decide.last_signals()))

    def _headed(self, batches: Iterator[Whitened]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        done, first = 0, next(batches)
        # `features` gives up a baseline that its first frame lies under, as few bins may by chance.
        primer = Whitened(np.ones_like(first.spectra[:1]), first.averages, first.stretches[:1])
        for spectra, averages, stretches in chain([primer, first], batches):
            spectra, averages = np.repeat(spectra, self._repeats, axis=1), averages / self._repeats
            headers = spectrum_headers(
                done,
                [averages] * len(spectra),
                stretches,
                self._center_hz,
                self._rate_hz,
                self._frame_samples,
                SLICES,
            )
            yield spectra, np.frombuffer(headers, np.float32).reshape(len(spectra), _HEADER_FLOATS)
            done += len(spectra)
