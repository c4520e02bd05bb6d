"""Checkpoints, which hold tensors and plain values only, and load as such."""

import os
from dataclasses import replace
from typing import Any

import torch
from gnuradio.specsense import PLANES
from gnuradio.specsense.core.files import written_whole

from ..networks.field import FieldTransformer
from .recipe import Recipe

FORMAT_VERSION = 2
FORMAT_1_PLANES = PLANES[:11]  # That format names none, since there were no others


def save_checkpoint(path: str | os.PathLike[str], state: dict[str, Any]) -> None:
    with written_whole(path) as draft, draft.open("wb") as file:
        torch.save({"format_version": FORMAT_VERSION} | state, file)


def load_checkpoint(path: str | os.PathLike[str]) -> dict[str, Any]:
    with open(path, "rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            newer = state["format_version"] > FORMAT_VERSION
        except Exception:  # PyTorch raises a different kind for each way that a file can be wrong
            raise ValueError(
                f"{path} is not a checkpoint, or is damaged: make one with `specsense train`"
            ) from None
    if newer:
        raise ValueError(f"{path} is in a newer checkpoint format: upgrade gr-specsense")
    return {"planes": FORMAT_1_PLANES} | state


def recipe_from_checkpoint(state: dict[str, Any]) -> Recipe:
    """The sizes are the network's own, since a recipe need not name them all."""
    recipe = Recipe(**state["recipe"])
    return recipe if recipe.start_from else replace(recipe, **state["sizes"])


def network_from_checkpoint(state: dict[str, Any]) -> FieldTransformer:
    network = FieldTransformer(**state["sizes"], planes=state["planes"])
    network.load_state_dict(state["network"])
    return network
