"""Samples that wait to be sent, with their tags and the edges of their packets."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pmt

SOB, EOB = "tx_sob", "tx_eob"


class Tag(NamedTuple):
    offset: int
    key: str
    value: pmt.pmt_base
    source: pmt.pmt_base = pmt.PMT_F


class TaggedQueue:
    """First in, first out. The offsets of tags count from the start of the samples that they come with."""

    def __init__(self) -> None:
        self.taken = self.added = 0
        self._chunks: deque[np.ndarray] = deque()
        self._tags: deque[Tag] = deque()

    def __len__(self) -> int:
        return self.added - self.taken

    def add(self, samples: np.ndarray, tags: Iterable[Tag] = ()) -> None:
        in_order = sorted(tags, key=lambda tag: tag.offset)
        self._tags.extend(tag._replace(offset=self.added + tag.offset) for tag in in_order)
        self._chunks.append(samples.astype(np.complex64))
        self.added += len(samples)

    def take(self, count: int) -> tuple[np.ndarray, list[Tag]]:
        parts, tags, wanted = [np.zeros(0, np.complex64)], [], count
        while wanted:
            chunk = self._chunks.popleft()
            if len(chunk) > wanted:
                self._chunks.appendleft(chunk[wanted:])
            parts.append(chunk[:wanted])
            wanted -= len(parts[-1])
        while self._tags and self._tags[0].offset < self.taken + count:
            tag = self._tags.popleft()
            tags.append(tag._replace(offset=tag.offset - self.taken))
        self.taken += count
        return np.concatenate(parts), tags


@dataclass
class Packet:
    start: int
    length: int | None  # None until its tx_eob has come


class Backlog(TaggedQueue):
    """A packet starts at a length tag or at tx_sob. Samples outside packets are a stream."""

    def __init__(self, length_tag: str) -> None:
        super().__init__()
        self._length_tag = length_tag
        self._packets: deque[Packet] = deque()
        self._newest: Packet | None = None
        self.has_gaps = False  # Samples lay between two packets

    def add(self, samples: np.ndarray, tags: Iterable[Tag] = ()) -> None:
        # On one sample the length tag comes first, since it says most.
        rank = {SOB: 1, EOB: 2, self._length_tag: 0}
        tags = list(tags)
        for tag in sorted((t for t in tags if t.key in rank), key=lambda t: (t.offset, rank[t.key])):
            self._mark(tag, self.added + tag.offset)
        super().add(samples, [tag for tag in tags if tag.key not in rank])

    def take(self, count: int) -> tuple[np.ndarray, list[Tag]]:
        if count and self.packet():
            self._packets.popleft()
        return super().take(count)

    def packet(self) -> Packet | None:
        """The one that is next, though it may not all have come yet."""
        return self._packets[0] if self._packets and self._packets[0].start == self.taken else None

    def stream_samples(self) -> int:
        """Those before the next packet."""
        return self._packets[0].start - self.taken if self._packets else len(self)

    def _mark(self, tag: Tag, position: int) -> None:
        last = self._newest
        if tag.key == self._length_tag:
            length = pmt.to_python(tag.value)
            if not isinstance(length, int) or length < 1:
                raise ValueError(f"the tag {tag.key} is {length!r}: it must be a positive number of samples")
        elif pmt.is_false(tag.value):
            return
        elif tag.key == EOB:
            if last and last.length is None:
                last.length = position + 1 - last.start
            return
        else:
            length = None
        if last and last.start == position and length in (None, last.length):
            return
        if last and (last.length is None or position < last.start + last.length):
            raise ValueError(
                f"a packet starts at sample {position}, inside the one from sample {last.start}: "
                f"a length tag must count samples, and each {SOB} needs a {EOB}"
            )
        if last and last.length and position > last.start + last.length:
            self.has_gaps = True
        self._newest = Packet(position, length)
        self._packets.append(self._newest)
