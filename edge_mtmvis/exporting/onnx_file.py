"""The ONNX file: the float graph, with its narrow weights and integer layers put in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edge_mtmvis.exporting.quantize import Grid, Stored, tap_names

_TO_UNSIGNED = 128
"""Integer layers take uint8: with int8 weights, ONNX Runtime's sums saturate on x86 without VNNI."""


class _Body:
    """The nodes and constants of a file, in the making."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, name: str, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def node(self, op: str, inputs: list[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def grid(self, name: str, grid: Grid) -> list[str]:
        scale = self.constant(f"{name}:scale", np.float32(grid.scale))
        return [scale, self.constant(f"{name}:zero", np.uint8(grid.zero_point + _TO_UNSIGNED))]

    def widen(self, name: str, stored: Stored) -> None:
        """Cast and Mul are folded when a session starts; DequantizeLinear would run for every window."""
        values = self.constant(f"{name}:stored", stored.values)
        cast = name if stored.scale is None else f"{name}:cast"
        self.node("Cast", [values], cast, to=onnx.TensorProto.FLOAT)
        if stored.scale is not None:
            self.node("Mul", [cast, self.constant(f"{name}:scale", stored.scale)], name)

    def integer_layer(self, product: onnx.NodeProto, output: str, matrix: Stored, taps: bool) -> None:
        """A product and its ReLU. The output's grid starts at zero, which is the ReLU."""
        given, name = product.input
        before, after = map(self.grid, (f"{name}:x", f"{name}:y"), matrix.activations)
        unsigned = (matrix.values.astype(np.int16) + _TO_UNSIGNED).astype(np.uint8)
        weights = [self.constant(name, unsigned), *self.grid(name, matrix.grid)]
        taken = [self.node("QuantizeLinear", [given, *before], f"{name}:x"), *before]
        result = [self.node("QLinearMatMul", [*taken, *weights, *after], f"{name}:y"), *after]
        self.node("DequantizeLinear", result, output)
        if taps:
            given_tap, taken_tap, result_tap = tap_names(name)
            self.node("Identity", [given], given_tap)
            self.node("DequantizeLinear", taken, taken_tap)
            self.node("Identity", [output], result_tap)


def onnx_bytes(model: onnx.ModelProto, stored: Mapping[str, Stored], taps: bool = False) -> bytes:
    """With `taps`, the file has the extra outputs of `tap_names`."""
    graph, body = model.graph, _Body()
    layers = {name: matrix for name, matrix in stored.items() if matrix.is_layer}
    body.constants += [tensor for tensor in graph.initializer if tensor.name not in stored]
    for name, weight in stored.items():
        if name not in layers:
            body.widen(name, weight)
    products: dict[str, onnx.NodeProto] = {}
    for node in graph.node:
        if node.input[-1] in layers:
            products[node.output[0]] = node
        elif product := products.get(node.input[0]):
            body.integer_layer(product, node.output[0], layers[product.input[1]], taps)
        else:
            body.nodes.append(node)
    narrowed = onnx.ModelProto()
    narrowed.CopyFrom(model)
    narrowed.graph.CopyFrom(
        helper.make_graph(body.nodes, graph.name, graph.input, graph.output, body.constants)
    )
    if taps:
        shapes = {value.name: value for value in onnx.shape_inference.infer_shapes(model).graph.value_info}
        for product in products.values():
            given, name = product.input
            for tap, like in zip(tap_names(name), (given, given, product.output[0]), strict=True):
                _, *sizes = (dim.dim_value for dim in shapes[like].type.tensor_type.shape.dim)
                port = helper.make_tensor_value_info(tap, onnx.TensorProto.FLOAT, ["batch", *sizes])
                narrowed.graph.output.append(port)
    return bytes(narrowed.SerializeToString())
