"""The options that say how to sense, shared by the commands that do."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from gnuradio.specsense.core import units
from gnuradio.specsense.sensing.model import DEFAULT_PROVIDER

Value = TypeVar("Value")


def argument_type(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """Lets the parser's own message through, which argparse would replace."""

    def parse_argument(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_argument


def _positive(parse: Callable[[str], float]) -> Callable[[str], float]:
    def parse_positive(text: str) -> float:
        if parse(text) <= 0:
            raise ValueError(f"{text!r} must be above zero")
        return parse(text)

    return argument_type(parse_positive)


hz = argument_type(units.parse_hz)
seconds = argument_type(units.parse_seconds)
range_hz = argument_type(units.parse_range_hz)
positive_hz = _positive(units.parse_hz)
positive_seconds = _positive(units.parse_seconds)
positive_int = _positive(int)


def add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rate", type=positive_hz, metavar="HZ", help="sample rate, as 2.4e6, 2.4M or 2.4MHz"
    )
    parser.add_argument("--freq", type=hz, metavar="HZ", help="centre frequency")


def add_sensing_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("bands")
    plans = group.add_mutually_exclusive_group()
    plans.add_argument("--bands", type=int, metavar="N", help="equal bands over the span (default 16)")
    group.add_argument("--channel-width", type=positive_hz, metavar="HZ", help="a raster of channels")
    plans.add_argument("--plan", metavar="NAME|FILE.csv", help="named channels")
    add = group.add_argument
    add("--channel-anchor", type=hz, default=0.0, metavar="HZ", help="the centre of one channel (default 0)")
    add("--ignore", type=range_hz, action="append", default=[], metavar="LOW:HIGH", help="report as unknown")

    add = parser.add_argument_group("detection").add_argument
    add(
        "--pfa", type=float, default=1e-3, metavar="P", help="false alarms per band per frame (default 0.001)"
    )
    add("--integration", type=positive_seconds, metavar="S", help="time per decision (default 10ms)")
    add("--fft-size", type=positive_int, metavar="N", help="default: from the narrowest band")
    add("--model", metavar="FILE|NAME", help="an .onnx file, or field (default), energy or paper")
    add("--provider", default=DEFAULT_PROVIDER, metavar="NAME", help="ONNX Runtime's execution provider")
    add("--baseline", metavar="FILE", help="the receiver's floor and spurs, from `specsense baseline`")
    add("--fixed-gain", action="store_true", help="a rise of the whole span is a signal, not a gain step")
    add("--on-hold", type=seconds, default=0.0, metavar="S", help="time before a band is reported busy")
    add("--off-hold", type=seconds, default=0.0, metavar="S", help="time for which it then stays busy")


def sensor_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments of `specsense.sensor`."""
    if args.channel_anchor and not args.channel_width:
        raise ValueError("--channel-anchor places a raster: give --channel-width too")
    names = "bands channel_width channel_anchor plan ignore pfa integration fft_size model provider"
    names += " baseline fixed_gain on_hold off_hold"
    # A reader of standard output, such as a pager, may pause for as long as it likes.
    return {name: getattr(args, name) for name in names.split()} | {"stall_limit": 0}


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace an output file that exists")


def check_target(path: Path, overwrite: bool) -> None:
    """Refuse before the work, not after it."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a file")
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} to write {path.name} in")
    if path.is_file() and not overwrite:
        raise ValueError(f"{path} exists: name another file, or give --overwrite")


def check_picture(path: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    check_target(path, overwrite=True)
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path} is not a picture's name: end it in .png, .svg or .pdf")
