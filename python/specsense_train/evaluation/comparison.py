"""Runs the real sensor with each of several models, on the same scenes or annotated recordings."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from gnuradio.specsense import Model, load_model
from gnuradio.specsense.core.files import readable
from gnuradio.specsense.sensing.model import DEFAULT_PROVIDER
from tqdm import tqdm

from ..data.annotations import open_annotated
from ..data.data_set import TEST, AnyPath, RandomScenes, recordings_in
from ..simulation.samples import simulate
from ..simulation.scene import Scene, load_scene
from .cells import Cells, sense
from .scores import Scores, scores_of

BASELINE = "energy"
HELD_OUT = 1  # Data sets are drawn for purpose 0, so no model has trained on these scenes

AnyModel: TypeAlias = Model | AnyPath | None


def _named_models(given: Sequence[AnyModel], provider: str) -> dict[str, Model]:
    """Files of one name are told apart by their paths."""
    models = [load_model(each, provider) for each in given]
    baseline = load_model(BASELINE, provider)
    if all(model.sha256 != baseline.sha256 for model in models):
        given, models = [*given, BASELINE], [*models, baseline]
    uses, named = Counter(model.name for model in models), {}
    for each, model in zip(given, models, strict=True):
        name = readable(each) if uses[model.name] > 1 and isinstance(each, str | os.PathLike) else model.name
        if name in named:
            raise ValueError(f"the model {name} is given twice: give it once")
        named[name] = model
    return named


def _shared(key: str, models: dict[str, Model]) -> int | None:
    """Models are compared on the same bands and frames, so what one needs holds for all."""
    needs = {name: model.metadata[key] for name, model in models.items() if model.metadata[key]}
    if len(set(needs.values())) > 1:
        listed = ", ".join(f"{name} {value}" for name, value in needs.items())
        raise ValueError(f"the models need different {key} ({listed}): evaluate them apart")
    return next(iter(needs.values()), None)


def _expanded(inputs: Sequence[Scene | AnyPath]) -> list[Scene | Path]:
    found: list[Scene | Path] = []
    for each in inputs:
        if isinstance(each, Scene):
            found.append(each)
        else:
            found += [load_scene(each)] if Path(each).suffix.lower() == ".toml" else recordings_in(each, TEST)
    return found


def evaluate(
    model: AnyModel | Sequence[AnyModel] = None,
    inputs: Scene | AnyPath | Sequence[Scene | AnyPath] = (),
    *,
    scenes: int = 100,
    seed: int = 0,
    progress: bool = True,
    **sensor_options: Any,
) -> list[Scores]:
    """The scores of one model or a list of them, and then of the energy detector if it is not among them.

    Inputs are scenes, their .toml files, annotated SigMF, or folders of it. Of a data set, the test split
    is taken. With no inputs, random scenes are drawn.
    """
    given = list(model) if isinstance(model, list | tuple) else [model]
    models = _named_models(given or [None], sensor_options.pop("provider", DEFAULT_PROVIDER))
    for key in ("bands", "fft_size"):
        sensor_options[key] = sensor_options.get(key) or _shared(key, models)
    listed = _expanded([inputs] if isinstance(inputs, Scene | str | os.PathLike) else inputs)
    drawn = RandomScenes(seed)
    recordings: Iterable[Scene | Path] = listed or (drawn.scene(number, HELD_OUT) for number in range(scenes))
    parts: dict[str, list[Cells]] = {name: [] for name in models}
    with tempfile.TemporaryDirectory() as folder:
        for each in tqdm(recordings, "Evaluating", len(listed) or scenes, disable=not progress):
            path = simulate(each).save(Path(folder, "scene")) if isinstance(each, Scene) else each
            recording, truth = open_annotated(path)
            sensed = [sense(recording, truth, model=each, **sensor_options) for each in models.values()]
            # A band that is unknown has no measured SNR, and must still be in the same step for every model.
            snr_db = np.fmax.reduce([cells.snr_db for cells in sensed])
            for part, cells in zip(parts.values(), sensed, strict=True):
                part.append(replace(cells, snr_db=snr_db))
    return [scores_of(name, cells) for name, cells in parts.items()]
