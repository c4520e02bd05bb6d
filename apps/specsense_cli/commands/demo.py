"""Simulate a busy band, sense it, and show the result against the truth."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from gnuradio.specsense import BUSY, UNKNOWN
from gnuradio.specsense.core.units import format_hz, format_seconds

from specsense_train import load_scene, simulate
from specsense_train.evaluation.cells import sense_simulation
from specsense_train.evaluation.plots import plot_decisions
from specsense_train.simulation.scene import DEMO_SCENE

from .. import options

PFA = 1e-3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("specsense-demo.png"),
        metavar="FILE",
        help="the picture to write (default: specsense-demo.png)",
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed of the simulation (default 0)")
    parser.add_argument(
        "--model",
        metavar="FILE|NAME",
        help="the detector: field (default), energy for the classical energy detector, or an .onnx file",
    )


def _share_on_air(spans_s: list[tuple[float, float]], end_s: float) -> float:
    """Of the time from 0 to `end_s`. Transmissions that overlap count once."""
    total_s = counted_until_s = 0.0
    for start_s, stop_s in sorted(spans_s):
        start_s, stop_s = max(start_s, counted_until_s), min(stop_s, end_s)
        if stop_s > start_s:
            total_s, counted_until_s = total_s + stop_s - start_s, stop_s
    return total_s / end_s


def run(args: argparse.Namespace) -> None:
    options.check_picture(args.out)
    scene = replace(load_scene(DEMO_SCENE), seed=args.seed)
    print(
        f"Simulating {format_seconds(scene.duration_s)} of {len(scene.emitters)} transmitters around "
        f"{format_hz(scene.center_hz)}, through an 8-bit receiver\nwith a DC spike, roll-off, ripple, "
        f"spurs and an IQ image. Sensing with a false-alarm rate of {PFA}.\n"
    )
    simulation = simulate(scene)
    cells = sense_simulation(simulation, model=args.model, pfa=PFA)
    found = cells.state == BUSY
    print(f"{'From MHz':>9}{'To MHz':>9}  {'On the air':<22}{'True duty':>10}{'Sensed':>8}")
    for band, (low_hz, high_hz) in enumerate(cells.bands_hz):
        offsets_hz = low_hz - scene.center_hz, high_hz - scene.center_hz
        inside = [
            each for each in simulation.truth if each.low_hz < offsets_hz[1] and each.high_hz > offsets_hz[0]
        ]
        names = ", ".join(dict.fromkeys(f"{each.modulation} at {each.snr_db:.0f} dB" for each in inside))
        true_duty = _share_on_air([(each.start_s, each.stop_s) for each in inside], cells.frames_s[-1, 1])
        airtime = cells.airtime[cells.state[:, band] != UNKNOWN, band]
        sensed = f"{airtime.mean():.0%}" if len(airtime) else "unknown"
        print(f"{low_hz / 1e6:9.2f}{high_hz / 1e6:9.2f}  {names or '-':<22}{true_duty:10.0%}{sensed:>8}")
    print(
        f"\nFound {np.sum(found & cells.busy)} of {np.sum(cells.busy)} busy cells (a cell is one band in one "
        f"frame); false alarms in {np.sum(found & cells.free)} of {np.sum(cells.free)} free ones."
    )
    plot_decisions(simulation, cells, args.out)
    print(f"Picture: {args.out}")
