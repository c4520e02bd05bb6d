"""What GNU Radio's File Meta Sink writes: segments of samples, each with a header.

The headers lie among the samples, or together in a .hdr file.
"""

from array import array
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from ....core.times import NS
from ....core.units import format_hz
from ..captures import EARLIEST_NS
from ..contents import MAX_CAPTURES, Capture, Contents, Given
from ..datatypes import Datatype
from ..gnuradio_header import Header, is_header, read_header
from ..notes import Notes
from ..stored import StoredFile, first_file, plain_or_compressed

MAX_SEGMENTS = 250_000  # At the sink's default size, 2 TB of complex floats
# By the values of gr_file_types. A long is written as an int.
_DATATYPES = {0: ("i", 1), 1: ("i", 2), 2: ("i", 4), 3: ("i", 4), 5: ("f", 4), 6: ("f", 8)}
# As in the sensor's clock, a time that is off by less than this many samples or microseconds is no gap.
_JITTER = 1.5


def _header_file(file: StoredFile) -> Path | None:
    return first_file(plain_or_compressed(Path(f"{file.inner_path}.hdr")))


def recognises(file: StoredFile) -> bool:
    if is_header(file.head):
        return True
    sidecar = _header_file(file)
    return bool(sidecar and is_header(StoredFile(sidecar, Notes()).head))


def _segments(headers: StoredFile, data: StoredFile, notes: Notes) -> Iterator[Header]:
    inline, size = headers is data, data.measure_size()
    offset = 0
    with headers.open() as stream:
        segment = read_header(stream)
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
            following = read_header(stream)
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


def _datatype(segment: Header, path: Path, given: Given, notes: Notes) -> Datatype:
    if segment.is_complex and segment.type_code in _DATATYPES:
        return given.datatype_or(Datatype(*_DATATYPES[segment.type_code]), notes)
    if given.datatype:
        return given.datatype
    if not segment.is_complex:
        raise ValueError(f"{path} is marked real-valued: if it holds interleaved I and Q, give --format")
    raise ValueError(f"{path} has samples of GNU Radio's type {segment.type_code}: give --format")


def _stray_ns(before: Header, after: Header) -> float:
    """How far a segment's time is from that which the sink would count for it."""
    return after.time_ns - before.time_ns - before.data_bytes / before.item_bytes / before.rate_hz * NS


def _has_own_time(before: Header, after: Header) -> bool:
    """Whether an rx_time tag began the segment.

    When any other tag begins one, the sink repeats the time of the one before, and counts on from there.
    """
    jitter_ns = _JITTER * max(NS / before.rate_hz, 1000)
    return after.time_ns != before.time_ns and abs(_stray_ns(before, after)) > jitter_ns


def _counted_rate_hz(segments: list[Header]) -> float | None:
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
    if step_ns <= 0 or not _has_own_time(first, others[0]):
        return None
    return float(f"{first.data_bytes / first.item_bytes * NS / step_ns:.7g}")  # Times are rounded to 1 ns


def _captures(segments: list[Header], counts: array) -> list[Capture]:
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
    if not is_header(file.head):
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
    datatype = _datatype(segments[0], file.path, given, notes)
    if any(each.data_bytes % datatype.sample_bytes for each in segments[:-1]):
        raise ValueError(f"{file.path} has segments that split a {datatype.name} sample: check --format")
    offsets = array("Q", (each.offset for each in segments))
    counts = array("Q", (each.data_bytes // datatype.sample_bytes for each in segments))
    captures = _captures(segments, counts)
    if len(captures) > MAX_CAPTURES:
        raise ValueError(f"{file.path} has too many retunes and gaps: the limit is {MAX_CAPTURES}")
    sidecars = () if headers is data else (headers.path,)
    return Contents(data, datatype, offsets, counts, segments[0].rate_hz, captures, sidecars=sidecars)
