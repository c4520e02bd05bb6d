"""The spells in which a channel is busy, from the signals that come and go in it."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from ...core.records import Frame, Signal
from .burst import starting_at
from .cutter import margin_samples

# A spell is told this far behind the sensor, so that news of a clear signal's end comes in time.
DELAY_S = 0.1


class BusySpells:
    """Call it with each frame, and close it. It tells of each spell as of one signal that fills the channel.

    Signals whose margins touch are one spell, so that spells follow one another and share no sample.
    """

    def __init__(
        self, center_hz: float, width_hz: float, margin_s: float, tell: Callable[[Signal], object]
    ) -> None:
        self._center_hz, self._width_hz, self._margin_s, self._tell = center_hz, width_hz, margin_s, tell
        self._spell: Signal | None = None
        self._on_air: set[int] = set()
        self._count = self._sensed = self._delayed = 0
        self._passed: int | None = None  # The end of the last spell's margin

    @property
    def horizon(self) -> int:
        """The sample up to which the present spell may be cut."""
        return min(self._delayed, self._spell.sample_end) if self._spell else self._delayed

    def __call__(self, frame: Frame) -> None:
        for signal in sorted(frame.signals or (), key=lambda signal: signal.sample_start):
            if signal.id in self._on_air or self._touches(signal):
                self._join(signal)
        self._sensed = frame.sample_start + frame.sample_count
        self._delayed = self._sensed - round(DELAY_S * frame.rate_hz)
        self._stay_open_to(self._delayed)
        self._end_before(self._delayed)

    def close(self) -> None:
        self._stay_open_to(self._sensed)
        self._on_air.clear()
        self._end_before(math.inf)

    def _touches(self, signal: Signal) -> bool:
        half_hz = self._width_hz / 2
        return signal.low_hz < self._center_hz + half_hz and signal.high_hz > self._center_hz - half_hz

    def _join(self, signal: Signal) -> None:
        if self._spell and (signal.tuned_hz, signal.rate_hz) != (self._spell.tuned_hz, self._spell.rate_hz):
            self.close()
        self._end_before(signal.sample_start)
        self._on_air.discard(signal.id)
        if signal.is_open:
            self._on_air.add(signal.id)
        spell = self._spell or signal
        start, end = min(spell.sample_start, signal.sample_start), max(spell.sample_end, signal.sample_end)
        if self._passed is not None:  # News of a faint signal may come after a later spell has been passed
            start = max(start, self._passed + margin_samples(spell, self._margin_s))
        if end > start or self._on_air:
            self._spell = replace(
                starting_at(spell, start),
                id=self._count,
                phase="update",
                sample_count=max(end - start, 0),
                center_hz=self._center_hz,
                bandwidth_hz=self._width_hz,
                low_hz=self._center_hz - self._width_hz / 2,
                high_hz=self._center_hz + self._width_hz / 2,
            )
            self._tell(self._spell)

    def _stay_open_to(self, sample: int) -> None:
        if self._spell and self._on_air and sample > self._spell.sample_end:
            self._spell = replace(self._spell, sample_count=sample - self._spell.sample_start)

    def _end_before(self, sample: float) -> None:
        """Ends the spell, unless a signal that started at that sample would belong to it."""
        spell = self._spell
        if not spell or self._on_air:
            return
        margin = margin_samples(spell, self._margin_s)
        if sample > spell.sample_end + 2 * margin:
            self._tell(replace(spell, phase="end"))
            self._spell, self._count, self._passed = None, self._count + 1, spell.sample_end + margin
