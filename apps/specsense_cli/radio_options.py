"""The options that choose and set up a radio, shared by the commands that open one."""

import argparse
import os
from contextlib import suppress

from gnuradio.specsense.sources.radios import soapy_library
from gnuradio.specsense.sources.radios.gains import parse_gain
from gnuradio.specsense.sources.radios.radio import radio_source

from .options import argument_type


def add_radio_arguments(parser: argparse.ArgumentParser) -> None:
    """`open_radio` also reads --rate and --freq, which `options.add_tuning_arguments` adds.

    A command that takes recordings too adds their arguments first, and shares their --ppm.
    """
    add = parser.add_argument_group("radio").add_argument
    add(
        "--device",
        metavar="ARGS",
        help="the radio to open, such as driver=rtlsdr or driver=uhd,addr=...; driver=specsense_sim is a "
        "simulated radio (default: the radio that is plugged in, if there is only one)",
    )
    add(
        "--gain",
        type=argument_type(parse_gain),
        metavar="DB",
        help="the gain in dB, or each stage's gain, such as LNA=16,VGA=20 (default: a moderate gain for the "
        "radio)",
    )
    add("--antenna", default="", metavar="NAME", help="the antenna port to use, if the radio has several")
    with suppress(argparse.ArgumentError):
        add(
            "--ppm",
            type=float,
            default=0.0,
            help="the radio's tuning error in ppm; positive if its oscillator runs fast",
        )


def open_radio(args: argparse.Namespace) -> radio_source:
    """A source block of complex floats, with `rate_hz`, `center_hz` and `gain_db` as the radio took them."""
    if "SOAPY_SDR_LOG_LEVEL" not in os.environ:
        with suppress(ImportError):  # A USRP needs no gr-soapy
            soapy_library.set_log_level(soapy_library.LOG_WARNING)
    return radio_source(
        args.device or "",
        args.rate,
        args.freq,
        args.gain,
        args.antenna,
        args.ppm,
        for_sweep=bool(getattr(args, "sweep", None)),
        takes_commands=False,
    )
