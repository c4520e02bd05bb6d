"""The times of which a picture has levels, but in which no signal could be found."""

from dataclasses import dataclass

from ...core.records import Frame
from .waterfall import MAX_ROWS

LEARNING, LEFT_OVER = "learning the noise", "less than a frame"
_WORDS = {"learning": LEARNING, "cut_short": LEFT_OVER}


@dataclass
class Unsensed:
    start_s: float
    end_s: float
    dated: bool
    why: str


class UnsensedTimes(list[Unsensed]):
    """Call it with each of one sensor's frames. It keeps no more than a picture has rows for."""

    def __call__(self, record: Frame) -> None:
        if why := _WORDS.get(record.unknown_reason or ""):
            self.add(Unsensed(record.start_s, record.start_s + record.length_s, record.time is not None, why))

    def add(self, new: Unsensed) -> None:
        last = self[-1] if self else None
        if last and last.why == new.why and abs(new.start_s - last.end_s) < (new.end_s - new.start_s) / 2:
            last.end_s = new.end_s
        elif len(self) < MAX_ROWS:
            self.append(new)
