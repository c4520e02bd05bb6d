"""Export: convert, verify, calibrate, write."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..networks.field import FieldTransformer
from ..networks.spec import ModelSpec, spec_of
from ..networks.weights import stored_network
from .calibrate import calibrate
from .graph import verified_graph, write_model


def export(
    module: torch.nn.Module,
    path: str | os.PathLike[str],
    spec: ModelSpec | None = None,
    *,
    effort: float = 0.1,
    seed: int = 0,
    training: dict[str, Any] | None = None,
    progress: bool = True,
) -> Path:
    """Write one self-describing .onnx file from `module(features, context) -> score`.

    Without a spec, the module's own `planes`, `pooling`, `fft_size` and `bands` are used, where
    it has them. `effort` scales the frames simulated for calibration: rarer false alarms need
    more, and the shipped models use 1. `training` is kept in the metadata.
    """
    if not Path(path).parent.is_dir():
        raise ValueError(f"there is no folder {Path(path).parent} to write the model in")
    spec = spec or spec_of(module)
    if spec.planes is ModelSpec.planes:  # The spec names none
        spec = replace(spec, planes=getattr(module, "planes", spec.planes))
    graph = verified_graph(module, spec)
    metadata = vars(spec) | {
        "kind": "spectrum",
        "planes": list(spec.planes),
        "window": "hann",
        "overlap": 0.5,
        "training": training or {},
        "calibration": calibrate(graph.SerializeToString(), spec, effort, seed, progress),
    }
    if type(module) is FieldTransformer:  # A subclass may have other weights
        metadata["field_network"] = stored_network(module)
    write_model(graph, metadata, path)
    return Path(path)
