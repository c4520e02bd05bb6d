"""Hands a store's periods and events to outputs, for any span of time."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..analysis.choice import Choice, time_words
from ..analysis.merging import LongerPeriods
from ..analysis.surveys import MAX_SENSOR_PICTURES, Surveys
from ..analysis.tally import Tally
from ..analysis.timeline import MAX_BINS
from ..analysis.transmissions import Transmission
from ..core.files import shown_name
from ..core.units import counted
from ..outputs.base import ListedAlert, Output, Replay
from ..outputs.picture import Picture
from ..outputs.picture.air import MAX_SIGNALS
from .delivery import OnFailure
from .replay import Attempt, delivering
from .store.database import FUSED
from .store.history import History
from .store.periods import DAY_S, LENGTHS_S, MINUTE_S

_LENGTH_WORDS = dict(zip(LENGTHS_S, ("minute", "ten minutes", "hour", "day"), strict=True))
# Reading an event takes about 50 µs. Of more, the store chooses these, and a picture then keeps the best.
MOST_READ_EVENTS = 3 * MAX_SIGNALS
_SIDE_FILES = ("-wal", "-shm", "-journal")  # SQLite's, which may hold the latest data


def _extent_s(store: History, sensor: str | None) -> tuple[float, float]:
    names = [each.name for each in store.sensors()]
    if names and sensor is not None and sensor not in names:
        raise Choice(sensor=sensor).lacks_sensor(str(store.path), names)
    if not (extent_s := store.extent_s(sensor)):
        of_sensor = f" of {sensor}" if sensor else ""
        raise ValueError(f"{store.path} holds no reading{of_sensor}: let its station run for a while")
    return extent_s


def extent_of_store(path: str | os.PathLike[str], sensor: str | None) -> tuple[float, float]:
    """When its readings begin and end."""
    with History(path) as store:
        return _extent_s(store, sensor)


def _check(path: Path, outputs: Sequence[Output]) -> None:
    side_files = {f"{path.resolve()}{ending}" for ending in _SIDE_FILES}
    for output in outputs:
        if (target := getattr(output, "path", None)) and os.path.realpath(target) in side_files:
            raise ValueError(f"{target} is a part of the store {path}: name another file")
        if round(getattr(output, "period", None) or 0, 6) % MINUTE_S:
            raise ValueError("a store keeps one summary a minute: give a --period of whole minutes")


def _whole_minutes(choice: Choice) -> Choice:
    start_s, end_s = choice.start_s, choice.end_s
    return replace(
        choice,
        start_s=start_s // MINUTE_S * MINUTE_S if math.isfinite(start_s) else start_s,
        end_s=-(-end_s // MINUTE_S) * MINUTE_S if math.isfinite(end_s) else end_s,
    )


class _Span:
    """The chosen part of an open store."""

    def __init__(self, store: History, asked: Choice) -> None:
        self._store, self._choice = store, _whole_minutes(asked)
        first_s, last_s = _extent_s(store, asked.sensor)
        self._lacks_time = partial(asked.lacks_time, str(store.path), first_s, last_s)
        start_s, end_s = max(first_s, self._choice.start_s), min(last_s, self._choice.end_s)
        # The shortest periods of which a timeline has room for all. A picture shows no more.
        self._length_s = next((each for each in LENGTHS_S if end_s - start_s <= MAX_BINS * each), DAY_S)
        known = [each for each in store.sensors() if each.last_seen_s and asked.sensor in (None, each.name)]
        self._joins = store.fuses and asked.sensor is None
        if self._joins:
            self._sensors = [each for each in known if next(self._read(each.name, DAY_S), None)]
        else:  # A monitor that was renamed is still one sensor
            self._sensors = [max(known, key=lambda each: each.last_seen_s or 0)]
        self._rolled_up_until_s: dict[float, float] = {}  # By the length of the periods that are left
        self.replay = Replay(Surveys(), gives_events=True, joins_sensors=self._joins)

    def _read(self, sensor: str | None, length_s: float) -> Iterator[Tally]:
        return self._store.tallies(self._choice.start_s, self._choice.end_s, sensor, length_s)

    def _periods(self, name: str, length_s: float) -> Iterator[Tally]:
        for tally in self._read(name if self._joins else self._choice.sensor, length_s):
            is_cut = tally.start_s < self._choice.start_s - 1 or tally.end_s > self._choice.end_s + 1
            if (kept_s := tally.period_s or 0) > length_s or (is_cut and kept_s > MINUTE_S):
                self._rolled_up_until_s[kept_s] = max(self._rolled_up_until_s.get(kept_s, 0), tally.end_s)
            yield tally

    def _names(self) -> list[str]:
        names = [each.name for each in self._sensors]
        return [*names, FUSED] if len(names) > 1 else names

    def survey(self, outputs: list[Output], attempt: Attempt) -> None:
        """Of many sensors only the totals are read, and they get no pictures."""
        surveys, are_few = self.replay.surveys, len(self._sensors) <= MAX_SENSOR_PICTURES
        if not are_few and any(isinstance(output, Picture) for output in outputs):
            raise ValueError(
                f"{self._store.path} has {len(self._sensors)} sensors, and a picture has room for "
                f"{MAX_SENSOR_PICTURES} of them: give --sensor"
            )
        for name in self._names():
            is_drawn = are_few or name == FUSED
            for tally in self._periods(name, self._length_s if is_drawn else DAY_S):
                surveys.add_period(name, tally, with_times=is_drawn)
                for output in outputs if is_drawn else ():
                    attempt(output, partial(output.write_period, name, tally))
        surveys.flush()
        if not any(survey.tally.frames for survey in surveys.sensors):
            raise self._lacks_time()
        if not surveys.whole.tally.bands:
            raise ValueError(
                "the hub has not yet merged its sensors for that time: try again, or give --sensor"
            )

    def tabulate(self, output: Output, period_s: float, attempt: Attempt) -> None:
        """From the longest periods that make up `period_s`, or if that is 0 from those of a picture."""
        length_s = max(each for each in LENGTHS_S if not period_s % each) if period_s else self._length_s
        for name in self._names():
            periods = LongerPeriods(period_s or length_s, partial(output.write_period, name))
            for tally in self._periods(name, length_s):
                attempt(output, partial(periods, tally))
            attempt(output, periods.close)

    def _named(self, event: Transmission) -> Transmission:
        if self._joins or event.sensor == self._sensors[0].name:
            return event
        return Transmission.heard_once(self._sensors[0].name, event.signal)

    def list_events(self, output: Output, attempt: Attempt) -> None:
        for event in self._store.transmissions(self._choice):
            attempt(output, partial(output.write_event, self._named(event)))

    def box_events(self, output: Output, attempt: Attempt) -> None:
        least_s = getattr(output, "min_duration", 0)
        if (count := self._store.event_count(self._choice, least_s)) <= MOST_READ_EVENTS:
            return self.list_events(output, attempt)
        for event in self._store.prominent_transmissions(self._choice, least_s, MOST_READ_EVENTS):
            attempt(output, partial(output.write_event, self._named(event)))
        self.replay.event_count = count

    def describe(self) -> None:
        replay = self.replay
        for sensor in self._sensors:
            run = {"device": sensor.facts.get("device"), "store": shown_name(self._store.path)}
            replay.surveys.of(sensor.name).runs.append(run)
            if place := _place_in(sensor.facts):
                replay.places[sensor.name] = place
        replay.alerts = [
            ListedAlert(each.time_s, each.sensor, each.kind, each.text, each.recording or "")
            for each in self._store.chosen_alerts(self._choice)
        ]
        replay.notes += self._notes()

    def _notes(self) -> Iterator[str]:
        store, choice = self._store, self._choice
        began_s = max(choice.start_s, min(each.first_seen_s or 0 for each in self._sensors))
        if began_s < store.dropped_before_s:
            yield (
                "The store was full, and has dropped everything from before "
                f"{time_words(store.dropped_before_s)}."
            )
        for length_s, until_s in sorted(self._rolled_up_until_s.items(), reverse=True):
            yield (
                f"Before {time_words(round(until_s))}, the store has only one summary for each "
                f"{_LENGTH_WORDS[int(length_s)]}. Each summary is counted in full, even if the chosen time "
                "covers only part of it."
            )
        if (dropped_s := store.events_dropped_before_s()) and began_s < dropped_s:
            yield (
                f"The store has dropped the signals that ended before {time_words(dropped_s)}. "
                "The channels' figures still include them."
            )
        if count := store.open_event_count(choice):
            yield (
                f"The store has no end time yet for {counted(count, 'signal')}, so the length so far is "
                "given."
            )
        if len(self._sensors) > MAX_SENSOR_PICTURES:
            yield (
                f"There are more than {MAX_SENSOR_PICTURES} sensors, so none has its own pictures or busy "
                "hour. Choose one with --sensor to get those."
            )


def _place_in(facts: dict[str, object]) -> str:
    place, latitude, longitude = (facts.get(key) for key in ("place", "latitude", "longitude"))
    if not (isinstance(latitude, int | float) and isinstance(longitude, int | float)):
        return str(place or "")
    north, east = "S" if latitude < 0 else "N", "W" if longitude < 0 else "E"
    position = f"{abs(latitude):.8g}° {north}, {abs(longitude):.8g}° {east}"
    return f"{place} ({position})" if place else position


def replay_store(
    path: str | os.PathLike[str],
    outputs: Sequence[Output],
    on_failure: OnFailure,
    start_s: float = -math.inf,
    end_s: float = math.inf,
    sensor: str | None = None,
) -> Replay:
    """The span is widened to whole minutes of UTC. The store's station may be writing it meanwhile."""
    _check(Path(path), outputs)
    with ExitStack() as reading:
        span = _Span(reading.enter_context(History(path)), Choice(start_s, end_s, sensor))
        with delivering([Path(path)], outputs, on_failure, span.replay) as attempt:
            pictures = [each for each in outputs if each.needs_signals and each.needed_spectrum_bins]
            span.survey(pictures, attempt)
            for output in outputs:
                period_s = round(getattr(output, "period", None) or 0)
                if output in pictures:
                    span.box_events(output, attempt)
                elif output.needs_signals:
                    span.list_events(output, attempt)
                elif period_s or output.needed_spectrum_bins:
                    span.tabulate(output, period_s, attempt)
            span.describe()
            reading.close()  # While it is read, its station's log of changes cannot be emptied
    return span.replay
