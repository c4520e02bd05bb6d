"""Raises a monitor's alerts, each of them once."""

import math
from collections import defaultdict, deque
from typing import Any

import msgspec

from ...analysis.readings import Reading
from ...core.records import Signal
from ...core.units import format_hz
from ..intake import Intake
from ..store.rows import Alert
from .masks import excess
from .places import Doubts, Places
from .rules import AlertRules
from .silence import Silence
from .watch_memory import WatchMemory, floor_db, setting_of

NEW, UNLISTED, OVER_MASK = "new_emitter", "unlisted", "over_mask"
MASK_MEMORY_S = 86400  # A signal that has kept under its mask for this long may raise another alert
SAVED_EVERY_S = 60  # Places, if none was added
# The two tones of FSK, or a signal and its splatter, begin together and lie within some widths of each other.
TOGETHER_S, TOGETHER_WIDTHS, TOGETHER_HZ = 0.02, 3, 150e3
ON_ALREADY_S = 0.2  # A radio's settling, and a few frames
# A hopper is new on each of its frequencies. Past this, one alert stands for the rest.
MOST_ALERTS, MOST_ALERTS_WITHIN_S = 10, 600
LISTED_SHARE = 0.5  # Of its width. A station's 99% may spill over the edges of its channel


def _described(signal: Signal) -> str:
    decimals = 1 - math.floor(math.log10(max(signal.bandwidth_hz, 1)))  # Two digits of its width
    center_hz, width_hz = round(signal.center_hz, decimals), round(signal.bandwidth_hz, decimals)
    return f"{format_hz(center_hz)}, {format_hz(width_hz)} wide"


def _are_together(one: Signal, other: Signal) -> bool:
    reach_hz = max(TOGETHER_WIDTHS * max(one.bandwidth_hz, other.bandwidth_hz), TOGETHER_HZ)
    is_near = abs(one.center_hz - other.center_hz) <= reach_hz
    return is_near and abs(one.start_s - other.start_s) <= TOGETHER_S


class Watchman(Silence):
    """For one sensor. What it has learnt, and what it has told, is kept in the store."""

    def __init__(self, intake: Intake, rules: AlertRules) -> None:
        super().__init__(intake, rules.silence_s)
        self._rules, self._doubts = rules, Doubts()
        with intake.lock:
            saved = intake.store.recall("alerts/places", {})
            self._watches = msgspec.convert(intake.store.recall("alerts/watches", {}), dict[str, WatchMemory])
        self._places = {kind: Places(saved.get(kind, [])) for kind in (NEW, UNLISTED, OVER_MASK)}
        self._save_at_s = 0.0
        self._told: dict[tuple[str, str], deque[Signal]] = defaultdict(lambda: deque(maxlen=MOST_ALERTS))
        self._flooded_until_s: dict[tuple[str, str], float] = defaultdict(float)
        # By watch: the kind, run and number of each open signal that has made a place.
        self._placed: dict[str, set[tuple[str, str, int]]] = defaultdict(set)
        self._resumed_s: dict[str, float] = {}  # Since when each watch has had no break
        self._learning_left_s: dict[str, float] = {}

    def on_reading(self, reading: Reading) -> None:
        super().on_reading(reading)
        memory = self._memory_of(reading)
        if reading.watch not in self._resumed_s or reading.tally.start_s > memory.latest_s + TOGETHER_S:
            self._resumed_s[reading.watch] = reading.tally.start_s
        step_s = memory.advance(reading, self._rules.learning_s)
        self._tell_of_learning(reading, memory)
        signals = [each for each in reading.signals or () if each.phase != "merged"]
        for signal in sorted(signals, key=lambda each: -(each.power_db or 0)):
            self._judge(signal, reading, memory)
        still_open = {(reading.run, each.id) for each in signals if each.is_open}
        self._placed[reading.watch] = {each for each in self._placed[reading.watch] if each[1:] in still_open}
        if (level_db := floor_db(reading.tally)) is not None:
            rules = self._rules
            if rise_db := memory.new_rise_db(level_db, step_s, rules.learning_s, rules.floor_rise_db):
                text = f"The noise floor of {reading.watch or 'the range'} has risen by {rise_db:.0f} dB."
                since_s = memory.risen_since_s or memory.latest_s
                self._raise(
                    reading, "raised_floor", since_s, text, level_db=round(rise_db, 1), level_unit="dB"
                )

    def _memory_of(self, reading: Reading) -> WatchMemory:
        memory, setting = self._watches.get(reading.watch), setting_of(reading.tally)
        if memory and None in (setting[2], memory.setting[2]):  # A reading that observed nothing has no gain
            setting[2] = memory.setting[2] = memory.setting[2] if setting[2] is None else setting[2]
        if not memory or memory.setting != setting:
            memory = self._watches[reading.watch] = WatchMemory(setting, reading.tally.start_s)
        return memory

    def _tell_of_learning(self, reading: Reading, memory: WatchMemory) -> None:
        before_s = max(self._learning_left_s.values(), default=None)
        self._learning_left_s[reading.watch] = max(self._rules.learning_s - memory.learnt_s, 0)
        left_s = max(self._learning_left_s.values())
        # To the minute, and in the last one to five seconds, since facts are published when they change.
        step_s = 60 if left_s > 60 else 5
        if before_s is None or math.ceil(before_s / step_s) != math.ceil(left_s / step_s):
            self._intake.describe(reading.sensor, learning_left_s=step_s * math.ceil(left_s / step_s))

    def _judge(self, signal: Signal, reading: Reading, memory: WatchMemory) -> None:
        listed_share = self._listed_share(signal, memory)
        is_unlisted = listed_share is not None and listed_share < LISTED_SHARE
        over = excess(signal, reading, self._rules.masks)
        applies = {NEW: True, UNLISTED: is_unlisted, OVER_MASK: bool(over)}
        kinds = [kind for kind, places in self._places.items() if applies[kind] and not places.hear(signal)]
        if not (kinds and self._doubts.is_convincing(signal)):
            return
        for kind in list(kinds):
            self._places[kind].add(signal)
            self._save_at_s = 0
            if (kind, reading.run, signal.id) in self._placed[reading.watch]:  # It has only grown or drifted
                kinds.remove(kind)
            self._placed[reading.watch].add((kind, reading.run, signal.id))
        where = _described(signal)
        if over and OVER_MASK in kinds:
            mask, level_db = over
            text = (
                f"The signal at {where}, has {level_db:.1f} {mask.unit}, and its mask is {mask.level_db:g}."
            )
            self._tell(reading, OVER_MASK, signal, text, level_db, mask.unit)
        level = (signal.power_db, "dBFS") if signal.power_dbm is None else (signal.power_dbm, "dBm")
        if UNLISTED in kinds:
            self._tell(reading, UNLISTED, signal, f"The signal at {where}, is not on the list.", *level)
        elif NEW in kinds and listed_share is None and not memory.is_learning(signal.start_s):
            self._tell(reading, NEW, signal, f"There is a new signal at {where}.", *level)

    def _listed_share(self, signal: Signal, memory: WatchMemory) -> float | None:
        """Of its width. None if the list has nothing in its watch, and so says nothing of it."""
        low_hz, high_hz = memory.setting[0] or 0, memory.setting[1] or 0
        if not any(each[0] < high_hz and low_hz < each[1] for each in self._rules.expected):
            return None
        shared_hz = (
            min(each[1], signal.high_hz) - max(each[0], signal.low_hz) for each in self._rules.expected
        )
        return sum(each for each in shared_hz if each > 0) / max(signal.bandwidth_hz, 1)

    def _tell(
        self, reading: Reading, kind: str, signal: Signal, text: str, level_db: float | None, unit: str
    ) -> None:
        key, now_s = (reading.watch, kind), reading.tally.end_s
        told = self._told[key]
        # All that is on when watching begins seems to start together, and so does all that a sweep finds.
        start_is_seen = (
            signal.step_s <= TOGETHER_S and signal.start_s > self._resumed_s[reading.watch] + ON_ALREADY_S
        )
        is_part = start_is_seen and any(_are_together(signal, each) for each in told)
        if is_part or now_s < self._flooded_until_s[key]:
            return
        if kind == NEW and len(told) == MOST_ALERTS and now_s - told[0].start_s < MOST_ALERTS_WITHIN_S:
            self._flooded_until_s[key] = now_s + MOST_ALERTS_WITHIN_S
            text += " Many signals are appearing, so for ten minutes the others are only listed as emitters."
        told.append(signal)
        self._raise(
            reading,
            kind,
            signal.start_s,
            text,
            center_hz=float(signal.center_hz),
            bandwidth_hz=float(signal.bandwidth_hz),
            level_db=None if level_db is None else round(float(level_db), 1),
            level_unit=unit,
        )

    def _raise(self, reading: Reading, kind: str, time_s: float, text: str, **details: Any) -> None:
        key = f"{kind} {reading.tally.end_s:.3f} {details.get('center_hz', 0):.0f} {reading.watch}".strip()
        alert = Alert(
            key=key, sensor=reading.sensor, kind=kind, time_s=time_s, text=text, watch=reading.watch
        )
        self._intake.alert(msgspec.structs.replace(alert, **details))

    def on_tick(self, now_s: float) -> None:
        super().on_tick(now_s)
        self._intake.store.remember("alerts/watches", self._watches)
        if abs(now_s - self._save_at_s) >= SAVED_EVERY_S:
            self._save_at_s = now_s
            self._places[OVER_MASK].forget(now_s - MASK_MEMORY_S)
            rows = {kind: places.rows.tolist() for kind, places in self._places.items()}
            self._intake.store.remember("alerts/places", rows)
