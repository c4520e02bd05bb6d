"""Figures of merit, from the real sensor run on scenes or on annotated recordings."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio.specsense import BUSY, Model, load_model
from gnuradio.specsense.sensing.model import DEFAULT_PROVIDER
from tqdm import tqdm

from ..simulation.framing import Framing
from ..simulation.random_scenes import random_scene
from ..simulation.samples import simulate
from ..simulation.scene import Scene, rescaled
from .cells import Cells, sense_annotated

SNR_STEP_DB, SNR_RANGE_DB = 3, (-18, 21)
PROBABILITY_BINS = 10
RANDOM_FRAMING, RANDOM_RATE_HZ = Framing(1024, 15), 819_200  # So that a frame lasts the default 10 ms
HELD_OUT = 1 << 30  # Training's seeds end in a round's number


@dataclass(frozen=True)
class Scores:
    model: str
    busy_cells: int
    free_cells: int
    pd: float
    false_alarms: float
    pd_by_snr_db: dict[float, float]
    roc: np.ndarray  # [point, (false alarms, PD)]
    reliability: np.ndarray  # [bin, (mean probability, share busy, cells)]

    @property
    def calibration_error(self) -> float:
        given, found, cells = self.reliability.T
        return float(np.average(np.abs(given - found), weights=cells))

    def pd_at(self, false_alarms: float) -> float:
        return (
            float(self.roc[self.roc[:, 0] <= false_alarms, 1].max(initial=0)) if self.busy_cells else np.nan
        )


def _share(flags: np.ndarray) -> float:
    return float(np.mean(flags)) if len(flags) else np.nan


def _scores(model: str, parts: list[Cells]) -> Scores:
    state, probability, snr_db, busy, free = (
        np.concatenate([getattr(part, name).ravel() for part in parts])
        for name in ("state", "probability", "snr_db", "busy", "free")
    )
    found, known = state == BUSY, (busy | free) & ~np.isnan(probability)
    if not known.any():
        raise ValueError("no band of any frame was observed, so there is nothing to score")
    # A signal too faint to measure belongs in the lowest step. Left out, its misses would not show.
    snr_db = np.where(np.isnan(snr_db) & known, SNR_RANGE_DB[0], snr_db)
    steps = np.clip(np.round(snr_db / SNR_STEP_DB) * SNR_STEP_DB, *SNR_RANGE_DB) + 0.0
    by_snr = {float(step): _share(found[busy & (steps == step)]) for step in np.unique(steps[busy & known])}
    when_free = probability[known & free]
    levels = np.unique(np.quantile(when_free, 1 - np.logspace(-4, 0, 81))) if len(when_free) else []
    roc = [(_share(probability[free] > level), _share(probability[busy] > level)) for level in levels]
    bins = np.minimum(probability[known] * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    members = [bins == index for index in np.unique(bins)]
    reliability = [
        (probability[known][each].mean(), busy[known][each].mean(), each.sum()) for each in members
    ]
    counts = int(busy.sum()), int(free.sum())
    curves = np.reshape(roc, (-1, 2)), np.array(reliability)
    return Scores(model, *counts, _share(found[busy]), _share(found[free]), by_snr, *curves)


def _random_scenes(count: int, seed: int) -> Iterator[Scene]:
    rng = np.random.default_rng([seed, HELD_OUT])
    for _ in range(count):
        yield rescaled(random_scene(rng, RANDOM_FRAMING, int(rng.integers(4, 40))), RANDOM_RATE_HZ)


def evaluate(
    model: Model | str | os.PathLike[str] | None = None,
    inputs: Sequence[Scene | str | os.PathLike[str]] = (),
    *,
    scenes: int = 100,
    seed: int = 0,
    progress: bool = True,
    **sensor_options: Any,
) -> list[Scores]:
    """Scores of the model, and then of the energy detector on the same bands and frames.

    Inputs are scenes, their .toml files, or annotated SigMF. With none, random scenes are drawn.
    """
    provider = sensor_options.pop("provider", DEFAULT_PROVIDER)
    models = [load_model(model, provider)] + [load_model("energy", provider)] * (model != "energy")
    for key in ("bands", "fft_size"):
        sensor_options[key] = sensor_options.get(key) or models[0].metadata[key]
    parts: list[list[Cells]] = [[] for _ in models]
    with tempfile.TemporaryDirectory() as folder:
        for each in tqdm(inputs or list(_random_scenes(scenes, seed)), "Evaluating", disable=not progress):
            simulated = isinstance(each, Scene) or Path(each).suffix.lower() == ".toml"
            path = simulate(each).save(Path(folder, "scene")) if simulated else each
            for cells, each_model in zip(parts, models, strict=True):
                cells.append(sense_annotated(path, model=each_model, **sensor_options))
    return [_scores(each_model.name, cells) for each_model, cells in zip(models, parts, strict=True)]
