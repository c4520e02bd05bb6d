"""Picks the command, and turns every failure into a short message and an exit status."""

import argparse
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn, TextIO

from . import failures
from .help_examples import ParserWithExamples

# Only the chosen command is imported, so the summaries stand here.
COMMANDS = {
    "demo": "Simulate a busy band, sense it, and compare the result with the ground truth",
    "scan": "Find the signals and busy channels in a recording or a sweep log",
    "live": "Find signals and busy channels with a radio, at one frequency or in a sweep",
    "monitor": "Run a radio unattended, with a database, alerts and a live web page",
    "hub": "Collect many stations' results from an MQTT broker, and show them on one web page",
    "baseline": "Measure a receiver's own noise floor and spurs, for use with --baseline",
    "calibrate": "Measure a receiver's offset from dBFS to dBm, using a carrier of known power",
    "report": "Make an HTML report and occupancy statistics from logs or a station's database",
    "simulate": "Write a simulated scene, or a data set of them, as annotated SigMF",
    "train": "Train the default network or your own, or fine-tune a model",
    "export": "Calibrate a trained network and write it as an .onnx model",
    "evaluate": "Compare models with each other and with the energy detector",
    "reproduce": "Run the experiments of the two papers",
    "grc": "Open GNU Radio Companion with these blocks in it",
    "doctor": "Check the installation and the radios, and say how to fix any fault",
}


class _StoreOnce(argparse.Action):
    """argparse's own keeps the last of an option that is given twice, and drops the first in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, option: str | None = None) -> None:
        given = vars(namespace).setdefault("_given", set())
        if self.dest in given and self.nargs == "+":
            value = getattr(namespace, self.dest) + value
        elif self.dest in given and value != getattr(namespace, self.dest):
            parser.error(f"{option} is given twice, with different values: give it once")
        given.add(self.dest)
        setattr(namespace, self.dest, value)


class _ShowVersion(argparse.Action):
    def __call__(self, parser: Any, *_: Any) -> None:
        from gnuradio import specsense

        print(f"specsense {specsense.__version__}")
        parser.exit()


class _Parser(ParserWithExamples):
    def __init__(self, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        self.register("action", None, _StoreOnce)
        # So that "--freq -100k" and "--ignore -5k:5k" are values, not options.
        self._negative_number_matcher = re.compile(r"^-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="specsense",
        description="Find out which radio channels are in use.",
        epilog="Run `specsense COMMAND --help` for a command's options and examples.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary + ".")
        subparser.command = name
        if argv[:1] == [name]:
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser.parse_args(argv or ["--help"])


@contextmanager
def _never_collected() -> Iterator[None]:
    """What imports make lasts for ever, and searching it for garbage would stall the flowgraph's threads."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _settle(stream: TextIO) -> None:
    """What cannot be written would fail again at exit, with Python's own message and status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(argv: list[str] | None = None) -> int:
    # GNU Radio logs to standard output, where the records go. Blocks' errors come through us.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "off")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin
    # A service may start with these closed.
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # A name may not be UTF-8, or the terminal not able to show it
        sys.stdout.reconfigure(errors="replace")
    try:
        with _never_collected():
            args = _parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        _settle(sys.stdout)
        if not isinstance(error, failures.AlreadyReported):
            failures.report(error)
        return 2 if isinstance(error, failures.BAD_INPUT) else 1
    finally:
        _settle(sys.stderr)
    return 0
