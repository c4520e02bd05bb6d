"""Write a simulated scene as SigMF."""

import argparse
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.units import format_hz, format_seconds
from sigmf.sigmffile import get_sigmf_filenames

from specsense_train import load_scene, simulate
from specsense_train.simulation.scene import DEMO_SCENE

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scene", nargs="?", default=DEMO_SCENE, metavar="SCENE.toml", help="default: the demo's"
    )
    parser.add_argument(
        "--out", required=True, metavar="NAME", help="writes NAME.sigmf-meta and NAME.sigmf-data"
    )
    parser.add_argument("--seed", type=int, help="default: the scene's own")
    parser.add_argument(
        "--duration", type=options.positive_seconds, metavar="S", help="default: the scene's own"
    )
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    scene = load_scene(args.scene)
    scene = replace(
        scene,
        seed=scene.seed if args.seed is None else args.seed,
        duration_s=args.duration or scene.duration_s,
    )
    meta, data = (Path(get_sigmf_filenames(args.out)[key]) for key in ("meta_fn", "data_fn"))
    with options.reserved(meta, args.overwrite), options.reserved(data, args.overwrite):
        simulation = simulate(scene)
        written = simulation.save(args.out)
    print(
        f"Wrote {written}: {format_seconds(scene.duration_s)} at "
        f"{format_hz(scene.rate_hz)}, with {len(simulation.truth)} transmissions."
    )
