"""Chooses a free channel to transmit on, and says when and for how long."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pmt

from .. import FREE, UNKNOWN
from ..analysis.duty import RunningDuty
from ..core.plans import ranges_hz
from ..core.records import Frame
from ..runtime.sinks import typed_sink
from ..sensing.sweep.controller import freq_command
from ..specsense_python import LagMeter

_IN, _COMMAND, _GRANT = (pmt.intern(name) for name in ("in", "command", "grant"))
# Times that are this close to a frame's edge are on it.
ROUNDING_FRAMES = 1e-3


@dataclass
class PickerRules:
    min_idle_s: float
    talk_frames: int
    blank_own: bool
    blank_tail_s: float
    blank_neighbours: int
    allowed_hz: list[tuple[float, float]]


class ChannelChoice:
    """The picker's decisions, from records alone."""

    def __init__(self, rules: PickerRules, duty_window_s: float) -> None:
        self.rules = rules
        self.channel: int | None = None
        self.center_hz: float | None = None  # Where the transmitter was last sent
        self._duty = RunningDuty(duty_window_s)
        self._idle_s = np.zeros(0)
        self._seen_until_s = self._blank_until_s = -np.inf
        self._talked_on = slice(0)

    def update(self, record: Frame) -> bool | None:
        """True: transmit. False: be silent. None: the last grant stands until it runs out."""
        length_s, state = record.length_s, record.state.copy()
        if not self._duty.has_bands_of(record):
            self.channel, self._idle_s, self._talked_on = None, np.zeros(len(state)), slice(None)
        if abs(record.elapsed_s - self._seen_until_s) > length_s / 2:
            self._idle_s[:] = 0  # Nobody was watching
        self._seen_until_s = record.elapsed_end_s

        blanked = np.zeros(len(state), bool)
        if record.elapsed_s < self._blank_until_s - ROUNDING_FRAMES * length_s:
            blanked[self._talked_on] = state[self._talked_on] != UNKNOWN
        state[blanked] = UNKNOWN
        self._duty.add(record, state)
        self._idle_s = np.where(blanked, self._idle_s, (self._idle_s + length_s) * (state == FREE))
        if self.channel is not None and blanked[self.channel]:
            return None

        usable = (state == FREE) & (self._idle_s >= self.rules.min_idle_s - 1e-9) & self._allowed(record)
        if self.channel is None or not usable[self.channel]:
            ranked = np.lexsort((-self._idle_s, self._duty.duty_cycle, ~usable))
            self.channel = int(ranked[0]) if usable.any() else None
        if self.channel is None:
            return False
        center_hz = float(record.low_hz[self.channel] + record.high_hz[self.channel]) / 2
        if center_hz != self.center_hz:
            self.center_hz = center_hz
            return False  # For one frame, while the transmitter retunes
        if self.rules.blank_own:
            reach = self.rules.blank_neighbours
            self._talked_on = slice(max(0, self.channel - reach), self.channel + reach + 1)
            self._blank_until_s = (
                record.elapsed_end_s + self.rules.talk_frames * length_s + self.rules.blank_tail_s
            )
        return True

    def next_decision_s(self, record: Frame, transmit: bool) -> float:
        """The end of the next frame that is not blanked."""
        blanked_s = max(self._blank_until_s - record.elapsed_end_s, 0) if transmit else 0
        blanked_frames = math.ceil(blanked_s / record.length_s - ROUNDING_FRAMES)
        return record.elapsed_end_s + (blanked_frames + 1) * record.length_s

    def _allowed(self, record: Frame) -> np.ndarray:
        allowed = np.full(len(record.state), not self.rules.allowed_hz)
        for low_hz, high_hz in self.rules.allowed_hz:
            allowed |= (record.low_hz > low_hz - 1) & (record.high_hz < high_hz + 1)
        return allowed


class channel_picker(typed_sink):
    """Occupancy on `in`; `freq` commands on `command`; leave to transmit on `grant`, for transmit_gate.

    It keeps its channel while that is free. Otherwise it takes, of those free for `min_idle`
    seconds, the one with the lowest duty cycle over about `duty_window` seconds.
    """

    def __init__(
        self,
        min_idle: float = 0.1,
        duty_window: float = 10,
        talk_frames: int = 2,
        *,
        blank_own: bool = True,
        blank_tail: float = 0.02,
        blank_neighbours: int = 1,
        allowed: Iterable[tuple[float, float]] = (),
    ) -> None:
        if not (duty_window > 0 and talk_frames >= 1):
            raise ValueError(
                f"duty_window is {duty_window}, talk_frames {talk_frames}: both must be positive"
            )
        if not (blank_tail >= 0 and blank_neighbours >= 0):
            raise ValueError("neither blank_tail nor blank_neighbours may be negative")
        allowed_hz = ranges_hz(allowed, "allow")
        super().__init__(self._decide, name="specsense_channel_picker")
        rules = PickerRules(0, talk_frames, blank_own, blank_tail, blank_neighbours, allowed_hz)
        self.choice = ChannelChoice(rules, duty_window)
        self.set_min_idle(min_idle)
        self._backlog = LagMeter()
        self.message_port_register_out(_COMMAND)
        self.message_port_register_out(_GRANT)

    def set_min_idle(self, min_idle: float) -> None:
        if not min_idle >= 0:
            raise ValueError(f"min_idle is {min_idle}: give 0 or more seconds")
        self.choice.rules.min_idle_s = min_idle

    def _decide(self, record: Frame) -> None:
        age_s = self._backlog.measure_s(
            record.elapsed_end_s, time.monotonic(), self.to_basic_block().empty_p(_IN)
        )
        before_hz = self.choice.center_hz
        transmit = self.choice.update(record)
        if transmit is None:
            return
        grant = {
            "transmit": transmit,
            "freq": self.choice.center_hz or 0.0,
            "from_s": record.elapsed_end_s,
            "length_s": self.choice.rules.talk_frames * record.length_s if transmit else 0.0,
            "age_s": age_s,
            "next_s": self.choice.next_decision_s(record, transmit),
        }
        self.message_port_pub(_GRANT, pmt.to_pmt(grant))
        if self.choice.center_hz is not None and self.choice.center_hz != before_hz:
            self.message_port_pub(_COMMAND, freq_command(self.choice.center_hz))
