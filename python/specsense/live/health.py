"""How a live run is faring, in a few words for a status line."""

from ..sinks.records import Record
from ..units import format_seconds


def health(record: Record) -> list[str]:
    parts = [
        f"revisit {format_seconds(round(record['revisit_s'], 2))}" if "revisit_s" in record else "",
        f"{record['dropped_frames']} frames dropped" * bool(record["dropped_frames"]),
        f"{record['gaps']} gaps" * bool(record["gaps"]),
        "clipping: lower the gain" * bool(record["clipped_fraction"]),
    ]
    return list(filter(None, parts))
