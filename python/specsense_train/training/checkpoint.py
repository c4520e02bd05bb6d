"""Checkpoints, which hold tensors and plain values only, and load as such."""

import os
from typing import Any

import torch
from gnuradio.specsense import PLANES
from gnuradio.specsense.core.files import written_whole
from torch import nn

from ..networks.field import FieldTransformer
from ..networks.spec import spec_of
from .recipe import Recipe

FORMAT_VERSION = 3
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
    # Formats 1 and 2 are of field networks, and were not validated.
    older: dict[str, Any] = {"planes": FORMAT_1_PLANES, "class": None, "validation_losses": []}
    return older | {"best_network": state.get("network"), "best_round": len(state.get("losses", ()))} | state


def describe_network(network: nn.Module) -> dict[str, Any]:
    """A field network can be built again from this. Any other needs its code, which no file may run."""
    if type(network) is FieldTransformer:
        return {"class": None, "sizes": network.sizes, "planes": network.planes}
    return {"class": type(network).__qualname__, "sizes": {}, "planes": tuple(spec_of(network).planes)}


def recipe_from_checkpoint(state: dict[str, Any]) -> Recipe:
    """Older formats' recipes need not name every size, which are then the network's own."""
    sizes = {} if state["recipe"].get("start_from") else state["sizes"]
    return Recipe(**sizes | state["recipe"])


def network_from_checkpoint(state: dict[str, Any], own: nn.Module | None = None) -> nn.Module:
    """With the weights of the best round. A network of the user's own must be given, and is filled in."""
    if own is None and state["class"]:
        raise ValueError(
            f"the checkpoint holds the weights of a {state['class']}, and not its code: "
            f"give --network MODULE:{state['class']}"
        )
    network = FieldTransformer(**state["sizes"], planes=state["planes"]) if own is None else own
    given, stored = describe_network(network), state["best_network"]
    shapes = [
        {name: each.shape for name, each in weights.items()} for weights in (stored, network.state_dict())
    ]
    if (given["class"], given["planes"], shapes[0]) != (state["class"], tuple(state["planes"]), shapes[1]):
        raise ValueError(
            f"the checkpoint is of a {state['class'] or 'field network'} with other layers or planes than "
            f"this {type(network).__qualname__}: give that network, or name another file"
        )
    network.load_state_dict(stored)
    return network
