"""What a recording holds, and a source block that plays it."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from gnuradio import blocks, gr

from ..sensing import SAMPLE_BYTES

_FORMATS = {"cu8": "cu8", "ci8": "ci8", "ci16": "ci16", "ci16_le": "ci16", "cf32": "cf32", "cf32_le": "cf32"}


@dataclass(frozen=True)
class Recording:
    path: Path | None  # None for standard input
    format: str  # Of the source block's items: a format that the sensor takes
    rate_hz: float
    center_hz: float
    annotations: tuple[dict, ...] = ()

    @property
    def sample_count(self) -> int | None:
        return self.path.stat().st_size // SAMPLE_BYTES[self.format] if self.path else None

    def source(self) -> gr.basic_block:
        item_bytes = SAMPLE_BYTES[self.format]
        if self.path is None:
            return blocks.file_descriptor_source(item_bytes, os.dup(sys.stdin.fileno()))
        return blocks.file_source(item_bytes, str(self.path))


def open_recording(
    name: str | os.PathLike[str],
    format: str | None = None,
    rate_hz: float | None = None,
    center_hz: float | None = None,
) -> Recording:
    """What is given here overrides the file's own metadata."""
    path = None if name == "-" else Path(name)
    annotations = ()
    if path and path.suffix in (".sigmf-meta", ".sigmf-data"):
        meta = json.loads(path.with_suffix(".sigmf-meta").read_text("utf-8-sig"))
        path = path.with_suffix(".sigmf-data")
        format = format or meta["global"]["core:datatype"]
        rate_hz = rate_hz or meta["global"].get("core:sample_rate")
        center_hz = meta["captures"][0].get("core:frequency") if center_hz is None else center_hz
        annotations = tuple(meta["annotations"])
    elif path:
        format = format or _FORMATS.get(path.suffix[1:].lower())
    if format not in _FORMATS:
        raise ValueError(f"the format of {name} is not known: give --format cu8, ci8, ci16 or cf32")
    if not rate_hz:
        raise ValueError(f"the sample rate of {name} is not known: give --rate")
    return Recording(path, _FORMATS[format], rate_hz, center_hz or 0, annotations)
