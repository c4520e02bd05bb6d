"""Statistics and a report from logs."""

import argparse
import sys
from itertools import count
from pathlib import Path

from gnuradio.specsense.outputs import wording
from gnuradio.specsense.outputs.log_file import whole_path
from gnuradio.specsense.outputs.log_reader import find_logs, read_logs
from gnuradio.specsense.outputs.products import Products

from .. import outputs, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="from --jsonl, of any sensors")
    outputs.add_survey_arguments(parser, "--out", "-o")
    parser.epilog = "With no output named, the report is written to this folder, under the first log's name."


def _unused_report_name(log: Path) -> str:
    stem = whole_path(log).name.removesuffix(".gz").removesuffix(".jsonl")
    names = (f"{stem}-{number}.html" if number > 1 else f"{stem}.html" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def run(args: argparse.Namespace) -> None:
    logs = find_logs([Path("/dev/stdin") if str(name) == "-" else name for name in args.logs])
    if not any(getattr(args, option) for option in outputs.SURVEY_OUTPUTS):
        args.report = _unused_report_name(logs[0].path)
    targets = outputs.survey_targets(args)
    outputs.check_targets(targets, [log.path for log in logs])
    products = Products(outputs.wanted_survey(args), merging=True)
    try:
        for sensor, entry in read_logs(logs):
            products.add(sensor, entry)
        if not products.surveys:
            raise ValueError(f"there is no whole record in {', '.join(map(str, args.logs))}")
    except BaseException:
        products.discard()
        raise
    products.notes = [note for log in logs for note in log.notes]
    products.close()

    whole = products.whole
    assert whole
    print(*summary.survey_lines(whole), sep="\n")
    for caution in (*wording.cautions(whole, products.surveys), *products.notes):
        print(caution, file=sys.stderr)
    print(f"Wrote {', '.join(targets)}.")
