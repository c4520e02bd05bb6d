"""Table IV and Figure 13: what the networks cost to store, to run and to train."""

import time

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.flop_counter import FlopCounterMode

from ..fitting import DEVICE, on_device
from ..store import Row
from ..tracing import Call, trace
from .cases import BANDS, BINS
from .networks import NETWORKS


def costs(model: str) -> Row:
    """Parameters and multiply-accumulates, both in truth and as the paper's profiler counts them.

    That profiler sees only layers. It misses bare parameters and the two products inside attention,
    and it counts the arithmetic of normalisation and softmax.
    """
    network, psd = NETWORKS[model]().eval(), torch.zeros(1, BINS)
    with FlopCounterMode(display=False) as counter:
        network(psd)
    calls = trace(network, psd)
    return {
        "model": model,
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "macs": counter.get_total_flops() // 2,
        "profiler_parameters": sum(weights.numel() for call in calls for weights in call.layer.parameters()),
        "profiler_macs": sum(map(_profiler_macs, calls)),
    }


def _profiler_macs(call: Call) -> int:
    outputs = call.output.numel()
    match call.layer:
        case nn.Linear() | nn.Conv2d():
            return outputs * call.layer.weight[0].numel()
        case nn.LayerNorm():
            return 4 * outputs
        case nn.Softmax():
            return 3 * outputs - outputs // call.output.shape[call.layer.dim]
    return 0


def seconds_per_step(model: str, batch_size: int) -> float:
    """The time of the quickest of a few training steps."""
    network = on_device(NETWORKS[model]())
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    psd, busy = torch.randn(batch_size, BINS, device=DEVICE), torch.ones(batch_size, BANDS, device=DEVICE)
    clock = time.process_time if DEVICE == "cpu" else time.perf_counter  # Other programs' time is left out.
    times = []
    for _ in range(max(3, 600 // batch_size)):
        start = clock()
        optimizer.zero_grad()
        loss = binary_cross_entropy_with_logits(network(psd), busy)
        loss.backward()
        optimizer.step()
        loss.item()  # Waits for a GPU to finish.
        times.append(clock() - start)
    return min(times)
