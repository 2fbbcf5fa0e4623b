"""An ONNX graph's matrix products, redone in integers."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.helper import make_node

_CONSTANTS = {
    "int8/step": np.float32(1 / 127),
    "int8/tiny": np.float32(1e-12),
    "int8/zero_point": np.uint8(128),
    "int8/last_axis": np.array([-1]),
}


def multiply_in_integers(model: onnx.ModelProto, matrices: set[str]) -> list[onnx.NodeProto]:
    """Return the new nodes. Each matrix has a `/int8` and a `/scale` among the graph's weights."""
    graph = model.graph
    transposed = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in matrices
    }
    nodes, quantized = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in transposed:
            nodes.append(node)
            continue
        x, w = node.input[0], transposed[node.input[1]]
        if x not in quantized:
            quantized.add(x)
            nodes += _quantize_rows(x)
        operands = [f"{x}/q", f"{w}/columns", f"{x}/scale", f"{w}/scales", "int8/zero_point"]
        nodes += [
            make_node("Transpose", [f"{w}/int8"], [f"{w}/columns"]),
            make_node("Squeeze", [f"{w}/scale", "int8/last_axis"], [f"{w}/scales"]),
            make_node("MatMulIntegerToFloat", operands, node.output, domain="com.microsoft"),
        ]
    graph.initializer.extend(numpy_helper.from_array(np.array(v), k) for k, v in _CONSTANTS.items())
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return nodes


def _quantize_rows(x: str) -> list[onnx.NodeProto]:
    """Give activations one scale per word piece.

    ONNX Runtime's own dynamic quantization takes one scale for the whole batch, which makes a
    sentence's result depend on its neighbours.
    """

    def step(operation: str, inputs: str, output: str, **attributes: int) -> onnx.NodeProto:
        names = [name if name.startswith("int8/") else f"{x}/{name}" for name in inputs.split()]
        return make_node(operation, names, [f"{x}/{output}"], **attributes)  # type: ignore[arg-type]

    return [
        make_node("Identity", [x], [f"{x}/x"]),
        step("ReduceMax", "x int8/last_axis", "highest"),
        step("ReduceMin", "x int8/last_axis", "lowest"),
        step("Neg", "lowest", "depth"),
        step("Max", "highest depth int8/tiny", "range"),
        step("Mul", "range int8/step", "scale"),
        # QuantizeLinear takes scales along one axis only, so the rows are lined up for it.
        step("Flatten", "x", "rows", axis=-1),
        step("Reshape", "scale int8/last_axis", "row_scales"),
        step("Shape", "row_scales", "row_count"),
        step("Expand", "int8/zero_point row_count", "zero_points"),
        step("QuantizeLinear", "rows row_scales zero_points", "q_rows", axis=0),
        step("Shape", "x", "shape"),
        step("Reshape", "q_rows shape", "q"),
    ]
