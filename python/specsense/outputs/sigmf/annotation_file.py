"""Events as SigMF annotations, beside the samples that viewers need to show them."""

import filecmp
import heapq
import os
from collections.abc import Iterable
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
import sigmf

from ...core.files import shown_name, written_whole
from ...core.records import Frame, Signal
from ...core.times import format_time, format_time_ns
from ...sources.files import sigmf_metadata
from ...sources.files.annotations import start_of, turned_round
from ...sources.files.captures import EARLIEST_NS
from ...sources.files.recording import Recording
from ...sources.files.sigmf_layout import BITS_KEY, CAPTURE_RATE_KEY
from .annotation import EXTENSION, GENERATOR, annotation

SDRANGEL_EXTENSION = {"name": "sdrangel", "version": "1.0.0", "optional": True}
# These tell of the original's bytes, and do not hold for a copy of its samples.
_LAYOUT_KEYS = ("sha512", "dataset", "trailing_bytes", "metadata_only", "header_bytes", "num_channels")
# These are written afresh or not at all, since an option may have overridden them.
_RESTATED_KEYS = ("core:datetime", "sdrangel:tsms", CAPTURE_RATE_KEY)

Metadata = dict[str, Any]


def _is_ours(found: Metadata) -> bool:
    return str(found.get("core:generator")).startswith(GENERATOR)


def _without_layout(section: Metadata) -> Metadata:
    return {key: value for key, value in section.items() if key.removeprefix("core:") not in _LAYOUT_KEYS}


def _same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


class AnnotationFile:
    """Checks its target when made. Call it with each record, and `save` the events at the end.

    The target may be the recording's own metadata, of which all is kept. Any other gets a link to
    the samples beside it, or a copy where they are not a plain file; with a pipe or a radio, none.
    """

    def __init__(self, path: str | os.PathLike[str], recording: Recording | None, overwrite: bool) -> None:
        names = sigmf.sigmffile.get_sigmf_filenames(path)
        self.path, self._data_path = names["meta_fn"], names["data_fn"]
        self.paths = (self.path, self._data_path)
        self._recording = recording
        self._stored = recording if recording and not recording.is_pipe else None
        self.in_place = any(_same_file(self.path, each) for each in (recording.files if recording else ()))
        self._first_index = recording.contents.first_index if recording else 0
        self._captures: list[Metadata] = []
        self._rate_hz = 0.0
        self._stream_state: tuple | None = None
        self._rerun = False  # The target is of these samples, so what was drawn in it still holds
        if recording and self.in_place:
            self._check_own(recording, overwrite)
        elif self._data_path.exists():
            if not self._holds_the_samples():
                raise ValueError(f"{self._data_path} is another recording: give --sigmf another name")
            self._rerun = self.path.is_file() and self.path.stat().st_size > 0
            if self._rerun and overwrite:
                self._existing()  # Broken metadata is refused before the work

    def _check_own(self, recording: Recording, overwrite: bool) -> None:
        if recording.swap_iq:
            raise ValueError(
                f"{self.path} describes the samples without --swap-iq: give --sigmf another name"
            )
        own = [capture.center_hz or 0 for capture in recording.contents.captures]
        if own != [each.center_hz or 0 for each in recording.captures] or (
            recording.rate_hz != recording.contents.rate_hz
        ):
            raise ValueError(
                f"{self.path} states a different tuning from the one that was used: give --sigmf another name"
            )
        if not overwrite and any(map(_is_ours, recording.annotations)):
            raise ValueError(
                f"{self.path} has annotations from an earlier scan: --overwrite replaces just those"
            )

    def _data_is_there(self) -> bool:
        recording = self._stored
        return bool(
            recording and _can_be_linked(recording) and _same_file(self._data_path, recording.files[0])
        )

    def _holds_the_samples(self) -> bool:
        """Whether it is the link or the copy that an earlier run made of these very samples."""
        recording = self._stored
        if not recording or _same_file(self._data_path, recording.files[0]):
            return self._data_is_there()
        if not self.path.is_file() or "specsense:source" not in self._existing().description["global"]:
            return False
        if _can_be_linked(recording):
            return filecmp.cmp(self._data_path, recording.files[0], shallow=False)
        with self._data_path.open("rb") as file:
            same = all(file.read(len(piece)) == piece.tobytes() for piece in recording.pieces())
            return same and not file.read(1)

    def _existing(self) -> sigmf_metadata.Metadata:
        with self.path.open("rb") as file:
            return sigmf_metadata.load_metadata(file, self.path, self.path.stat().st_size)

    def __call__(self, record: Frame) -> None:
        """Notes each retune and gap of a stream, which has no captures of its own."""
        state = (record.center_hz, record.gaps)
        if not self._recording and state != self._stream_state:
            self._rate_hz, self._stream_state = record.rate_hz, state
            capture = {"core:sample_start": record.sample_start, "core:frequency": record.center_hz}
            self._captures.append(
                capture | ({"core:datetime": format_time(*record.time)} if record.time else {})
            )

    def _description(self) -> Metadata:
        """All the metadata but the annotations."""
        recording = self._recording
        version = {"core:version": sigmf.__specification__}
        if not recording:
            info = {"core:datatype": "cf32_le", "core:sample_rate": self._rate_hz, "core:metadata_only": True}
            return {"global": version | info, "captures": self._captures}
        found = recording.contents.metadata or {"global": {}, "captures": []}
        if self.in_place:
            return found | {"global": version | found["global"]}
        info = _without_layout(found["global"]) | version | _sample_coding(recording)
        if not _can_be_linked(recording):
            info.pop(BITS_KEY, None)
        if recording.is_pipe:
            info["core:metadata_only"] = True
        else:
            info["specsense:source"] = shown_name(recording.files[-1])
        return found | {"global": info, "captures": _captures(recording, found["captures"])}

    def _kept_annotations(self) -> list[tuple[float, bytes]]:
        """The first sample and the JSON of each that others have made, in order."""

        def theirs(annotations: Iterable[Metadata]) -> list[tuple[float, bytes]]:
            return [
                (start_of(each), sigmf_metadata.encode(each)) for each in annotations if not _is_ours(each)
            ]

        recording, kept = self._recording, []
        if recording and not self.in_place:
            own = recording.contents
            kept = theirs(turned_round(own) if recording.swap_iq else own.annotations)
        if self.in_place or self._rerun:  # Read now, since more may have been drawn while the scan ran
            carried = set(kept)
            kept += [each for each in theirs(self._existing().annotations) if each not in carried]
        return sorted(kept, key=itemgetter(0))

    def _place_data(self, recording: Recording, stack: ExitStack) -> None:
        assert recording.path
        self._data_path.unlink(missing_ok=True)  # A link whose recording has gone
        if _can_be_linked(recording):
            try:
                os.link(recording.path.resolve(), self._data_path)
            except OSError:  # Another file system, or another user's file
                self._data_path.symlink_to(recording.path.resolve())
            return
        with stack.enter_context(written_whole(self._data_path)).open("wb") as file:
            file.writelines(piece.data for piece in recording.pieces())

    def annotation_of(self, signal: Signal) -> bytes:
        return orjson.dumps(annotation(signal, self._first_index))

    def save(self, events: Iterable[tuple[float, bytes]]) -> None:
        """Takes each signal's first sample and its annotation, in order."""
        description = self._description()
        _declare_extensions(description)
        encoded = ((self._first_index + start, text) for start, text in events)
        annotations = heapq.merge(self._kept_annotations(), encoded, key=itemgetter(0))
        with ExitStack() as stack:
            draft = stack.enter_context(written_whole(self.path))
            with draft.open("wb") as file:
                sigmf_metadata.write_metadata(file, description, map(itemgetter(1), annotations))
            if self._stored and draft.stat().st_size > sigmf_metadata.MAX_METADATA_BYTES:
                raise ValueError(
                    f"{self.path} would be too large to read with so many events: use --min-duration to "
                    "leave out the short ones"
                )
            if self._stored and not self.in_place and not self._data_path.exists():
                self._place_data(self._stored, stack)


def _can_be_linked(recording: Recording) -> bool:
    """SigMF has no datatype of 24 bits."""
    return recording.is_plain and recording.contents.datatype.value_bytes != 3


def _sample_coding(recording: Recording) -> Metadata:
    datatype = recording.contents.datatype
    as_stored = _can_be_linked(recording) or datatype.name == recording.format
    return {
        "core:datatype": datatype.sigmf_name if as_stored else "cf32_le",
        "core:sample_rate": recording.rate_hz,
        "core:offset": recording.contents.first_index,
    }


def _captures(recording: Recording, found: list[Metadata]) -> list[Metadata]:
    """Those that were sensed, with whatever else the recording's own say of them."""
    own = {each.get("core:sample_start"): _without_layout(each) for each in found}
    rate_changes = any(each.rate_hz != recording.rate_hz for each in recording.captures)
    captures = []
    for sensed in recording.captures:
        start = recording.contents.first_index + sensed.sample_start
        capture = {key: value for key, value in own.get(start, {}).items() if key not in _RESTATED_KEYS}
        capture["core:sample_start"] = start
        if sensed.center_hz is not None:
            capture["core:frequency"] = sensed.center_hz
        if sensed.time_ns and sensed.time_ns >= EARLIEST_NS:
            capture["core:datetime"] = format_time_ns(sensed.time_ns)
        if rate_changes:
            capture[CAPTURE_RATE_KEY] = sensed.rate_hz
        captures.append(capture)
    return captures


def _is_named(extension: object, name: str) -> bool:
    return isinstance(extension, dict) and extension.get("name") == name


def _declare_extensions(description: Metadata) -> None:
    declared = description["global"].get("core:extensions")
    others = (
        [each for each in declared if not _is_named(each, "specsense")] if isinstance(declared, list) else []
    )
    has_sdrangel = any(_is_named(each, "sdrangel") for each in others)
    if not has_sdrangel and any(CAPTURE_RATE_KEY in each for each in description["captures"]):
        others.append(SDRANGEL_EXTENSION)
    description["global"]["core:extensions"] = [*others, EXTENSION]
