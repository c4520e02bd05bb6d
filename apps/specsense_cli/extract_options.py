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
    "--extract-freq": (
        "freq_range",
        _hz_limits,
        "LOW:HIGH",
        "extract only transmissions centred in this range, such as 433M:435M",
    ),
    "--extract-width": (
        "width_range",
        _hz_limits,
        "LOW:HIGH",
        "extract only transmissions whose bandwidth is in this range, such as 10k:200k or :25k",
    ),
    "--extract-length": (
        "length_range",
        _seconds_limits,
        "LOW:HIGH",
        "extract only transmissions whose duration is in this range, such as 5ms:1s",
    ),
    "--extract-rate": (
        "out_rate",
        options.positive_hz,
        "HZ",
        "the sample rate of the extracts, rounded up to a rate that divides the input's; a wider signal "
        "loses its edges (default: chosen from each signal's bandwidth)",
    ),
    "--extract-margin": (
        "margin",
        options.seconds,
        "S",
        "the time to keep before and after each transmission",
    ),
    "--extract-format": (
        "datatype",
        str,
        "cf32|cu8",
        "the sample format: cf32 (default) keeps the signal's level; cu8 is rescaled, and suits rtl_433",
    ),
    "--extract-quota": (
        "quota_bytes",
        _size,
        "SIZE",
        "the most disk space that the extracts may use (default: 1GB for a radio or a pipe, no limit for a "
        "file)",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("with --extract").add_argument
    for flag, (keyword, parse, metavar, meaning) in _OPTIONS.items():
        add(flag, dest=keyword, type=parse, metavar=metavar, help=meaning, default=argparse.SUPPRESS)


def check(values: dict[str, Any]) -> None:
    for flag, (keyword, *_) in _OPTIONS.items():
        if keyword in values and values["Extracts"] is None:
            raise ValueError(f"{flag} goes with --extract: give --extract DIR too")
