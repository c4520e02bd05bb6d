"""One signal from its pieces in the turns of a watch that has a fixed tuning."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ...analysis.emitters import mismatch
from ...core.records import CALIBRATED_KEYS, Frame, Signal
from ...sensing.extraction.cutter import END_NEWS_S, START_NEWS_S
from ...sensing.sweep.combining import between, in_turn, is_under
from ...sensing.sweep.tracks import FAINT_SNR_DB

# Packets are shorter. Two of them may well be on at the end of one turn and at the start of the next.
STEADY_S = 2.0
EDGE_FRAMES = 3  # A clear signal that is on at an edge of a turn is found within so many frames of it


class _Paused(NamedTuple):
    """A signal that was on the air when the radio left."""

    signal: Signal
    is_steady: bool


def _joined(earlier: Signal, piece: Signal) -> Signal:
    weights: list[float] = [earlier.sample_count or 1, piece.sample_count or 1]
    share = weights[1] / sum(weights)
    whole = between(
        in_turn([earlier, piece], weights),
        earlier.low_hz + share * (piece.low_hz - earlier.low_hz),
        earlier.high_hz + share * (piece.high_hz - earlier.high_hz),
    )
    whole.phase = "update" if piece.is_open else "end"
    for key in CALIBRATED_KEYS:
        level_db = getattr(piece, key)
        if not (level_db is None or piece.power_db is None or whole.power_db is None):
            setattr(whole, key, level_db + whole.power_db - piece.power_db)
    return whole


class TurnJoiner:
    """Call it with each frame. It hands them on one late, and calls `end_turn` after the last of a turn.

    The sensor ends every signal with the turn. One that was still on is kept open here. It goes on if it is
    on when the next turn begins, and if one of the two pieces fills its turn or lasts `STEADY_S`.
    """

    def __init__(self, take: Callable[[Frame], object], end_turn: Callable[[], object]) -> None:
        self._take, self._end_turn = take, end_turn
        self._held: Frame | None = None
        self._first: Frame | None = None  # Of this turn
        self._paused: list[_Paused] = []
        self._claims: dict[int, _Paused] = {}  # By the number of the piece that may continue it

    def __call__(self, frame: Frame) -> None:
        if frame.unknown_reason == "settling":
            self._pause(frame)
            return
        self._first = self._first or frame
        news = [each for piece in frame.signals or () for each in self._follow(piece)]
        if frame.elapsed_s - self._first.elapsed_s > START_NEWS_S:
            news += self._end_paused()
        frame.signals = news or None
        self.flush()
        self._held = frame

    def flush(self) -> None:
        held, self._held = self._held, None
        if held:
            self._take(held)

    def _pause(self, closing: Frame) -> None:
        """The closing frame was never observed, so only its news is kept."""
        if not self._held:
            return
        going_on: list[_Paused] = []
        news = [each for piece in closing.signals or () for each in self._follow(piece, closing, going_on)]
        self._held.signals = [*(self._held.signals or ()), *news, *self._end_paused()]
        self._paused, self._first = going_on, None
        self.flush()
        self._end_turn()

    def _end_paused(self) -> list[Signal]:
        paused, self._paused = self._paused, []
        return [replace(each.signal, phase="end") for each in paused]

    def _is_near(self, piece: Signal, distance_s: float) -> bool:
        assert self._first
        slack_s = END_NEWS_S if is_under(piece, FAINT_SNR_DB) else 0
        return distance_s <= max(slack_s, EDGE_FRAMES * self._first.length_s)

    def _was_on(self, piece: Signal) -> bool:
        """When the turn began."""
        assert self._first
        return self._is_near(piece, piece.elapsed_s - self._first.elapsed_s)

    def _claim(self, piece: Signal) -> _Paused | None:
        def distance(paused: _Paused) -> float:
            return mismatch(
                paused.signal.center_hz, paused.signal.bandwidth_hz, piece.center_hz, piece.bandwidth_hz
            )

        likeliest = min(self._paused, key=distance, default=None)
        if not (likeliest and self._was_on(piece) and distance(likeliest) <= 1):
            return None
        self._paused.remove(likeliest)
        return likeliest

    def _follow(
        self, piece: Signal, closing: Frame | None = None, going_on: list[_Paused] | None = None
    ) -> Iterator[Signal]:
        earlier = self._claims.pop(piece.id, None) or self._claim(piece)
        if piece.phase == "merged":  # The piece that it was part of may yet claim the earlier one
            self._paused += [earlier] if earlier else []
            yield piece
            return
        is_cut = closing is not None and self._is_near(
            piece, closing.elapsed_s - piece.elapsed_s - piece.duration_s
        )
        is_steady = piece.duration_s >= STEADY_S or (is_cut and self._was_on(piece))
        whole = piece
        if earlier and (earlier.is_steady or is_steady):
            whole, is_steady = _joined(earlier.signal, piece), True
            yield replace(piece, phase="merged")
        elif earlier and not piece.is_open:
            yield replace(earlier.signal, phase="end")
        if earlier and piece.is_open:
            self._claims[piece.id] = earlier
        if is_cut and going_on is not None:
            whole = replace(whole, phase="update")
            going_on.append(_Paused(whole, is_steady))
        yield whole
