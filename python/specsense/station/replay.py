"""Hands the records of logs to outputs, as a pipeline hands on those of a sensor."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from ..analysis.choice import Choice, ChosenRecords
from ..analysis.surveys import Surveys
from ..core.records import Summary
from ..core.targets import Targets
from ..core.units import counted
from ..outputs.base import Context, Output, Replay
from ..outputs.event_spool import JoinedEvents
from ..outputs.jsonl.reader import LogReader
from ..outputs.jsonl.sensors import SensorLogs, sensors_of, side_by_side
from .delivery import Failures, OnFailure, OutputError
from .pipeline import open_outputs

# Takes an output, and a step that writes to it. After a step has failed, the output gets no other.
Attempt = Callable[[Output, Callable[[], object]], None]


@contextmanager
def delivering(
    inputs: Iterable[Path], outputs: Sequence[Output], on_failure: OnFailure, replayed: Replay
) -> Iterator[Attempt]:
    """Opens the outputs, and closes them. An input that is refused meanwhile leaves them as they were."""
    failures = Failures()

    def attempt(output: Output, step: Callable[[], object], is_undoing: bool = False) -> None:
        try:
            if is_undoing or not failures.include(output):
                step()
        except (OSError, RuntimeError) as error:
            failures.append((output, error))
            on_failure(output, error)

    with Targets(inputs) as targets:
        open_outputs(outputs, Context(targets, replay=replayed))
        try:
            yield attempt
        except BaseException:
            for output in outputs:
                attempt(output, output.abandon, is_undoing=True)
            raise
        for output in outputs:
            attempt(output, output.close)
    if failures:
        raise OutputError(failures)


def _source_words(logs: list[LogReader]) -> str:
    return ", ".join(dict.fromkeys(str(log.path) for log in logs))


def _chosen_sensors(logs: list[LogReader], choice: Choice) -> list[SensorLogs]:
    sensors = sensors_of(logs)
    if choice.sensor is None:
        return sensors
    # A pipe does not say beforehand whose it is.
    chosen = [each for each in sensors if each.name == choice.sensor or not each.logs[0].outline]
    if sensors and not chosen:
        raise choice.lacks_sensor(_source_words(logs), (each.name for each in sensors))
    return chosen


def extent_of_logs(logs: list[LogReader], sensor: str | None) -> tuple[float, float]:
    """When their dated records begin and end."""
    outlines = [log.outline for each in _chosen_sensors(logs, Choice(sensor=sensor)) for log in each.logs]
    if None in outlines:
        raise ValueError("--last needs to know where a log ends, which is not known for a pipe: give --from")
    if not (dated := [each for each in outlines if each and each.dated]):
        raise _undated(logs)
    return min(each.begin_s for each in dated), max(each.end_s for each in dated)


def _undated(logs: list[LogReader]) -> ValueError:
    return ValueError(
        f"there is no dated record in {_source_words(logs)}: leave out --from, --to and --last, "
        "or scan the recording again with --start-time"
    )


def _nothing_found(logs: list[LogReader], choice: Choice, chosen: ChosenRecords) -> ValueError:
    if math.isfinite(chosen.first_s):
        return choice.lacks_time(_source_words(logs), chosen.first_s, chosen.last_s)
    if chosen.undated_count:
        return _undated(logs)
    if chosen.names:
        return choice.lacks_sensor(_source_words(logs), chosen.names)
    return ValueError(f"there is no complete record in {_source_words(logs)}")


def replay(
    logs: list[LogReader], outputs: Sequence[Output], on_failure: OnFailure, choice: Choice | None = None
) -> Replay:
    """Several sensors are merged as a hub merges them."""
    choice = choice or Choice()
    sensors, chosen = _chosen_sensors(logs, choice), ChosenRecords(choice)
    joins = len(sensors) > 1 and choice.sensor is None
    replayed = Replay(surveys := Surveys(merges=joins), gives_events=joins, joins_sensors=joins)
    takers = [output for output in outputs if output.needs_signals and joins]
    with (
        delivering((log.path for log in logs), outputs, on_failure, replayed) as attempt,
        ExitStack() as stack,
    ):
        events = None
        if takers:
            events = stack.enter_context(closing(JoinedEvents(Path(getattr(takers[0], "path", os.devnull)))))
        records = side_by_side(sensors)
        for record in records if choice == Choice() else chosen(records):
            surveys(record)
            if events:
                events(record)
            for output in outputs:
                if isinstance(record, Summary) and not output.takes_summaries:
                    raise ValueError(f"{output} needs a log of frames, and this one holds summaries")
                attempt(output, partial(output.write, record))
        surveys.flush()
        if not any(survey.tally.frames for survey in surveys.sensors):
            raise _nothing_found(logs, choice, chosen)
        for output in outputs:
            output.check_records()
        for event in events or ():
            for output in takers:
                attempt(output, partial(output.write_event, event))
        replayed.notes += dict.fromkeys(note for log in logs for note in log.notes)
        if chosen.undated_count:
            replayed.notes.append(
                f"The chosen time leaves out {counted(chosen.undated_count, 'undated record')}."
            )
        if len(surveys.sensors) > 1 and not joins:
            replayed.notes.append(
                "Several sensors came through one pipe, so a transmission counts for each that heard it. "
                "Save the records to a file, and report on that file."
            )
    return replayed
