"""Sense from a radio."""

import argparse
import sys
from collections.abc import Iterator

from gnuradio.specsense.core.plans import load_channels
from gnuradio.specsense.core.settings import Settings
from gnuradio.specsense.core.sweep_settings import SweepSettings
from gnuradio.specsense.core.units import counted, format_hz, format_seconds
from gnuradio.specsense.sensing.sweep.hops import center_for
from gnuradio.specsense.sources.radios.radio import radio_source
from gnuradio.specsense.station.pipeline import Pipeline

from .. import failures, live_window, options, outputs, running, summary, views
from ..radio_options import add_radio_arguments, open_radio


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_tuning_arguments(parser)
    add = parser.add_argument
    add(
        "--duration",
        type=options.positive_seconds,
        metavar="S",
        help="stop after this time, such as 30s or 2h (default: run until Ctrl-C)",
    )
    add("--gui", action="store_true", help="show the spectrum, a waterfall and the duty cycles in a window")
    add_radio_arguments(parser)
    options.add_settings(parser, SweepSettings)
    outputs.add_output_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.sweep and args.freq is not None:
        raise ValueError("--sweep chooses the frequencies itself: leave out --freq")
    if args.settling is None and not args.sweep:
        args.settling = Settings.settling
    settings = options.settings_from(args, SweepSettings if args.sweep else Settings)
    chosen, to_stdout = outputs.outputs_from(args), outputs.logs_to_stdout(args)
    radio = open_radio(args)
    if args.plan and args.freq is None and not args.sweep:
        radio.set_center_freq(center_for(load_channels(args.plan, args.channel_width), radio.rate_hz))
    view = views.live_view(to_stdout)
    window = live_window.Window(radio.device) if args.gui else None
    pipeline = Pipeline(
        radio,
        settings,
        [*chosen, view, *filter(None, [window])],
        name=args.name,
        duration=args.duration,
        notify=failures.tell,
        on_failure=running.report_failure,
    )
    view.opening = list(_opening(args, radio, pipeline))

    def conclude() -> None:
        for line in _closing(args, pipeline, with_table=not to_stdout):
            print(line, file=sys.stderr if to_stdout else sys.stdout)

    if window:
        running.run_pipeline(
            pipeline, conclude, tick=lambda: window.pump(pipeline.stop), tick_s=live_window.TICK_S
        )
    else:
        running.run_pipeline(pipeline, conclude)


def _opening(args: argparse.Namespace, radio: radio_source, pipeline: Pipeline) -> Iterator[str]:
    sensor, tuning = pipeline.sensor, f"around {format_hz(radio.center_hz)}"
    if args.sweep:
        ranges = " and ".join(f"from {format_hz(low)} to {format_hz(high)}" for low, high in sensor.ranges_hz)
        tuning = f"{ranges} in {counted(len(sensor.hops.centers_hz), 'hop')}"
    yield f"{radio.device}: {format_hz(radio.rate_hz)} {tuning}, at a gain of {radio.gain_text}."
    if not args.sweep and (share := sensor.usable_share) < 1:
        usable = format_hz(share * radio.rate_hz, 3)
        yield f"The radio's filter passes the middle {usable}, and what lies outside is unknown."
    baseline_db = sensor.baseline.gain_db if not args.sweep and sensor.baseline else None
    if baseline_db is not None and abs(baseline_db - radio.gain_db) > 1e-3:
        yield f"The baseline is for another gain, so it is not used: give --gain {baseline_db:g}."
    yield summary.resolution_line(pipeline, "sweep" if args.sweep else "frame")
    if args.plan and not args.sweep:
        channels = sensor.plan.channels
        low_hz, high_hz = channels[0].low_hz, max(each.high_hz for each in channels)
        if high_hz - low_hz > sensor.usable_share * radio.rate_hz:
            whole = f"{low_hz / 1e6:.10g}M:{high_hz / 1e6:.10g}M"
            yield f"The plan is wider than the radio's span: --sweep {whole} covers all of it."


def _closing(args: argparse.Namespace, pipeline: Pipeline, with_table: bool) -> Iterator[str]:
    totals, of_signals = pipeline.totals, not pipeline.settings.names_bands
    if not totals.last:
        yield f"The run stopped before the first {'sweep' if args.sweep else 'frame'} was complete."
        return
    if not args.sweep:
        yield from summary.summary(totals, of_signals) if with_table else summary.warnings(totals)
        return
    if with_table:
        yield from summary.table(totals, of_signals)
    dwell_s = args.dwell_frames * pipeline.frame_samples / pipeline.rate_hz
    revisit_s = totals.last.elapsed_end_s / totals.frames
    yield (
        f"Sweeps: {totals.frames}; the first only measures the noise floor. Each channel is watched for "
        f"{format_seconds(dwell_s)} every {format_seconds(round(revisit_s, 3))} (the revisit time), so "
        f"{dwell_s / revisit_s:.1%} of short bursts are seen."
    )
    del totals.unknown_reasons["learning"]
    yield from summary.warnings(totals, "sweeps", of_bands=not (with_table and of_signals))
    if failed := pipeline.sensor.controller.failed_retunes:
        yield f"{counted(failed, 'retune')} failed. Those hops were reported as unknown, and tried again."
