"""What a pipeline must know of a source, and a recording as one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from gnuradio import gr

from ..analysis.totals import Totals
from ..core.plans import narrowest_hz
from ..core.records import Frame
from ..core.resolution import choose_fft_size, whole_ffts_samples
from ..core.settings import Settings
from ..core.sweep_settings import SweepSettings
from ..core.units import format_seconds
from ..outputs.base import Output, SampleStream
from ..runtime.running import run_flowgraph
from ..runtime.sinks import typed_sink
from ..sensing.sensor import sensor
from ..sources.files.recording import Recording

FILE_BUFFER_SAMPLES = 1 << 20
FILE_BATCH_RECORDS = 64
# A reader of standard output, such as a pager, may pause for as long as it likes.
NO_STALL_LIMIT = 0


class Sensing(NamedTuple):
    """What a pipeline gives a feed for the run."""

    take: Callable[[Frame], object]
    taps: list[Any]  # Blocks that get the same samples as the sensor
    is_over: Callable[[], bool]  # To be called every `tick_s`
    tick_s: float
    stop_waiting: Callable[[], object]  # After it, `take` waits for no output
    notify: Callable[[str], object]


class Feed:
    recording: Recording | None = None
    live: bool
    rate_hz: float
    batch_records = 1
    _sweeps = False
    _sources: Sequence[Any] = ()

    @property
    def is_file(self) -> bool:
        return self.recording is not None and not self.recording.is_pipe

    def files(self) -> list[Any]:
        """Those that no output may replace."""
        return []

    def check_outputs(self, outputs: Sequence[Output]) -> None:
        """Raises ValueError for one that this source cannot serve."""

    def make_sensor(self, settings: Settings) -> Any:
        raise NotImplementedError

    def resolution(self, sensing: Any) -> tuple[int, int]:
        """The sensor's FFT size, and the samples in a frame."""
        return sensing.fft_size, sensing.frame_samples

    def stream(self, frame_samples: int) -> SampleStream | None:
        format = self.recording.format if self.recording else "cf32"
        return SampleStream(format, self.rate_hz, frame_samples, self._sweeps)

    def connect(self, top: gr.top_block, sensing: Any, taps: list[Any]) -> list[Any]:
        """The taps get the same samples as the sensor. Gives the blocks whose `error` ends the run."""
        raise NotImplementedError

    def sense(self, sensing: Any, run: Sensing) -> None:
        """Returns when the source ends, or the run is over."""
        top, sink = gr.top_block(), typed_sink(run.take, name="specsense_pipeline")
        self._sources = self.connect(top, sensing, run.taps)
        top.msg_connect(sensing, "occupancy", sink, "in")
        run_flowgraph(top, *self._sources, *run.taps, sink, sensing, tick=run.is_over, tick_s=run.tick_s)

    @property
    def input_is_damaged(self) -> bool:
        return any(isinstance(each.error, ValueError) for each in self._sources)

    @contextmanager
    def running(self) -> Iterator[None]:
        yield

    def check(self) -> None:
        """Called several times a second. Raises if the source has failed."""

    def check_end(self, totals: Totals, frame_samples: int, stopped: bool) -> None:
        """Raises if the run must not count as a success."""


class RecordingFeed(Feed):
    recording: Recording

    def __init__(self, recording: Recording, live: bool) -> None:
        if live and not recording.is_pipe:
            raise ValueError("--live is for samples that a radio is piping in now: give - as the file")
        self.recording, self.live, self.rate_hz = recording, live, recording.rate_hz
        self.batch_records = 1 if recording.is_pipe else FILE_BATCH_RECORDS
        self._name = recording.path or "standard input"

    def files(self) -> list[Any]:
        return self.recording.files or ["/dev/stdin"]

    def make_sensor(self, settings: Settings) -> sensor:
        """Unless the frame's length was given, a file shorter than the default frame is one frame."""
        if isinstance(settings, SweepSettings):
            raise ValueError("a recording cannot be swept: give a radio, or settings without a sweep")
        sensing, count = self._sensor(settings), self.recording.sample_count
        if count is None or count >= sensing.frame_samples:
            return sensing
        if settings.integration:
            raise self._too_short(sensing.frame_samples)
        model = sensing.model
        fft_size = settings.fft_size or model.metadata["fft_size"]
        if settings.fft_size:
            advice = "use a smaller --fft-size"
        elif fft_size:
            advice = f"model {model.name!r} cannot use a smaller FFT"
        else:
            band_hz = narrowest_hz(sensing.plan, self.rate_hz, [self.recording.center_hz])
            fft_size = choose_fft_size(self.rate_hz, band_hz, count / self.rate_hz)
            advice = "use wider bands, or a longer recording"
        if count < fft_size:
            raise ValueError(
                f"{self._name} is shorter than one frame: it has {count} samples, "
                f"and one FFT takes {fft_size}; {advice}"
            )
        frame_s = whole_ffts_samples(count, fft_size, model.metadata["overlap"]) / self.rate_hz
        return self._sensor(replace(settings, model=model, fft_size=fft_size, integration=frame_s))

    def _sensor(self, settings: Settings) -> sensor:
        recording = self.recording
        sensing = sensor(
            self.rate_hz,
            recording.center_hz,
            format=recording.format,
            live=self.live,
            stall_limit=NO_STALL_LIMIT,
            other_centers={capture.center_hz or 0 for capture in recording.captures},
            **vars(settings),
        )
        sensing.describe(input=recording.name)
        return sensing

    def _too_short(self, frame_samples: int) -> ValueError:
        return ValueError(
            f"{self._name} is shorter than one frame of {frame_samples} samples "
            f"({format_seconds(frame_samples / self.rate_hz)}): use a shorter --integration"
        )

    def connect(self, top: gr.top_block, sensing: Any, taps: list[Any]) -> list[Any]:
        source = self.recording.source()
        if not self.recording.is_pipe:
            source.set_min_output_buffer(0, FILE_BUFFER_SAMPLES)
        for block in (sensing, *taps):
            top.connect(source, block)
        return [source]

    @contextmanager
    def running(self) -> Iterator[None]:
        """A file is in no hurry, so its blocks take long turns, and one that wakes interrupts no other."""
        if self.recording.is_pipe or os.sched_getscheduler(0) != os.SCHED_OTHER:
            yield
            return
        _set_scheduler(os.SCHED_BATCH)
        try:
            yield
        finally:
            _set_scheduler(os.SCHED_OTHER)

    def check_end(self, totals: Totals, frame_samples: int, stopped: bool) -> None:
        if not stopped and not totals.frames:
            raise self._too_short(frame_samples)
        # A pipe has no other end. For a file, success would let `scan FILE && rm FILE` go on.
        if not stopped or self.recording.is_pipe:
            return
        done = totals.last.sample_start + totals.last.sample_count if totals.last else 0
        count = self.recording.sample_count
        if count is None:
            raise RuntimeError(f"stopped before the end of {self._name}: the outputs cover only a part")
        if count - done >= frame_samples:
            raise RuntimeError(
                f"stopped after {100 * done // count}% of {self._name}: the outputs cover only that part"
            )


def _set_scheduler(policy: int) -> None:
    with suppress(OSError):  # A sandbox may refuse
        os.sched_setscheduler(0, policy, os.sched_param(0))
