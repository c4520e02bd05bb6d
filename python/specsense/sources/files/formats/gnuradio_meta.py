"""What GNU Radio's File Meta Sink writes: segments of samples, each with a header of two PMT dicts.

The headers lie among the samples, or together in a .hdr file. GNU Radio's own `parse_file_metadata`
ends the process at a bad header, so they are parsed here.
"""

import math
from array import array
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pmt

from ....core.times import NS
from ....core.units import format_hz
from ..captures import EARLIEST_NS
from ..contents import MAX_CAPTURES, Capture, Contents, Given
from ..datatypes import Datatype
from ..notes import Notes
from ..stored import StoredFile, first_file, plain_or_compressed

HEADER_BYTES = 149  # Of the first dict. The second holds the stream's other tags.
MAX_EXTRA_BYTES = 1 << 16
MAX_SEGMENTS = 1_000_000  # At the sink's default size, a day and more at 10 MS/s
_PAIR_TAG, _DICT_TAG = 0x07, 0x09  # A serialised dict starts with either, by GNU Radio's version
# By the values of gr_file_types. A long is written as an int.
_DATATYPES = {0: ("i", 1), 1: ("i", 2), 2: ("i", 4), 3: ("i", 4), 5: ("f", 4), 6: ("f", 8)}
_PMT_ERRORS = (ValueError, TypeError, RuntimeError, IndexError, OverflowError, MemoryError)
# As in the sensor's clock, a time that is off by less than this many samples or microseconds is no gap.
_JITTER = 1.5


class _Segment(NamedTuple):
    header_bytes: int
    data_bytes: int
    item_bytes: int
    type_code: int
    is_complex: bool
    rate_hz: float
    time_ns: int
    center_hz: float | None = None
    offset: int = 0  # Of its samples


def _is_header(head: bytes) -> bool:
    start = head[:HEADER_BYTES]
    return b"\x00\x07rx_rate" in start and b"\x00\x04strt" in start and start[0] in (_PAIR_TAG, _DICT_TAG)


def _header_file(file: StoredFile) -> Path | None:
    return first_file(plain_or_compressed(Path(f"{file.inner_path}.hdr")))


def recognises(file: StoredFile) -> bool:
    if _is_header(file.head):
        return True
    sidecar = _header_file(file)
    return bool(sidecar and _is_header(StoredFile(sidecar, Notes()).head))


def _number(entries: Any, key: str) -> Any:
    value = pmt.dict_ref(entries, pmt.intern(key), pmt.PMT_NIL)
    return pmt.to_uint64(value) if pmt.is_uint64(value) else pmt.to_double(value)


@lru_cache(maxsize=64)  # Most segments repeat the one before
def _center_hz(extras: bytes) -> float | None:
    try:
        center_hz = float(_number(pmt.deserialize_str(extras), "rx_freq"))
    except _PMT_ERRORS:
        return None
    return center_hz if math.isfinite(center_hz) else None


def _read_header(stream: Any) -> _Segment | None:
    """None if what comes next is not a whole header."""
    data = stream.read(HEADER_BYTES)
    if len(data) < HEADER_BYTES or not _is_header(data):
        return None
    try:
        entries = pmt.deserialize_str(data)
        sizes = [int(_number(entries, key)) for key in ("strt", "bytes", "size", "type")]
        is_complex = pmt.to_bool(pmt.dict_ref(entries, pmt.intern("cplx"), pmt.PMT_NIL))
        time = pmt.dict_ref(entries, pmt.intern("rx_time"), pmt.PMT_NIL)
        seconds, fraction_s = pmt.to_uint64(pmt.tuple_ref(time, 0)), pmt.to_double(pmt.tuple_ref(time, 1))
        time_ns, rate_hz = seconds * NS + round(fraction_s * NS), _number(entries, "rx_rate")
    except _PMT_ERRORS:
        return None
    header_bytes, data_bytes, item_bytes, type_code = sizes
    extra_bytes = header_bytes - HEADER_BYTES
    if not (
        0 <= extra_bytes <= MAX_EXTRA_BYTES and data_bytes >= 0 and item_bytes > 0 and 0 < rate_hz <= 1e12
    ):
        return None
    center_hz = _center_hz(stream.read(extra_bytes))
    return _Segment(header_bytes, data_bytes, item_bytes, type_code, is_complex, rate_hz, time_ns, center_hz)


def _segments(headers: StoredFile, data: StoredFile, notes: Notes) -> Iterator[_Segment]:
    inline, size = headers is data, data.measure_size()
    offset = 0
    with headers.open() as stream:
        segment = _read_header(stream)
        while segment:
            if inline:
                offset += segment.header_bytes
            left = max(0, size - offset)
            if segment.data_bytes > left:
                notes.add(f"The file is truncated: {segment.data_bytes - left} bytes or more are missing.")
                yield segment._replace(offset=offset, data_bytes=left)
                return
            if inline:
                stream.seek(offset + segment.data_bytes)
            following = _read_header(stream)
            rest = left - segment.data_bytes
            # The sink fills in a segment's size when it ends the segment, which a killed one never does.
            if rest and not following and not segment.data_bytes:
                notes.add("The last header was never finished, so the file is read to its end.")
                segment = segment._replace(data_bytes=left)
            elif rest and not following:
                notes.add(f"A header is damaged or missing, so the last {rest} bytes are left out.")
            yield segment._replace(offset=offset)
            offset += segment.data_bytes
            segment = following


def _datatype(segment: _Segment, path: Path) -> Datatype:
    if not segment.is_complex:
        raise ValueError(f"{path} is marked real-valued: if it holds I and Q in turn, give --format")
    if segment.type_code not in _DATATYPES:
        raise ValueError(f"{path} has samples of GNU Radio's type {segment.type_code}: give --format")
    return Datatype(*_DATATYPES[segment.type_code])


def _stray_ns(before: _Segment, after: _Segment) -> float:
    """How far a segment's time is from that which the sink would count for it."""
    return after.time_ns - before.time_ns - before.data_bytes / before.item_bytes / before.rate_hz * NS


def _has_own_time(before: _Segment, after: _Segment) -> bool:
    """Whether an rx_time tag began the segment.

    When any other tag begins one, the sink repeats the time of the one before, and counts on from there.
    """
    jitter_ns = _JITTER * max(NS / before.rate_hz, 1000)
    return after.time_ns != before.time_ns and abs(_stray_ns(before, after)) > jitter_ns


def _counted_rate_hz(segments: list[_Segment]) -> float | None:
    """The true rate, if the sink's `relative_rate` is not 1 and no rx_rate tag came.

    It then states the rate before the resampler, but counts time from zero by the rate after it. The
    sign of that is a run of full segments, all equally far apart, and a shorter one at the end.
    """
    first, *others = segments
    if first.time_ns or len(others) < 2 or others[-1].data_bytes >= first.data_bytes:
        return None
    step_ns = others[0].time_ns
    for before, after in pairwise(segments):
        if before.data_bytes != first.data_bytes or abs(after.time_ns - before.time_ns - step_ns) > 2:
            return None
    if not _has_own_time(first, others[0]):
        return None
    return float(f"{first.data_bytes / first.item_bytes * NS / step_ns:.7g}")  # Times are rounded to 1 ns


def _captures(segments: list[_Segment], counts: array) -> list[Capture]:
    """One for each retune and each gap, and none where a segment was merely full."""
    first = segments[0]
    captures = [Capture(0, first.center_hz, first.time_ns, first.rate_hz)]
    start = 0
    for (before, after), count in zip(pairwise(segments), counts, strict=False):
        start += count
        timed = _has_own_time(before, after)
        retuned = (after.center_hz, after.rate_hz) != (before.center_hz, before.rate_hz)
        if timed or retuned:
            captures.append(Capture(start, after.center_hz, after.time_ns if timed else None, after.rate_hz))
    # Zero is the sink's own start. It is of use only to measure gaps from, in a file that has no UTC.
    later_ns = [each.time_ns for each in captures[1:] if each.time_ns is not None]
    if first.time_ns < EARLIEST_NS and (not later_ns or later_ns[0] >= EARLIEST_NS):
        captures[0] = captures[0]._replace(time_ns=None)
    return captures


def _headers_and_data(file: StoredFile, notes: Notes) -> tuple[StoredFile, StoredFile]:
    if not _is_header(file.head):
        sidecar = _header_file(file)
        assert sidecar
        return StoredFile(sidecar, notes), file
    if file.suffix != ".hdr":
        return file, file
    data_path = first_file(plain_or_compressed(file.inner_path.with_suffix("")))
    if not data_path:
        raise ValueError(f"{file.path} holds only headers: put {file.inner_path.stem} beside it")
    return file, StoredFile(data_path, notes)


def read(file: StoredFile, given: Given, notes: Notes) -> Contents:
    headers, data = _headers_and_data(file, notes)
    segments = []
    for segment in _segments(headers, data, notes):
        segments.append(segment)
        if len(segments) > MAX_SEGMENTS:
            raise ValueError(f"{file.path} has too many segments: the limit is {MAX_SEGMENTS}")
    if not any(each.data_bytes for each in segments):
        raise ValueError(
            f"{headers.path} has a broken GNU Radio header, or no samples: "
            "to read it as raw samples, give --header-bytes, --format and --rate"
        )
    if rate_hz := _counted_rate_hz(segments):
        notes.add(f"The headers' times show a rate of {format_hz(rate_hz)}, after a resampler.")
        segments = [each._replace(rate_hz=rate_hz) for each in segments]
    segments = [each for each in segments if each.data_bytes]
    datatype = given.datatype or _datatype(segments[0], file.path)
    if any(each.data_bytes % datatype.sample_bytes for each in segments[:-1]):
        raise ValueError(f"{file.path} has segments that split a {datatype.name} sample: check --format")
    offsets = array("Q", (each.offset for each in segments))
    counts = array("Q", (each.data_bytes // datatype.sample_bytes for each in segments))
    captures = _captures(segments, counts)
    if len(captures) > MAX_CAPTURES:
        raise ValueError(f"{file.path} has too many retunes and gaps: the limit is {MAX_CAPTURES}")
    sidecars = () if headers is data else (headers.path,)
    return Contents(data, datatype, offsets, counts, segments[0].rate_hz, captures, sidecars=sidecars)
