"""Statistics and a report from logs."""

import argparse
from pathlib import Path

from gnuradio.specsense.core.files import numbered_names
from gnuradio.specsense.outputs import wording
from gnuradio.specsense.outputs.jsonl.reader import find_logs, stem_of
from gnuradio.specsense.outputs.report import Report
from gnuradio.specsense.station.delivery import OutputError
from gnuradio.specsense.station.replay import replay

from .. import failures, outputs, running, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG", help="from --jsonl, of any sensors")
    outputs.add_output_arguments(parser, from_logs=True)
    parser.epilog = "With no output named, the report is written to this folder, under the first log's name."


def run(args: argparse.Namespace) -> None:
    logs = find_logs([Path("/dev/stdin") if str(name) == "-" else name for name in args.logs])
    chosen = outputs.outputs_from(args)
    if not chosen:
        names = numbered_names(Path(f"{stem_of(logs[0].path)}.html"))
        chosen = [Report(next(name for name in names if not name.exists()), title=args.title)]
    try:
        surveys = replay(logs, chosen, running.report_failure)
    except OutputError as error:
        raise running.conclusion(error, chosen) from None
    print(*summary.survey_lines(surveys.whole), sep="\n")
    for caution in (
        *wording.cautions(surveys.whole, surveys.sensors),
        *(n for log in logs for n in log.notes),
    ):
        failures.tell(caution)
    print(f"Wrote {', '.join(map(str, chosen))}.")
