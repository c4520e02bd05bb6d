"""The files and services that `scan`, `live` and `report` write to."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from gnuradio.specsense.core.units import parse_seconds
from gnuradio.specsense.outputs.jsonl import JsonlWriter
from gnuradio.specsense.runtime.sinks import Record
from gnuradio.specsense.specsense_python import MAX_FFT_SIZE

from . import mqtt_output, options

if TYPE_CHECKING:
    from gnuradio.specsense.outputs.products import Wanted
    from gnuradio.specsense.sources.files.recording import Recording

Consumer = Callable[[Record], object]

SURVEY_OUTPUTS = ("report", "stats", "events", "rtl_power")
SPECTRUM_BINS = 1024


def _rotation(text: str) -> tuple[float, float]:
    """Seconds and bytes, of which one is 0."""
    if size := re.fullmatch(r"(\d+\.?\d*) ?([kmg])i?b?", text.strip().lower()):
        limits = 0.0, float(size[1]) * 1000 ** (1 + "kmg".index(size[2]))
        if limits[1] and (text.strip().lower().endswith("b") or size[2] != "m"):  # 5m could be minutes
            return limits
    elif parse_seconds(text) >= 1:
        return parse_seconds(text), 0
    raise ValueError(f"{text!r} is neither a second or more nor a size: write it as 1h, 5min or 100MB")


def add_survey_arguments(parser: argparse.ArgumentParser, *report_aliases: str) -> None:
    add = parser.add_argument_group("survey").add_argument
    add("--report", *report_aliases, metavar="FILE.html", help="one page with pictures and a channel table")
    add("--title", metavar="TEXT", help="of the report")
    add("--stats", metavar="FILE.csv", help="statistics for each channel")
    add("--events", metavar="FILE.csv", help="one row for each transmission")
    add("--min-duration", type=options.seconds, default=0.0, metavar="S", help="leave out shorter events")
    add("--rtl-power", metavar="FILE", help="the spectrum each second or period, as rtl_power writes it")
    add("--period", type=options.positive_seconds, metavar="S", help="one summary a period, as in 1min")
    options.add_overwrite_argument(parser)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add("--jsonl", metavar="FILE|-", help="one record a frame; .gz compresses; - is standard output, alone")
    add("--append", action="store_true", help="add to the log if it exists")
    add("--rotate", type=options.argument_type(_rotation), metavar="S|SIZE", help="in parts, of 1h or 100MB")
    add("--spectrum-bins", type=options.positive_int, metavar="N", help="put a spectrum in the log too")
    add("--sigmf", metavar="FILE", help="transmissions as SigMF annotations")
    add("--mqtt", metavar="URL", help="publish state changes and summaries to a broker")
    add("--name", metavar="TEXT", help="this sensor's name, in logs, tables and MQTT topics")
    add_survey_arguments(parser)


def spectrum_bins(args: argparse.Namespace) -> int:
    """How fine a spectrum the outputs need in each record; 0 for none."""
    return min(args.spectrum_bins or 0, MAX_FFT_SIZE) or SPECTRUM_BINS * bool(args.report or args.rtl_power)


def _identity(path: str | os.PathLike[str]) -> object:
    """The same for every name and link of a file."""
    if os.path.exists(path):
        return os.stat(path).st_dev, os.stat(path).st_ino
    return os.path.realpath(path)


def check_targets(targets: dict[str, bool], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Each target's value says whether it may exist. No option lets one be an input."""
    taken = {_identity(path): "an input" for path in inputs if os.path.isfile(path)}
    for name, may_exist in targets.items():
        path = Path(name)
        if path.exists() and not path.is_file() and not path.is_dir():  # A device or a pipe
            continue
        if _identity(path) in taken:
            raise ValueError(f"{name} is {taken[_identity(path)]} too: name another file")
        taken[_identity(path)] = "another output"
        options.check_target(path, may_exist or (path.is_file() and not path.stat().st_size))
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"{name} cannot be written: check its permissions, or name another file")


def survey_targets(args: argparse.Namespace) -> dict[str, bool]:
    names = [name for option in SURVEY_OUTPUTS if (name := getattr(args, option))]
    if "-" in (*names, getattr(args, "sigmf", None)):
        raise ValueError("only --jsonl writes to standard output: name a file")
    if len(set(names)) < len(names) or getattr(args, "jsonl", None) in names:
        raise ValueError("two outputs have the same name: give each its own")
    return dict.fromkeys(names, args.overwrite)


def wanted_survey(args: argparse.Namespace) -> "Wanted":
    from gnuradio.specsense.outputs.products import Wanted

    files = {option: getattr(args, option) for option in SURVEY_OUTPUTS}
    return Wanted(**files, period_s=args.period, min_duration_s=args.min_duration, title=args.title)


def _log_target(args: argparse.Namespace) -> dict[str, bool]:
    if args.jsonl in (None, "-"):
        if args.append or args.rotate:
            raise ValueError("--append and --rotate are for a log on disk: give --jsonl FILE")
        return {}
    if args.jsonl.lower().endswith((".xz", ".bz2", ".zst", ".zip")):
        raise ValueError(f"{args.jsonl} cannot be compressed that way: end its name in .gz")
    may_exist = args.append or args.overwrite or bool(args.rotate)
    if not may_exist and os.path.isfile(args.jsonl) and os.path.getsize(args.jsonl):
        raise ValueError(f"{args.jsonl} exists: give --append or --overwrite, or name another file")
    return {args.jsonl: may_exist}


def open_outputs(
    args: argparse.Namespace, stack: ExitStack, recording: "Recording | None" = None
) -> list[Consumer]:
    """Functions that take each record. Closing the stack finishes their files, whatever ended the run.

    No file is touched until all have been checked.
    """
    inputs = [*filter(None, (args.plan, args.baseline, args.model)), *(recording.files if recording else ())]
    if recording and not recording.path:
        inputs.append("/dev/stdin")
    targets = survey_targets(args) | _log_target(args)
    annotations = None
    if args.sigmf:
        from gnuradio.specsense.outputs.sigmf.annotation_file import AnnotationFile

        annotations = AnnotationFile(args.sigmf, recording, args.overwrite)
        own = annotations.in_place
        check_targets({str(annotations.path): args.overwrite or own}, [] if own else inputs)
        if any(_identity(name) in map(_identity, annotations.paths) for name in targets):
            raise ValueError("two outputs have the same name: give each its own")
    check_targets(targets, inputs)

    if annotations and annotations.path != Path(args.sigmf):
        print(f"Annotations go to {annotations.path}.", file=sys.stderr)
    consumers: list[Consumer] = []
    if args.mqtt:
        consumers.append(stack.enter_context(mqtt_output.publishing(args)))
    if annotations or any(getattr(args, option) for option in SURVEY_OUTPUTS):
        from gnuradio.specsense.outputs.products import Products

        wanted = wanted_survey(args)
        wanted.annotations = annotations
        consumers.append(stack.enter_context(closing(Products(wanted, args.name or ""))))
    if args.jsonl:
        rotate_s, rotate_bytes = args.rotate or (0, 0)
        log = JsonlWriter(
            args.jsonl, args.append, args.period, rotate_s, rotate_bytes, args.name, bool(args.spectrum_bins)
        )
        consumers.insert(0, stack.enter_context(closing(log)))
    return consumers
