"""Lays out the scores as the model card's table."""

from collections.abc import Sequence

import numpy as np

from .references import ORACLE, SHAPED_OR_TRACKED
from .scoring import Score

SENSOR = "sensor"
ROWS = {
    "false_alarms": "False alarms on noise",
    "worst_file": "False alarms in the worst recording",
    "pauses": "False alarms in the pauses between real signals",
    "unknown": "Noise called unknown",
    "burst_db": "Threshold for three-frame bursts",
    "steady_db": "Threshold for steady signals",
    "packet_db": "Threshold for packets of 256 samples",
    "edge": "Not free just before and after a burst",
    "neighbour": "Not free beside a signal of 40 dB",
    "found": "Cells of real signals found",
    "called_free": "Cells of real signals called free",
}


def entry(figure: str, scores: Sequence[Score]) -> str:
    value = np.mean([getattr(score, figure) for score in scores])
    if np.isnan(value):
        return ""
    if figure.endswith("_db"):
        return f"{value:.1f} dB".replace("-", "−")
    return f"{value:.1%}"


def markdown_table(seeds: Sequence[dict[str, Score]], model: str) -> str:
    """Each entry is the mean over the seeds."""
    columns = {SENSOR: f"`{model}`", SHAPED_OR_TRACKED: "Energy detector", ORACLE: "Oracle"}
    rows = [["", *columns.values()], ["---"] * (1 + len(columns))]
    for figure, title in ROWS.items():
        rows.append([title, *(entry(figure, [seed[name] for seed in seeds]) for name in columns)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
