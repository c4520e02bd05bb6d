"""Where SigMF metadata says that the samples lie, and how they were tuned.

The sigmf package's schema judges the metadata. Its own sample reader holds a compressed archive in
memory and knows only the first capture's header, so the samples are located here.
"""

from pathlib import Path
from typing import Any, NamedTuple

from ...core.times import NS, parse_time_ns
from .contents import Capture, Contents, Given, whole_samples
from .datatypes import Datatype, parse_datatype
from .notes import Notes
from .sigmf_metadata import Metadata
from .stored import StoredFile

MAX_CHANNELS = 4096
# SigMF has one rate for a whole recording. SDRangel adds one for each capture, and a count of bits.
CAPTURE_RATE_KEY, BITS_KEY = "sdrangel:sample_rate", "sdrangel:rx_bits"
# Only what decides how samples are read is checked, so a flaw elsewhere costs nobody a scan.
_GLOBAL_KEYS = ("sample_rate", "num_channels", "offset", "trailing_bytes")
_CAPTURE_KEYS = ("sample_start", "frequency", "global_index", "header_bytes")


class Dataset(NamedTuple):
    file: StoredFile
    offset: int = 0  # In bytes
    size: int | None = None  # None if it lasts to the end of the file


def _used(section: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {key: section[key] for name in names if section.get(key := f"core:{name}") is not None}


def _is_ordinary(key: str, value: object) -> bool:
    kinds = (int, float) if key in ("core:sample_rate", "core:frequency") else (int,)
    least = key in ("core:sample_rate", "core:num_channels")
    return isinstance(value, kinds) and not isinstance(value, bool) and least <= value <= 1e12


def _validate(info: dict[str, Any], captures: list[dict], name: object) -> None:
    # Importing the schema's validator takes a third of a scan's start, so ordinary numbers are spared it.
    if all("core:sample_start" in capture for capture in captures) and all(
        _is_ordinary(*item) for section in (info, *captures) for item in section.items()
    ):
        return
    import jsonschema
    import sigmf

    required = {"core:datatype": "cf32_le", "core:version": "1.0.0"}
    document = {"global": info | required, "captures": captures, "annotations": []}
    for error in jsonschema.Draft7Validator(sigmf.schema.get_schema()).iter_errors(document):
        raise ValueError(f"{name} is broken at {'/'.join(map(str, error.path))}: {error.message[:200]}")


def _checked(description: dict[str, Any], name: object, rate_hz: float | None) -> tuple[dict, list[dict]]:
    info = _used(description["global"], _GLOBAL_KEYS)
    if rate_hz:
        info["core:sample_rate"] = rate_hz  # What is typed makes up for a broken one
    captures = [_used(capture, _CAPTURE_KEYS) for capture in description["captures"]] or [{}]
    captures[0].setdefault("core:sample_start", info.get("core:offset", 0))
    _validate(info, captures, name)
    if info.get("core:num_channels", 1) > MAX_CHANNELS:
        raise ValueError(f"{name} has too many channels: the limit is {MAX_CHANNELS}")
    for capture, original in zip(captures, description["captures"], strict=False):
        capture["core:datetime"] = original.get("core:datetime")
        capture[CAPTURE_RATE_KEY] = original.get(CAPTURE_RATE_KEY)
    return info, sorted(captures, key=lambda capture: capture["core:sample_start"])


def _rates_hz(description: dict[str, Any], captures: list[dict], name: object) -> list[float | None]:
    """Each capture's rate as the file states it."""
    shared_hz = description["global"].get("core:sample_rate")
    if not isinstance(shared_hz, int | float) or isinstance(shared_hz, bool) or shared_hz <= 0:
        shared_hz = None
    own = [capture.get(CAPTURE_RATE_KEY) for capture in captures]
    if not all(_is_ordinary("core:sample_rate", hz) for hz in own if hz):
        raise ValueError(f"{name} is broken: each {CAPTURE_RATE_KEY} must be a positive number")
    return [hz or shared_hz for hz in own]


def _times_ns(
    captures: list[dict], starts: list[int], rates_hz: list[float], notes: Notes
) -> list[int | None]:
    """A time for each capture that states one, or that follows lost samples."""
    times: list[int | None] = []
    counted_ns, last_start, last_rate_hz, last_lost = 0.0, 0, rates_hz[0], 0
    known_ns = 0  # The last time that was stated, from which `counted_ns` runs
    for capture, start, rate_hz in zip(captures, starts, rates_hz, strict=True):
        lost = capture["core:global_index"] - start if "core:global_index" in capture else last_lost
        newly_lost = lost - last_lost if times else 0
        counted_ns += (start - last_start + newly_lost) * NS / last_rate_hz
        time_ns = None
        if capture.get("core:datetime"):
            try:
                time_ns = parse_time_ns(str(capture["core:datetime"]))
                known_ns, counted_ns = time_ns, 0
            except ValueError as error:
                notes.add(f"A core:datetime is left out, since {error}.")
        if time_ns is None and newly_lost:
            time_ns = known_ns + round(counted_ns)
            times[0] = times[0] or 0
        times.append(time_ns)
        last_start, last_rate_hz, last_lost = start, rate_hz, lost
    if starts[0] and times[0]:
        times[0] -= round(starts[0] * NS / rates_hz[0])
    return times


def _captures(
    captures: list[dict], first_index: int, rates_hz: list[float | None], given: Given, notes: Notes
) -> list[Capture]:
    starts = [int(capture["core:sample_start"]) - first_index for capture in captures]
    # With no rate the recording is refused later, so any will do here.
    first_hz = rates_hz[0] or 1
    used_hz = [(hz or first_hz) / first_hz * (given.rate_hz or first_hz) for hz in rates_hz]
    times = _times_ns(captures, starts, used_hz, notes)
    starts[0] = 0
    return [
        Capture(start, capture.get("core:frequency"), time_ns, rate_hz)
        for capture, start, time_ns, rate_hz in zip(captures, starts, times, rates_hz, strict=True)
    ]


def _stretches(
    starts: list[int], headers: list[int], stride: int, offset: int, end: int, notes: Notes
) -> tuple[list[int], list[int]]:
    """The offset and the count of samples of each capture, as far as the data go."""
    offsets, counts = [], []
    for start, stop, header_bytes in zip(starts, [*starts[1:], None], headers, strict=True):
        offset = min(offset + header_bytes, max(end, 0))
        offsets.append(offset)
        if stop is None or (stop - start) * stride >= end - offset:
            counts.append(whole_samples(end - offset, stride, notes))
            break
        counts.append(stop - start)
        offset += counts[-1] * stride
    if len(counts) < len(starts):
        notes.add("The data are truncated: they end before the last capture starts.")
    return offsets, counts


def _datatype(info: dict[str, Any], name: Path, given: Given, notes: Notes) -> Datatype:
    try:
        if not info.get("core:datatype"):
            raise ValueError(f"{name} has no core:datatype: give --format")
        return given.datatype_or(parse_datatype(str(info["core:datatype"])), notes)
    except ValueError:
        if not given.datatype:
            raise
        return given.datatype


def lay_out(metadata: Metadata, name: Path, dataset: Dataset, given: Given, notes: Notes) -> Contents:
    """`name` is that of the file which holds the metadata."""
    description = metadata.description
    info, found = _checked(description, name, given.rate_hz)
    datatype = _datatype(description["global"], name, given, notes)
    rates_hz = _rates_hz(description, found, name)
    contents = Contents(dataset.file, datatype, [], [], rates_hz[0], sidecars=(name,))
    contents.metadata, contents.annotations = metadata
    contents.channels = int(info.get("core:num_channels", 1))
    if datatype[:2] == ("i", 4) and description["global"].get(BITS_KEY) == 24:
        contents.scale = 2 ** (32 - 24)
    # Indices count from core:offset, though some writers set it and count from 0 all the same.
    if found[0]["core:sample_start"] >= info.get("core:offset", 0):
        contents.first_index = int(info.get("core:offset", 0))
    contents.captures = captures = _captures(found, contents.first_index, rates_hz, given, notes)

    headers = [int(capture.get("core:header_bytes", 0)) for capture in found]
    trailing_bytes = int(info.get("core:trailing_bytes", 0))
    if dataset.size is None and dataset.file.known_size is None and len(found) == 1 and not trailing_bytes:
        contents.offsets = headers  # Nothing hangs on its size, so a compressed file is unpacked just once
        return contents
    size = dataset.file.measure_size() if dataset.size is None else dataset.size
    starts, end = [each.sample_start for each in captures], dataset.offset + size - trailing_bytes
    stride = datatype.sample_bytes * contents.channels
    contents.offsets, contents.counts = _stretches(starts, headers, stride, dataset.offset, end, notes)
    filled = [capture for capture, count in zip(captures, contents.counts, strict=False) if count]
    contents.captures = filled or captures[:1]
    contents.rate_hz = contents.captures[0].rate_hz
    return contents
