"""Save a receiver's own floor and spurs."""

import argparse
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.core.samples import SAMPLE_BYTES
from gnuradio.specsense.core.units import counted, format_hz
from gnuradio.specsense.runtime.running import on_stop_signal, run_flowgraph
from gnuradio.specsense.sensing.baseline import Baseline
from gnuradio.specsense.sources.radios.radio import StallWatch

from .. import options
from ..radio_options import add_radio_arguments, open_radio
from ..recording_options import add_recording_arguments, recording_from

RADIO_SECONDS, RADIO_SETTLING_S = 2.0, 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", help="a recording made with nothing on the air, or - for standard input")
    add(
        "--out",
        "-o",
        type=Path,
        default=Path("baseline.json"),
        metavar="FILE",
        help="the file to write (default: baseline.json)",
    )
    add(
        "--duration",
        type=options.positive_seconds,
        metavar="S",
        help="how long to measure (default: the whole recording, or 2 s from a radio)",
    )
    add(
        "--fft-size",
        type=options.positive_int,
        action="append",
        default=[],
        metavar="N",
        help="also measure at this FFT size; may be repeated (the powers of two from 64 to 16384 are always "
        "measured)",
    )
    options.add_tuning_arguments(parser)
    add_recording_arguments(parser)
    add_radio_arguments(parser)
    options.add_overwrite_argument(parser)


def _measure(top: gr.top_block, *sources: Any, check: Callable[[], object] = lambda: None) -> None:
    """Ctrl-C ends the measurement, and keeps it."""
    stopped = threading.Event()
    with on_stop_signal(stopped.set):
        run_flowgraph(top, *sources, tick=lambda: check() or stopped.is_set())


def _from_radio(args: argparse.Namespace) -> Baseline:
    radio = open_radio(args)
    settling = blocks.skiphead(gr.sizeof_gr_complex, round(RADIO_SETTLING_S * radio.rate_hz))
    head = blocks.head(gr.sizeof_gr_complex, round((args.duration or RADIO_SECONDS) * radio.rate_hz))
    meter = specsense.baseline_meter(
        radio.rate_hz, radio.center_hz, extra_fft_sizes=args.fft_size, gain=radio.gain_db
    )
    top = gr.top_block()
    top.connect(radio, settling, head, meter)
    _measure(top, check=StallWatch(radio).check)
    return meter.baseline()


def _from_recording(args: argparse.Namespace) -> Baseline:
    recording = recording_from(args)
    if any(args.out.resolve() == path.resolve() for path in recording.files):
        raise ValueError(f"{args.out} is the recording itself: name another file")
    source = recording.source()
    chain = [source]
    if args.duration:
        chain.append(blocks.head(SAMPLE_BYTES[recording.format], round(args.duration * recording.rate_hz)))
    meter = specsense.baseline_meter(recording.rate_hz, recording.center_hz, recording.format, args.fft_size)
    top = gr.top_block()
    top.connect(*chain, meter)
    _measure(top, source)
    return meter.baseline()


def run(args: argparse.Namespace) -> None:
    if bool(args.file) == bool(args.device):
        raise ValueError("give either a recording made with nothing on the air, or a radio with --device")
    with options.reserved(args.out, args.overwrite):
        baseline = _from_radio(args) if args.device else _from_recording(args)
        baseline.save(args.out)
    size = min(baseline.spectra, key=lambda size: abs(size - 1024))
    floor, spurs = baseline.floor_and_spurs(size)
    lines = np.count_nonzero(np.diff(spurs > 0, prepend=False) & (spurs > 0))
    print(
        f"Wrote {args.out}, for {format_hz(baseline.rate_hz)} around {format_hz(baseline.center_hz)}: noise "
        f"at {10 * np.log10(floor.mean() * baseline.rate_hz):.1f} dBFS, and {counted(lines, 'spur')}.\n"
        f"Give --baseline {args.out} when sensing at the same tuning and gain."
    )
