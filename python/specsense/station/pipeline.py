"""A whole run: one source, one sensor, and any number of outputs."""

import logging
import math
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ..analysis.totals import Totals
from ..core.files import readable
from ..core.records import Frame
from ..core.settings import Settings
from ..core.targets import Targets
from ..outputs.base import Context, Output
from ..runtime.running import TICK_S
from ..sources.files.recording import Recording, open_recording
from ..sources.sweep_logs.log import SweepLog, is_sweep_log, open_sweep_log
from .delivery import QUEUE_RECORDS, Delivery, OnFailure, OutputError
from .feeds import Feed, RecordingFeed, Sensing

if TYPE_CHECKING:
    from ..sources.radios.radio import radio_source

_log = logging.getLogger("gnuradio.specsense")


class _Function(Output):
    def __init__(self, function: Callable[[Frame], object]) -> None:
        if not callable(function):
            raise TypeError(f"{function!r} is not an output: give one of specsense.outputs, or a function")
        self._function = function

    def write(self, record: Frame) -> None:
        self._function(record)

    def __str__(self) -> str:
        return getattr(self._function, "__name__", "a function")


def _log_failure(output: Output, error: Exception) -> None:
    _log.error("%s failed: %s", output, error)


def _feed_of(source: "Recording | SweepLog | radio_source", live: bool) -> Feed:
    if isinstance(source, Recording):
        return RecordingFeed(source, live)
    if isinstance(source, SweepLog):
        from .log_feed import LogFeed  # Its libraries are slow to load

        return LogFeed(source, live)
    from .radio_feed import RadioFeed  # A scan need not load the radios' modules

    return RadioFeed(source)


def open_outputs(outputs: Iterable[Output], context: Context) -> None:
    """No output is opened until all have been checked."""
    outputs, opened = list(outputs), []
    for output in outputs:
        if output.is_spent:
            raise ValueError(
                f"the output {output} has already been used in a run: make a new one for each run"
            )
        output.check(context)
    try:
        for output in outputs:
            output.open(context)
            output.is_spent = True
            opened.append(output)
    except BaseException:
        for output in opened:
            with suppress(Exception):  # The first failure is the one to tell
                output.close()
        raise


class Pipeline:
    """Senses a recording, a sweep log or a radio, and hands every record to each output.

    `source` is a file's name, what `open_recording` or `open_sweep_log` gives, or a `radio_source`. An
    output is one of `specsense.outputs`, or a function that takes each record. `name` is the sensor's,
    `duration` is in seconds, and `live` says that a pipe is a radio's. A pipeline runs once.
    """

    def __init__(
        self,
        source: "str | os.PathLike[str] | Recording | SweepLog | radio_source",
        settings: Settings | None = None,
        outputs: Iterable[Output | Callable[[Frame], object]] = (),
        *,
        name: str | None = None,
        duration: float | None = None,
        live: bool = False,
        notify: Callable[[str], object] = _log.warning,
        on_failure: OnFailure = _log_failure,
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise TypeError("the second argument is a Settings or None, and the outputs come third")
        if duration is not None and not float(duration) > 0:
            raise ValueError(f"the duration is {duration}: give a positive number of seconds, or None")
        if isinstance(source, str | os.PathLike) and is_sweep_log(source):
            source = open_sweep_log(source)
        elif isinstance(source, str | os.PathLike):
            source = open_recording(source)
            for note in source.notes:
                notify(note)
        self._feed = _feed_of(source, live)
        self.outputs = [each if isinstance(each, Output) else _Function(each) for each in outputs]
        self._feed.check_outputs(self.outputs)
        settings = settings or Settings()
        bins = max([settings.spectrum_bins, *(each.needed_spectrum_bins for each in self.outputs)])
        # A run that names no bands is summed up by its signals, and one with a plan tells of those off it.
        sums_up = not settings.names_bands or bool(settings.plan)
        wanted = sums_up or any(each.needs_signals for each in self.outputs)
        self.settings = replace(settings, spectrum_bins=bins, signals=settings.signals and wanted)
        self.sensor = self._feed.make_sensor(self.settings)
        self.rate_hz: float = self._feed.rate_hz
        self.fft_size, self.frame_samples = self._feed.resolution(self.sensor)
        self.totals = Totals()
        self.is_finishing = False  # Sensing has ended, and the outputs are being completed
        self.was_given_up = False  # It ended early, since no output was left
        self._name, self._duration_s = readable(name or ""), float(duration or math.inf)
        self._notify, self._on_failure = notify, on_failure
        self._held: list[Frame] = []
        self._started = self._is_accepted = self._stopped = self._duration_reached = False

    def stop(self) -> None:
        """Makes `run` finish the outputs and return. Any thread, or a signal handler, may call it."""
        self._stopped = True

    def run(self, tick: Callable[[], object] = lambda: None, tick_s: float = TICK_S) -> Totals:
        """Returns when the source or the duration ends, or after `stop`. It calls `tick` meanwhile.

        However it ends, each output is finished first. Bad input raises ValueError, and a failed source
        RuntimeError. An output that fails is reported at once; the others go on, and OutputError follows.
        """
        if self._started:
            raise RuntimeError("a pipeline runs once: make another")
        self._started, feed = True, self._feed
        with Targets([*feed.files(), *self.settings.files()]) as targets, feed.running():
            context = Context(targets, feed.recording, feed.live, self._name, self._notify)
            context.stream = feed.stream(self.frame_samples)
            open_outputs(self.outputs, context)
            self._delivery = Delivery(self.outputs, feed.live, feed.batch_records, self._on_failure)
            try:
                self._sense(tick, tick_s)
            finally:
                self.is_finishing = True
                self._hand_on_last()
                self._delivery.finish(self._notify, feed.input_is_damaged)
        for output, count in self._delivery.missed():
            if not output.is_view:
                self._notify(f"{output} could not keep up, and lacks {count} records.")
        if self._delivery.failures:
            raise OutputError(self._delivery.failures)
        feed.check_end(self.totals, self.frame_samples, self._stopped and not self._duration_reached)
        return self.totals

    def _sense(self, tick: Callable[[], object], tick_s: float) -> None:
        def is_over() -> bool:
            tick()
            self._feed.check()
            self.was_given_up = self._delivery.is_pointless
            if self._stopped:
                self._delivery.stop_waiting()
            return self._stopped or self._duration_reached or self.was_given_up

        taps = [each.sample_sink for each in self.outputs if each.sample_sink]
        run = Sensing(self._take, taps, is_over, tick_s, self._delivery.stop_waiting, self._notify)
        self._feed.sense(self.sensor, run)

    def _take(self, record: Frame) -> None:
        if self._duration_reached or self.is_finishing:
            return
        record.sensor = self._name or None
        self._held.append(record)
        # Input that never fills a frame is refused, and must then have replaced no output.
        self._is_accepted |= record.unknown_reason != "cut_short" or len(self._held) >= QUEUE_RECORDS
        if not self._is_accepted:
            return
        # The last record of a file waits for the signals that end with it.
        self._hand_on(len(self._held) - self._feed.is_file)
        # A sweep goes on until it has an answer.
        if record.elapsed_end_s >= self._duration_s and record.unknown_reason != "learning":
            self._duration_reached = True

    def _hand_on(self, count: int) -> None:
        records, self._held = self._held[:count], self._held[count:]
        for record in records:
            self.totals(record)
            self._delivery(record)

    def _hand_on_last(self) -> None:
        if self._feed.is_file and self._is_accepted and self._held:
            last = self._held[-1]
            if not self._duration_reached and (ended := self.sensor.last_signals()):
                last.signals = [*(last.signals or ()), *ended]
            self._hand_on(1)
