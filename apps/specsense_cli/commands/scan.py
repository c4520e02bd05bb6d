"""Sense a recording."""

import argparse
import sys

from gnuradio.specsense.core.settings import Settings
from gnuradio.specsense.station.pipeline import Pipeline

from .. import failures, options, outputs, running, summary, views
from ..recording_options import add_recording_arguments, recording_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a recording, or - for standard input")
    options.add_tuning_arguments(parser)
    parser.add_argument(
        "--live",
        action="store_true",
        help="the pipe is a radio's: date it by this machine, and never block it",
    )
    add_recording_arguments(parser)
    options.add_settings(parser, Settings)
    outputs.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.live and args.start_time:
        raise ValueError("--live dates the samples by this machine's clock: leave out --start-time")
    recording, to_stdout = recording_from(args), outputs.logs_to_stdout(args)
    chosen = outputs.outputs_from(args)
    if recording.is_pipe:
        chosen.append(views.live_view(to_stdout))
    elif sys.stderr.isatty():
        chosen.append(views.ProgressBar(recording.sample_count))
    settings = options.settings_from(args, Settings)
    of_signals = not settings.names_bands
    pipeline = Pipeline(
        recording,
        settings,
        chosen,
        name=args.name,
        live=args.live,
        notify=failures.tell,
        on_failure=running.report_failure,
    )
    if recording.is_pipe and not args.live and recording.captures[0].time_ns is None:
        failures.tell("The records are undated. If a radio feeds this pipe, --live dates them.")

    def conclude() -> None:
        if to_stdout:
            sys.stderr.writelines(f"{line}\n" for line in summary.warnings(pipeline.totals))
        else:
            print(summary.resolution_line(pipeline), *summary.summary(pipeline.totals, of_signals), sep="\n")

    running.run_pipeline(pipeline, conclude)
