"""All that a picture needs of a run: the levels, the signals, and where they came from."""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ...analysis.signals import SignalLedger
from ...analysis.surveys import BySensor
from ...core.records import Frame, Signal, Summary
from .. import wording
from .panels import MAX_PANELS, Heard, Panel, mark_unsensed, panels_of
from .samples import Rereading
from .unsensed import UnsensedTimes
from .waterfall import MAX_WATERFALLS, Waterfalls

if TYPE_CHECKING:
    from ...sources.files.recording import Recording

# The smallest box has 24 pixels, so this many cover a tenth of a panel.
MAX_SIGNALS = 5000
MAX_INPUTS = 20


def prominence(signal: Signal) -> float:
    """Its energy over the noise in one hertz, which is what makes a signal stand out in a spectrogram."""
    snr_db = min(signal.snr_db or 0, 200)
    return 10 ** (snr_db / 10) * signal.duration_s * signal.bandwidth_hz


class Air:
    """Call it with each record, and close it. Of too many signals it keeps the most prominent."""

    def __init__(self, recording: "Recording | None" = None, min_duration_s: float = 0) -> None:
        self._min_duration_s = min_duration_s
        self._waterfalls = Waterfalls()
        self._rereading = Rereading(recording) if recording else None
        self._ledgers = BySensor(lambda name: SignalLedger(partial(self._keep, name)))
        self._kept: list[tuple[float, int, Heard]] = []  # A heap
        self._inputs: BySensor[dict[str, None]] = BySensor(lambda name: {})
        self._unsensed = BySensor(lambda name: UnsensedTimes())
        self.run_start_s = math.inf  # In UTC, of the earliest run that is dated
        self.signal_count = 0
        self.notes: list[str] = []

    def __call__(self, record: Frame | Summary) -> None:
        name = record.sensor or ""
        inputs = self._inputs[name]
        if record.run and len(inputs) < MAX_INPUTS and (origin := wording.origin(record.run)):
            inputs[origin] = None
        self._waterfalls(record)
        self._ledgers[name](record)
        if record.time:
            self.run_start_s = min(self.run_start_s, record.start_s - (record.elapsed_s or 0))
        if isinstance(record, Frame):
            self._unsensed[name](record)
            if self._rereading:
                self._rereading(record)

    def _keep(self, sensor: str, signal: Signal) -> None:
        if signal.duration_s >= self._min_duration_s:
            self.signal_count += 1
            push = heapq.heappush if len(self._kept) < MAX_SIGNALS else heapq.heappushpop
            push(self._kept, (prominence(signal), self.signal_count, Heard(sensor, signal)))

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.close()

    @property
    def is_used(self) -> bool:
        return bool(self._inputs)

    @property
    def heard(self) -> list[Heard]:
        """The most prominent first."""
        return [heard for _, _, heard in sorted(self._kept, reverse=True)]

    def subject(self, sensor: str) -> str:
        """The sensor's name, and its files or radios."""
        return " · ".join(dict.fromkeys(filter(None, [sensor, wording.listed(list(self._inputs[sensor]))])))

    def panels(self) -> Iterator[Panel]:
        """Adds to `notes` what is left out."""
        heard, waterfalls = self.heard, self._waterfalls.all()
        left_over = []
        if self._rereading and self._rereading.is_possible:
            # The file may have gone meanwhile, and then the records still give a picture.
            with suppress(OSError, RuntimeError, ValueError):
                waterfalls = list(self._rereading.waterfalls([each.signal for each in heard])) or waterfalls
                left_over = self._rereading.left_over()
        if self._waterfalls.overflowed:
            self.notes.append(
                f"Only the first tunings are drawn: there is room for at most {MAX_WATERFALLS}."
            )
        is_complete = len(heard) == self.signal_count
        for index, panel in enumerate(panels_of(waterfalls, heard)):
            if index == MAX_PANELS:
                self.notes.append(f"Only the first {MAX_PANELS} sensors and ranges are drawn.")
                return
            panel.subject = self.subject(panel.sensor)
            panel.run_start_s = self.run_start_s
            mark_unsensed(panel, [*self._unsensed[panel.sensor], *left_over])
            panel.found_in_all = None if is_complete else self.signal_count
            yield panel
