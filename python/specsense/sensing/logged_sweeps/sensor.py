"""The whole sensor for a log of sweeps."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain, groupby, islice
from typing import Any

import numpy as np

from ... import __version__
from ...core.levels import calibrated
from ...core.records import Frame, Signal, Sweep
from ...core.settings import Settings
from ...core.units import format_hz
from ...sources.sweep_logs.log import Sweeps
from ..model import load_model
from .bins import SweepBins
from .channels import LogChannels
from .floor_tracker import FloorTracker
from .records import Measured, SweepRecords
from .signals import LogSignals
from .stages import Stages, Whitened, repeats_for

# The settings that say how samples become spectra. A log's writer has done that already.
_FOR_SAMPLES = ("integration", "fft_size", "baseline")


class LogSensor:
    """Gives one record for each sweep. `pfa` is per channel per sweep.

    If it `may_wait`, channels that do not suit the start of the log are refused only if they suit no part.
    """

    def __init__(self, settings: Settings, may_wait: bool) -> None:
        for name in _FOR_SAMPLES:
            if getattr(settings, name):
                raise ValueError(
                    f"a sweep log holds spectra, not samples: leave out --{name.replace('_', '-')}"
                )
        self.model = load_model(settings.model, settings.provider)
        if self.model.metadata["fft_size"] or self.model.metadata["bands"]:
            raise ValueError(
                f"model {self.model.name!r} needs its own FFT size, so it cannot read a sweep log: use "
                "another model"
            )
        settings.band_plan()  # So that a bad one is refused now
        self._settings, self._scale, self._may_wait = settings, settings.level_scale(), may_wait
        self._run = {"version": __version__} | settings.described()
        self.describe(model=self.model.name, model_sha256=self.model.sha256, gain_db=settings.recorded_gain)
        self._sweep_count = self._signal_count = 0
        self.bins: SweepBins | None = None  # Of the latest layout
        self.averages = 1.0  # As last measured

    def describe(self, **facts: Any) -> None:
        """Adds to `run`, which the first record of each layout carries."""
        self._run |= facts

    def run(
        self, sweeps: Iterator[Sweeps], take: Callable[[Sweep], object], notify: Callable[[str], object]
    ) -> None:
        """Returns when the sweeps end. A part of the log in which no channel can be judged is left out."""
        refusal, notes = None, set()
        for layout, batches in groupby(sweeps, key=lambda each: each.layout):
            bins = SweepBins(layout)
            channels = LogChannels(bins, self._settings)
            try:
                channels.check()
            except ValueError as error:
                if not self._may_wait and not self._sweep_count:
                    raise
                refusal = refusal or error
                continue
            if bins.merged > 1 and bins.merged not in notes:
                notes.add(bins.merged)
                notify(
                    f"A sweep has more bins than can be sensed, so each {bins.merged} are merged "
                    f"into one of {format_hz(bins.bin_hz, 4)}."
                )
            self.bins = bins
            self._sense(bins, channels, batches, take)
        if refusal and not self._sweep_count:
            raise refusal
        if refusal:
            notify(f"A part of the log is left out, because in that part {refusal}.")

    def _sense(
        self,
        bins: SweepBins,
        channels: LogChannels,
        batches: Iterator[Sweeps],
        take: Callable[[Sweep], object],
    ) -> None:
        settings, first_number = self._settings, self._sweep_count
        records = SweepRecords(bins, channels, settings.spectrum_bins)
        waiting: deque[Measured] = deque()  # For the stages, whose buffers bound it
        last: list[tuple[Sweep, np.ndarray]] = []  # It waits for the signals that end with it

        def whitened() -> Iterator[Whitened]:
            tracker = FloorTracker(bins, settings.fixed_gain)
            for _, power, times in batches:
                for floored in tracker(bins.merge(power), times):
                    own, times = times[: len(floored.power)], times[len(floored.power) :]
                    waiting.extend(records.measure(floored, own))
                    spectra = bins.joined(floored.whitened, 1)
                    yield Whitened(spectra, floored.floor.averages, [each.pauses for each in own])

        def hand_on(record: Sweep, found: list[Signal], noise: np.ndarray) -> None:
            record.signals = [signals(each, noise) for each in found] or None
            take(calibrated(record, self._scale))

        def on_frame(frame: Frame) -> None:
            measured = waiting.popleft()
            record = records.record(frame, measured, self._sweep_count, is_one_fft=round(averages) <= 1)
            if self._sweep_count == first_number:
                record.run = self._run | {"bin_hz": bins.bin_hz}
            self._sweep_count, self.averages = self._sweep_count + 1, measured.averages
            signals.add_sweep(measured.time)
            if measured.time.is_last:
                record.signals = frame.signals
                last.append((record, measured.noise))
            else:
                hand_on(record, frame.signals or [], measured.noise)

        spectra = whitened()
        first = list(islice(spectra, 2))  # In a crowded band, only a second sweep shows the averages
        averages = first[-1].averages
        repeats = repeats_for(bins, channels.places, averages)
        stages = Stages(bins, channels.places, repeats, self.model, settings, waiting[0].time.length_s)
        signals = LogSignals(bins, channels, stages, first_number, self._signal_count)
        ended = stages.run(chain(first, spectra), on_frame)
        for record, noise in last:
            hand_on(record, [*(record.signals or ()), *ended], noise)
        self._signal_count = signals.next_id
