"""Score a model beside the energy detector."""

import argparse
from pathlib import Path

from gnuradio.specsense.core.settings import Settings

from specsense_train import evaluate
from specsense_train.evaluation.plots import plot_scores
from specsense_train.evaluation.tables import score_tables

from .. import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="*", metavar="FILE", help="scenes (.toml) or annotated SigMF; default: random scenes")
    add("--scenes", type=options.positive_int, default=100, metavar="N", help="random scenes (default 100)")
    add("--seed", type=int, default=0)
    add("--plot", type=Path, default=Path("evaluation.png"), metavar="FILE", help="default: evaluation.png")
    options.add_settings(parser, Settings)


def run(args: argparse.Namespace) -> None:
    options.check_picture(args.plot)
    settings = dict(vars(options.settings_from(args, Settings)))
    scores = evaluate(settings.pop("model"), args.inputs, scenes=args.scenes, seed=args.seed, **settings)
    print(*score_tables(scores, args.pfa), sep="\n")
    plot_scores(scores, args.pfa, args.plot)
    print(f"\nPlots: {args.plot}")
