"""What a recording holds, and a source block that plays it."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ...core.samples import SAMPLE_BYTES
from ...core.times import NS, format_time_ns, parse_time_ns
from ...core.units import format_hz
from ...specsense_python import SampleFile, SampleLayout, sample_source
from .contents import Capture, Contents
from .datatypes import Datatype, format_of_extension, parse_datatype
from .names import NameFacts, facts_in_name
from .wav import is_wav, read_wav

ARCHIVE_SUFFIXES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")
MAX_PPM = 1000
# The sensor takes an earlier time for a radio's count from zero.
EARLIEST_NS, LATEST_NS = parse_time_ns("1980-01-01"), parse_time_ns("3000-01-01")


@dataclass(frozen=True)
class Recording:
    contents: Contents  # As the file has them
    rate_hz: float
    captures: list[Capture]  # With what was typed or inferred
    channel: int = 0

    @property
    def path(self) -> Path | None:
        return self.contents.path

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.path, *self.contents.files) if path]

    @property
    def notes(self) -> list[str]:
        """What was inferred, and what is amiss with the file."""
        return list(dict.fromkeys(self.contents.notes))

    @property
    def center_hz(self) -> float:
        return self.captures[0].center_hz or 0

    @property
    def format(self) -> str:
        """Of the source block's items: a format that the sensor takes."""
        return "cf32" if self._needs_decoding else self.contents.datatype.name

    @property
    def sample_count(self) -> int | None:
        """None for a pipe."""
        return sum(self.contents.counts) if self.contents.counts else None

    @property
    def is_pipe(self) -> bool:
        """Whether the samples come from another program, and can be read just once."""
        return not self.contents.counts

    @property
    def annotations(self) -> tuple[dict[str, Any], ...]:
        """SigMF's, with sample indices that count from the first sample."""
        found = self.contents.metadata["annotations"] if self.contents.metadata else ()
        key, first = "core:sample_start", self.contents.first_index
        return tuple(each | {key: each.get(key, first) - first} if first else each for each in found)

    def source(self, as_complex: bool = False, repeat: bool = False) -> sample_source:
        """A block whose items are in `format`, or else complex, with each capture's tags."""
        return sample_source(*self._reader_arguments(as_complex), self._tags(), repeat)

    def read(self, start: int = 0, count: int | None = None) -> np.ndarray:
        """Complex64 samples with full scale at 1; fewer than `count` where the file ends."""
        return self.read_bytes(start, count, as_complex=True).view(np.complex64)

    def read_bytes(self, start: int, count: int | None, as_complex: bool = False) -> np.ndarray:
        if self.sample_count is None:
            raise ValueError("a pipe cannot be read out of order: save it to a file first")
        if start < 0 or (count or 0) < 0:
            raise ValueError(f"cannot read {count} samples from sample {start}: neither may be negative")
        left = max(0, self.sample_count - start)
        reader = SampleFile(*self._reader_arguments(as_complex))
        return reader.read(start, left if count is None else min(count, left))

    @property
    def _needs_decoding(self) -> bool:
        return self.contents.channels > 1 or self.contents.datatype.name not in SAMPLE_BYTES

    def _reader_arguments(self, as_complex: bool) -> tuple[bytes, SampleLayout, bool]:
        own = self.contents
        layout = SampleLayout(*own.datatype, own.channels, self.channel, own.offsets, own.counts)
        decode = self._needs_decoding or (as_complex and self.format != "cf32")
        return os.fsencode(self.path.absolute() if self.path else "-"), layout, decode

    def _tags(self) -> list[gr.tag_t]:
        tags = []
        for capture in self.captures:
            values = {"rx_rate": pmt.from_double(self.rate_hz), "specsense_settling": pmt.PMT_F}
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


def _read_raw(path: Path | None, datatype: Datatype | None, header_bytes: int, named: NameFacts) -> Contents:
    notes = []
    if datatype is None:
        format = (path and format_of_extension(path.suffix)) or named.format
        if not format:
            raise ValueError(
                f"the format of {path or 'standard input'} is not known: give --format cu8, ci8, ci16 or cf32"
            )
        datatype = parse_datatype(format)
        notes.append(f"Format {datatype.name}, from the file's name.")
    contents = Contents(path, datatype, [header_bytes], [], notes=notes)
    if path and path.is_file():
        if header_bytes >= path.stat().st_size:
            raise ValueError(f"{path} has only {path.stat().st_size} bytes: check --header-bytes")
        contents.counts = [contents.whole_samples(path.stat().st_size - header_bytes)]
    return contents


def _read_contents(
    path: Path | None, datatype: Datatype | None, rate_hz: float | None, header_bytes: int, named: NameFacts
) -> Contents:
    if path is None:
        return _read_raw(path, datatype, header_bytes, named)
    if not path.is_file():
        bare = (Path(f"{path}{suffix}") for suffix in (".sigmf-meta", *ARCHIVE_SUFFIXES))
        path = next((each for each in bare if each.is_file()), path)
    path.stat()  # That it is missing matters more than that its format is not known
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a recording in it")
    if path.is_file() and not path.stat().st_size:
        raise ValueError(f"{path} is empty")
    is_pair = path.suffix in (".sigmf-meta", ".sigmf-data")
    if is_pair and not path.with_suffix(".sigmf-meta").exists():
        if not (datatype and rate_hz):
            raise ValueError(f"{path} has no .sigmf-meta file beside it: give --format and --rate")
    elif is_pair or path.name.lower().endswith(ARCHIVE_SUFFIXES):
        from . import sigmf_files

        read = sigmf_files.read_pair if is_pair else sigmf_files.read_archive
        contents = read(path, datatype, rate_hz)
        if header_bytes:
            contents.notes.append("--header-bytes is not used: SigMF says where the samples lie.")
        return contents
    if path.is_file() and is_wav(path):
        try:
            contents = read_wav(path, datatype)
        except ValueError:
            if not (header_bytes and datatype):
                raise
        else:
            if header_bytes:
                contents.notes.append("--header-bytes is not used: a WAV file says where its samples lie.")
            return contents
    elif path.suffix.lower() == ".wav" and not datatype:
        raise ValueError(f"{path} has no WAV header: to read it as raw samples, give --format and --rate")
    return _read_raw(path, datatype, header_bytes, named)


def _tuned(captures: list[Capture], center_hz: float | None, ppm: float, notes: list[str]) -> list[Capture]:
    own = [capture.center_hz for capture in captures]
    stated = [hz for hz in own if hz is not None]
    if center_hz is not None:
        own = [center_hz if hz is None else hz - stated[0] + center_hz for hz in own]
        if len(set(stated)) > 1:
            notes.append("--freq sets the first capture's centre; the others keep their distance from it.")
    elif len(stated) < len(own):
        where = " for some captures" if stated else ""
        notes.append(f"No centre frequency is known{where}, so frequencies are offsets; --freq gives one.")
    return [
        capture._replace(center_hz=None if hz is None else hz + hz * ppm / 1e6)
        for capture, hz in zip(captures, own, strict=True)
    ]


def _dated(captures: list[Capture], start_ns: int | None, rate_hz: float) -> list[Capture]:
    """Moves every time so that the first sample has the one given."""
    captures = [
        each if 0 <= (each.time_ns or 0) < LATEST_NS else each._replace(time_ns=None) for each in captures
    ]
    timed = next((each for each in captures if each.time_ns is not None), None)
    own_ns = max(0, (timed.time_ns or 0) - round(timed.sample_start * NS / rate_hz)) if timed else 0
    if start_ns is None and not timed:
        return captures
    shift_ns = 0 if start_ns is None else start_ns - own_ns
    return [captures[0]._replace(time_ns=own_ns + shift_ns)] + [
        each if each.time_ns is None else each._replace(time_ns=max(0, each.time_ns + shift_ns))
        for each in captures[1:]
    ]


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
) -> Recording:
    """What is given here overrides the file's metadata, and that its name. `-` is standard input."""
    if not 0 <= header_bytes < 1 << 62:
        raise ValueError(f"a header cannot have {header_bytes} bytes")
    if not abs(ppm) <= MAX_PPM:
        raise ValueError(f"the tuning error is {ppm} ppm: use -{MAX_PPM} to {MAX_PPM}")
    start_ns = parse_time_ns(start_time) if start_time else None
    if start_ns is not None and not EARLIEST_NS <= start_ns < LATEST_NS:
        raise ValueError(f"the start time is {start_time}: use one from 1980 to 2999")
    path = None if name == "-" else Path(name)
    named = facts_in_name(path.name if path else "")
    contents = _read_contents(path, parse_datatype(format) if format else None, rate_hz, header_bytes, named)

    inferred = []
    if not rate_hz and not contents.rate_hz and named.rate_hz:
        inferred.append(f"rate {format_hz(named.rate_hz)}")
    rate_hz = rate_hz or contents.rate_hz or named.rate_hz
    if not rate_hz or not 0 < rate_hz < math.inf:
        raise ValueError(f"the sample rate of {path or 'standard input'} is not known: give --rate")
    if center_hz is None and named.center_hz and all(each.center_hz is None for each in contents.captures):
        center_hz = named.center_hz
        inferred.append(f"centre {format_hz(center_hz)}")
    if start_ns is None and named.time_ns and all(each.time_ns is None for each in contents.captures):
        start_ns = max(0, named.time_ns)
        inferred.append(f"start {format_time_ns(start_ns)}")
    if inferred:
        contents.notes.append(f"From the file's name, read as {named.program}'s: {', '.join(inferred)}.")

    if not 0 <= (channel or 0) < contents.channels:
        raise ValueError(f"{name} has no channel {channel}: it has {contents.channels}, counted from 0")
    if channel is None and contents.channels > 1:
        contents.notes.append(f"Reading channel 0 of {contents.channels}; --channel picks another.")
    captures = _dated(_tuned(contents.captures, center_hz, ppm, contents.notes), start_ns, rate_hz)
    return Recording(contents, float(rate_hz), captures, channel or 0)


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
        gr.logger("specsense_recording_source").info(note)
    return block
