"""The alert for a sensor that has fallen silent."""

from dataclasses import dataclass
from typing import Any

from ...analysis.readings import Reading
from ...core.units import format_seconds
from ..intake import Intake, Listener
from ..store.rows import Alert

NOTE = "alerts/silent"
# A sensor that tells of long periods, or makes long sweeps, may miss so many of them.
MISSED_READINGS = 3
# A longer wait between two ticks is a step of the clock, or a time in which nobody listened.
LONGEST_TICK_S = 10.0


@dataclass
class _Wait:
    reading_s: float = 0  # The length of its last reading
    quiet_s: float = 0
    is_told: bool = False


class Silence(Listener):
    """Raises one alert for each silence, and ends that sensor's open signals."""

    def __init__(self, intake: Intake, silence_s: float) -> None:
        self._intake, self._silence_s = intake, silence_s
        with intake.lock:
            self._saved: dict[str, list[Any]] = intake.store.recall(NOTE, {})
        self._waits = {name: _Wait(length_s, 0, is_told) for name, (length_s, is_told) in self._saved.items()}
        self._ticked_s: float | None = None

    def on_reading(self, reading: Reading) -> None:
        self._waits[reading.sensor] = _Wait(round(reading.tally.end_s - reading.tally.start_s))

    def on_facts(self, sensor: str, facts: dict[str, Any]) -> None:
        self._waits.setdefault(sensor, _Wait())

    def on_alert(self, alert: Alert, is_new: bool) -> None:
        """A station tells its hub of its own silence, which then needs no second alert."""
        if is_new and alert.kind == "silent":
            self._waits.setdefault(alert.sensor, _Wait()).is_told = True
            self._intake.store.end_signals(alert.sensor)

    def on_tick(self, now_s: float) -> None:
        step_s = min(max(now_s - (self._ticked_s or now_s), 0), LONGEST_TICK_S)
        self._ticked_s = now_s
        for sensor, wait in list(self._waits.items()):
            limit_s = max(self._silence_s, MISSED_READINGS * wait.reading_s)
            if wait.quiet_s >= limit_s and not wait.is_told:
                wait.is_told = True
                self._intake.store.end_signals(sensor)
                text = f"The sensor {sensor} has sent nothing for {format_seconds(round(limit_s))}."
                key, since_s = f"silent {now_s:.3f}", now_s - wait.quiet_s
                self._intake.alert(Alert(key=key, sensor=sensor, kind="silent", time_s=since_s, text=text))
            wait.quiet_s += step_s
        saved = {name: [wait.reading_s, wait.is_told] for name, wait in self._waits.items()}
        if saved != self._saved:
            self._intake.store.remember(NOTE, saved)
            self._saved = saved
