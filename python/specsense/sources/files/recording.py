"""A recording as its users see it: opened by name, and then played or read."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr

from ...core.files import shown_name
from ...core.samples import SAMPLE_BYTES
from ...core.times import format_time_ns, parse_time_ns
from ...core.units import format_hz
from ...specsense_python import sample_source
from .annotations import Annotation, counted_from, turned_round
from .captures import EARLIEST_NS, LATEST_NS, dated, tuned, with_rates
from .contents import Capture, Contents, Given
from .datatypes import parse_datatype
from .names import facts_in_name
from .notes import Notes
from .opening import read_contents
from .playback import Playback

MAX_PPM = 1000
PIECE_SAMPLES = 1 << 20


@dataclass(frozen=True)
class Recording:
    _playback: Playback
    rate_hz: float  # Of the first capture
    captures: list[Capture]  # With what was typed or inferred
    name: str  # As it was given, without its folders

    @property
    def contents(self) -> Contents:
        """As the file has them."""
        return self._playback.contents

    @property
    def path(self) -> Path | None:
        """Of the samples; None for standard input."""
        return self._playback.path

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.path, *self.contents.sidecars) if path]

    @property
    def notes(self) -> list[str]:
        """What was inferred, and what is amiss. What shows only in playing is also logged as a warning."""
        return list(self._playback.notes)

    @property
    def center_hz(self) -> float:
        return self.captures[0].center_hz or 0

    @property
    def swap_iq(self) -> bool:
        return self._playback.swap_iq

    @property
    def format(self) -> str:
        """Of the source block's items: a format that the sensor takes."""
        return "cf32" if self._needs_decoding else self.contents.datatype.name

    @property
    def sample_count(self) -> int | None:
        """None if it is not known in advance, as for a pipe or a long compressed file."""
        return sum(self.contents.counts) if self.contents.counts else None

    @property
    def is_pipe(self) -> bool:
        """Whether the samples come from another program, and can be read just once."""
        return self.contents.file is None

    @property
    def is_plain(self) -> bool:
        """Whether the file at `path` holds the samples as they are played, and nothing else."""
        own = self.contents
        if not own.file or own.file.is_packed or own.channels > 1 or self.swap_iq:
            return False
        return own.file.known_size == sum(own.counts) * own.datatype.sample_bytes

    @property
    def annotations(self) -> Sequence[Annotation]:
        """SigMF's, as they lie on the samples that are played, whose indices count from 0."""
        found = turned_round(self.contents) if self.swap_iq else self.contents.annotations
        return counted_from(found, self.contents.first_index)

    def source(self, as_complex: bool = False, repeat: bool = False) -> sample_source:
        """A block whose items are in `format`, or else complex, with each capture's tags."""
        return self._playback.source(self._decodes(as_complex), self.captures, repeat)

    def read(self, start: int = 0, count: int | None = None) -> np.ndarray:
        """Complex64 samples with full scale at 1; fewer than `count` where the file ends."""
        pieces = list(self.pieces(start, count, as_complex=True, piece_samples=self.sample_count))
        if len(pieces) == 1:
            return pieces[0].view(np.complex64)
        return np.concatenate([np.empty(0, np.uint8), *pieces]).view(np.complex64)

    def pieces(
        self,
        start: int = 0,
        count: int | None = None,
        as_complex: bool = False,
        piece_samples: int | None = None,
    ) -> Iterator[np.ndarray]:
        """The bytes of the source block's items, a piece at a time."""
        if self.is_pipe:
            raise ValueError("a pipe cannot be read out of order: save it to a file first")
        if start < 0 or (count or 0) < 0:
            raise ValueError(f"cannot read {count} samples from sample {start}: neither may be negative")
        end = math.inf if self.sample_count is None else self.sample_count
        if count is not None:
            end = min(end, start + count)
        reader = self._playback.reader(self._decodes(as_complex))
        while start < end:
            wanted = int(min(piece_samples or PIECE_SAMPLES, end - start))
            piece = reader.read(start, wanted)
            if not len(piece):
                return
            yield piece
            start += wanted

    @property
    def _needs_decoding(self) -> bool:
        own = self.contents
        return own.channels > 1 or own.scale != 1 or own.datatype.name not in SAMPLE_BYTES

    def _decodes(self, as_complex: bool) -> bool:
        return self._needs_decoding or (as_complex and self.format != "cf32")


def _left_to_the_name(
    contents: Contents,
    name: str,
    rate_hz: float | None,
    center_hz: float | None,
    start_ns: int | None,
    notes: Notes,
) -> tuple[float | None, float | None, int | None]:
    """The rate, centre and start that were typed, or that only the file's name gives."""
    named = facts_in_name(name)
    rate_hz = rate_hz or contents.rate_hz
    inferred = []
    if not rate_hz and named.rate_hz:
        rate_hz = named.rate_hz
        inferred.append(f"rate {format_hz(rate_hz)}")
    if center_hz is None and named.center_hz and all(each.center_hz is None for each in contents.captures):
        center_hz = named.center_hz
        inferred.append(f"centre {format_hz(center_hz)}")
    if start_ns is None and named.time_ns and all(each.time_ns is None for each in contents.captures):
        start_ns = max(0, named.time_ns)
        inferred.append(f"start {format_time_ns(start_ns)}")
    if inferred:
        notes.add(f"From the file's name, in the style of {named.program}: {', '.join(inferred)}.")
    return rate_hz, center_hz, start_ns


def check_ppm(ppm: float) -> None:
    if not abs(ppm) <= MAX_PPM:
        raise ValueError(f"the tuning error is {ppm} ppm: use -{MAX_PPM} to {MAX_PPM}")


def open_recording(
    name: str | os.PathLike[str],
    format: str | None = None,
    rate_hz: float | None = None,
    center_hz: float | None = None,
    *,
    header_bytes: int = 0,
    channel: int | None = None,
    ppm: float = 0,
    start_time: str | None = None,
    swap_iq: bool = False,
) -> Recording:
    """What is given here overrides the file's metadata, and that its name. `-` is standard input."""
    if not 0 <= header_bytes < 1 << 62:
        raise ValueError(f"a header cannot have {header_bytes} bytes")
    check_ppm(ppm)
    start_ns = parse_time_ns(start_time) if start_time else None
    if start_ns is not None and not EARLIEST_NS <= start_ns < LATEST_NS:
        raise ValueError(f"the start time is {start_time}: use one from 1980 to 2999")
    path, notes = None if name == "-" else Path(name), Notes()
    contents = read_contents(
        path, Given(parse_datatype(format) if format else None, rate_hz, header_bytes), notes
    )

    if not 0 <= (channel or 0) < contents.channels:
        raise ValueError(f"{name} has no channel {channel}: it has {contents.channels}, counted from 0")
    if channel is None and contents.channels > 1:
        notes.add(f"Reading channel 0 of {contents.channels}; --channel picks another.")
    playback = Playback(contents.file.path if contents.file else path, contents, notes, channel or 0, swap_iq)
    playback.check_file()

    file_name = (contents.file.inner_path if contents.file else Path(name)).name
    rate_hz, center_hz, start_ns = _left_to_the_name(contents, file_name, rate_hz, center_hz, start_ns, notes)
    if not rate_hz or not 0 < rate_hz < math.inf:
        raise ValueError(f"the sample rate of {path or 'standard input'} is not known: give --rate")
    captures = dated(with_rates(tuned(contents.captures, center_hz, ppm, notes), rate_hz, notes), start_ns)
    notes.log_from_now_on()
    return Recording(playback, float(rate_hz), captures, shown_name(path or "standard input"))


def recording_source(
    path: str | os.PathLike[str],
    format: str | None = None,
    samp_rate: float | None = None,
    center_freq: float | None = None,
    repeat: bool = False,
    **options: Any,
) -> sample_source:
    """Plays any recording as complex samples, with `rx_rate`, `rx_freq` and `rx_time` tags.

    The options are those of `open_recording`.
    """
    recording = open_recording(path, format, samp_rate, center_freq, **options)
    block = recording.source(as_complex=True, repeat=repeat)
    for note in recording.notes:
        # GNU Radio's logger takes only UTF-8, which a file's name need not be.
        gr.logger("specsense_recording_source").info(note.encode(errors="backslashreplace").decode())
    return block
