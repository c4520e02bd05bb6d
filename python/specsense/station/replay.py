"""Hands the records of logs to outputs, as a pipeline hands on those of a sensor."""

from collections.abc import Callable, Sequence
from functools import partial

from ..analysis.surveys import Surveys
from ..core.records import Summary
from ..core.targets import Targets
from ..outputs.base import Context, Output
from ..outputs.jsonl.reader import LogReader, read_logs
from ..outputs.report import Report
from .delivery import Failures, OnFailure, OutputError
from .pipeline import open_outputs


def replay(logs: list[LogReader], outputs: Sequence[Output], on_failure: OnFailure) -> Surveys:
    """Logs that are refused part of the way through leave the outputs as they were."""
    surveys = Surveys()
    failures = Failures()

    def attempt(output: Output, step: Callable[[], object]) -> None:
        try:
            step()
        except (OSError, RuntimeError) as error:
            failures.append((output, error))
            on_failure(output, error)

    def read() -> None:
        for record in read_logs(logs):
            surveys(record)
            for output in outputs:
                if isinstance(record, Summary) and not output.takes_summaries:
                    raise ValueError(f"{output} needs a log of frames, and this one holds summaries")
                if not failures.include(output):
                    attempt(output, partial(output.write, record))
        surveys.flush()
        if not any(survey.tally.frames for survey in surveys.sensors):
            raise ValueError(f"there is no whole record in {', '.join(str(log.path) for log in logs)}")
        for output in outputs:
            output.check_records()

    with Targets(log.path for log in logs) as targets:
        open_outputs(outputs, Context(targets))
        try:
            read()
        except BaseException:
            for output in outputs:
                attempt(output, output.abandon)
            raise
        for output in outputs:
            if isinstance(output, Report):
                output.notes += [note for log in logs for note in log.notes]
            if not failures.include(output):
                attempt(output, output.close)
    if failures:
        raise OutputError(failures)
    return surveys
