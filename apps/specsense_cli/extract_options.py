"""The options that go with --extract. Each is stored under the name of a keyword of `Extracts`."""

import argparse
from typing import Any

from gnuradio.specsense.core import units

from . import options

_hz_limits = options.argument_type(units.parse_limits(units.parse_hz))
_seconds_limits = options.argument_type(units.parse_limits(units.parse_seconds))
_size = options.argument_type(units.positive(units.parse_bytes))

# Each has its keyword, its type, its placeholder and its help.
_OPTIONS: dict[str, tuple[str, Any, str, str]] = {
    "--extract-freq": ("freq_range", _hz_limits, "LOW:HIGH", "only those centred there, as in 433M:435M"),
    "--extract-width": (
        "width_range",
        _hz_limits,
        "LOW:HIGH",
        "only those that wide, as in 10k:200k or :25k",
    ),
    "--extract-length": ("length_range", _seconds_limits, "LOW:HIGH", "only those that long, as in 5ms:1s"),
    "--extract-rate": (
        "out_rate",
        options.positive_hz,
        "HZ",
        "this rate, or the next that divides the input's; wider signals lose their edges",
    ),
    "--extract-margin": ("margin", options.seconds, "S", "time kept before and after each"),
    "--extract-format": ("datatype", str, "cf32|cu8", "cf32 keeps the level; cu8 is scaled, for rtl_433"),
    "--extract-quota": ("quota_bytes", _size, "SIZE", "the most in DIR; default for a radio or a pipe: 1GB"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --extract").add_argument
    for flag, (keyword, parse, metavar, meaning) in _OPTIONS.items():
        add(flag, dest=keyword, type=parse, metavar=metavar, help=meaning, default=argparse.SUPPRESS)


def check(values: dict[str, Any]) -> None:
    for flag, (keyword, *_) in _OPTIONS.items():
        if keyword in values and values["Extracts"] is None:
            raise ValueError(f"{flag} goes with --extract: give --extract DIR too")
