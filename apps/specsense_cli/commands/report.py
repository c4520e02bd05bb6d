"""Statistics and a report from logs or a store."""

import argparse
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from gnuradio.specsense.analysis.choice import Choice
from gnuradio.specsense.core.files import numbered_names, readable
from gnuradio.specsense.core.times import NS, parse_time_ns
from gnuradio.specsense.outputs import Output, wording
from gnuradio.specsense.outputs.base import Replay
from gnuradio.specsense.outputs.jsonl.reader import find_logs, stem_of
from gnuradio.specsense.outputs.report import Report
from gnuradio.specsense.station.delivery import OutputError
from gnuradio.specsense.station.replay import extent_of_logs, replay
from gnuradio.specsense.station.store.database import is_store
from gnuradio.specsense.station.store_replay import extent_of_store, replay_store

from .. import failures, options, outputs, running, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="logs written with --jsonl, from one or more sensors; or the store (database) of a monitor or "
        "a hub",
    )
    add = parser.add_argument_group("what to report").add_argument
    moment = options.argument_type(lambda text: parse_time_ns(text) / NS)
    add(
        "--from",
        dest="start_s",
        type=moment,
        metavar="UTC",
        help="begin at this time, such as 2025-03-01T14:30:00Z",
    )
    add(
        "--to",
        dest="end_s",
        type=moment,
        metavar="UTC",
        help="end at this time; a date without a time means 00:00 on that day",
    )
    add(
        "--last",
        type=options.positive_seconds,
        metavar="S",
        help="report only this length of time, such as 24h or 7d, ending at the latest record or at --to",
    )
    add("--sensor", type=readable, metavar="NAME", help="report only this sensor")
    outputs.add_output_arguments(parser, from_logs=True)
    parser.epilog = (
        "If you name no output, an HTML report is written to the current folder, and named after the first "
        "file."
    )


def _choice(args: argparse.Namespace, extent_s: Callable[[str | None], tuple[float, float]]) -> Choice:
    start_s = -math.inf if args.start_s is None else args.start_s
    end_s = math.inf if args.end_s is None else args.end_s
    if args.last and args.start_s is not None:
        raise ValueError("--last and --from both say where to begin: give one of them")
    if start_s >= end_s:
        raise ValueError("--from must be earlier than --to")
    if args.last:
        latest_s = end_s
        if args.end_s is None:
            first_s, latest_s = extent_s(args.sensor)
            if first_s < time.time():  # One sensor whose clock ran ahead must not hide all the others
                latest_s = min(latest_s, time.time())
        start_s = latest_s - args.last if latest_s > args.last else -math.inf
    return Choice(start_s, end_s, args.sensor)


def _outputs(args: argparse.Namespace, stem: str) -> list[Output]:
    unused = (name for name in numbered_names(Path(f"{stem}.html")) if not name.exists())
    return outputs.outputs_from(args) or [
        Report(next(unused), title=args.title, min_duration=args.min_duration)
    ]


def _prepared(args: argparse.Namespace) -> tuple[list[Output], Callable[[], Replay]]:
    paths = [Path("/dev/stdin") if str(name) == "-" else name for name in args.logs]
    if not (store := next(filter(is_store, paths), None)):
        logs = find_logs(paths)
        chosen, choice = _outputs(args, stem_of(logs[0].path)), _choice(args, partial(extent_of_logs, logs))
        return chosen, partial(replay, logs, chosen, running.report_failure, choice)
    if len({path.resolve() for path in paths}) > 1:
        raise ValueError(
            f"{store} is a store, which cannot be merged with logs or with other stores: report it alone. "
            "To merge stations, let them publish to a hub"
        )
    chosen, choice = _outputs(args, store.stem), _choice(args, partial(extent_of_store, store))
    return chosen, partial(
        replay_store, store, chosen, running.report_failure, choice.start_s, choice.end_s, choice.sensor
    )


def run(args: argparse.Namespace) -> None:
    chosen, play = _prepared(args)
    try:
        replayed = play()
    except OutputError as error:
        raise running.conclusion(error, chosen) from None
    print(*summary.survey_lines(replayed.surveys.whole), sep="\n")
    if replayed.alerts:
        print(f"Alerts: {len(replayed.alerts)}. The report lists them.")
    for caution in (*wording.cautions(replayed.surveys), *replayed.notes):
        failures.tell(caution)
    print(f"Wrote {', '.join(map(str, chosen))}.")
