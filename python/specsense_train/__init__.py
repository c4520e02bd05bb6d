"""Simulate scenes, train networks on them, and export and evaluate models for the sensor."""

from importlib import import_module
from typing import Any

# Imported on first use: simulating and evaluating need no PyTorch.
_MODULE_OF = {
    "Emitter": "simulation.scene",
    "Receiver": "simulation.scene",
    "Scene": "simulation.scene",
    "Spur": "simulation.scene",
    "load_scene": "simulation.scene",
    "simulate": "simulation.samples",
    "RandomScenes": "data.data_set",
    "write_data_set": "data.data_set",
    "RecordingDataset": "training.datasets",
    "SimulatedDataset": "training.datasets",
    "OccupancyLoss": "training.loss",
    "FieldTransformer": "networks.field",
    "Recipe": "training.recipe",
    "train": "training.loop",
    "ModelSpec": "networks.spec",
    "export": "exporting.writer",
    "evaluate": "evaluation.comparison",
}

__all__ = [*_MODULE_OF]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"specsense_train has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
