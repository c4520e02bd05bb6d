"""The paper's Figures 1 to 4."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from ..plotting import panels
from ..store import Row
from .plan import ARCHITECTURES, CONSTRAINED, SIZES, TUNED

BASELINE_STYLES = {
    "energy": ("Energy detector", "-"),
    "correlator-20dB": ("Estimator-correlator, 20 dB deep", "--"),
    "correlator-60dB": ("Estimator-correlator, 60 dB deep", ":"),
}
SPACING = 0.19  # Between the architectures at one size.
LEAST_RATE = 1e-5  # Where no misses at all are drawn.


def _place(axes: Axes, architecture: str) -> tuple[np.ndarray, str]:
    """Where an architecture stands at each size, and its colour."""
    axes.set_xticks(range(len(SIZES)), [f"{size:,}" for size in SIZES])
    axes.set(xlabel="Training examples", yscale="log", xlim=(-0.5, len(SIZES) - 0.5))
    index = list(ARCHITECTURES).index(architecture)
    return np.arange(len(SIZES)) + (index - 1.5) * SPACING, f"C{index}"


def misses(rows: list[Row], path: Path) -> None:
    measured = {(row["model"], row["size"]): row for row in rows if row["repeats"]}
    tables = {
        "Tuned (Figure 1)": {name: [network for network, _, _ in TUNED[name]] for name in ARCHITECTURES},
        "Equal operations (Figure 4)": {name: [CONSTRAINED[name]] * len(SIZES) for name in ARCHITECTURES},
    }
    title = "Misses at 1% false alarms: best repeat with its 95% interval, and median (×)"
    with panels(path, title, 1, 2) as (pair,):
        pair[1].sharey(pair[0])
        for axes, (table, networks) in zip(pair, tables.items(), strict=True):
            axes.set(title=table, ylabel="Miss rate")
            for architecture, label in ARCHITECTURES.items():
                places, colour = _place(axes, architecture)
                for place, network, size in zip(places, networks[architecture], SIZES, strict=True):
                    if not (row := measured.get((network, size))):
                        where = axes.get_xaxis_transform()
                        axes.text(
                            place, 0.7, "not run", color=colour, rotation=90, ha="center", transform=where
                        )
                        continue
                    axes.plot([place] * 2, np.maximum(row["best_miss_interval"], LEAST_RATE), color=colour)
                    axes.plot(
                        place, max(row["best_miss_rate"], LEAST_RATE), "o", ms=4, color=colour, label=label
                    )
                    axes.plot(place, max(row["median_miss_rate"], LEAST_RATE), "x", color=colour)
            for name, (label, line) in BASELINE_STYLES.items():
                rate = max(measured[name, None]["best_miss_rate"], LEAST_RATE)
                axes.axhline(rate, color="grey", linestyle=line, linewidth=1, label=label)


def costs(rows: list[Row], path: Path) -> None:
    by_network = {row["network"]: row for row in rows}
    measures = {
        "operations": "Operations (Figure 2)",
        "peak_memory": "Peak memory, floats (Figure 3)",
        "total_memory": "Total memory, floats (Figure 3)",
    }
    with panels(path, "Costs of the tuned networks", 1, len(measures)) as (trio,):
        for axes, (measure, title) in zip(trio, measures.items(), strict=True):
            for architecture, label in ARCHITECTURES.items():
                places, colour = _place(axes, architecture)
                heights = [by_network[network][measure] for network, _, _ in TUNED[architecture]]
                axes.bar(places, heights, SPACING, color=colour, label=label)
            axes.set(title=title, ylim=(1e3, None))
