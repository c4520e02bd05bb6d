"""Save a receiver's own floor and spurs."""

import argparse
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.sensing import SAMPLE_BYTES
from gnuradio.specsense.units import format_hz

from .. import options
from ..runner import run_flowgraph
from .scan import add_recording_arguments, recording_from

RADIO_SECONDS = 2.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", help="a recording made with nothing on the air, or - for standard input")
    add(
        "--out", "-o", type=Path, default=Path("baseline.json"), metavar="FILE", help="default: baseline.json"
    )
    add(
        "--duration",
        type=options.positive_seconds,
        metavar="S",
        help="default: a whole file, or 2 s of a radio",
    )
    add(
        "--fft-size",
        type=options.positive_int,
        action="append",
        default=[],
        metavar="N",
        help="besides 64 to 16384",
    )
    options.add_tuning_arguments(parser)
    add_recording_arguments(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    options.check_target(args.out, args.overwrite)
    recording = recording_from(args)
    if any(args.out.resolve() == path.resolve() for path in recording.files):
        raise ValueError(f"{args.out} is the recording itself: name another file")
    chain, rate_hz, center_hz, format = (
        [recording.source()],
        recording.rate_hz,
        recording.center_hz,
        recording.format,
    )
    if args.duration:
        chain.append(blocks.head(SAMPLE_BYTES[format], round(args.duration * rate_hz)))
    meter = specsense.baseline_meter(rate_hz, center_hz, format, args.fft_size)
    top = gr.top_block()
    top.connect(*chain, meter)
    run_flowgraph(top)
    baseline = meter.baseline()
    baseline.save(args.out)
    size = min(baseline.spectra, key=lambda size: abs(size - 1024))
    floor, spurs = baseline.floor_and_spurs(size)
    lines = np.count_nonzero(np.diff(spurs > 0, prepend=False) & (spurs > 0))
    print(
        f"Wrote {args.out}, for {format_hz(baseline.rate_hz)} around {format_hz(baseline.center_hz)}: noise at "
        f"{10 * np.log10(floor.mean() * baseline.rate_hz):.1f} dBFS, and {lines} lines.\n"
        f"Give --baseline {args.out} when sensing at the same tuning and gain."
    )
