"""Run the experiments of the two papers that this project builds on."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

WIDEBAND_HELP = "the Spectrum Transformer against two CNNs, on ten bands"
NARROWBAND_HELP = "FC, CNN, LSTM and BiLSTM networks against the energy detector, on one band"
EFFORTS = {
    "quick": "a smoke test of seconds",
    "long": "as --full, but the cells at 8e6 once only; needs a GPU",
    "full": "the paper's whole schedule",
}
EXPERIMENT_OPTIONS = ("case", "snr", "parts", "sizes", "repeats", "epochs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    papers = parser.add_subparsers(dest="paper", required=True)
    wideband = _add_paper(papers, "wideband", WIDEBAND_HELP, "transformer, deepsense, mini, energy, ceiling")
    wideband.add_argument("--case", nargs="+", default=[], help="any of 1, 2, 3, 4 (default: all)")
    wideband.add_argument("--snr", nargs="+", default=[], metavar="DB", help="such as --snr=-8,-4")
    wideband.add_argument(
        "--parts",
        nargs="+",
        default=[],
        metavar="PART",
        help="any of cases, transfer, volume, timing, attention, iq "
        "(default: all, or cases alone with --case, --snr or --models)",
    )
    wideband.add_argument("--seed", type=int, default=0, help="of the data and the weights (default: 0)")

    narrowband = _add_paper(
        papers, "narrowband", NARROWBAND_HELP, "fc, cnn, lstm, bilstm, or one like lstm-6"
    )
    narrowband.add_argument("--sizes", nargs="+", default=[], metavar="N", help="any of 1e3, 1e5, 8e6")
    narrowband.add_argument("--repeats", type=int, metavar="N", help="trainings of each cell")
    narrowband.add_argument(
        "--bf16", action="store_true", help="train in bfloat16: faster if the processor has it, else slower"
    )


def _add_paper(papers: Any, name: str, summary: str, models: str) -> argparse.ArgumentParser:
    parser = papers.add_parser(name, help=summary, description=f"Reproduce {summary}.")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("runs", name),
        metavar="DIR",
        help="for results, figures, and the cache that a run resumes from (default: %(default)s)",
    )
    effort = parser.add_mutually_exclusive_group()
    for option, meaning in EFFORTS.items():
        if (name, option) == ("wideband", "long"):
            continue
        effort.add_argument(
            f"--{option}", dest="effort", action="store_const", const=option, default="standard", help=meaning
        )
    parser.add_argument("--models", nargs="+", default=[], metavar="NAME", help=f"any of {models}")
    parser.add_argument("--epochs", type=int, metavar="N", help="the cap on each training's epochs")
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="cells to train side by side (default: 1)"
    )
    parser.add_argument(
        "--export",
        action="store_true",
        help="in place of the experiment, train the networks for a real receiver, and write DIR/NAME.onnx",
    )
    return parser


def run(args: argparse.Namespace) -> None:
    # PyTorch is imported only now, so that the other commands work without it.
    from specsense_train.papers.request import tune_process_for_training

    if args.out.exists() and not args.out.is_dir():
        raise ValueError(f"{args.out} is a file; give --out a folder")
    args.models = _values(args.models, "--models", lambda word: word.replace("db", "dB"))
    if args.export and any(name.startswith(("energy", "ceiling", "correlator")) for name in args.models):
        raise ValueError("only networks can be exported: leave the baselines out of --models")
    given = [name for name in EXPERIMENT_OPTIONS if getattr(args, name, None) not in (None, [])]
    if args.export and (given := given + ["long"] * (args.effort == "long") + ["jobs"] * (args.jobs != 1)):
        raise ValueError(f"--export has its own data and schedule: leave out --{given[0]}")
    tune_process_for_training()
    (_wideband if args.paper == "wideband" else _narrowband)(args)
    print(f"Written to {args.out}")


def _wideband(args: argparse.Namespace) -> None:
    from specsense_train.papers.wideband import deploy, experiment, plan

    request = plan.WidebandRequest(
        args.out,
        args.effort,
        args.models,
        args.epochs,
        args.jobs,
        parts=_values(args.parts, "--parts"),
        cases=_values(args.case, "--case", int),
        snrs_db=_values(args.snr, "--snr", lambda word: float(word.removesuffix("db"))),
        seed=args.seed,
    )
    if args.export:
        return _show_exported(deploy.export_networks(request))
    columns = ("Part", "Case", "SNR dB", "Model", "Volume", "PD", "Authors'", "Accuracy")
    table = _table("PD at 5% false alarms", *columns)
    for row in experiment.reproduce(request):
        shares = ("" if row[key] is None else f"{row[key]:.1%}" for key in ("pd", "published_pd", "accuracy"))
        volume = str(row["per_pattern"]) if "epochs" in row else ""
        table.add_row(row["part"], str(row["case"]), f"{row['snr_db']:g}", row["model"], volume, *shares)
    if table.row_count:
        Console().print(table)


def _narrowband(args: argparse.Namespace) -> None:
    from specsense_train.papers.narrowband import deploy, experiment, plan

    request = plan.NarrowbandRequest(
        args.out,
        args.effort,
        args.models,
        args.epochs,
        args.jobs,
        sizes=_values(args.sizes, "--sizes", lambda word: int(float(word))),
        repeats=args.repeats,
        bf16=args.bf16,
    )
    if args.export:
        return _show_exported(deploy.export_networks(request))
    columns = ("Model", "Examples", "Runs", "Best", "95% interval", "Median", "Status")
    table = _table("Misses at 1% false alarms", *columns)
    rows = experiment.reproduce(request)
    for row in rows:
        rates = ["", "", ""]
        if row["repeats"]:
            interval = "{:.1e}–{:.1e}".format(*row["best_miss_interval"])
            rates = [f"{row['best_miss_rate']:.1e}", interval, f"{row['median_miss_rate']:.1e}"]
        size = f"{row['size']:,}" if row["size"] else ""
        table.add_row(row["model"], size, str(row["repeats"]), *rates, row["status"])
    Console().print(table)
    if any(row["status"] in ("capped", "not run") for row in rows):
        print("With --full, every cell is run until its early stop; at 8e6 that needs a GPU.")


def _show_exported(rows: list[dict[str, Any]]) -> None:
    table = _table("The written files, on fresh IQ", "Model", "SNR dB", "PD", "PFA", "PFA set")
    for row in rows:
        table.add_row(
            row["model"], f"{row['snr_db']:g}", *(f"{row[key]:.2%}" for key in ("pd", "pfa", "pfa_set"))
        )
    Console().print(table)


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, box=box.SIMPLE, pad_edge=False, padding=(0, 1, 0, 0))


def _values(typed: list[str], option: str, convert: Callable[[str], Any] = str) -> tuple[Any, ...]:
    """The distinct values of an option, whether spaces or commas part them."""
    words = " ".join(typed).replace(",", " ").lower().split()
    try:
        return tuple(dict.fromkeys(map(convert, words)))
    except (ValueError, OverflowError):
        raise ValueError(f"{option} takes numbers, not {' '.join(typed)!r}; see --help") from None
