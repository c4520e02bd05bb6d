"""What a file says of itself, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .datatypes import Datatype
from .notes import Notes
from .stored import StoredFile

MAX_CAPTURES = 20_000


class Given(NamedTuple):
    """What the user has said of a file, which overrides what it says of itself."""

    datatype: Datatype | None = None
    rate_hz: float | None = None
    header_bytes: int = 0

    @property
    def describes_raw_samples(self) -> bool:
        """Whether the samples can be found even if the file's own header is broken."""
        return bool(self.datatype and self.header_bytes)

    def datatype_or(self, stated: Datatype, notes: Notes) -> Datatype:
        """`stated` is what the file says."""
        if self.datatype and self.datatype != stated:
            notes.add(f"Warning: the file says that it holds {stated.name}, but --format overrides that.")
        return self.datatype or stated


class Capture(NamedTuple):
    """From this sample on, the tuning or the time is another."""

    sample_start: int = 0
    center_hz: float | None = None
    time_ns: int | None = None  # UTC; for an undated file with gaps, since its start
    rate_hz: float | None = None  # None for that of the recording


@dataclass
class Contents:
    file: StoredFile | None  # That of the samples; None for a pipe
    datatype: Datatype
    offsets: Sequence[int]  # In bytes, of each stretch of samples
    # In samples. Empty for one stretch that lasts as long as a pipe or a compressed file does.
    counts: Sequence[int]
    rate_hz: float | None = None  # Of the first capture
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    channels: int = 1
    scale: float = 1  # Brings full scale to 1, where the values do not fill their words
    sidecars: tuple[Path, ...] = ()  # The recording's other files
    metadata: dict[str, Any] | None = None  # SigMF's, as found, less its annotations
    annotations: Sequence[dict[str, Any]] = ()
    first_index: int = 0  # What that metadata calls the first sample


def whole_samples(byte_count: int, sample_bytes: int, notes: Notes) -> int:
    count, spare = divmod(max(byte_count, 0), sample_bytes)
    if spare:
        notes.add("The last sample is incomplete: the file is truncated, or of another format.")
    return count


def samples_to_the_end(file: StoredFile, datatype: Datatype, offset: int, notes: Notes) -> Contents:
    """The contents of a file that has nothing but samples after that many bytes."""
    if file.known_size is None:
        return Contents(file, datatype, [offset], [])
    count = whole_samples(file.known_size - offset, datatype.sample_bytes, notes)
    return Contents(file, datatype, [offset], [count])
