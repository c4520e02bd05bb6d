"""Training steps as CUDA graphs. With networks this small, launching a kernel takes longer than its work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, local

import torch
from torch import Tensor

STEPS_PER_GRAPH = 10

Steps = Callable[[Tensor, Tensor], None]  # Trains on inputs and their labels, a batch at a time.

_thread = local()
_recording = Lock()  # PyTorch's list of graphs is not safe for threads.


@contextmanager
def replayed(steps: Steps, optimizer: torch.optim.Optimizer, generator: torch.Generator) -> Iterator[Steps]:
    """`steps`, on this thread's own stream. Each size of input is run once, then recorded, then replayed."""
    group = optimizer.param_groups[0]
    buffers: dict[int, tuple[Tensor, Tensor]] = {}
    graphs: dict[tuple[int, float], torch.cuda.CUDAGraph] = {}
    replays = [torch.cuda.Event(blocking=True) for _ in range(2)]

    def record(inputs: Tensor, busy: Tensor) -> torch.cuda.CUDAGraph:
        with _recording:
            graph = torch.cuda.CUDAGraph()
            graph.register_generator_state(generator)
            group["capturable"] = True  # Only for now, so that a checkpoint suits any device.
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                steps(inputs, busy)
            finally:
                group["capturable"] = False
                graph.capture_end()
        return graph

    def replay(inputs: Tensor, busy: Tensor) -> None:
        size = len(inputs)
        if size not in buffers:
            buffers[size] = inputs.clone(), busy.clone()
            return steps(inputs, busy)  # Makes Adam's state and cuDNN's plans, which a graph cannot.
        key = size, group["lr"]  # A graph holds the rate as a constant.
        if key not in graphs:
            graphs[key] = record(*buffers[size])
        buffers[size][0].copy_(inputs)
        buffers[size][1].copy_(busy)
        graphs[key].replay()
        # Only one replay waits its turn, since a full queue would hold up the other threads.
        replays.reverse()
        replays[0].record()
        replays[1].synchronize()

    if not hasattr(_thread, "stream"):
        _thread.stream = torch.cuda.Stream()
    _thread.stream.wait_stream(torch.cuda.current_stream())
    try:
        # Otherwise all backward passes share one thread.
        with torch.cuda.stream(_thread.stream), torch.autograd.set_multithreading_enabled(False):
            yield replay
    finally:
        _thread.stream.synchronize()
        with _recording:
            graphs.clear()
            torch.cuda.empty_cache()  # A dropped graph's memory is not otherwise used again.
