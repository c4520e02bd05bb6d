"""What a file says of itself, whatever its container."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .datatypes import Datatype


class Capture(NamedTuple):
    """From this sample on, the tuning or the time is another."""

    sample_start: int = 0
    center_hz: float | None = None
    time_ns: int | None = None  # UTC; for an undated file with gaps, since its start


@dataclass
class Contents:
    path: Path | None  # Of the samples; None for standard input
    datatype: Datatype
    offsets: Sequence[int]  # In bytes, of each stretch of samples
    counts: Sequence[int]  # In samples; none for a pipe
    rate_hz: float | None = None
    captures: list[Capture] = field(default_factory=lambda: [Capture()])
    channels: int = 1
    files: tuple[Path, ...] = ()  # Any that belong to the recording besides `path`
    metadata: dict[str, Any] | None = None  # SigMF's, as found
    first_index: int = 0  # What that metadata calls the first sample
    notes: list[str] = field(default_factory=list)
    unpacked: object = None  # Keeps a temporary file alive

    def whole_samples(self, byte_count: int) -> int:
        count, spare = divmod(max(byte_count, 0), self.datatype.sample_bytes * self.channels)
        if spare:
            self.notes.append("The last sample is incomplete: the file is truncated, or of another format.")
        return count
