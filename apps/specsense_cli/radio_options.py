"""The options that choose and set up a radio, shared by the commands that open one."""

import argparse
import re

from gnuradio.specsense.sources.radios.radio import radio_source

from .options import argument_type


def _parse_gain(text: str) -> float:
    match = re.fullmatch(r"\s*([-+]?\d+\.?\d*)\s*(db)?\s*", text, re.IGNORECASE)
    if not match:
        raise ValueError(f"{text!r} is not a gain: give a number of dB; automatic gain would move the floor")
    return float(match[1])


def add_radio_arguments(parser: argparse.ArgumentParser) -> None:
    """`open_radio` also reads --rate and --freq, which `options.add_tuning_arguments` adds."""
    add = parser.add_argument_group("radio").add_argument
    add(
        "--device",
        metavar="ARGS",
        help="as in driver=rtlsdr, driver=uhd,addr=... or driver=specsense_sim (default: the only radio)",
    )
    add("--gain", type=argument_type(_parse_gain), metavar="DB", help="default: 60%% of the radio's range")
    add("--antenna", default="", metavar="NAME", help="the radio's input, if it has several")


def open_radio(args: argparse.Namespace) -> radio_source:
    """A source block of complex floats, with `rate_hz`, `center_hz` and `gain_db` as the radio took them."""
    for_sweep = bool(getattr(args, "sweep", None))
    return radio_source(args.device or "", args.rate, args.freq, args.gain, args.antenna, for_sweep=for_sweep)
