"""Sense from a radio."""

import argparse
import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

from gnuradio import gr, specsense
from gnuradio.specsense.analysis.duty import end_s
from gnuradio.specsense.analysis.totals import Totals
from gnuradio.specsense.core.plans import load_channels
from gnuradio.specsense.core.units import format_hz, format_seconds
from gnuradio.specsense.runtime.sinks import Record
from gnuradio.specsense.sensing.baseline import load_baseline
from gnuradio.specsense.sensing.sweep import sensor as sweep
from gnuradio.specsense.sensing.sweep.hops import center_for
from gnuradio.specsense.sources.radios.radio import StallWatch, radio_source

from .. import live_view, live_window, options, outputs, runner, summary
from ..radio_options import add_radio_arguments, open_radio


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_tuning_arguments(parser)
    add = parser.add_argument
    add("--duration", type=options.positive_seconds, metavar="S", help="default: until Ctrl-C")
    add("--gui", action="store_true", help="show spectrum, waterfall and duty cycle in a window")
    add_radio_arguments(parser)
    add = parser.add_argument_group("sweep").add_argument
    add("--sweep", type=options.range_hz, metavar="LOW:HIGH", help="retune across a range, as in 88M:108M")
    add(
        "--dwell-frames",
        type=options.positive_int,
        default=sweep.DEFAULT_DWELL_FRAMES,
        metavar="N",
        help="frames a visit (default %(default)s)",
    )
    add(
        "--settling",
        type=options.seconds,
        default=sweep.DEFAULT_SETTLING_S,
        metavar="S",
        help="time not trusted after a retune, beyond what is queued (default %(default)s)",
    )
    options.add_sensing_arguments(parser)
    outputs.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.sweep and args.freq is not None:
        raise ValueError("--sweep chooses the frequencies itself: leave out --freq")
    radio = open_radio(args)
    if args.plan and args.freq is None and not args.sweep:
        radio.set_center_freq(center_for(load_channels(args.plan, args.channel_width), radio.rate_hz))
    sensor = _make_sensor(args, radio)
    window = live_window.Window(radio.device) if args.gui else None
    totals, limit, stalls = Totals(), _TimeLimit(args.duration or math.inf), StallWatch(radio)
    report = sys.stderr if args.jsonl == "-" else sys.stdout
    failure = None
    with runner.OutputStack() as files:
        limit.consumers = [totals, *outputs.open_outputs(args, files), *filter(None, [window])]
        print(*_settings(args, radio, sensor), sep="\n", file=report, flush=True)
        with ExitStack() as screen:
            view = live_view.open_view(screen, records_on_stdout=args.jsonl == "-")
            limit.consumers.append(view)

            def tick() -> bool:
                view.show()
                stalls.check()
                return limit.reached or (window is not None and not window.pump())

            sink = specsense.record_sink(limit)
            top = gr.top_block()
            top.connect(radio, sensor)
            top.msg_connect(sensor, "occupancy", sink, "in")
            if args.sweep:
                top.msg_connect(sensor, "command", radio, "command")
            tick_s = live_window.TICK_S if window else runner.TICK_S
            try:
                runner.run_flowgraph(top, sink, sensor, tick=tick, tick_s=tick_s)
            except RuntimeError as error:
                failure = error  # What was sensed until then is still written and shown
        for line in _closing(args, totals, sensor):
            print(line, file=report)
    if failure:
        raise failure


def _make_sensor(args: argparse.Namespace, radio: radio_source) -> Any:
    bins = max(outputs.spectrum_bins(args), live_window.SPECTRUM_BINS * args.gui)
    settings = options.sensor_options(args)
    settings.update(live=True, spectrum_bins=bins, settling=args.settling, gain=radio.gain_db)
    if not args.sweep:
        return specsense.sensor(radio.rate_hz, radio.center_hz, **settings)
    radio.check_frequency(sum(args.sweep) / 2)  # First, since 88:108 is better explained by this
    sensor = sweep.sweep_sensor(radio.rate_hz, *args.sweep, dwell_frames=args.dwell_frames, **settings)
    for center_hz in sensor.hops.centers_hz:
        radio.check_frequency(center_hz)
    return sensor


def _settings(args: argparse.Namespace, radio: radio_source, sensor: Any) -> Iterator[str]:
    tuning = f"around {format_hz(radio.center_hz)}"
    if args.sweep:
        hops = len(sensor.hops.centers_hz)
        tuning = f"from {' to '.join(map(format_hz, args.sweep))} in {hops} hop{'s' * (hops > 1)}"
    yield f"{radio.device}: {format_hz(radio.rate_hz)} {tuning}, at a gain of {radio.gain_db:g} dB."
    baseline_db = load_baseline(args.baseline).gain_db if args.baseline else None
    if baseline_db is not None and abs(baseline_db - radio.gain_db) > 1e-3:
        yield f"The baseline is for another gain, so it is not used: give --gain {baseline_db:g}."
    line = summary.resolution_line(sensor.frame_samples, sensor.fft_size, radio.rate_hz, args.pfa)
    yield line.replace("a band a frame", "a band a sweep") if args.sweep else line
    if args.plan and not args.sweep:
        channels = sensor.plan.channels
        low_hz, high_hz = channels[0].low_hz, max(each.high_hz for each in channels)
        if high_hz - low_hz > radio.rate_hz:
            whole = f"{low_hz / 1e6:.10g}M:{high_hz / 1e6:.10g}M"
            yield f"The plan is wider than the sample rate: --sweep {whole} covers all of it."


def _closing(args: argparse.Namespace, totals: Totals, sensor: Any) -> Iterator[str]:
    last = totals.last
    if not last:
        yield f"It stopped before the first {'sweep' if args.sweep else 'frame'} was complete."
        return
    if not args.sweep:
        yield from summary.warnings(totals) if args.jsonl == "-" else summary.summary(totals)
    else:
        if args.jsonl != "-":
            yield from summary.band_table(totals.bands())
        dwell_s = args.dwell_frames * sensor.frame_samples / last["rate_hz"]
        revisit_s = end_s(last) / totals.frames
        yield (
            f"Sweeps: {totals.frames}; the first only learns the floor. Each channel is watched for "
            f"{format_seconds(dwell_s)} every {format_seconds(round(revisit_s, 3))} (the revisit time), "
            f"so {dwell_s / revisit_s:.1%} of short bursts are seen."
        )
        del totals.unknown_reasons["learning"]
        yield from summary.warnings(totals, "sweeps")
        if failed := sensor.controller.failed_retunes:
            yield f"The radio reported another frequency after {failed} retunes; those visits are unknown."


class _TimeLimit:
    """Hands records on until they cover the duration. A sweep goes on until it has an answer."""

    def __init__(self, duration_s: float) -> None:
        self.consumers: list[outputs.Consumer] = []
        self.reached = False
        self._duration_s = duration_s

    def __call__(self, record: Record) -> None:
        if self.reached:
            return
        for consume in self.consumers:
            consume(record)
        self.reached = end_s(record) >= self._duration_s and record.get("unknown_reason") != "learning"
