"""SigMF pairs and archives.

The sigmf package's schema judges the metadata. Its own sample reader holds a compressed archive in
memory and knows only the first capture's header, so the samples are located here.
"""

import io
import json
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from ...core.times import NS, parse_time_ns
from .contents import Capture, Contents
from .datatypes import Datatype, parse_datatype

MAX_METADATA_BYTES = 16 << 20
MAX_CAPTURES = 20_000
MAX_CHANNELS = 4096
# Only what decides how samples are read is checked, so a flaw elsewhere costs nobody a scan.
_GLOBAL_KEYS = ("sample_rate", "num_channels", "offset", "trailing_bytes")
_CAPTURE_KEYS = ("sample_start", "frequency", "global_index", "header_bytes")


def _used(section: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {key: section[key] for name in names if section.get(key := f"core:{name}") is not None}


def load_metadata(file: IO[bytes], name: object) -> dict[str, Any]:
    text = file.read(MAX_METADATA_BYTES + 1)
    if len(text) > MAX_METADATA_BYTES:
        raise ValueError(f"{name} has too much metadata: the limit is {MAX_METADATA_BYTES >> 20} MiB")
    try:
        metadata = json.loads(text.decode("utf-8-sig"), parse_constant=lambda _: None)  # NaN is "not known"
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name} is not valid JSON in UTF-8: {error}") from None
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise ValueError(f'{name} is not SigMF metadata: it has no "global" object')
    for key in ("captures", "annotations"):
        items = metadata[key] = metadata.get(key) or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise ValueError(f'{name} is broken: "{key}" must be a list of objects')
    if len(metadata["captures"]) > MAX_CAPTURES:
        raise ValueError(f"{name} has too many captures: the limit is {MAX_CAPTURES}")
    return metadata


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


def _checked(metadata: dict[str, Any], name: object, rate_hz: float | None) -> tuple[dict, list[dict]]:
    info = _used(metadata["global"], _GLOBAL_KEYS) | ({"core:sample_rate": rate_hz} if rate_hz else {})
    captures = [_used(capture, _CAPTURE_KEYS) for capture in metadata["captures"]] or [{}]
    captures[0].setdefault("core:sample_start", info.get("core:offset", 0))
    _validate(info, captures, name)
    if info.get("core:num_channels", 1) > MAX_CHANNELS:
        raise ValueError(f"{name} has too many channels: the limit is {MAX_CHANNELS}")
    for capture, original in zip(captures, metadata["captures"], strict=False):
        capture["core:datetime"] = original.get("core:datetime")
    return info, sorted(captures, key=lambda capture: capture["core:sample_start"])


def _times_ns(captures: list[dict], starts: list[int], rate_hz: float, notes: list[str]) -> list[int | None]:
    """A time for each capture that states one, or that follows lost samples."""
    times: list[int | None] = []
    known_ns, known_start, known_lost = 0, 0, None
    for capture, start in zip(captures, starts, strict=True):
        lost = capture["core:global_index"] - start if "core:global_index" in capture else known_lost
        known_lost = known_lost if times else lost or 0
        time_ns = None
        if capture.get("core:datetime"):
            try:
                time_ns = parse_time_ns(str(capture["core:datetime"]))
            except ValueError as error:
                notes.append(f"A core:datetime is left out, since {error}.")
        if time_ns is None and times and lost is not None and lost != known_lost:
            time_ns = known_ns + round((start - known_start + lost - (known_lost or 0)) * NS / rate_hz)
            times[0] = times[0] or 0
        if time_ns is not None:
            known_ns, known_start, known_lost = time_ns, start, lost
        times.append(time_ns)
    return times


def _lay_out(
    metadata: dict[str, Any],
    name: Path,
    data: tuple[Path, int, int],
    datatype: Datatype | None,
    rate_hz: float | None,
) -> Contents:
    """`data` is the dataset's file, and its offset and size there."""
    info, captures = _checked(metadata, name, rate_hz)
    if not datatype and not metadata["global"].get("core:datatype"):
        raise ValueError(f"{name} has no core:datatype: give --format")
    datatype = datatype or parse_datatype(str(metadata["global"]["core:datatype"]))
    path, offset, size = data
    end = offset + size - int(info.get("core:trailing_bytes", 0))
    offsets: list[int] = []
    counts: list[int] = []
    contents = Contents(path, datatype, offsets, counts, info.get("core:sample_rate"), [], metadata=metadata)
    contents.files, contents.channels = (name,), int(info.get("core:num_channels", 1))
    stride = datatype.sample_bytes * contents.channels
    # Indices count from core:offset, though some writers set it and count from 0 all the same.
    if captures[0]["core:sample_start"] >= info.get("core:offset", 0):
        contents.first_index = int(info.get("core:offset", 0))
    starts = [int(capture["core:sample_start"]) - contents.first_index for capture in captures]
    times = _times_ns(captures, starts, contents.rate_hz or 1, contents.notes)
    if starts[0] and times[0] and contents.rate_hz:
        times[0] -= round(starts[0] * NS / contents.rate_hz)
    starts[0] = 0
    for capture, start, stop, time_ns in zip(captures, starts, [*starts[1:], None], times, strict=True):
        offset = min(offset + int(capture.get("core:header_bytes", 0)), max(end, 0))
        last = stop is None or (stop - start) * stride >= end - offset
        offsets.append(offset)
        counts.append(contents.whole_samples(end - offset) if last else (stop or 0) - start)
        offset += counts[-1] * stride
        if counts[-1] or (last and not contents.captures):
            contents.captures.append(Capture(start, capture.get("core:frequency"), time_ns))
        if last:
            break
    if len(counts) < len(captures):
        contents.notes.append("The data are truncated: they end before the last capture starts.")
    return contents


def read_pair(path: Path, datatype: Datatype | None, rate_hz: float | None) -> Contents:
    meta, data = path.with_suffix(".sigmf-meta"), path.with_suffix(".sigmf-data")
    with meta.open("rb") as file:
        metadata = load_metadata(file, meta)
    if dataset := metadata["global"].get("core:dataset"):
        named = data.parent / Path(str(dataset)).name  # The specification allows no folder here
        # A pair that was renamed still names its old file.
        if not (named.suffix == data.suffix and data.exists()):
            data = named
    if metadata["global"].get("core:metadata_only") and not data.exists():
        raise ValueError(f"{path} is metadata only: it has no samples to sense")
    return _lay_out(metadata, meta, (data, 0, data.stat().st_size), datatype, rate_hz)


def _members(path: Path, names: list[str], extract: Callable[[str], Any]) -> tuple[dict[str, Any], str]:
    """The metadata, and the dataset's name. macOS adds a `._` file beside each member."""
    metas = [name for name in names if name.endswith(".sigmf-meta") and not Path(name).name.startswith("._")]
    if len(metas) != 1:
        raise ValueError(f"{path} holds {len(metas)} SigMF recordings: unpack it, and name one")
    metadata = load_metadata(extract(metas[0]), path)
    named = Path(metas[0]).parent / str(metadata["global"].get("core:dataset"))
    for wanted in (Path(metas[0]).with_suffix(".sigmf-data"), named):
        for name in names:
            if Path(name) == wanted:
                return metadata, name
    raise ValueError(f"{path} holds metadata, but no samples")


def read_archive(path: Path, datatype: Datatype | None, rate_hz: float | None) -> Contents:
    def unpacked(metadata: dict[str, Any], member: Any) -> Contents:
        copy = tempfile.NamedTemporaryFile(prefix="specsense-")  # noqa: SIM115
        shutil.copyfileobj(member, copy)
        copy.flush()
        contents = _lay_out(metadata, path, (Path(copy.name), 0, copy.tell()), datatype, rate_hz)
        contents.unpacked = copy
        return contents

    try:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                metadata, name = _members(path, zipped.namelist(), zipped.open)
                return unpacked(metadata, zipped.open(name))
        with tarfile.open(path) as tar:
            metadata, name = _members(path, [each.name for each in tar if each.isfile()], tar.extractfile)
            member = tar.getmember(name)
            if member.issparse() or not isinstance(tar.fileobj, io.BufferedReader):  # Compressed
                return unpacked(metadata, tar.extractfile(member))
            return _lay_out(metadata, path, (path, member.offset_data, member.size), datatype, rate_hz)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
        raise ValueError(f"{path} is truncated, or is not a SigMF archive") from None
