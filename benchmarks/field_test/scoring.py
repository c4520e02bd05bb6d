"""Compares one detector's decisions with the truth. A cell is one band in one frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .added_signals import HIGHEST_SNR_DB, LOWEST_SNR_DB
from .grid import BUSY, FREE, MAX_FILE_CELLS, UNKNOWN, Decisions
from .truth import Case, Scene, Truth

MIN_WORST_FILE_CELLS = 100  # With fewer, one false alarm would already exceed the rate that was set

Cells = dict[str, list[np.ndarray]]  # For each recording, the states decided within each of its truths


@dataclass
class Score:
    """Shares of cells, from 0 to 1, and detection thresholds. A figure with no cells to count is NaN."""

    false_alarms: float
    worst_file: float
    pauses: float
    unknown: float
    burst_db: float
    steady_db: float
    packet_db: float
    edge: float
    neighbour: float
    found: float
    called_free: float
    false_alarms_by_file: dict[str, float]
    pauses_by_file: dict[str, float]
    found_by_file: dict[str, float]


def states_within(decisions: Decisions, truth: Truth) -> np.ndarray:
    """A frame counts if 90% of it lies in the span, or if it contains 90% of a shorter span."""
    starts, ends, states = decisions
    overlap = np.minimum(ends, truth.end_sample) - np.maximum(starts, truth.start_sample)
    return states[
        overlap >= 0.9 * np.minimum(ends - starts, truth.end_sample - truth.start_sample), truth.band
    ]


def cells_by_case(scenes: Sequence[Scene], results: Sequence[Decisions | None]) -> dict[Case, Cells]:
    cells: dict[Case, Cells] = defaultdict(dict)
    for scene, decisions in zip(scenes, results, strict=True):
        if decisions is None:
            continue
        for truth in scene.truths:
            states = states_within(decisions, truth)
            if len(states):
                cells[truth.case].setdefault(scene.recording, []).append(states)
    return cells


def mean(values: Sequence[float], weights: Sequence[int] | None = None) -> float:
    return float(np.average(values, weights=weights)) if values else np.nan


def cell_counts(cells: Cells) -> dict[str, int]:
    return {name: sum(map(len, parts)) for name, parts in cells.items()}


def shares_by_file(cells: Cells, *states: int) -> dict[str, float]:
    return {name: float(np.isin(np.concatenate(parts), states).mean()) for name, parts in cells.items()}


def mean_of_files(cells: Cells, *states: int) -> float:
    return mean(list(shares_by_file(cells, *states).values()))


def pooled_share(cells: Cells, *states: int, max_cells: int | None = None) -> float:
    """Each recording is weighted by its number of cells, up to `max_cells`."""
    weights = [min(count, max_cells or count) for count in cell_counts(cells).values()]
    return mean(list(shares_by_file(cells, *states).values()), weights)


def threshold_db(cells: Cells) -> float:
    """The SNR at which a detector with a sharp threshold would miss the same share of the signals.

    The SNRs are spread evenly over their range, so that share maps linearly onto it. Unknown is a miss.
    """
    missed = mean([float(np.mean(states != BUSY)) for parts in cells.values() for states in parts])
    return LOWEST_SNR_DB + (HIGHEST_SNR_DB - LOWEST_SNR_DB) * missed


def score(scenes: Sequence[Scene], results: Sequence[Decisions | None]) -> Score:
    cells = cells_by_case(scenes, results)
    false_alarms = shares_by_file(cells["noise"], BUSY)
    long_files = [
        name for name, count in cell_counts(cells["noise"]).items() if count >= MIN_WORST_FILE_CELLS
    ]
    return Score(
        false_alarms=pooled_share(cells["noise"], BUSY, max_cells=MAX_FILE_CELLS),
        worst_file=max((false_alarms[name] for name in long_files), default=np.nan),
        pauses=pooled_share(cells["pause"], BUSY, max_cells=MAX_FILE_CELLS),
        unknown=pooled_share(cells["noise"], UNKNOWN, max_cells=MAX_FILE_CELLS),
        burst_db=threshold_db(cells["burst"]),
        steady_db=threshold_db(cells["steady"]),
        packet_db=threshold_db(cells["packet"]),
        edge=pooled_share(cells["edge"], BUSY, UNKNOWN),
        neighbour=mean_of_files(cells["neighbour"], BUSY, UNKNOWN),
        found=mean_of_files(cells["signal"], BUSY),
        called_free=mean_of_files(cells["signal"], FREE),
        false_alarms_by_file=false_alarms,
        pauses_by_file=shares_by_file(cells["pause"], BUSY),
        found_by_file=shares_by_file(cells["signal"], BUSY),
    )
