"""Whole transmissions, from the news of them that records carry."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import count

from msgspec.structs import replace

from ..core.records import RESTATED_S, Frame, Signal, Summary
from .events import Event, EventFinder

# Longer than a sensor takes to restate a signal, since the record that does so may be a long sweep.
UNHEARD_S = 2 * RESTATED_S


@lru_cache(maxsize=16)
def _steps_per_hz(rate_hz: float) -> float:
    """A step is at most a millionth of the sample rate, which is finer than any bin, and at most 1 Hz."""
    return 10.0 ** max(0, 6 - math.floor(math.log10(rate_hz)))


def rounded_s(time_s: float) -> float:
    """To a microsecond. Here and below, asking `round` for decimals would take several times as long."""
    return round(time_s * 1e6) / 1e6


def _rounded_db(level_db: float | None) -> float | None:
    return round(level_db * 100) / 100 if level_db is not None and math.isfinite(level_db) else None


def rounded(signal: Signal) -> Signal:
    """As files and messages state it. Rounding it again changes nothing, so all of them agree."""
    steps = _steps_per_hz(signal.rate_hz)
    return replace(
        signal,
        time=signal.time and (signal.time[0], rounded_s(signal.time[1])),
        elapsed_s=rounded_s(signal.elapsed_s),
        duration_s=rounded_s(signal.duration_s),
        step_s=round(signal.step_s * 1e7) / 1e7,
        low_hz=round(signal.low_hz * steps) / steps,
        high_hz=round(signal.high_hz * steps) / steps,
        center_hz=round(signal.center_hz * steps) / steps,
        bandwidth_hz=round(signal.bandwidth_hz * steps) / steps,
        power_db=_rounded_db(signal.power_db),
        snr_db=_rounded_db(signal.snr_db),
        peak_snr_db=_rounded_db(signal.peak_snr_db),
        power_dbm=_rounded_db(signal.power_dbm),
        field_dbuv_m=_rounded_db(signal.field_dbuv_m),
    )


def ended_with(signal: Signal, last: Frame | Summary) -> Signal:
    """A signal that was still on the air in the last record that there is."""
    if isinstance(last, Summary):  # It states each signal up to its own end
        return replace(signal, phase="end")
    return replace(
        signal,
        phase="end",
        # From the start as a log has it, so that a log gives the same length as the run did.
        duration_s=max(signal.duration_s, last.elapsed_end_s - rounded_s(signal.elapsed_s)),
        sample_count=max(signal.sample_count, last.sample_start + last.sample_count - signal.sample_start),
    )


def _starts_again(last: Frame | Summary, record: Frame | Summary) -> bool:
    if isinstance(last, Frame) and isinstance(record, Frame):
        return record.sample_start <= last.sample_start
    if type(last) is not type(record) or (last.time is None) != (record.time is None):
        return True
    return record.start_s <= last.start_s


def _skips_frames(last: Frame | Summary | None, record: Frame | Summary) -> bool:
    if not (isinstance(last, Frame) and isinstance(record, Frame)):
        return False
    return record.sample_start > last.sample_start + last.sample_count


def _goes_on(earlier: Signal, news: Signal) -> bool:
    """Whether news with the same id, after a break in the records, is of the same signal."""
    return news.phase != "begin" and news.start_s <= earlier.end_s


class SignalLedger:
    """Call it with each of one sensor's frames or summaries, and close it.

    It hands on each signal once, as it ends. One whose end was in a lost record ends where it was last
    known to be on the air. If the sensor did not measure signals, busy bands are joined in their place,
    unless `joins_bands` is false.
    """

    def __init__(self, take: Callable[[Signal], object], joins_bands: bool = True) -> None:
        self._take, self._joins_bands = take, joins_bands
        self._open: dict[int, Signal] = {}
        # Those that were open before a break in the records: as they were then, and the time to give up.
        self._in_doubt: dict[int, tuple[Signal, float]] = {}
        self._last: Frame | Summary | None = None
        self._is_measured = False
        self._finder: EventFinder | None = None
        self._joined_ids = count()

    def __call__(self, record: Frame | Summary) -> None:
        last = self._last
        if last and _starts_again(last, record):  # Another run, with numbers of its own
            self.close()
            self._is_measured = False
        elif self._open and isinstance(record, Summary):  # It restates all that are still open
            self._doubt(until_s=-math.inf)
        elif self._open and _skips_frames(last, record):
            self._doubt(until_s=record.start_s + record.length_s + UNHEARD_S)
        self._last = record
        if self._joins_bands and isinstance(record, Frame):
            self._join_unless_measured(record)
        for signal in record.signals or ():
            self._note(signal)
        if self._in_doubt:
            self._give_up(record.start_s)

    def on_air(self) -> list[Signal]:
        """Those that have not ended, as if they did now. Bands that are being joined are not among them."""
        return [signal for signal, _ in self._in_doubt.values()] + self._open_until_now()

    def close(self) -> None:
        self._stop_joining()
        on_air, self._open, self._in_doubt = self.on_air(), {}, {}
        for signal in on_air:
            self._take(signal)

    def _open_until_now(self) -> list[Signal]:
        return [ended_with(signal, self._last) for signal in self._open.values()] if self._last else []

    def _note(self, signal: Signal) -> None:
        if signal.id in self._in_doubt:
            earlier, _ = self._in_doubt.pop(signal.id)
            if not _goes_on(earlier, signal):
                self._take(earlier)
        if signal.is_open:
            self._open[signal.id] = signal
            return
        self._open.pop(signal.id, None)
        if signal.phase == "end":
            self._take(signal)

    def _doubt(self, until_s: float) -> None:
        self._in_doubt |= {signal.id: (signal, until_s) for signal in self._open_until_now()}
        self._open = {}

    def _give_up(self, now_s: float) -> None:
        while self._in_doubt:
            signal, until_s = next(iter(self._in_doubt.values()))  # The oldest
            if now_s < until_s:
                return
            del self._in_doubt[signal.id]
            self._take(signal)

    def _join_unless_measured(self, record: Frame) -> None:
        if record.run:
            self._is_measured = bool(record.run.get("signals"))
            if self._is_measured:
                self._stop_joining()
        if record.signals and not self._is_measured:  # The record that said so was lost
            self._is_measured, self._finder = True, None
        if not self._is_measured:
            self._finder = self._finder or EventFinder(self._take_joined)
            self._finder(record)

    def _take_joined(self, event: Event) -> None:
        self._take(event.as_signal(next(self._joined_ids)))

    def _stop_joining(self) -> None:
        finder, self._finder = self._finder, None
        if finder:
            finder.close()
