"""The part of some logs, or of a store, that is to be reported."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from ..core.records import Frame, Keys, Signal, Summary
from ..core.times import format_time
from .signals import SignalLedger
from .surveys import BySensor

MAX_NAMES = 10  # In a message
LATEST_S = 253_402_300_799  # The end of the year 9999


def time_words(time_s: float) -> str:
    """As `--from` takes it."""
    return format_time(min(max(time_s, 0), LATEST_S), 0, "seconds")


def _span_words(start_s: float, end_s: float) -> str:
    limits = (("from", start_s), ("until", end_s))
    return " ".join(f"{word} {time_words(time_s)}" for word, time_s in limits if math.isfinite(time_s))


@dataclass(frozen=True)
class Choice:
    """Times are UTC, in seconds."""

    start_s: float = -math.inf
    end_s: float = math.inf
    sensor: str | None = None

    @property
    def limits_time(self) -> bool:
        return math.isfinite(self.start_s) or math.isfinite(self.end_s)

    def lacks_sensor(self, source: str, names: Iterable[str]) -> ValueError:
        names = sorted(names)
        listed = ", ".join(names[:MAX_NAMES]) + (" and others" if len(names) > MAX_NAMES else "")
        return ValueError(f"there is no sensor named {self.sensor!r} in {source}: choose from {listed}")

    def lacks_time(self, source: str, first_s: float, last_s: float) -> ValueError:
        of_sensor = f" of {self.sensor}" if self.sensor else ""
        return ValueError(
            f"there is nothing{of_sensor} in {source} {_span_words(self.start_s, self.end_s)}: "
            f"choose another time, between {time_words(first_s)} and {time_words(math.ceil(last_s))}"
        )


class _Lead:
    """What one sensor's records told before the chosen time, and the first record in it must tell again."""

    def __init__(self) -> None:
        self.ledger = SignalLedger(lambda _: None, joins_bands=False)
        self.run: Keys | None = None
        self.was_left_out = False

    def leave_out(self, record: Frame | Summary) -> None:
        self.ledger(record)
        self.run, self.was_left_out = record.run or self.run, True

    def restated(self, record: Frame | Summary) -> Frame | Summary:
        if not self.was_left_out:
            return record
        self.was_left_out, news = False, record.signals
        if isinstance(record, Frame):  # A summary restates them itself
            self.ledger(record)
            told = {each.id for each in news or ()}
            news = [replace(each, phase="update") for each in self.ledger.on_air() if each.id not in told] + (
                news or []
            )
        return replace(record, run=record.run or self.run, signals=news)


class ChosenRecords:
    """Keeps each frame whose middle is in the chosen time, and each summary that reaches well into it."""

    def __init__(self, choice: Choice) -> None:
        self._choice = choice
        self._leads = BySensor(lambda _: _Lead())
        self.names: set[str] = set()
        self.first_s, self.last_s = math.inf, -math.inf  # Of the chosen sensors' dated records
        self.undated_count = 0

    def __call__(self, records: Iterable[Frame | Summary]) -> Iterator[Frame | Summary]:
        choice = self._choice
        for record in records:
            self.names.add(name := record.sensor or "")
            if choice.sensor not in (None, name):
                continue
            if not choice.limits_time:
                yield record
            elif record.time is None:
                self.undated_count += 1
            elif self._takes(record):
                record = self._leads[name].restated(record)
                yield (
                    replace(record, signals=list(map(self._in_time, record.signals)))
                    if record.signals
                    else record
                )
            elif record.start_s < choice.end_s:
                self._leads[name].leave_out(record)

    def _takes(self, record: Frame | Summary) -> bool:
        start_s, end_s = record.start_s, record.start_s + record.length_s
        self.first_s, self.last_s = min(self.first_s, start_s), max(self.last_s, end_s)
        # A period's first and last frames may reach over its edges by half of their length.
        inset_s = (
            min(record.frame_s or 0, record.length_s) / 2
            if isinstance(record, Summary)
            else record.length_s / 2
        )
        return start_s + inset_s < self._choice.end_s and end_s - inset_s >= self._choice.start_s

    def _in_time(self, signal: Signal) -> Signal:
        """The end of one is told late, and may have come before the chosen time."""
        is_past = signal.phase == "end" and signal.end_s < self._choice.start_s
        return replace(signal, phase="merged") if is_past else signal
