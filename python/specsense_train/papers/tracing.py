"""See what passes through each layer of a network, to count its costs or read its attention."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn


class Call(NamedTuple):
    layer: nn.Module
    input: Tensor
    output: Any


def trace(network: nn.Module, batch: Tensor) -> list[Call]:
    """Every call of an innermost layer in one forward pass, in order."""
    calls = []
    hooks = [
        layer.register_forward_hook(
            lambda layer, inputs, output: calls.append(Call(layer, inputs[0], output))
        )
        for layer in network.modules()
        if not any(True for _ in layer.children())
    ]
    with torch.no_grad():
        network.eval()(batch)
    for hook in hooks:
        hook.remove()
    return calls
