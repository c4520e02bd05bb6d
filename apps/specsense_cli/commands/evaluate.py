"""Compare models with each other and with the energy detector."""

import argparse
from pathlib import Path

from gnuradio.specsense.core.files import readable, written_whole
from gnuradio.specsense.core.settings import Settings
from gnuradio.specsense.core.targets import Targets

from specsense_train import evaluate
from specsense_train.evaluation.document import scores_json
from specsense_train.evaluation.plots import plot_scores
from specsense_train.evaluation.tables import score_tables

from .. import options

SCENES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        metavar="FILE|DIR",
        help="scenes (.toml), annotated SigMF, or a data set, of which the test split is taken; "
        "default: random scenes",
    )
    add(
        "--model",
        action="append",
        default=[],
        metavar="FILE|NAME",
        help="an .onnx file, or field (default), energy or paper; repeat it to compare several",
    )
    add(
        "--scenes",
        type=options.positive_int,
        metavar="N",
        help=f"how many random scenes to draw (default {SCENES})",
    )
    add("--seed", type=int, default=0, metavar="N", help="the seed for the random scenes (default 0)")
    add(
        "--plot",
        type=Path,
        default=Path("evaluation.png"),
        metavar="FILE",
        help="the picture to write (default: evaluation.png)",
    )
    add("--json", type=Path, metavar="FILE", help="write every figure, with its counts and interval")
    options.add_overwrite_argument(parser)
    options.add_settings(parser, Settings, leave_out="model")


def run(args: argparse.Namespace) -> None:
    if args.inputs and args.scenes:
        raise ValueError("--scenes draws random scenes: leave it out, or the inputs")
    options.check_picture(args.plot)
    models, args.model, scenes = args.model, None, args.scenes or SCENES
    settings = options.settings_from(args, Settings)
    sensing = {key: value for key, value in vars(settings).items() if key != "model"}
    with Targets([*args.inputs, *models, *settings.files()]) as targets:
        targets.reserve(args.plot, may_exist=True)
        if args.json:
            targets.reserve(args.json, args.overwrite)
        scores = evaluate(models, args.inputs, scenes=scenes, seed=args.seed, **sensing)
        print(*score_tables(scores, args.pfa), sep="\n")
        if args.json:
            drawn = {} if args.inputs else {"scenes": scenes, "seed": args.seed}
            described = {key: value for key, value in settings.described().items() if key != "model"}
            run = {"inputs": [readable(each) for each in args.inputs], **drawn, "settings": described}
            with written_whole(args.json) as draft:
                draft.write_bytes(scores_json(scores, run))
        plot_scores(scores, args.pfa, args.plot)
    print(f"\nPlots: {args.plot}" + (f"\nFigures: {args.json}" if args.json else ""))
