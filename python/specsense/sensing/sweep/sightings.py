"""What one sweep saw of each transmission: the pieces that its hops found, joined across their borders."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product
from operator import itemgetter

from ...core.records import HopFrame, Signal
from .combining import BEYOND_EDGE, in_turn, is_under, power_of, side_by_side
from .hops import HopPlan

# A flat piece's edge lies BEYOND_EDGE of its width inside the cut. This allows for a sloping one.
EDGE_SLACK_SHARE = 4 * BEYOND_EDGE
# A tail over a border may be found although the body's own edge falls short of it. It is then weak.
TAIL_POWER_SHARE, TAIL_GAP_SHARE = 10 * BEYOND_EDGE, 0.25
# Under this SNR a signal may be found in only a part of a visit, or of its width.
PATCHY_SNR_DB = 6.0
# A start or an end this close to those of the visit may be the visit's own.
UNSURE_FRAMES = 0.25


@dataclass
class Visit:
    """The observed frames of one hop in one sweep, and the signals that were found in them."""

    first: HopFrame
    last: HopFrame
    pieces: list[Signal]


@dataclass
class Sighting:
    signal: Signal
    is_cut: bool  # It reaches a border, and was not found beyond it
    start_is_seen: bool  # It began while it was watched
    end_is_seen: bool

    @property
    def is_partial(self) -> bool:
        """Whether the transmission may well be wider."""
        return self.is_cut or is_under(self.signal, PATCHY_SNR_DB)


def _gap_hz(piece: Signal, border_hz: float) -> float:
    return max(piece.low_hz - border_hz, border_hz - piece.high_hz)


class SightingFinder:
    """Joins the pieces of one sweep."""

    def __init__(self, hops: HopPlan, bin_hz: float) -> None:
        self._hops, self._bin_hz = hops, bin_hz
        # The border above each hop. Those that hold no channel are skipped, so the next may lie far off.
        self._borders_hz = {
            hop: (below_hz + above_hz) / 2
            for hop, (below_hz, above_hz) in enumerate(pairwise(hops.centers_hz))
            if above_hz - below_hz < 1.5 * hops.width_hz
        }

    def __call__(self, visits: dict[int, Visit]) -> list[Sighting]:
        """Takes the visits by hop, and gives the sightings in order of time."""
        groups = [[(hop, piece)] for hop, visit in visits.items() for piece in visit.pieces]
        group_of = {id(piece): group for group in groups for _, piece in group}
        for hop in sorted(self._borders_hz.keys() & visits.keys() & {hop - 1 for hop in visits}):
            for below, above in self._pairs(self._borders_hz[hop], visits[hop], visits[hop + 1]):
                kept, other = group_of[id(below)], group_of[id(above)]
                if kept is not other:
                    group_of.update({id(piece): kept for _, piece in other})
                    kept += other
                    other.clear()
        sightings = [self._sighting(group, visits) for group in groups if group]
        return sorted(sightings, key=lambda each: each.signal.sample_start)

    def _reaches(self, piece: Signal, border_hz: float | None) -> bool:
        return border_hz is not None and _gap_hz(piece, border_hz) <= (
            self._bin_hz + EDGE_SLACK_SHARE * piece.bandwidth_hz
        )

    def _pairs(self, border_hz: float, lower: Visit, upper: Visit) -> Iterator[tuple[Signal, Signal]]:
        def near(visit: Visit) -> list[Signal]:
            return [
                each
                for each in visit.pieces
                if _gap_hz(each, border_hz) <= self._bin_hz + TAIL_GAP_SHARE * each.bandwidth_hz
            ]

        for pair in product(near(lower), near(upper)):
            weak, strong = sorted(pair, key=power_of)
            is_tail = power_of(weak) < TAIL_POWER_SHARE * power_of(strong)
            is_tail &= weak.bandwidth_hz < strong.bandwidth_hz
            if self._reaches(weak, border_hz) and (is_tail or self._reaches(strong, border_hz)):
                yield pair

    def _sighting(self, group: list[tuple[int, Signal]], visits: dict[int, Visit]) -> Sighting:
        by_hop: dict[int, list[Signal]] = {}
        for hop, piece in sorted(group, key=itemgetter(0)):
            by_hop.setdefault(hop, []).append(piece)
        parts = [in_turn(pieces, [each.sample_count or 1 for each in pieces]) for pieces in by_hop.values()]
        signal, lowest, highest = side_by_side(parts), min(by_hop), max(by_hop)
        is_cut = self._reaches(parts[0], self._borders_hz.get(lowest - 1))
        is_cut |= self._reaches(parts[-1], self._borders_hz.get(highest))
        if is_cut or lowest != highest or is_under(signal, PATCHY_SNR_DB):
            return Sighting(signal, is_cut, start_is_seen=False, end_is_seen=False)
        first, last = visits[lowest].first, visits[lowest].last
        slack = UNSURE_FRAMES * first.sample_count
        return Sighting(
            signal,
            is_cut=False,
            start_is_seen=signal.sample_start > first.sample_start + slack,
            end_is_seen=signal.sample_end < last.sample_start + last.sample_count - slack,
        )
