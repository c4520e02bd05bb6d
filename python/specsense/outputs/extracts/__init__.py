"""Each transmission as a SigMF recording of its own."""

import math
from dataclasses import dataclass

import numpy as np

from ...analysis.signals import SignalLedger
from ...core.records import Frame, Signal
from ...core.units import counted
from ...sensing.extraction.burst import Burst
from ...sensing.extraction.choice import Choice, Range, SpanCheck
from ...sensing.extraction.cutter import DEFAULT_MARGIN_S, END_NEWS_S, START_NEWS_S, Cutter, check_margin
from ...sensing.extraction.filters import (
    RATE_PER_BANDWIDTH,
    Passband,
    check_out_rate,
    cut_width_hz,
    passband_for,
)
from ...sensing.extraction.history import SampleHistory
from ...sensing.extraction.history_sink import history_sink
from ..base import Context, FileOutput, Option
from .burst_file import DATATYPES, BurstFile
from .folder import Folder

LIVE_QUOTA_BYTES = 1e9
# rtl_433 is made for 250 kS/s, and takes no pulse of under 10 samples. It spends 1,024 on the noise floor.
DECODER_RATE_HZ, DECODER_RATE_PER_BANDWIDTH, DECODER_LEAD_SAMPLES = 250e3, 12, 1200
LONGEST_LEAD_S = 0.1
LONGEST_PACKET_S = 1.0  # A sensor's, with its repeats
# A signal that is still on is cut this far behind, so that packets are cut with their final measurements.
DELAY_S, DELAY_FRAMES = LONGEST_PACKET_S + END_NEWS_S, 8
# That, and what the news of a start takes. Those are a few frames, if frames are long.
HISTORY_S, HISTORY_FRAMES = DELAY_S + START_NEWS_S, 16


@dataclass(eq=False, kw_only=True)
class Extracts(FileOutput):
    """`path` is a folder. Each range is (low, high), in Hz or seconds. docs/extracting.md has the rest."""

    option = Option("--extract", "DIR", "save each transmission's IQ samples in DIR, as a SigMF recording")

    freq_range: Range | None = None
    width_range: Range | None = None
    length_range: Range | None = None
    min_duration: float = 0
    out_rate: float | None = None
    margin: float | None = None
    datatype: str = "cf32"
    quota_bytes: float | None = None

    def __post_init__(self) -> None:
        if self.path in ("", "-"):
            raise ValueError("the transmissions go to files of their own: name a folder")
        super().__post_init__()
        self._choice = Choice.of(self.freq_range, self.width_range, self.length_range)
        if self.min_duration:
            shortest_s, longest_s = self._choice.length_s
            length_s = max(shortest_s, self.min_duration), longest_s
            self._choice = Choice.of(self.freq_range, self.width_range, length_s)
        check_margin(self.margin or 0)
        if self.datatype not in DATATYPES:
            raise ValueError(f"cannot extract as {self.datatype!r}: use {' or '.join(DATATYPES)}")
        if self.quota_bytes is not None and not self.quota_bytes > 0:
            raise ValueError(f"the quota is {self.quota_bytes} bytes: give a positive number")

    def check(self, context: Context) -> None:
        if not context.stream:
            raise ValueError("--extract needs samples: give a recording or a radio")
        if context.stream.is_swept:
            raise ValueError(
                "a sweep captures only a moment of each transmission, so there is nothing to extract: find "
                "the frequency with --sweep, and then give --freq with --extract"
            )
        check_out_rate(self.out_rate, context.stream.rate_hz)
        is_endless = not context.recording or context.recording.is_pipe
        quota_bytes = self.quota_bytes or (LIVE_QUOTA_BYTES if is_endless else math.inf)
        self._folder = Folder(self.path, quota_bytes, context.notify)
        self._folder.reserve(context.targets, self.append, self.overwrite)

    def open(self, context: Context) -> None:
        stream, self._context = context.stream, context
        assert stream
        frame_s = stream.frame_samples / stream.rate_hz
        kept_s = max(HISTORY_S, HISTORY_FRAMES * frame_s) + (self.margin or 0)
        self._delay_s = max(DELAY_S, DELAY_FRAMES * frame_s)
        self._history = SampleHistory(stream.format, stream.rate_hz, kept_s, 0, context.live, frame_s)
        self.sample_sink = history_sink(self._history)
        self._cutter = Cutter(
            self._history,
            self._take,
            self._lose,
            self._passband,
            self._margin_s,
            self._choice,
            warn=self._warn,
        )
        self._check_span = SpanCheck(self._choice.center_hz, self._warn)
        self._ledger = SignalLedger(self._cutter.hear)
        self._files: dict[Burst, BurstFile] = {}
        self._sensed = self._written = self._lost = 0

    def _passband(self, signal: Signal) -> Passband:
        """A long signal is no sensor's packet, and rtl_433's rate would only fill the disk."""
        if self.out_rate or signal.is_open or signal.duration_s > LONGEST_PACKET_S:
            return passband_for(signal, self.out_rate)
        roomy_hz = min(DECODER_RATE_HZ, DECODER_RATE_PER_BANDWIDTH * signal.bandwidth_hz)
        return passband_for(signal, max(RATE_PER_BANDWIDTH * cut_width_hz(signal), roomy_hz))

    def _margin_s(self, passband: Passband) -> float:
        if self.margin is not None:
            return self.margin
        return min(max(DEFAULT_MARGIN_S, DECODER_LEAD_SAMPLES / passband.rate_hz), LONGEST_LEAD_S)

    def write(self, record: Frame) -> None:
        try:
            self._follow(record)
        except BaseException:
            self._history.set_reader(False)
            raise

    def _follow(self, record: Frame) -> None:
        if not self._sensed:
            self._folder.prepare()
            self._check_span(record.center_hz, record.rate_hz)
        if record.sample_start > self._sensed:  # Records were missed, and with them perhaps a signal's end
            self._ledger.close()
        for signal in record.signals or ():
            if signal.phase != "end":
                self._cutter.hear(signal)
        self._ledger(record)
        self._sensed = record.sample_start + record.sample_count
        self._history.wait_beyond(self._sensed - 1)
        self._history.date_by(record)
        self._cutter.advance(self._sensed - round(self._delay_s * record.rate_hz))
        self._history.move_on(self._sensed)

    def _take(self, burst: Burst, samples: np.ndarray, is_last: bool) -> None:
        if burst not in self._files:
            self._files[burst] = BurstFile(self._folder, burst, self.datatype, self._context)
        self._files[burst].write(samples)
        if is_last:
            self._written += bool(self._files.pop(burst).finish())

    def _warn(self, message: str) -> None:
        self._context.notify(f"{self}: {message}.")

    def _lose(self, message: str) -> None:
        if not self._lost:
            self._context.notify(f"Extracting has fallen behind: {message}.")
        self._lost += 1

    def close(self) -> None:
        if not self._sensed:
            return
        self._ledger.close()
        self._cutter.finish()
        summary = f"Extracted {counted(self._written, 'recording')} to {self.path}."
        if self._folder.refused:
            summary += f" Because of the quota, {self._folder.refused} were left out or cut short."
        if self._cutter.too_wide:
            summary += f" The rate was too low for the width of {counted(self._cutter.too_wide, 'signal')}."
        if self._lost:
            summary += f" Samples were lost {counted(self._lost, 'time')}, since extracting fell behind."
        self._context.notify(summary)
