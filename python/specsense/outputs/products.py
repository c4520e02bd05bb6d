"""The files that make up a survey, from the records of one sensor or of several."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..analysis.events import EventFinder, SortedEvents
from ..analysis.meter import Meter, Periods
from ..analysis.tally import Tally
from ..analysis.timeline import Survey
from ..runtime.sinks import Record
from .rtl_power import SHORTEST_INTERVAL_S, RtlPowerWriter
from .tables import StatisticsTable, write_events

if TYPE_CHECKING:
    from .sigmf.annotation_file import AnnotationFile

MAX_SENSORS = 64


@dataclass
class Wanted:
    report: str | None = None
    stats: str | None = None
    events: str | None = None
    rtl_power: str | None = None
    annotations: "AnnotationFile | None" = None
    period_s: float | None = None
    min_duration_s: float = 0
    title: str | None = None


class _Sensor:
    """One sensor's records, which come in order of time."""

    def __init__(self, name: str, products: "Products") -> None:
        wanted = products.wanted
        self.survey = Survey(name)
        self._whole = products.whole
        self._meter = Meter(self.add_tally)
        self.periods: list[Periods] = []
        if wanted.period_s and (table := products.table):
            self.periods.append(Periods(wanted.period_s, lambda tally: table.add(tally, name)))
        if products.rtl_power:
            self.periods.append(Periods(max(wanted.period_s or 0, SHORTEST_INTERVAL_S), products.rtl_power))
        self.consumers: list[Callable[[Record], object]] = [self._meter, *self.periods]
        self._finder = None
        if events := products.events:
            self._finder = EventFinder(lambda event: events.add(event, name), wanted.min_duration_s)
            self.consumers.append(self._finder)

    def add_tally(self, tally: Tally) -> None:
        self.survey.add(tally)
        if self._whole is not None:
            self._whole.add(tally)

    def close(self) -> None:
        self._meter.flush()
        for periods in self.periods:
            periods.close()
        if self._finder:
            self._finder.close()


class Products:
    """Call it with each record. `close` writes the files, unless no record came."""

    def __init__(self, wanted: Wanted, sensor_name: str = "", merging: bool = False) -> None:
        self.wanted = wanted
        self.notes: list[str] = []  # For the report
        self.whole = Survey() if merging else None
        self.table = StatisticsTable() if wanted.stats else None
        self.events = SortedEvents() if wanted.events or wanted.annotations else None
        self.rtl_power: RtlPowerWriter | None = None
        self._name = sensor_name
        self._sensors: dict[str, _Sensor] = {}

    def __call__(self, record: Record) -> None:
        self.add(self._name, record)
        if self.wanted.annotations:
            self.wanted.annotations(record)

    def add(self, sensor_name: str, entry: Record | Tally) -> None:
        if sensor_name not in self._sensors:
            if len(self._sensors) == MAX_SENSORS:
                raise ValueError(f"the logs are from too many sensors: the limit is {MAX_SENSORS}")
            if self.wanted.rtl_power and not self.rtl_power:
                self.rtl_power = RtlPowerWriter(self.wanted.rtl_power)
            self._sensors[sensor_name] = _Sensor(sensor_name, self)
        sensor = self._sensors[sensor_name]
        if not isinstance(entry, Tally):
            for consume in sensor.consumers:
                consume(entry)
            return
        if self.events:
            raise ValueError("events need a log of frames, and this one holds summaries: leave out --events")
        sensor.add_tally(entry)
        for periods in sensor.periods:
            periods.add_summary(entry, exact=bool(self.wanted.period_s))

    @property
    def surveys(self) -> list[Survey]:
        return [sensor.survey for sensor in self._sensors.values()]

    def discard(self) -> None:
        for each in (self.table, self.events, self.rtl_power):
            if each:
                each.close()

    def close(self) -> None:
        with ExitStack() as steps:  # One file that fails costs none of the others
            steps.callback(self.discard)
            if self._sensors:
                for step in (
                    self._write_report,
                    self._write_annotations,
                    self._write_events,
                    self._write_stats,
                ):
                    steps.callback(step)
            for sensor in self._sensors.values():
                steps.callback(sensor.close)

    def _write_stats(self) -> None:
        if self.table and self.wanted.stats:
            merged = [self.whole] if self.whole and len(self._sensors) > 1 else []
            for survey in self.surveys + merged:
                self.table.add(survey.tally, survey.name, survey.timeline.busy_hour())
            self.table.save(self.wanted.stats)

    def _write_events(self) -> None:
        if self.events and self.wanted.events:
            write_events(self.wanted.events, self.events.ordered())

    def _write_annotations(self) -> None:
        if self.events and self.wanted.annotations:
            self.wanted.annotations.save(event for _, event in self.events.ordered(by_sample=True))

    def _write_report(self) -> None:
        if self.wanted.report:
            from .report import write_report

            whole = self.whole or self.surveys[0]
            write_report(self.wanted.report, whole, self.surveys, self.wanted.title, self.notes)
