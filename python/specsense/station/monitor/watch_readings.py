"""From one watch's records to its readings."""

import threading
from collections.abc import Callable

from msgspec.structs import replace

from ...analysis.readings import Reading, Readings
from ...core.records import Frame, Signal
from .switch import watch_switch
from .turns import TurnJoiner
from .watches import Post

READING_S = 1.0
REMEMBERED_SIGNALS = 4096  # Some seconds of the busiest air
LONG_S = 60.0  # A sample clock that is off by 200 ppm is 12 ms out by then


class WatchReadings:
    """Call it with each record of a post's sensor, and close it."""

    def __init__(
        self, post: Post, switch: watch_switch, take: Callable[[Reading], object], sensor: str, run: str
    ) -> None:
        self._post, self._switch, self._take = post, switch, take
        self._readings = Readings(
            READING_S, self._tell, sensor, f"{run}-{post.watch.number}", post.watch.name
        )
        self._joiner = None if post.hops else TurnJoiner(self._add, self._readings.flush)
        self._lock = threading.Lock()
        self._signals: dict[int, Signal] = {}
        self._clock_offset_s = 0.0

    def __call__(self, record: Frame) -> None:
        # The sensor takes the switch's stamps for the radio's own time, and each turn for a gap.
        record.clock, record.gaps = self._switch.clock, self._switch.gaps
        with self._lock:
            if self._joiner:
                self._joiner(record)
                return
            self._add(record)
            if record.extra.get("is_paused") or record.length_s >= READING_S:
                self._readings.flush()

    def close(self) -> None:
        with self._lock:
            if self._joiner:
                self._joiner.flush()
            self._readings.close()

    def latest_signals(self) -> dict[int, Signal]:
        """The last news of each recent one, by its number. Any thread may ask."""
        with self._lock:
            return self._signals.copy()

    def _add(self, record: Frame) -> None:
        for signal in record.signals or ():
            self._signals.pop(signal.id, None)
            if signal.phase != "merged":
                self._signals[signal.id] = signal
        while len(self._signals) > REMEMBERED_SIGNALS:
            del self._signals[next(iter(self._signals))]
        self._readings(record)
        self._clock_offset_s = record.start_s - record.elapsed_s

    def _tell(self, reading: Reading) -> None:
        """A fixed tuning hears more than its range, which may be another watch's."""
        low_hz, high_hz = self._post.watch.range_hz
        signals = reading.signals or ()
        reading.signals = [
            self._by_utc(each) for each in signals if each.low_hz < high_hz and each.high_hz > low_hz
        ]
        self._take(reading)

    def _by_utc(self, signal: Signal) -> Signal:
        """Lengths are counted in samples, whose clock parts from UTC by seconds a day."""
        if signal.duration_s < LONG_S:
            return signal
        drift_s = self._clock_offset_s - (signal.start_s - signal.elapsed_s)
        return replace(signal, duration_s=max(signal.duration_s + drift_s, 0))
