"""Each period's tally together with its signals, so that summaries keep their events."""

from collections.abc import Callable

from msgspec.structs import replace

from ..core.records import Frame, Signal, Summary
from .meter import Periods
from .signals import SignalLedger, rounded_s
from .tally import Tally

# A period with more is told in several summaries. Each is then about 3 MB, a tenth of what a line may be.
MAX_SIGNALS = 10_000
# So many names of channels take about as much room as a signal does.
NAMES_PER_SIGNAL = 16


class PeriodsWithSignals:
    """Call it with one sensor's records, and close it. `take` gets each period's tally and its news.

    That is each signal that ended and lasted `min_duration_s` or more, an `update` of each that is still
    open, and `merged` for each that was told as open before and has come to nothing.
    """

    def __init__(
        self,
        period_s: float,
        take: Callable[[Tally, list[Signal]], object],
        min_duration_s: float = 0,
        on_batch: Callable[[Tally], object] = lambda batch: None,
    ) -> None:
        self._take, self._min_duration_s = take, min_duration_s
        self._periods = Periods(period_s, self._end_period, on_batch=on_batch)
        self._ledger = SignalLedger(self._add)
        self._ended: list[Signal] = []
        self._size = 0.0
        self._told_open: dict[int, Signal] = {}

    def __call__(self, record: Frame | Summary) -> None:
        if self._size >= MAX_SIGNALS:
            self._periods.close()
        self._periods(record)  # First, since the period before must not get this record's news
        self._ledger(record)

    def flush(self) -> None:
        """Tells the period so far. Its rest is told as another."""
        self._periods.close()

    def close(self) -> None:
        self._ledger.close()
        self._periods.close()

    def _add(self, signal: Signal) -> None:
        if rounded_s(signal.duration_s) >= self._min_duration_s:
            self._ended.append(signal)
            self._told_open.pop(signal.id, None)
            self._size += 1 + len(signal.channels) / NAMES_PER_SIGNAL

    def _end_period(self, tally: Tally) -> None:
        still_open = {each.id: replace(each, phase="update") for each in self._ledger.on_air()}
        gone = [
            replace(each, phase="merged") for each in self._told_open.values() if each.id not in still_open
        ]
        news = [*gone, *self._ended, *still_open.values()]
        self._ended, self._size, self._told_open = [], 0, still_open
        self._take(tally, news)
