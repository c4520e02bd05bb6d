"""How a live run is faring, in a few words for a status line."""

from collections import Counter

from ..core.records import UNWATCHED_REASONS, Frame, Sweep
from ..core.units import counted, format_seconds


def why_unknown(record: Frame) -> str:
    """The frame's reason, or its bands', the commonest first. Bands that are not watched need none."""
    counts = Counter(record.reason or [record.unknown_reason])
    reasons = [reason for reason, _ in counts.most_common() if reason and reason not in UNWATCHED_REASONS]
    return ", ".join(reasons).replace("_", " ")


def health(record: Frame) -> list[str]:
    parts = []
    if isinstance(record, Sweep):
        parts.append(f"revisit {format_seconds(round(record.revisit_s, 2))}")
    if record.dropped_frames:
        parts.append(f"{counted(record.dropped_frames, 'frame')} dropped")
    if record.gaps:
        parts.append(counted(record.gaps, "gap"))
    if record.clipping_matters:
        parts.append("clipping: lower the gain")
    return parts
