"""Hands a recording to the reader and the source block, which are in C++."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pmt
from gnuradio import gr

from ...core.times import NS
from ...specsense_python import ReadHooks, SampleFile, SampleLayout, sample_source
from .checks.not_samples import refuse_unless_samples
from .checks.wrong_format import BLOCK_BYTES, wrong_format_note
from .contents import Capture, Contents
from .notes import Notes
from .stored import HEAD_BYTES, PROBED_BYTES

CHECKED_BLOCKS = 4  # Spread over a file, since it may start with silence or with a clipped burst


def _tags(captures: list[Capture]) -> list[gr.tag_t]:
    tags = []
    for capture in captures:
        values = {"rx_rate": pmt.from_double(capture.rate_hz), "specsense_settling": pmt.PMT_F}
        # With no centre anywhere in the file, the sensor's own setting stands.
        if capture.center_hz is not None or capture.sample_start:
            values["rx_freq"] = pmt.from_double(capture.center_hz or 0)
        if capture.time_ns is not None:
            seconds, rest_ns = divmod(capture.time_ns, NS)
            values["rx_time"] = pmt.make_tuple(pmt.from_uint64(seconds), pmt.from_double(rest_ns / NS))
        for key, value in values.items():
            tags.append(gr.tag_t())
            tags[-1].offset, tags[-1].key, tags[-1].value = capture.sample_start, pmt.intern(key), value
    return tags


@dataclass(frozen=True)
class Playback:
    path: Path | None  # Of the samples; None for standard input
    contents: Contents
    notes: Notes
    channel: int = 0
    swap_iq: bool = False

    def source(self, decode: bool, captures: list[Capture], repeat: bool) -> sample_source:
        return sample_source(self._path(), self._layout(), decode, _tags(captures), repeat, self._hooks())

    def reader(self, decode: bool) -> SampleFile:
        return SampleFile(self._path(), self._layout(), decode, self._hooks())

    def check_file(self) -> None:
        """Refuses what is not samples, and notes a wrong format. A pipe is checked as it starts to play."""
        own = self.contents
        if not own.file or own.channels > 1:
            return
        sample_bytes = own.datatype.sample_bytes
        reach = sum(own.counts)
        if own.file.is_packed:
            reach = min(reach or PROBED_BYTES, PROBED_BYTES // sample_bytes)
        block = BLOCK_BYTES // sample_bytes
        reader = Playback(self.path, own, self.notes).reader(decode=False)
        head = reader.read(0, HEAD_BYTES // sample_bytes).tobytes()
        starts = range(0, reach, max(block, -(-reach // CHECKED_BLOCKS)))
        self._check(head, b"".join(reader.read(start, block).tobytes() for start in starts))

    def _check(self, head: bytes, blocks: bytes) -> None:
        refuse_unless_samples(head, self.path or "standard input")
        if note := wrong_format_note(blocks, self.contents.datatype):
            self.notes.add(note)

    def _path(self) -> bytes:
        return os.fsencode(self.path.absolute() if self.path else "-")

    def _layout(self) -> SampleLayout:
        own = self.contents
        open_ended = bool(own.file) and not own.counts
        counts = [0] if open_ended else own.counts
        return SampleLayout(
            *own.datatype,
            own.channels,
            self.channel,
            own.offsets,
            counts,
            open_ended,
            own.scale,
            self.swap_iq,
        )

    def _hooks(self) -> ReadHooks:
        file = self.contents.file
        if not file:
            return ReadHooks(inspect=lambda head: self._check(head, head))
        if not file.is_packed:
            return ReadHooks()
        stream = file.open()  # Closed when the reader lets go of it

        def read_at(offset: int, buffer: Any) -> int:
            stream.seek(offset)
            return stream.readinto(buffer)

        return ReadHooks(read_at=read_at)
