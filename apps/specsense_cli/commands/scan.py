"""Sense a recording, or a log of rtl_power, soapy_power or hackrf_sweep."""

import argparse
import sys

from gnuradio.specsense.core.settings import Settings
from gnuradio.specsense.core.units import counted, format_hz
from gnuradio.specsense.sources.sweep_logs.log import SweepLog, is_sweep_log
from gnuradio.specsense.station.pipeline import Pipeline

from .. import failures, options, outputs, running, summary, views
from ..recording_options import add_recording_arguments, recording_from, sweep_log_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        help="an IQ recording, a log from rtl_power, soapy_power or hackrf_sweep, or - for standard input",
    )
    options.add_tuning_arguments(parser)
    parser.add_argument(
        "--live",
        action="store_true",
        help="standard input comes from a running radio: take timestamps from this machine's clock, and "
        "drop frames rather than block the pipe",
    )
    add_recording_arguments(parser, takes_logs=True)
    options.add_settings(parser, Settings)
    outputs.add_output_arguments(parser)


def _log_resolution_line(pipeline: Pipeline) -> str:
    sensor = pipeline.sensor
    return (
        f"Resolution: {format_hz(sensor.bins.bin_hz, 4)} per bin; the noise varies like an average of "
        f"{counted(round(sensor.averages), 'FFT')}. False-alarm rate: {pipeline.settings.pfa:g} per band "
        "per sweep."
    )


def run(args: argparse.Namespace) -> None:
    if args.live and args.start_time:
        raise ValueError("--live takes timestamps from this machine's clock: leave out --start-time")
    source = sweep_log_from(args) if is_sweep_log(args.file, args.format) else recording_from(args)
    recording = None if isinstance(source, SweepLog) else source
    chosen, to_stdout = outputs.outputs_from(args), outputs.logs_to_stdout(args)
    if source.is_pipe:
        chosen.append(views.live_view(to_stdout))
    elif sys.stderr.isatty():
        chosen.append(views.ProgressBar(recording.sample_count if recording else None))
    settings = options.settings_from(args, Settings)
    of_signals = not settings.names_bands
    pipeline = Pipeline(
        source,
        settings,
        chosen,
        name=args.name,
        live=args.live,
        notify=failures.tell,
        on_failure=running.report_failure,
    )
    if recording and recording.is_pipe and not args.live and recording.captures[0].time_ns is None:
        failures.tell("The records have no timestamps. If a radio feeds this pipe, give --live to add them.")

    def conclude() -> None:
        if to_stdout:
            sys.stderr.writelines(f"{line}\n" for line in summary.warnings(pipeline.totals))
            return
        if recording:
            print(summary.resolution_line(pipeline))
        elif pipeline.totals.frames:
            print(_log_resolution_line(pipeline))
        print(*summary.summary(pipeline.totals, of_signals), sep="\n")

    running.run_pipeline(pipeline, conclude)
