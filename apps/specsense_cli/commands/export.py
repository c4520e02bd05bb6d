"""Calibrate a trained network, and write it as a model."""

import argparse
from pathlib import Path

import torch

from specsense_train import export
from specsense_train.exporting.calibrate import check_effort
from specsense_train.networks.energy import EnergyDetector
from specsense_train.training.checkpoint import load_checkpoint, network_from_checkpoint

from .. import options
from ..own_network import add_network_argument, build_network


def add_effort_argument(parser: argparse.ArgumentParser) -> None:
    meaning = "how much noise to simulate for calibration; 1 takes ten minutes, and suits rates down to 1e-5"
    parser.add_argument(
        "--effort",
        type=options.argument_type(lambda text: check_effort(float(text))),
        default=1.0,
        help=f"{meaning} (default 1)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "checkpoint",
        type=Path,
        help="a checkpoint from `specsense train`, or `energy` for the classical detector",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE.onnx", help="the model to write (default: beside the checkpoint)"
    )
    add_network_argument(parser)
    add_effort_argument(parser)
    options.add_overwrite_argument(parser)


def export_checkpoint(checkpoint: Path, model: Path, effort: float, own: torch.nn.Module | None) -> None:
    if checkpoint == Path("energy"):
        export(EnergyDetector(), model, effort=effort)
    else:
        state = load_checkpoint(checkpoint)
        network, recipe = network_from_checkpoint(state, own), state["recipe"]
        # A model is passed around, and should not tell where its maker keeps files.
        recipe |= {key: [Path(name).name for name in recipe[key]] for key in ("annotated", "noise")}
        recipe |= {key: Path(recipe[key]).name for key in ("start_from", "data") if recipe.get(key)}
        training = {"recipe": recipe, "rounds_done": len(state["losses"]), "loss": state["losses"][-1]}
        training |= {"best_round": state["best_round"], "class": state["class"]}
        export(network, model, effort=effort, training=training)
    print(f"Wrote {model} ({model.stat().st_size / 1000:.0f} kB), checked against PyTorch and calibrated.")


def run(args: argparse.Namespace) -> None:
    model = args.out or args.checkpoint.with_suffix(".onnx")
    with options.reserved(model, args.overwrite):
        export_checkpoint(args.checkpoint, model, args.effort, build_network(args.network))
