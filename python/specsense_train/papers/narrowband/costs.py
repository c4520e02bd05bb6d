"""Equations (2) to (13), applied to the layers that a network really has. Memory is in floats."""

from typing import NamedTuple

import torch
from torch import nn

from ..store import Row
from ..tracing import Call, trace
from .networks import CHANNELS, NETWORKS, Recurrent
from .signals import WINDOW_SAMPLES


class Cost(NamedTuple):
    operations: int = 0
    peak_memory: int = 0
    total_memory: int = 0


def costs(name: str) -> Row:
    network = NETWORKS[name]()
    layers = [_layer_cost(call) for call in trace(network, torch.zeros(1, WINDOW_SAMPLES, CHANNELS))]
    held_input = CHANNELS if isinstance(network, Recurrent) else CHANNELS * WINDOW_SAMPLES
    return {
        "network": name,
        "operations": sum(layer.operations for layer in layers),
        "peak_memory": max(layer.peak_memory for layer in layers),
        "total_memory": held_input + sum(layer.total_memory for layer in layers),
    }


def _layer_cost(call: Call) -> Cost:
    layer, inputs = call.layer, call.input.numel()
    if isinstance(layer, nn.LSTM):
        directions, width = 1 + layer.bidirectional, layer.hidden_size
        weights = 4 * (layer.input_size + width) * width
        return Cost(
            directions * WINDOW_SAMPLES * (2 * weights + 4 * width),
            directions * (weights + layer.input_size + 6 * width),
            directions * (weights + 10 * width),
        )
    outputs = call.output.numel()
    match layer:
        case nn.Linear() | nn.Conv2d():
            held = sum(parameter.numel() for parameter in layer.parameters()) + outputs
            return Cost(2 * outputs * layer.weight[0].numel(), inputs + held, held)
        case nn.BatchNorm2d():
            return Cost(2 * outputs, 3 * outputs, 2 * outputs)
        case nn.MaxPool2d(kernel_size=(1, int(pool))):
            return Cost(outputs * (pool - 1), 0, inputs + outputs)
    return Cost()  # The paper counts nothing for activations.
