"""A field model's weights, kept in its file so that it can be fine-tuned with nothing else."""

import base64
import os
from typing import Any

import numpy as np
import torch
from gnuradio.specsense import load_model
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from .field import FieldTransformer

MAX_SIZE = 1024


def stored_network(network: FieldTransformer) -> dict[str, Any]:
    """The graph holds the same numbers, but folded and renamed as the exporter sees fit."""
    weights = parameters_to_vector(network.parameters()).detach().numpy().astype("<f4")
    return {"sizes": network.sizes, "weights": base64.b64encode(weights.tobytes()).decode()}


def network_from_model(model: str | os.PathLike[str]) -> FieldTransformer:
    loaded = load_model(model)
    stored = loaded.metadata.get("field_network")
    if not stored or max(stored["sizes"].values()) > MAX_SIZE:
        raise ValueError(f"{model} is not a field model: only those can be fine-tuned")
    network = FieldTransformer(**stored["sizes"], planes=loaded.planes)
    weights = np.frombuffer(base64.b64decode(stored["weights"]), "<f4")
    vector_to_parameters(torch.tensor(weights), network.parameters())
    return network.eval()
