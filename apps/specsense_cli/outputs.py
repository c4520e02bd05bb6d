"""The options that ask for outputs. Each output states its own, and takes the shared ones by name."""

import argparse
import re
from dataclasses import fields
from typing import Any

from gnuradio.specsense import outputs
from gnuradio.specsense.core.units import parse_seconds
from gnuradio.specsense.outputs import FileOutput, Output

from . import extract_options, options


def _rotation(text: str) -> dict[str, float]:
    if size := re.fullmatch(r"(\d+\.?\d*) ?([kmg])i?b?", text.strip().lower()):
        size_bytes = float(size[1]) * 1000 ** (1 + "kmg".index(size[2]))
        if size_bytes and (text.strip().lower().endswith("b") or size[2] != "m"):  # 5m could be minutes
            return {"rotate_bytes": size_bytes}
    elif parse_seconds(text) >= 1:
        return {"rotate": parse_seconds(text)}
    raise ValueError(f"{text!r} is neither a time of at least 1 s nor a size: write it as 1h, 5min or 100MB")


def add_output_arguments(parser: argparse.ArgumentParser, from_logs: bool = False) -> None:
    add = parser.add_argument_group("outputs").add_argument
    for name, kind in outputs.kinds().items():
        if kind.option and (kind.from_logs or not from_logs):
            flag, metavar, meaning = kind.option
            aliases = ("--out", "-o") if from_logs and flag == "--report" else ()
            add(flag, *aliases, dest=name, metavar=metavar, help=meaning)
    add("--title", metavar="TEXT", help="the title of the report and the picture")
    add(
        "--min-duration",
        type=options.seconds,
        default=0.0,
        metavar="S",
        help="leave signals shorter than this out of events, annotations, summaries, pictures and extracts",
    )
    add(
        "--period",
        type=options.positive_seconds,
        metavar="S",
        help="summarise the results over periods of this length, such as 1min; the log then has one record "
        "per period instead of one per frame",
    )
    add("--overwrite", action="store_true", help="replace output files that already exist")
    add(
        "--append",
        action="store_true",
        help="add to output files that already exist; a report, picture or SigMF file gets a numbered name "
        "instead",
    )
    if from_logs:
        return
    add(
        "--rotate",
        dest="rotation",
        type=options.argument_type(_rotation),
        metavar="S|SIZE",
        help="start a new --jsonl file after this time or size, such as 1h or 100MB",
    )
    add(
        "--spectrum-bins",
        type=options.positive_int,
        metavar="N",
        help="add a spectrum of up to N bins to each record of the log",
    )
    add("--name", metavar="TEXT", help="this sensor's name, as shown in logs, tables and MQTT topics")
    extract_options.add_arguments(parser)


def outputs_from(args: argparse.Namespace) -> list[Output]:
    values: dict[str, Any] = vars(args) | (vars(args).get("rotation") or {})
    chosen = []
    for name, kind in outputs.kinds().items():
        if values.get(name) is not None:
            shared = {each.name: values[each.name] for each in fields(kind) if each.name in values}  # type: ignore[arg-type]
            chosen.append(kind(values[name], **shared))  # type: ignore[call-arg]
    extract_options.check(values)
    if values.get("rotation") and not values["Log"]:
        raise ValueError("--rotate is for a log on disk: give --jsonl FILE")
    if values.get("append") and not any(isinstance(each, FileOutput) and each.path for each in chosen):
        raise ValueError("--append is for outputs on disk: give --jsonl FILE or another output file")
    return chosen


def logs_to_stdout(args: argparse.Namespace) -> bool:
    return args.Log == "-"
