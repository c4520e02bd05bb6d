"""Fit the field network or the user's own, or fine-tune a model."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from gnuradio.specsense.core.targets import Targets

from specsense_train import Recipe, train
from specsense_train.exporting.graph import verified_graph
from specsense_train.networks.spec import spec_of
from specsense_train.training.checkpoint import load_checkpoint, recipe_from_checkpoint

from .. import options
from ..own_network import add_network_argument, build_network
from . import export

FINE_TUNING = Recipe(rounds=20, learning_rate=5e-4)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        required=True,
        type=Path,
        metavar="FILE",
        help="the checkpoint to write or resume, NAME.pt; NAME.onnx also exports the model",
    )
    add_network_argument(parser)
    add("--data", metavar="DIR", help="learn from this data set alone, and simulate nothing")
    add(
        "--recordings",
        nargs="+",
        default=[],
        metavar="FILE",
        help="also learn from these SigMF files, in which every signal is annotated",
    )
    add(
        "--noise",
        nargs="+",
        default=[],
        metavar="FILE",
        help="also learn from these recordings of noise, with simulated signals added",
    )
    add(
        "--from",
        dest="start_from",
        metavar="MODEL",
        help="fine-tune this model (default with --recordings or --noise: field)",
    )
    add(
        "--rounds",
        type=options.positive_int,
        metavar="N",
        help=f"how many rounds of new examples to train on "
        f"(default {Recipe.rounds}, or {FINE_TUNING.rounds} to fine-tune)",
    )
    add(
        "--learning-rate",
        type=options.argument_type(float),
        metavar="RATE",
        help=f"the peak learning rate "
        f"(default {Recipe.learning_rate:g}, or {FINE_TUNING.learning_rate:g} to fine-tune)",
    )
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed for the examples and the first weights (default 0)",
    )
    export.add_effort_argument(parser)
    options.add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    exports = args.out.suffix == ".onnx"
    checkpoint = args.out.with_suffix(".pt") if exports else args.out
    with Targets() as targets:
        targets.reserve(checkpoint, may_exist=True)  # It is resumed, never replaced
        if exports:
            targets.reserve(args.out, args.overwrite)
        recipe = _recipe(args, checkpoint)
        network = build_network(args.network, recipe.seed)
        was_finished = checkpoint.exists() and len(load_checkpoint(checkpoint)["losses"]) >= recipe.rounds
        if network is not None and not checkpoint.exists():  # Before hours are spent on it
            verified_graph(network, spec_of(network))
        train(recipe, checkpoint, network=network)
        if was_finished:
            print(f"{checkpoint} is finished already. To train again, delete it or change --out.")
        state = load_checkpoint(checkpoint)
        if losses := state["validation_losses"]:
            print(f"Kept round {state['best_round']} of {recipe.rounds}: validation loss {min(losses):.4f}.")
        if exports:
            export.export_checkpoint(checkpoint, args.out, args.effort, network)
        else:
            own = ["--network", args.network] if args.network else []
            words = shlex.join([str(checkpoint), *own])
            print(f"The checkpoint is {checkpoint}. Next: specsense export {words}")


def _recipe(args: argparse.Namespace, checkpoint: Path) -> Recipe:
    if args.network and args.start_from:
        raise ValueError("--from fine-tunes a field model: leave it out, or --network")
    fine_tunes = (args.recordings or args.noise) and not args.network
    start_from = args.start_from or ("field" if fine_tunes else None)
    if checkpoint.exists():  # It keeps the defaults that it began with
        recipe = recipe_from_checkpoint(load_checkpoint(checkpoint))
    else:
        recipe = FINE_TUNING if start_from else Recipe()
    return replace(
        recipe,
        seed=args.seed,
        rounds=args.rounds or recipe.rounds,
        learning_rate=recipe.learning_rate if args.learning_rate is None else args.learning_rate,
        start_from=start_from,
        data=args.data,
        annotated=tuple(args.recordings),
        noise=tuple(args.noise),
    )
