"""A sweep's signals, from those that the sensor finds in each visit on its own."""

from collections.abc import Callable, Iterable

import numpy as np

from ...core.records import HopFrame, Signal, Sweep
from .hops import HopPlan
from .sightings import SightingFinder, Visit
from .tracks import SweepTracks


class SweepSignals:
    """Give it each frame, and ask for a sweep's news once it has had the first frame of the next."""

    def __init__(
        self,
        hops: HopPlan,
        bin_hz: float,
        announce: Callable[[Signal], object],
        ranges_hz: Iterable[tuple[float, float]] = (),
    ) -> None:
        self._ranges_hz = list(ranges_hz)
        self._centers_hz = np.array(hops.centers_hz)
        self._find_sightings, self._tracks = SightingFinder(hops, bin_hz), SweepTracks(bin_hz, announce)
        self._visits: dict[tuple[int, int], Visit] = {}  # By sweep and hop
        self._pieces: list[Signal] = []

    def add(self, record: HopFrame) -> None:
        self._pieces += (each for each in record.signals or () if each.phase == "end")
        if not record.unknown_reason:
            self._visits.setdefault((record.sweep, record.hop), Visit(record, record, [])).last = record

    def news(self, sweep: Sweep) -> list[Signal]:
        visits = {
            hop: self._visits.pop((number, hop))
            for number, hop in list(self._visits)
            if number == sweep.sweep
        }
        pieces, self._pieces = self._pieces, []
        if sweep.unknown_reason == "learning":
            return self._tracks.end_all(sweep)
        ranges_hz = np.clip(self._ranges_hz or [sweep.edges_hz], *sweep.edges_hz).tolist()
        for piece in pieces:
            hop = int(np.abs(self._centers_hz - piece.tuned_hz).argmin())
            if hop in visits and any(piece.high_hz > low and piece.low_hz < high for low, high in ranges_hz):
                visits[hop].pieces.append(piece)
        return self._tracks(sweep, self._find_sightings(visits))
