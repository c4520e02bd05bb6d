"""The messages of each topic, for commands, blocks and monitors alike. docs/live.md explains them."""

import uuid
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import orjson

from ...analysis.readings import Reading
from ...core.records import Band, Keys, Signal
from ..jsonl.lines import iso_time, signal_keys
from .broker import Broker
from .summary import MOST_SIGNALS, band_keys, summary_keys, weight_of

MESSAGE_VERSION = 1
RETAINED_TOPICS = ("summary", "facts")

Moment = tuple[tuple[int, float] | None, float]  # UTC if it is known, and the time since the run began


@dataclass
class Run:
    """Signals' numbers, and each topic's sequence, hold within one."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    sequences: Counter[str] = field(default_factory=Counter)


def payload_of(sensor_name: str, run: Run, moment: Moment, body: Keys, lost: int = 0) -> bytes:
    head = {
        "version": MESSAGE_VERSION,
        "sensor": sensor_name,
        "run": run.name,
        "time": iso_time(moment[0]),
        "elapsed_s": moment[1],
        "lost": lost,
    }
    return orjson.dumps(head | body, option=orjson.OPT_SERIALIZE_NUMPY)


class Outbox:
    """With `wait`, as for a file, it slows down in place of dropping."""

    def __init__(self, broker: Broker, sensor_name: str, wait: bool = False) -> None:
        self.broker, self.sensor_name, self._waits = broker, sensor_name, wait
        self.lost = 0

    def offer(self, topic: str, run: Run, moment: Moment, body: Keys) -> bool:
        """Tells whether the backlog had room. If it had none, the next message takes this one's number."""
        numbered = {"sequence": run.sequences[topic]} | body
        payload = payload_of(self.sensor_name, run, moment, numbered, self.lost)
        had_room = self.broker.send(topic, payload, retain=topic in RETAINED_TOPICS, wait=self._waits)
        run.sequences[topic] += had_room
        return had_room

    def send(self, topic: str, run: Run, moment: Moment, body: Keys) -> None:
        """One for which there is no room is counted, and leaves a gap in the sequence."""
        if not self.offer(topic, run, moment, body):
            self.lost += 1
            run.sequences[topic] += 1

    def close(self) -> None:
        self.lost += self.broker.close()


class Topics:
    """Tells of one range in one run."""

    def __init__(self, outbox: Outbox, run: Run, watch: str = "") -> None:
        self._outbox, self.run = outbox, run
        self._watch = {"watch": watch} if watch else {}
        self.tune([])

    def tune(self, bands: list[Band]) -> None:
        self.bands = bands
        self._told = np.full(len(bands), -1, np.int8)  # Each band's state as subscribers know it
        self._previous = self._told

    def changes(
        self, moment: Moment, state: np.ndarray, levels_db: Callable[[], dict[str, np.ndarray]]
    ) -> None:
        state = state.astype(np.int8)
        is_news = not np.array_equal(state, self._previous)
        self._previous = state
        # Against what was sent, so that after a full backlog the next message puts subscribers right.
        changed = np.flatnonzero(state != self._told).tolist()
        if not changed:
            return
        levels = levels_db().items()
        changes = [
            band_keys(self.bands[index], state[index])
            | {key: round(float(each[index]), 1) for key, each in levels}
            for index in changed
        ]
        if self._outbox.offer("changes", self.run, moment, self._watch | {"changes": changes}):
            self._told = state
        else:
            self._outbox.lost += is_news

    def signals(self, moment: Moment, news: Iterable[Signal]) -> None:
        """As few messages as will hold them, so that a busy band does not use up the backlog."""
        parts: list[list[Keys]] = []
        room = 0.0
        for signal in news:
            room -= weight_of(signal)
            if room < 0:
                parts.append([])
                room = MOST_SIGNALS - weight_of(signal)
            parts[-1].append(signal_keys(signal))
        for part in parts:
            self._outbox.send("signals", self.run, moment, self._watch | {"signals": part})

    def summary(self, moment: Moment, reading: Reading, period_s: float, frame_s: float) -> None:
        self._outbox.send("summary", self.run, moment, self._watch | summary_keys(reading, period_s, frame_s))
