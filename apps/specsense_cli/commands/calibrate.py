"""Measure a receiver's level offset on a carrier of known power."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.analysis.carrier import AVERAGES, FFT_SIZE, Carrier, check_tuning, measure_carrier
from gnuradio.specsense.core.level_table_edit import add_level, check_room
from gnuradio.specsense.core.levels import LevelRow, parse_db
from gnuradio.specsense.core.samples import SAMPLE_BYTES
from gnuradio.specsense.core.units import format_hz
from gnuradio.specsense.runtime.running import run_flowgraph
from gnuradio.specsense.sources.radios.radio import StallWatch
from gnuradio.specsense.specsense_python import HEADER_BYTES, FrameHeader

from .. import options
from ..radio_options import add_radio_arguments, open_radio
from ..recording_options import add_recording_arguments, recording_from

USUAL_S, LONGEST_S = 1.0, 10.0
RADIO_SETTLING_S = 0.3
# A recording begins with its radio's settling too, and may be too short to spare a fixed time.
SKIPPED_SHARE = 0.1
BESIDE_SHARE = 1 / 8  # Of the rate: clear of the DC spike, and where a radio's filter is flat


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, level = parser.add_argument, options.argument_type(parse_db)
    add("file", nargs="?", help="a recording of the carrier, or - for standard input")
    add("--carrier", type=options.positive_hz, required=True, metavar="HZ", help="the carrier's frequency")
    add(
        "--power",
        type=level,
        required=True,
        metavar="DBM",
        help="the carrier's power at the radio's input, in dBm",
    )
    add(
        "--out",
        "-o",
        type=Path,
        default=Path("levels.csv"),
        metavar="FILE.csv",
        help="the table of offsets to create or add to (default: levels.csv)",
    )
    add(
        "--duration",
        type=options.positive_seconds,
        default=USUAL_S,
        metavar="S",
        help="how long to measure (default: 1 s)",
    )
    add("--recorded-gain", type=level, metavar="DB", help="the gain at which the recording was made")
    add(
        "--overwrite",
        action="store_true",
        help="replace the table's offset for this frequency and gain, if it has one",
    )
    options.add_tuning_arguments(parser)
    add_recording_arguments(parser)
    add_radio_arguments(parser)
    parser.epilog = (
        "Without --freq, the radio is tuned slightly off the carrier, to keep it clear of the DC offset."
    )


class _spectra(gr.sync_block):
    """Keeps those of the frames that were observed at the first tuning."""

    def __init__(self) -> None:
        super().__init__("specsense_spectra", [(np.float32, FFT_SIZE), (np.uint8, HEADER_BYTES)], None)
        self.kept: list[tuple[np.ndarray, FrameHeader]] = []

    def work(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        for spectrum, item in zip(*inputs, strict=False):
            header = FrameHeader(item.tobytes())
            first = self.kept[0][1] if self.kept else header
            if not header.flags and (header.center_hz, header.rate_hz) == (first.center_hz, first.rate_hz):
                self.kept.append((spectrum.copy(), header))
        return min(map(len, inputs))


def _measure(
    args: argparse.Namespace,
    chain: list[Any],
    tuned: Any,
    gain_db: float | None,
    format: str = "cf32",
    check: Callable[[], object] = lambda: None,
) -> Carrier:
    """`tuned` is the radio or the recording. The spectra are made as a sensor makes its own."""
    check_tuning(args.carrier, tuned.center_hz, tuned.rate_hz, getattr(tuned, "usable_share", 1))
    check_room(args.out, args.carrier, gain_db, args.overwrite)
    head = blocks.head(SAMPLE_BYTES[format], round(args.duration * tuned.rate_hz))
    psd = specsense.psd(
        tuned.rate_hz, tuned.center_hz, FFT_SIZE, averages=AVERAGES, format=format, correct=True
    )
    top, sink = gr.top_block(), _spectra()
    top.connect(*chain, head, psd, sink)
    top.connect((psd, 1), (sink, 1))
    run_flowgraph(top, *(block for block in chain if hasattr(block, "error")), tick=check)
    kept = sink.kept[math.floor(SKIPPED_SHARE * len(sink.kept)) :]
    return measure_carrier(
        np.array([spectrum for spectrum, _ in kept]),
        max((header.clipped_fraction for _, header in kept), default=0),
        args.carrier,
        tuned.center_hz,
        tuned.rate_hz,
    )


def _from_radio(args: argparse.Namespace) -> tuple[Carrier, float | None]:
    if args.recorded_gain is not None:
        raise ValueError("--recorded-gain is for recordings: set a radio's gain with --gain")
    is_tuned, args.freq = args.freq is not None, args.freq or args.carrier
    radio = open_radio(args)
    if not is_tuned:
        try:
            radio.set_center_freq(args.carrier - BESIDE_SHARE * radio.rate_hz)
        except ValueError:  # The carrier is at the bottom of the radio's range
            radio.set_center_freq(args.carrier + BESIDE_SHARE * radio.rate_hz)
    settling = blocks.skiphead(gr.sizeof_gr_complex, round(RADIO_SETTLING_S * radio.rate_hz))
    return _measure(
        args, [radio, settling], radio, radio.gain_db, check=StallWatch(radio).check
    ), radio.gain_db


def _from_recording(args: argparse.Namespace) -> tuple[Carrier, float | None]:
    if args.gain is not None:
        raise ValueError("--gain is for radios: give a recording's gain with --recorded-gain")
    recording = recording_from(args)
    if any(args.out.resolve() == path.resolve() for path in recording.files):
        raise ValueError(f"{args.out} is the recording itself: name another file")
    carrier = _measure(args, [recording.source()], recording, args.recorded_gain, recording.format)
    return carrier, args.recorded_gain


def run(args: argparse.Namespace) -> None:
    if bool(args.file) == bool(args.device):
        raise ValueError("give either a recording of the carrier, or a radio with --device")
    if args.duration > LONGEST_S:
        raise ValueError(f"--duration is {args.duration:g} s: use at most {LONGEST_S:g} s")
    with options.reserved(args.out, overwrite=True):
        carrier, gain_db = _from_radio(args) if args.device else _from_recording(args)
        offset_db = round(args.power - carrier.power_db, 2)
        add_level(args.out, LevelRow(args.carrier, gain_db and round(gain_db, 2), offset_db), args.overwrite)
    gain = "" if gain_db is None else f" and a gain of {gain_db:g} dB"
    print(
        f"The carrier of {args.power:g} dBm read {carrier.power_db:.2f} dBFS, {carrier.snr_db:.0f} dB "
        f"over the noise and steady to {carrier.spread_db:.2f} dB.\n"
        f"Wrote an offset of {offset_db:g} dB at {format_hz(args.carrier)}{gain} to {args.out}.\n"
        f"Give --level-offset {args.out} when sensing."
    )
