"""The options that say how to sense, shared by the commands that do."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from gnuradio.specsense.core import units
from gnuradio.specsense.core.settings import Settings, values_for
from gnuradio.specsense.core.targets import Targets, check_writable

Value = TypeVar("Value")


def argument_type(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """Lets the parser's own message through, which argparse would replace."""

    def parse_argument(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            if str(error).startswith(("invalid literal", "could not convert")):  # From int or float
                raise argparse.ArgumentTypeError(f"{text!r} is not a valid number for this option") from None
            raise argparse.ArgumentTypeError(str(error)) from None

    return parse_argument


hz = argument_type(units.parse_hz)
seconds = argument_type(units.parse_seconds)
positive_hz = argument_type(units.positive(units.parse_hz))
positive_seconds = argument_type(units.positive(units.parse_seconds))
positive_int = argument_type(units.positive(int))


def add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rate", type=positive_hz, metavar="HZ", help="the sample rate, such as 2.4e6, 2.4M or 2.4MHz"
    )
    parser.add_argument("--freq", type=hz, metavar="HZ", help="the centre frequency, such as 433.92M")


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings], leave_out: str = "") -> None:
    """An option for each setting that states one."""
    groups: dict[str, Any] = {}
    for setting in fields(kind):
        if not (option := setting.metadata.get("option")) or setting.name == leave_out:
            continue
        if option.group not in groups:
            groups[option.group] = parser.add_argument_group(option.group)
        how: dict[str, Any] = {"action": "store_true"}
        if option.parse:
            how = {"type": argument_type(option.parse), "metavar": option.metavar, "default": setting.default}
        if setting.default == ():
            how |= {"action": "append", "default": []}
        groups[option.group].add_argument(f"--{setting.name.replace('_', '-')}", help=option.help, **how)


def settings_from(args: argparse.Namespace, kind: type[Settings]) -> Settings:
    if args.channel_anchor and (args.plan or not args.channel_width):
        raise ValueError(
            "--channel-anchor positions a grid of channels: give --channel-width too, and no --plan"
        )
    if args.bands is not None and (args.channel_width or args.plan):
        raise ValueError("--bands divides the span equally: leave out --channel-width and --plan")
    if args.recorded_gain is not None and "device" in args:
        raise ValueError("--recorded-gain is for recordings: set a radio's gain with --gain")
    # The spectrum is asked for by the outputs that need it.
    return kind(**values_for(kind, vars(args) | {"spectrum_bins": 0}))


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the output file if it already exists"
    )


@contextmanager
def reserved(path: Path, overwrite: bool) -> Iterator[None]:
    """Refuses before the work, not after it, and keeps other runs from the file meanwhile."""
    with Targets() as targets:
        targets.reserve(path, may_exist=overwrite)
        yield


def check_picture(path: Path) -> None:
    from matplotlib.backend_bases import FigureCanvasBase

    check_writable(path)
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise ValueError(f"{path} is not the name of a picture file: end it in .png, .svg or .pdf")
