"""All that a picture needs of a run: the levels, the signals, and where they came from."""

import heapq
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ...analysis.signals import SignalLedger
from ...analysis.summaries import summary_of
from ...analysis.surveys import BySensor
from ...analysis.tally import Tally
from ...analysis.transmissions import Heard, Transmission
from ...core.levels import DBM
from ...core.records import Frame, Signal, Summary
from .. import wording
from ..base import Replay
from .panels import MAX_PANELS, Panel, mark_unsensed, panels_of
from .samples import Rereading
from .unsensed import UnsensedTimes
from .waterfall import MAX_WATERFALLS, Waterfalls

if TYPE_CHECKING:
    from ...sources.files.recording import Recording

# The smallest box has 24 pixels, so this many cover a tenth of a panel.
MAX_SIGNALS = 5000
MAX_INPUTS = 20
MAX_NAMED_HEARERS = 4  # As many as a cell of a table has room for


def prominence(signal: Signal) -> float:
    """Its energy over the noise in one hertz, which is what makes a signal stand out in a spectrogram."""
    snr_db = min(signal.snr_db or 0, 200)
    return 10 ** (snr_db / 10) * signal.duration_s * signal.bandwidth_hz


class Kept(NamedTuple):
    event: Transmission  # With only the hearings that may be named or drawn
    sensor_count: int


def _summaries_of(sensor: str, tally: Tally) -> Iterator[Summary]:
    """One for each gain, with the spectra that were taken at it: a monitor's ranges share a period."""
    if not tally.spectra:
        yield replace(summary_of(tally), sensor=sensor)
    for reference in dict.fromkeys(key.reference for key in tally.spectra if key.reference != DBM):
        part = Tally(tally.bands[:1])  # Bands are drawn only in place of spectra, and cost more to convert
        part.add_extent(tally)
        spans = {key[:3] for key in tally.spectra if key.reference == reference}
        part.spectra = {
            key: sums
            for key, sums in tally.spectra.items()
            if key[:3] in spans and key.reference in (reference, DBM)
        }
        yield replace(summary_of(part), sensor=sensor, gain_db=reference.gain_db)


class Air:
    """Call it with each record, and close it. Of too many signals it keeps the most prominent."""

    def __init__(
        self, recording: "Recording | None" = None, min_duration_s: float = 0, replay: Replay | None = None
    ) -> None:
        self._min_duration_s, self._replay = min_duration_s, replay
        self._is_given_events = bool(replay and replay.gives_events)
        self._waterfalls = Waterfalls()
        self._rereading = Rereading(recording) if recording else None
        self._ledgers = BySensor(lambda name: SignalLedger(partial(self._keep, name)))
        self._kept: list[tuple[float, int, Kept]] = []  # A heap
        self._inputs: dict[str, dict[str, None]] = {}
        self._unsensed = BySensor(lambda name: UnsensedTimes())
        self.run_start_s = math.inf  # In UTC, of the earliest run that is dated
        self.signal_count = 0
        self.notes: list[str] = []

    def __call__(self, record: Frame | Summary) -> None:
        name = record.sensor or ""
        inputs = self._inputs.setdefault(name, {})
        if record.run and len(inputs) < MAX_INPUTS and (origin := wording.origin(record.run)):
            inputs[origin] = None
        if len(self._inputs) <= MAX_PANELS or name in islice(self._inputs, MAX_PANELS + 1):
            self._waterfalls(record)  # One more than is drawn, so that the picture says what it leaves out
        if not self._is_given_events:
            self._ledgers[name](record)
        if record.time:
            self.run_start_s = min(self.run_start_s, record.start_s - (record.elapsed_s or 0))
        if isinstance(record, Frame):
            self._unsensed[name](record)
            if self._rereading:
                self._rereading(record)

    def add_period(self, sensor: str, tally: Tally) -> None:
        for summary in _summaries_of(sensor, tally) if sensor else ():  # Sensors as one have no spectrum
            self(summary)

    def _keep(self, sensor: str, signal: Signal) -> None:
        self.add_event(Transmission.heard_once(sensor, signal))

    def add_event(self, event: Transmission) -> None:
        if event.signal.duration_s < self._min_duration_s:
            return
        self.signal_count += 1
        sensor_count = 1
        if len(event.hearings) > 1:
            sensors = [heard.sensor for heard in event.best_of_each_sensor()]
            shown, sensor_count = (
                {*sensors[:MAX_NAMED_HEARERS], *islice(self._inputs, MAX_PANELS)},
                len(sensors),
            )
            event = event._replace(hearings=[heard for heard in event.hearings if heard.sensor in shown])
        push = heapq.heappush if len(self._kept) < MAX_SIGNALS else heapq.heappushpop
        push(self._kept, (prominence(event.signal), self.signal_count, Kept(event, sensor_count)))

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.close()
        if self._replay and self._replay.event_count is not None:
            self.signal_count = self._replay.event_count

    @property
    def is_used(self) -> bool:
        return bool(self._inputs)

    @property
    def kept(self) -> list[Kept]:
        """The most prominent first."""
        return [kept for _, _, kept in sorted(self._kept, reverse=True)]

    @property
    def heard(self) -> list[Heard]:
        """Each sensor's own signals, for its boxes."""
        return [heard for kept in self.kept for heard in kept.event.hearings]

    def subject(self, sensor: str) -> str:
        """The sensor's name, and its files or radios."""
        return " · ".join(
            dict.fromkeys(filter(None, [sensor, wording.listed(list(self._inputs.get(sensor, ())))]))
        )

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
        is_complete = len(self._kept) == self.signal_count
        for index, panel in enumerate(panels_of(waterfalls, heard)):
            if index == MAX_PANELS:
                self.notes.append(f"Only the first {MAX_PANELS} sensors and ranges are drawn.")
                return
            panel.subject = self.subject(panel.sensor)
            panel.run_start_s = self.run_start_s
            mark_unsensed(panel, [*self._unsensed[panel.sensor], *left_over])
            panel.found_in_all = None if is_complete else self.signal_count
            yield panel
