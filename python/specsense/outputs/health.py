"""How a live run is faring, in a few words for a status line."""

from collections import Counter

from ..core.units import format_seconds
from ..runtime.sinks import UNWATCHED_REASONS, Record


def why_unknown(record: Record) -> str:
    """The frame's reason, or its bands', the commonest first. Bands that are not watched need none."""
    counts = Counter(record.get("reason") or [record.get("unknown_reason")])
    reasons = [reason for reason, _ in counts.most_common() if reason and reason not in UNWATCHED_REASONS]
    return ", ".join(reasons).replace("_", " ")


def health(record: Record) -> list[str]:
    parts = [
        f"revisit {format_seconds(round(record['revisit_s'], 2))}" if "revisit_s" in record else "",
        f"{record['dropped_frames']} frames dropped" * bool(record["dropped_frames"]),
        f"{record['gaps']} gaps" * bool(record["gaps"]),
        "clipping: lower the gain" * bool(record["clipped_fraction"]),
    ]
    return list(filter(None, parts))
