"""A trained network as two ONNX graphs that share one file of int8 weights.

`int8.onnx` multiplies matrices in integers, for CPUs. `float.onnx` expands
every matrix as it loads, for GPUs. Each weight keeps its torch name and shape.
"""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from torch import nn

from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, WEIGHTS, Port
from khgcn_models.graphs import Arrays
from khgcn_models.training.integer_graph import multiply_in_integers

_SMALLEST_QUANTIZED = 4096  # values in a matrix
_SMALLEST_SHARED = 1024  # bytes; smaller tensors stay in the graphs, where shape inference looks
_ALIGNMENT = 64


def export(
    network: nn.Module,
    sample: Arrays,
    axes: dict[str, tuple[str, ...]],
    in_integers: bool,
    folder: Path,
) -> tuple[list[Port], list[Port]]:
    """Write the graphs and return their inputs and outputs.

    `axes` lists the inputs in order, then the outputs, each with its free axes after the batch.
    Without `in_integers`, the weights stay in float and the two graphs are the same.
    """
    inputs = [name for name in axes if name in sample]
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu(),
            tuple(torch.from_numpy(sample[name]) for name in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=[name for name in axes if name not in sample],
            dynamic_axes={name: dict(enumerate(("batch", *free))) for name, free in axes.items()},
            opset_version=18,
            dynamo=False,  # the newer exporter cannot trace packed recurrent layers
            do_constant_folding=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    with torch.no_grad():
        answer = network(*(torch.from_numpy(sample[name]) for name in inputs))
    arrays = sample | {name: values.numpy() for name, values in answer._asdict().items()}
    ports = _declare(model.graph, arrays, axes)

    _set_nodes(model.graph, list(model.graph.node))
    matrices = _quantize_weights(model.graph) if in_integers else set()
    _share_weights(model.graph, folder)
    (folder / FLOAT_GRAPH).write_bytes(model.SerializeToString())
    if in_integers:
        _set_nodes(model.graph, multiply_in_integers(model, matrices))
    (folder / INT8_GRAPH).write_bytes(model.SerializeToString())
    return ports[: len(inputs)], ports[len(inputs) :]


def _declare(
    graph: onnx.GraphProto, arrays: Arrays, axes: dict[str, tuple[str, ...]]
) -> list[Port]:
    """Tracing drops unused inputs and some fixed sizes, and Triton checks both."""
    ports, outputs = [], {output.name for output in graph.output}
    del graph.input[:], graph.output[:]
    for name, free in axes.items():
        array = arrays[name]
        fixed = array.shape[1 + len(free) :]
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        value = helper.make_tensor_value_info(name, element, ["batch", *free, *fixed])
        (graph.output if name in outputs else graph.input).append(value)
        shape = [-1] * len(free) + list(fixed)
        ports.append(Port(name=name, dtype=array.dtype.name, shape=shape))  # type: ignore[arg-type]
    return ports


def _quantize_weights(graph: onnx.GraphProto) -> set[str]:
    """Store each large matrix as int8 with a scale per row, and expand it under its own name."""
    stored, nodes, names = [], [], set()
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.ndim != 2 or values.size < _SMALLEST_QUANTIZED or values.dtype != np.float32:
            stored.append(numpy_helper.from_array(values, name))
            continue
        scale = np.maximum(np.abs(values).max(1, keepdims=True), 1e-12) / 127
        stored += [
            numpy_helper.from_array(np.rint(values / scale).astype(np.int8), f"{name}/int8"),
            numpy_helper.from_array(scale, f"{name}/scale"),
        ]
        nodes += [
            helper.make_node("Cast", [f"{name}/int8"], [f"{name}/float"], to=TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}/float", f"{name}/scale"], [name]),
        ]
        names.add(name)
    del graph.initializer[:]
    graph.initializer.extend(stored)
    _set_nodes(graph, [*nodes, *graph.node])
    return names


def _share_weights(graph: onnx.GraphProto, folder: Path) -> None:
    with (folder / WEIGHTS).open("wb") as file:
        for tensor in graph.initializer:
            if len(tensor.raw_data) >= _SMALLEST_SHARED:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                set_external_data(tensor, WEIGHTS, file.tell(), len(tensor.raw_data))
                file.write(tensor.raw_data)
                tensor.ClearField("raw_data")


def _set_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Keep the nodes that an output needs, without the tracer's notes on source files."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(onnx.NodeProto.FromString(node.SerializeToString()))
            kept[-1].ClearField("doc_string")
    del graph.node[:]
    graph.node.extend(reversed(kept))
