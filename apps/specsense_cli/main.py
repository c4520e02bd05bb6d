"""Picks the command, and turns every failure into a short message and an exit status."""

import argparse
import gc
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

# Only the chosen command is imported, so the summaries stand here.
COMMANDS = {
    "demo": "Simulate a busy band, sense it, and show the result against the truth",
    "scan": "Sense a recording",
    "live": "Sense from a radio",
    "baseline": "Save a receiver's own floor and spurs",
    "report": "Occupancy statistics and an HTML report from logs",
    "simulate": "Write a simulated scene as SigMF, with its true annotations",
    "train": "Fit a network, or fine-tune the shipped one",
    "export": "Calibrate a trained network and write it as an .onnx model",
    "evaluate": "Score a model beside the energy detector",
    "reproduce": "Run the experiments of the two papers",
    "grc": "Open GNU Radio Companion with these blocks in it",
    "doctor": "Say what is wrong with an installation, and how to mend it",
}
TRAINING_MODULES = ("torch", "onnx", "onnxscript")
BAD_INPUT = (ValueError, FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        # So that "--freq -100k" and "--ignore -5k:5k" are values, not options.
        self._negative_number_matcher = re.compile(r"^-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="specsense", description="Tell which radio channels are in use.")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary + ".")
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


def _explain(error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name in TRAINING_MODULES:
        return "this command needs PyTorch: run `pip install '.[train]'` in the project's folder"
    if isinstance(error, ImportError):
        return f"{error}: run `specsense doctor`"
    if isinstance(error, BrokenPipeError):
        return "the program that was reading the output has closed it"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, ValueError | RuntimeError | OSError) else repr(error)


def _settle_stdout() -> None:
    """What cannot be written would fail again at exit, with Python's own message and status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: list[str] | None = None) -> int:
    # GNU Radio logs to standard output, where the records go. Blocks' errors come through us.
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
    os.environ.setdefault("GR_CONF_LOG_LOG_LEVEL", "off")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 (a service may start with it closed)
    try:
        with _never_collected():
            args = _parse(sys.argv[1:] if argv is None else argv)
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("SPECSENSE_TRACEBACK"):
            raise
        _settle_stdout()
        print(f"specsense: {_explain(error)}", file=sys.stderr)
        return 2 if isinstance(error, BAD_INPUT) else 1
    return 0
