"""The options that say how to read a recording, shared by the commands that open one."""

import argparse

from gnuradio.specsense.sources.files.recording import Recording, open_recording
from gnuradio.specsense.sources.sweep_logs.log import SweepLog, open_sweep_log

from . import failures


def add_recording_arguments(parser: argparse.ArgumentParser, takes_logs: bool = False) -> None:
    add = parser.add_argument_group("recording").add_argument
    formats = (
        "the sample format, if the file does not state it: cu8, ci8, ci16, ci24, cf32, or any complex SigMF "
        "datatype"
    )
    add("--format", help=f"{formats}. Use sweep for a sweep log on standard input" if takes_logs else formats)
    add(
        "--header-bytes",
        type=int,
        default=0,
        metavar="N",
        help="skip this many bytes at the start of a raw file",
    )
    add(
        "--channel",
        type=int,
        metavar="N",
        help="the channel to read from a multi-channel SigMF file, counted from 0",
    )
    add(
        "--ppm",
        type=float,
        default=0.0,
        help="the receiver's tuning error in ppm; positive if its oscillator runs fast",
    )
    add("--start-time", metavar="UTC", help="the time of the first sample, such as 2025-03-01T14:30:00Z")
    add("--swap-iq", action="store_true", help="swap I and Q, for a file whose spectrum is mirrored")


def recording_from(args: argparse.Namespace) -> Recording:
    """Opens the recording, and says on standard error what was inferred or is amiss."""
    names = ("header_bytes", "channel", "ppm", "start_time", "swap_iq")
    options = {name: getattr(args, name) for name in names}
    recording = open_recording(args.file, args.format, args.rate, args.freq, **options)
    for note in recording.notes:
        failures.tell(note)
    return recording


def sweep_log_from(args: argparse.Namespace) -> SweepLog:
    for name in ("rate", "freq", "header_bytes", "channel", "start_time", "swap_iq"):
        if getattr(args, name):
            option = name.replace("_", "-")
            raise ValueError(f"a sweep log states its own frequencies and times: leave out --{option}")
    return open_sweep_log(args.file, args.ppm)
