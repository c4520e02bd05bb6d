"""A PyTorch module as an ONNX graph that is known to agree with it."""

import copy
import json
import logging
import os
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import torch
from gnuradio.specsense.core.files import written_whole
from gnuradio.specsense.sensing.model import FORMAT_VERSION, METADATA_KEY, open_session, run_graph

from ..networks.spec import ModelSpec, check_contract

# Pinned, so that the oldest ONNX Runtime that we support opens the file.
OPSET, IR_VERSION = 18, 9
CHECKED_BATCHES = (1, 2, 5)
TOLERANCE = 1e-3


def to_onnx(
    module: torch.nn.Module, inputs: dict[str, torch.Tensor], free_axes: Iterable[Iterable[int]]
) -> Any:
    """The graph of a module whose output is `score`. `free_axes` has those of each input."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["score"],
            dynamic_shapes=tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free_axes),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    graph.ir_version = IR_VERSION
    # The exporter notes the source of each node, paths on this machine included.
    body = graph.graph
    for part in (body, *body.node, *body.input, *body.output, *body.value_info, *body.initializer):
        part.ClearField("metadata_props")
    return graph


def verified_graph(module: torch.nn.Module, spec: ModelSpec) -> Any:
    check_contract(module, spec)
    module = copy.deepcopy(module).cpu().eval()
    # PyTorch steps through a recurrent layer bin by bin, which at 1,024 bins takes minutes.
    is_recurrent = any(isinstance(layer, torch.nn.RNNBase) for layer in module.modules())
    usual_size = min(spec.checked_fft_sizes) if is_recurrent else 1024
    # A batch of 1 would be taken for a constant.
    features, context = spec.random_inputs(3, spec.fft_size or usual_size)
    free_axes = [[0] if spec.fft_size else [0, 2], [0]]
    try:
        graph = to_onnx(module, {"features": features, "context": context}, free_axes)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].partition(" See the stack")[0]
        raise ValueError(f"PyTorch cannot write the network as ONNX: {cause}") from error
    session = open_session(graph.SerializeToString())
    for fft_size in spec.checked_fft_sizes:
        for batch in CHECKED_BATCHES:
            features, context = spec.random_inputs(batch, fft_size)
            where = f"on a batch of {batch} with {fft_size} bins"
            try:
                with torch.no_grad():
                    expected = module(features, context).numpy()
                found = run_graph(session, features.numpy(), context.numpy())
            except Exception as error:  # Whatever the user's module raises
                raise ValueError(
                    f"the network fails {where} ({error}): give it an fft_size if it has one"
                ) from None
            if expected.shape != (batch, fft_size):
                raise ValueError(
                    f"the network gives the shape {expected.shape} {where}: it must be [batch, bins]"
                )
            if not np.allclose(found, expected, TOLERANCE, TOLERANCE * np.abs(expected).max()):
                raise ValueError(f"the ONNX graph disagrees with PyTorch {where}")
    return graph


def write_model(graph: Any, metadata: dict[str, Any], path: str | os.PathLike[str]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | metadata, separators=(",", ":"), allow_nan=False)
    onnx.helper.set_model_props(graph, {METADATA_KEY: text})
    with written_whole(path) as draft:
        draft.write_bytes(graph.SerializeToString())
