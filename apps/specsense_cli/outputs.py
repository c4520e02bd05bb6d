"""The files and services that `scan` and `live` write their records to."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack, closing

from gnuradio.specsense.sinks.jsonl import JsonlWriter
from gnuradio.specsense.sinks.records import Record

Consumer = Callable[[Record], object]


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("outputs").add_argument
    add("--jsonl", metavar="FILE|-", help="one record a frame; with -, nothing else goes to standard output")


def spectrum_bins(args: argparse.Namespace) -> int:
    """How fine a spectrum the outputs need in each record; 0 for none."""
    return 0


def open_outputs(args: argparse.Namespace, stack: ExitStack) -> list[Consumer]:
    """Functions that take each record. Closing the stack finishes their files."""
    consumers: list[Consumer] = []
    if args.jsonl:
        consumers.append(stack.enter_context(closing(JsonlWriter(args.jsonl))))
    return consumers
