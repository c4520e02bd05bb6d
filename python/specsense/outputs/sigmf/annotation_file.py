"""Events as SigMF annotations, beside the samples that viewers need to show them."""

import filecmp
import heapq
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import orjson
import sigmf

from ... import __version__
from ...analysis.events import Event
from ...core.files import written_whole
from ...core.records import Frame
from ...core.times import format_time, format_time_ns
from ...core.units import format_hz
from ...sources.files.recording import EARLIEST_NS, Recording
from ...sources.files.sigmf_files import MAX_METADATA_BYTES, load_metadata

GENERATOR = "gr-specsense"
EXTENSION = {"name": "specsense", "version": "1.0.0", "optional": True}
MAX_LABEL_LENGTH = 20
COPY_SAMPLES = 1 << 20
# These tell of the original's bytes, and do not hold for a copy of its samples.
_LAYOUT_KEYS = ("sha512", "dataset", "trailing_bytes", "metadata_only", "header_bytes", "num_channels")

Metadata = dict[str, Any]


def _annotation(event: Event, first_index: int) -> Metadata:
    names = event.names
    label = " to ".join(dict.fromkeys([names[0], names[-1]])) if names else ""
    label = label or format_hz((event.low_hz + event.high_hz) / 2, 7)
    measured = math.isfinite(event.peak_snr_db)
    strength = f"peak SNR {event.peak_snr_db:.1f} dB" if measured else "SNR too low to measure"
    annotation = {
        "core:sample_start": first_index + event.sample_start,
        "core:sample_count": event.sample_end - event.sample_start,
        "core:freq_lower_edge": event.low_hz,
        "core:freq_upper_edge": event.high_hz,
        "core:label": label[:MAX_LABEL_LENGTH],
        "core:comment": "; ".join([*names, strength]),
        "core:generator": f"{GENERATOR} {__version__}",
        "specsense:channels": names,
        "specsense:frame_s": event.frame_s,
    }
    if measured:
        annotation["specsense:peak_snr_db"] = round(event.peak_snr_db, 2)
    return annotation


def _is_ours(annotation: Metadata) -> bool:
    return str(annotation.get("core:generator")).startswith(GENERATOR)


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
        self._stored = recording if recording and recording.sample_count is not None else None
        self.in_place = any(_same_file(self.path, each) for each in (recording.files if recording else ()))
        self._captures: list[Metadata] = []
        self._rate_hz = 0.0
        self._stream_state: tuple | None = None
        self._rerun = False  # The target is of these samples, so what was drawn in it still holds
        if recording and self.in_place:
            self._check_own(recording, overwrite)
        elif self._data_path.exists():
            if not self._holds_the_samples():
                raise ValueError(f"{self._data_path} is another recording: give --sigmf another name")
            self._rerun = self.path.is_file() and 0 < self.path.stat().st_size <= MAX_METADATA_BYTES
            if self._rerun and overwrite:
                self._existing()  # Broken metadata is refused before the work

    def _check_own(self, recording: Recording, overwrite: bool) -> None:
        own = [capture.center_hz or 0 for capture in recording.contents.captures]
        if own != [each.center_hz or 0 for each in recording.captures] or (
            recording.rate_hz != recording.contents.rate_hz
        ):
            raise ValueError(f"{self.path} states another tuning than was used: give --sigmf another name")
        if any(map(_is_ours, recording.annotations)) and not overwrite:
            raise ValueError(
                f"{self.path} has annotations from an earlier scan: --overwrite replaces just those"
            )

    def _data_is_there(self) -> bool:
        recording = self._stored
        return bool(recording and _is_plain(recording) and _same_file(self._data_path, recording.files[0]))

    def _holds_the_samples(self) -> bool:
        """Whether it is the link or the copy that an earlier run made of these very samples."""
        recording = self._stored
        if not recording or _same_file(self._data_path, recording.files[0]):
            return self._data_is_there()
        if not self.path.is_file() or "specsense:source" not in self._existing()["global"]:
            return False
        if _is_plain(recording):
            return filecmp.cmp(self._data_path, recording.files[0], shallow=False)
        with self._data_path.open("rb") as file:
            return all(file.read(len(part)) == part for part in _copy_of(recording)) and not file.read(1)

    def _existing(self) -> Metadata:
        with self.path.open("rb") as file:
            return load_metadata(file, self.path)

    def __call__(self, record: Frame) -> None:
        """Notes each retune and gap of a stream, which has no captures of its own."""
        state = (record.center_hz, record.gaps)
        if not self._recording and state != self._stream_state:
            self._rate_hz, self._stream_state = record.rate_hz, state
            capture = {"core:sample_start": record.sample_start, "core:frequency": record.center_hz}
            self._captures.append(
                capture | ({"core:datetime": format_time(*record.time)} if record.time else {})
            )

    def _metadata(self) -> Metadata:
        recording = self._recording
        found = (recording and recording.contents.metadata) or {
            "global": {},
            "captures": [],
            "annotations": [],
        }
        if self.in_place:
            return found | {"global": {"core:version": sigmf.__specification__} | found["global"]}
        info = _without_layout(found["global"]) | {"core:version": sigmf.__specification__}
        stored = self._stored
        info |= {"specsense:source": stored.files[-1].name} if stored else {"core:metadata_only": True}
        if not recording:
            info |= {"core:datatype": "cf32_le", "core:sample_rate": self._rate_hz}
            return {"global": info, "captures": self._captures, "annotations": []}
        first_index = recording.contents.first_index
        info |= {"core:datatype": _written_datatype(recording), "core:sample_rate": recording.rate_hz}
        info["core:offset"] = first_index
        own = {each.get("core:sample_start"): _without_layout(each) for each in found["captures"]}
        captures = []
        for sample_start, center_hz, time_ns in recording.captures:
            capture = own.get(first_index + sample_start, {}) | {
                "core:sample_start": first_index + sample_start
            }
            if center_hz is not None:
                capture["core:frequency"] = center_hz
            capture.pop("core:datetime", None)
            if time_ns and time_ns >= EARLIEST_NS:
                capture["core:datetime"] = format_time_ns(time_ns)
            captures.append(capture)
        return found | {"global": info, "captures": captures}

    def _place_data(self, recording: Recording, stack: ExitStack) -> None:
        assert recording.path
        self._data_path.unlink(missing_ok=True)  # A link whose recording has gone
        if _is_plain(recording):
            try:
                os.link(recording.path.resolve(), self._data_path)
            except OSError:  # Another file system, or another user's file
                self._data_path.symlink_to(recording.path.resolve())
            return
        with stack.enter_context(written_whole(self._data_path)).open("wb") as file:
            file.writelines(_copy_of(recording))

    def save(self, events: Iterable[Event]) -> None:
        """The events are in order of their first samples."""
        metadata = self._metadata()
        first_index = self._recording.contents.first_index if self._recording else 0
        if self.in_place or self._rerun:  # Read now, since more may have been drawn while the scan ran
            drawn = self._existing()["annotations"]
            carried = [] if self.in_place else metadata["annotations"]
            known = set(map(orjson.dumps, carried))
            metadata["annotations"] = carried + [each for each in drawn if orjson.dumps(each) not in known]
        declared = metadata["global"].get("core:extensions")
        others = [each for each in declared if each != EXTENSION] if isinstance(declared, list) else []
        metadata["global"]["core:extensions"] = [*others, EXTENSION]

        def start(annotation: Metadata) -> float:
            value = annotation.get("core:sample_start")
            return value if isinstance(value, int | float) else 0

        kept = sorted((each for each in metadata.pop("annotations") if not _is_ours(each)), key=start)
        annotations = heapq.merge(kept, (_annotation(event, first_index) for event in events), key=start)
        with ExitStack() as stack:
            draft = stack.enter_context(written_whole(self.path))
            with draft.open("wb") as file:
                file.write(orjson.dumps(metadata, option=orjson.OPT_INDENT_2).removesuffix(b"\n}"))
                file.write(b',\n  "annotations": [')
                for index, annotation in enumerate(annotations):
                    file.write(b"," * bool(index) + b"\n    " + orjson.dumps(annotation))
                file.write(b"\n  ]\n}\n")
            if self.in_place and draft.stat().st_size > MAX_METADATA_BYTES:
                raise ValueError(
                    f"{self.path} has no room for so many events: use --min-duration or another name"
                )
            if self._stored and not self.in_place and not self._data_path.exists():
                self._place_data(self._stored, stack)


def _is_plain(recording: Recording) -> bool:
    """Whether the file holds the samples that were sensed, and nothing else."""
    contents = recording.contents
    if not recording.path or contents.unpacked or contents.channels > 1 or any(contents.offsets[:1]):
        return False
    spare_bytes = recording.path.stat().st_size - sum(contents.counts) * contents.datatype.sample_bytes
    return not spare_bytes and contents.datatype.value_bytes != 3


def _copy_of(recording: Recording) -> Iterator[bytes]:
    for start in range(0, recording.sample_count or 0, COPY_SAMPLES):
        yield recording.read_bytes(start, COPY_SAMPLES).tobytes()


def _written_datatype(recording: Recording) -> str:
    datatype = recording.contents.datatype
    return datatype.sigmf_name if _is_plain(recording) or datatype.name == recording.format else "cf32_le"
