"""The options that say how to read a recording, shared by the commands that open one."""

import argparse

from gnuradio.specsense.sources.files.recording import Recording, open_recording

from . import failures


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("recording").add_argument
    add("--format", help="cu8, ci8, ci16, cf32, or any complex SigMF datatype")
    add("--header-bytes", type=int, default=0, metavar="N", help="skip the header of a raw file")
    add("--channel", type=int, metavar="N", help="which of a SigMF file's channels, from 0")
    add("--ppm", type=float, default=0.0, help="the receiver's tuning error; positive if it runs fast")
    add("--start-time", metavar="UTC", help="of the first sample, as in 2025-03-01T14:30:00Z")
    add("--swap-iq", action="store_true", help="the file has Q before I: turn the spectrum round")


def recording_from(args: argparse.Namespace) -> Recording:
    """Opens the recording, and says on standard error what was inferred or is amiss."""
    names = ("header_bytes", "channel", "ppm", "start_time", "swap_iq")
    options = {name: getattr(args, name) for name in names}
    recording = open_recording(args.file, args.format, args.rate, args.freq, **options)
    for note in recording.notes:
        failures.tell(note)
    return recording
