"""Write a simulated scene, or a data set of them, as SigMF."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.units import counted, format_hz, format_seconds
from sigmf.sigmffile import get_sigmf_filenames

from specsense_train import RandomScenes, load_scene, simulate, write_data_set
from specsense_train.simulation.scene import DEMO_SCENE, check_span

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", nargs="?", metavar="SCENE.toml", help="the scene to simulate (default: the demo's)")
    add("--random", type=options.positive_int, metavar="N", help="write a data set of N different scenes")
    add(
        "--out",
        required=True,
        metavar="NAME",
        help="write NAME.sigmf-meta and NAME.sigmf-data, or with --random the folder NAME",
    )
    add(
        "--seed",
        type=int,
        metavar="N",
        help="the same seed gives the same samples (default: the scene's, or 0)",
    )
    add(
        "--duration",
        type=options.positive_seconds,
        metavar="S",
        help="the length of each scene (default: its own)",
    )
    options.add_tuning_arguments(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    given = {"seed": args.seed, "duration_s": args.duration, "rate_hz": args.rate, "center_hz": args.freq}
    given = {key: value for key, value in given.items() if value is not None}
    if args.random and args.scene:
        raise ValueError(f"--random draws its own scenes: leave it out, or {args.scene}")
    if args.random:
        counts = write_data_set(args.out, args.random, RandomScenes(**given), overwrite=args.overwrite)
        print(
            f"Wrote {args.out}: " + ", ".join(f"{count} in {split}/" for split, count in counts.items()) + "."
        )
        return
    scene = replace(load_scene(args.scene or DEMO_SCENE), **given)
    check_span(scene)
    for number, emitter in enumerate(scene.emitters, 1):
        if emitter.start_s >= min(emitter.stop_s, scene.duration_s):
            cause = "its stop_s" if emitter.start_s >= emitter.stop_s else "the end of the scene"
            print(f"Emitter {number} never transmits: its start_s is not before {cause}.", file=sys.stderr)
    meta, data = (Path(get_sigmf_filenames(args.out)[key]) for key in ("meta_fn", "data_fn"))
    with options.reserved(meta, args.overwrite), options.reserved(data, args.overwrite):
        simulation = simulate(scene)
        written = simulation.save(args.out)
    print(
        f"Wrote {written}: {format_seconds(scene.duration_s)} at "
        f"{format_hz(scene.rate_hz)}, with {counted(len(simulation.truth), 'transmission')}."
    )
