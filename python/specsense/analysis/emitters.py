"""The frequencies that are in use: signals of about the same centre and width, counted together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..core.records import Signal

# One transmitter's bursts are measured narrower the fainter they are, but not by more than this.
MAX_WIDTH_RATIO = 3
# As a share of the wider one. Wi-Fi's overlapping channels lie 0.3 of their width apart, and stay apart.
MAX_OFFSET_SHARE = 0.25
# About 3 MB. Past it, the half with the least airtime is forgotten.
MAX_EMITTERS = 4096
# So that a signal of no width, or of no length, still has a place and a weight.
LEAST_WIDTH_HZ, LEAST_DURATION_S = 1e-6, 1e-9

_Cell = tuple[int, int]


@dataclass
class _MeanLevel:
    energy: float = 0.0
    time_s: float = 0.0

    def add(self, level_db: float | None, time_s: float) -> None:
        if level_db is not None:
            self.energy += 10 ** (level_db / 10) * time_s
            self.time_s += time_s

    @property
    def db(self) -> float | None:
        return 10 * math.log10(self.energy / self.time_s) if self.energy else None


@dataclass(eq=False)
class Emitter:
    """Its centre, width and levels are means over its time on the air."""

    center_hz: float
    bandwidth_hz: float
    first_seen_s: float  # UTC if it is dated, or else the time since the first sample
    last_seen_s: float
    dated: bool
    count: int = 0
    airtime_s: float = 0.0
    channels: list[str] = field(default_factory=list)  # Those of its longest signal
    _longest_s: float = field(default=0.0, repr=False)
    _power: _MeanLevel = field(default_factory=_MeanLevel, repr=False)
    _gain_db: float | None = field(default=None, repr=False)  # Of its first signal
    _has_several_gains: bool = field(default=False, repr=False)
    _power_dbm: _MeanLevel = field(default_factory=_MeanLevel, repr=False)
    _field: _MeanLevel = field(default_factory=_MeanLevel, repr=False)
    _snr: _MeanLevel = field(default_factory=_MeanLevel, repr=False)

    @property
    def power_db(self) -> float | None:
        """None if it was heard at several gains."""
        return None if self._has_several_gains else self._power.db

    @property
    def power_dbm(self) -> float | None:
        return self._power_dbm.db

    @property
    def field_dbuv_m(self) -> float | None:
        return self._field.db

    @property
    def snr_db(self) -> float | None:
        return self._snr.db

    def add(self, signal: Signal) -> None:
        start_s, duration_s = signal.start_s, max(signal.duration_s, LEAST_DURATION_S)
        if not self.count:
            self._gain_db = signal.gain_db
        self._has_several_gains |= signal.gain_db != self._gain_db
        self.count += 1
        self.airtime_s += duration_s
        weight = duration_s / self.airtime_s
        self.center_hz += weight * (signal.center_hz - self.center_hz)
        self.bandwidth_hz += weight * (_width_hz(signal) - self.bandwidth_hz)
        self.first_seen_s = min(self.first_seen_s, start_s)
        self.last_seen_s = max(self.last_seen_s, start_s + signal.duration_s)
        self._power.add(signal.power_db, duration_s)
        if signal.power_dbm is not None:
            self._power_dbm.add(signal.power_dbm, duration_s)
            self._field.add(signal.field_dbuv_m, duration_s)
        self._snr.add(signal.snr_db, duration_s)
        if duration_s > self._longest_s:
            self._longest_s, self.channels = duration_s, signal.channels


def mismatch(center_hz: float, width_hz: float, other_center_hz: float, other_width_hz: float) -> float:
    """At most 1 if the two may be one emitter's, and the less the closer their centres are."""
    wide_hz = max(width_hz, other_width_hz, LEAST_WIDTH_HZ)
    if wide_hz > MAX_WIDTH_RATIO * max(min(width_hz, other_width_hz), LEAST_WIDTH_HZ):
        return math.inf
    return abs(center_hz - other_center_hz) / wide_hz / MAX_OFFSET_SHARE


def _width_hz(signal: Signal) -> float:
    return max(signal.bandwidth_hz, LEAST_WIDTH_HZ)


def _width_class(width_hz: float) -> int:
    return math.floor(math.log(width_hz, MAX_WIDTH_RATIO))


def _cell_of(width_class: int, center_hz: float) -> _Cell:
    """A cell is as wide as the widest emitter of its class, so it holds only a few."""
    return width_class, int(center_hz // MAX_WIDTH_RATIO ** (width_class + 1))


def _home_of(emitter: Emitter) -> _Cell:
    return _cell_of(_width_class(emitter.bandwidth_hz), emitter.center_hz)


class Emitters:
    """Call it with each signal that has ended. The cost of one does not grow with their number."""

    def __init__(self) -> None:
        self.signal_count = 0  # With those of emitters that were forgotten
        self._cells: dict[_Cell, list[Emitter]] = {}
        self._size = 0

    def __call__(self, signal: Signal) -> None:
        self.signal_count += 1
        width_hz = _width_hz(signal)
        if found := self._nearest(signal.center_hz, width_hz):
            cell, emitter = found
            emitter.add(signal)
            if _home_of(emitter) != cell:
                self._remove(cell, emitter)
                self._place(emitter)
            return
        if self._size >= MAX_EMITTERS:
            self._forget_the_rarest()
        emitter = Emitter(signal.center_hz, width_hz, signal.start_s, signal.end_s, signal.time is not None)
        emitter.add(signal)
        self._place(emitter)

    def __iter__(self) -> Iterator[Emitter]:
        """In order of frequency."""
        emitters = (each for cell in self._cells.values() for each in cell)
        return iter(sorted(emitters, key=lambda each: (each.center_hz, each.bandwidth_hz)))

    def _nearest(self, center_hz: float, width_hz: float) -> tuple[_Cell, Emitter] | None:
        nearest, least_offset = None, 1.0
        own_class, reach_hz = _width_class(width_hz), MAX_OFFSET_SHARE * MAX_WIDTH_RATIO * width_hz
        for width_class in (own_class - 1, own_class, own_class + 1):
            _, first = _cell_of(width_class, center_hz - reach_hz)
            _, last = _cell_of(width_class, center_hz + reach_hz)
            for index in range(first, last + 1):
                for emitter in self._cells.get((width_class, index), ()):
                    offset = mismatch(center_hz, width_hz, emitter.center_hz, emitter.bandwidth_hz)
                    if offset <= least_offset:
                        nearest, least_offset = ((width_class, index), emitter), offset
        return nearest

    def _place(self, emitter: Emitter) -> None:
        self._cells.setdefault(_home_of(emitter), []).append(emitter)
        self._size += 1

    def _remove(self, cell: _Cell, emitter: Emitter) -> None:
        self._cells[cell].remove(emitter)
        self._size -= 1
        if not self._cells[cell]:
            del self._cells[cell]

    def _forget_the_rarest(self) -> None:
        for emitter in sorted(self, key=lambda each: each.airtime_s)[: self._size // 2]:
            self._remove(_home_of(emitter), emitter)
