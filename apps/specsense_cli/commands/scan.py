"""Sense a recording."""

import argparse
import os
import sys
from contextlib import ExitStack, suppress
from typing import Any

from gnuradio import gr, specsense
from gnuradio.specsense.analysis.totals import Totals
from gnuradio.specsense.core.plans import narrowest_hz
from gnuradio.specsense.core.resolution import choose_fft_size, whole_ffts_samples
from gnuradio.specsense.core.units import format_seconds
from gnuradio.specsense.sources.files.recording import Recording

from .. import live_view, options, outputs, summary
from ..recording_options import add_recording_arguments, recording_from
from ..runner import OutputStack, run_flowgraph

FILE_BUFFER_SAMPLES = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a recording, or - for standard input")
    options.add_tuning_arguments(parser)
    parser.add_argument(
        "--live",
        action="store_true",
        help="the pipe is a radio's: date it by this machine, and never block it",
    )
    add_recording_arguments(parser)
    options.add_sensing_arguments(parser)
    outputs.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    recording = recording_from(args)
    is_pipe = recording.is_pipe
    if args.live and (not is_pipe or args.start_time):
        raise ValueError("--live is for samples that a radio is piping in now: give - and no --start-time")
    if is_pipe and not args.live and recording.captures[0].time_ns is None:
        print("The records are undated. If a radio feeds this pipe, --live dates them.", file=sys.stderr)
    sensor = _make_sensor(args, recording)
    name = args.file if recording.path else "standard input"
    too_short = ValueError(
        f"{name} is shorter than one frame of {sensor.frame_samples} samples "
        f"({format_seconds(sensor.frame_samples / recording.rate_hz)}): use a shorter --integration"
    )
    if recording.sample_count is not None and recording.sample_count < sensor.frame_samples:
        raise too_short
    resolution = summary.resolution_line(sensor.frame_samples, sensor.fft_size, recording.rate_hz, args.pfa)
    frame_samples = sensor.frame_samples
    totals = Totals()
    with OutputStack() as stack:
        consumers = [totals, *outputs.open_outputs(args, stack, recording)]
        if is_pipe:
            view = live_view.open_view(stack, records_on_stdout=args.jsonl == "-")
            consumers.append(view)
            show = view.show
        else:
            show = stack.enter_context(_Progress(totals, recording.sample_count)).show
        sink = specsense.record_sink(*consumers)
        top = gr.top_block()
        source = recording.source()
        if not is_pipe:
            _favour_throughput(source)
        top.connect(source, sensor)
        top.msg_connect(sensor, "occupancy", sink, "in")
        stopped = run_flowgraph(top, source, sink, sensor, tick=show)
        del top, source, sink, sensor  # Their buffers make room for the report
        if not stopped and totals.frames == totals.unknown_reasons["cut_short"]:
            raise too_short
    if args.jsonl == "-":
        sys.stderr.writelines(f"{line}\n" for line in summary.warnings(totals))
    else:
        print(resolution)
        print(*summary.summary(totals), sep="\n")
    done = totals.last["sample_start"] + totals.last["sample_count"] if totals.last else 0
    # A pipe has no other end. For a file, status 0 would let `scan FILE && rm FILE` go on.
    if stopped and recording.sample_count and recording.sample_count - done >= frame_samples:
        share = 100 * done // recording.sample_count
        raise RuntimeError(f"stopped after {share}% of {name}: the outputs cover only that part")


def _make_sensor(args: argparse.Namespace, recording: Recording) -> Any:
    """Unless the frame's length was given, a file shorter than the default frame is one frame."""
    rate_hz, count = recording.rate_hz, recording.sample_count
    settings = options.sensor_options(args)
    settings.update(format=recording.format, live=args.live, spectrum_bins=outputs.spectrum_bins(args))
    sensor = specsense.sensor(rate_hz, recording.center_hz, **settings)
    if args.integration or count is None or count >= sensor.frame_samples:
        return sensor
    model = sensor.model
    fft_size = args.fft_size or model.metadata["fft_size"]
    if args.fft_size:
        advice = "use a smaller --fft-size"
    elif fft_size:
        advice = f"model {model.name!r} takes no smaller one"
    else:
        fft_size = choose_fft_size(rate_hz, narrowest_hz(sensor.plan, rate_hz, [recording.center_hz]), count / rate_hz)
        advice = "use wider bands, or a longer recording"
    if count < fft_size:
        raise ValueError(
            f"{args.file} is shorter than one frame: it has {count} samples, "
            f"and one FFT takes {fft_size}; {advice}"
        )
    frame_samples = whole_ffts_samples(count, fft_size, model.metadata["overlap"])
    settings.update(model=model, fft_size=fft_size, integration=frame_samples / rate_hz)
    return specsense.sensor(rate_hz, recording.center_hz, **settings)


def _favour_throughput(source: gr.block) -> None:
    """A file is in no hurry, so its blocks take long turns, and one that wakes interrupts no other."""
    source.set_min_output_buffer(0, FILE_BUFFER_SAMPLES)
    if os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # A sandbox may refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


class _Progress(ExitStack):
    def __init__(self, totals: Totals, sample_count: int | None) -> None:
        super().__init__()
        self._totals = totals
        self._bar = None
        if sys.stderr.isatty():
            from tqdm import tqdm

            self._bar = self.enter_context(tqdm(total=sample_count, unit="S", unit_scale=True, leave=False))

    def show(self) -> None:
        if self._bar is not None and self._totals.last:
            self._bar.update(self._totals.last["sample_start"] - self._bar.n)
