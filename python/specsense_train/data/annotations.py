"""A recording's annotations, as boxes in time and frequency."""

import os
from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from gnuradio.specsense.core.units import format_hz
from gnuradio.specsense.sources.files.recording import Recording, open_recording


class Box(NamedTuple):
    start: int  # In samples
    end: int
    low_hz: float  # NaN if the annotation gives no frequencies
    high_hz: float
    snr_db: float  # Within its own bandwidth; NaN if not known

    def overlap(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """The share of each of those spans of samples that it covers."""
        return np.maximum(np.minimum(ends, self.end) - np.maximum(starts, self.start), 0) / (ends - starts)


def center_at(recording: Recording, sample: int) -> tuple[float, int]:
    """The centre frequency at a sample, and the end of its capture."""
    starts = [capture.sample_start for capture in recording.captures] + [recording.sample_count or 0]
    index = min(max(bisect_right(starts, sample) - 1, 0), len(recording.captures) - 1)
    return recording.captures[index].center_hz or 0, starts[index + 1]


def open_annotated(path: str | os.PathLike[str]) -> tuple[Recording, list[Box]]:
    recording = open_recording(path)
    boxes: list[Box] = []
    outside: list[Box] = []  # The sensor cannot have seen these
    for each in recording.annotations:
        try:
            start = int(each["core:sample_start"])
            center_hz, capture_end = center_at(recording, start)
            end = start + int(each.get("core:sample_count", capture_end - start))
            low_hz, high_hz = (
                float(each.get(f"core:freq_{edge}_edge", "nan")) for edge in ("lower", "upper")
            )
            snr_db = float(each.get("specsense:snr_db", "nan"))
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"{path} has an annotation that is not valid SigMF: {str(each)[:200]}") from None
        # Some tools write offsets from the centre even where the centre is known.
        if max(abs(low_hz), abs(high_hz)) <= recording.rate_hz / 2 < abs(center_hz) - recording.rate_hz / 2:
            low_hz, high_hz = low_hz + center_hz, high_hz + center_hz
        is_outside = low_hz > center_hz + recording.rate_hz / 2 or high_hz < center_hz - recording.rate_hz / 2
        (outside if is_outside else boxes).append(Box(start, end, low_hz, high_hz, snr_db))
    if outside and not boxes:
        raise ValueError(
            f"{path} has annotations only outside its span, as at {format_hz(outside[0].low_hz)}: correct "
            "them, or the capture's core:frequency"
        )
    simulated = "specsense:scene" in (recording.contents.metadata or {}).get("global", {})
    if not simulated and not any(box.low_hz <= box.high_hz for box in boxes):
        raise ValueError(
            f"{path} has no annotation with frequency edges: mark its signals in a SigMF editor, or leave it "
            "out (`specsense train --noise` takes recordings of noise alone)"
        )
    return recording, boxes
