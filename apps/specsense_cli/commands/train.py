"""Fit a field model, or fine-tune one."""

import argparse
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.targets import Targets

from specsense_train import Recipe, train
from specsense_train.training.checkpoint import load_checkpoint, recipe_from_checkpoint

from .. import options
from . import export

FINE_TUNING = Recipe(rounds=20, learning_rate=5e-4)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        required=True,
        type=Path,
        metavar="FILE",
        help="a checkpoint, NAME.pt; NAME.onnx exports it too",
    )
    add("--recordings", nargs="+", default=[], metavar="FILE", help="SigMF with every signal annotated")
    add("--noise", nargs="+", default=[], metavar="FILE", help="quiet recordings; signals are added to them")
    add(
        "--from",
        dest="start_from",
        metavar="MODEL",
        help="fine-tune this (default with your own data: field)",
    )
    add(
        "--rounds",
        type=options.positive_int,
        metavar="N",
        help=f"default {Recipe.rounds}; {FINE_TUNING.rounds} to fine-tune",
    )
    add("--seed", type=int, default=0)
    export.add_effort_argument(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    exports = args.out.suffix == ".onnx"
    checkpoint = args.out.with_suffix(".pt") if exports else args.out
    with Targets() as targets:
        targets.reserve(checkpoint, may_exist=True)  # It is resumed, never replaced
        if exports:
            targets.reserve(args.out, args.overwrite)
        train(_recipe(args, checkpoint), checkpoint)
        if exports:
            export.export_checkpoint(checkpoint, args.out, args.effort)
        else:
            print(f"Wrote {checkpoint}. Next: specsense export {checkpoint}")


def _recipe(args: argparse.Namespace, checkpoint: Path) -> Recipe:
    start_from = args.start_from or ("field" if args.recordings or args.noise else None)
    if checkpoint.exists():  # It keeps the defaults that it began with
        recipe = recipe_from_checkpoint(load_checkpoint(checkpoint))
    else:
        recipe = FINE_TUNING if start_from else Recipe()
    return replace(
        recipe,
        seed=args.seed,
        rounds=args.rounds or recipe.rounds,
        start_from=start_from,
        annotated=tuple(args.recordings),
        noise=tuple(args.noise),
    )
