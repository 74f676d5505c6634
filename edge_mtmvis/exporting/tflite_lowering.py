"""An ONNX graph to TFLite, operator by operator."""

from collections.abc import Mapping

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from edge_mtmvis.exporting.quantize import Stored
from edge_mtmvis.exporting.tflite_graph import Lowering, Node, Rule
from edge_mtmvis.exporting.tflite_integers import integer_layer
from edge_mtmvis.exporting.tflite_products import dense, matmul, total


def _same(name: str) -> Rule:
    return lambda low, node: low.emit(name, node.input, node.output[0])


def _relu(low: Lowering, node: Node) -> int:
    product = low.makers.get(node.input[0])
    if product and (matrix := low.stored.get(product.input[-1])) and matrix.is_layer:
        return integer_layer(low, product, matrix)
    return low.emit("RELU", node.input, node.output[0])


def _reduction(name: str) -> Rule:
    return lambda low, node, axes, keepdims: low.reduce(name, low.get(node.input[0]), axes, keepdims)


def _sum(low: Lowering, node: Node, keepdims: int) -> int:
    x, (axis,) = low.get(node.input[0]), low.constants[node.input[1]].tolist()
    return total(low, x, axis) if keepdims else low.reduce("SUM", x, [axis], keep=False)


def _norm(low: Lowering, node: Node, axes: list[int], keepdims: bool = True) -> int:
    squares = low.emit("SQUARE", node.input, node.input[0])
    return low.emit("SQRT", [low.reduce("SUM", squares, axes, keepdims)], node.output[0])


def _layer_norm(low: Lowering, node: Node, epsilon: float) -> int:
    """Only as the descriptors use it: on a centred input, with a scale of 1."""
    x = low.get(node.input[0])
    variance = low.reduce("MEAN", low.emit("SQUARE", [x], x), [-1])
    floored = low.emit("ADD", [variance, low.number(epsilon)], variance)
    inverse = low.lowered[node.output[2]] = low.emit("RSQRT", [floored], variance)
    return low.emit("MUL", [x, inverse], x)


def _clip(low: Lowering, node: Node) -> int:
    x, lowest, highest = node.input
    return low.emit("MINIMUM", [low.emit("MAXIMUM", [x, lowest], x), highest], x)


def _slice(low: Lowering, node: Node) -> int:
    """Only a file that widens weights uses SLICE, which keeps XNNPACK out of older versions of TFLite.

    `tflite_products` says why.
    """
    size = low.file.shape(low.get(node.input[0]))
    begin = [0] * len(size)
    for start, stop, axis in zip(*(low.constants[name] for name in node.input[1:]), strict=True):
        begin[axis], end, _ = slice(start, stop).indices(size[axis])
        size[axis] = end - begin[axis]
    if low.widens:
        return low.emit("SLICE", [node.input[0], *map(low.file.integers, (begin, size))], node.output[0])
    bounds = begin, np.add(begin, np.maximum(size, 0)), [1] * len(size)
    whole_batch = schema.StridedSliceOptionsT(beginMask=1, endMask=1)
    return low.emit(
        "STRIDED_SLICE", [node.input[0], *map(low.file.integers, bounds)], node.output[0], whole_batch
    )


def _concat(low: Lowering, node: Node, axis: int) -> int:
    """XNNPACK joins at most four tensors at a time, and leaves longer lists to a slow kernel.

    A file with integer layers would rather be small, and joins ten, which is TFLite Micro's limit.
    """
    parts, options = [low.get(name) for name in node.input], schema.ConcatenationOptionsT(axis=axis)
    most = 10 if low.has_layers else 4
    while len(parts) > most:
        shape = low.file.shape(parts[0])
        shape[axis] = sum(low.file.shape(part)[axis] for part in parts[:most])
        parts[:most] = [low.file.operator("CONCATENATION", parts[:most], low.file.tensor(shape), options)]
    return low.emit("CONCATENATION", parts, node.output[0], options)


def _reshape(low: Lowering, node: Node) -> int:
    return low.reshape(low.get(node.input[0]), *low.shape(node.output[0]))


_OPERATORS: dict[str, Rule] = {
    **{op: _same(op.upper()) for op in ("Abs", "Add", "Div", "Log", "Mul", "Sqrt", "Sub", "Tanh")},
    "Relu": _relu,
    "Sigmoid": _same("LOGISTIC"),
    "ReduceMean": _reduction("MEAN"),
    "ReduceSum": _sum,
    "ReduceMax": _reduction("REDUCE_MAX"),
    "ReduceMin": _reduction("REDUCE_MIN"),
    "ReduceL2": _norm,
    "LayerNormalization": _layer_norm,
    "Clip": _clip,
    "MatMul": matmul,
    "Gemm": lambda low, node, **_: dense(low, node, low.get(node.input[1]), node.input[2]),
    "Slice": _slice,
    "Reshape": _reshape,
    "Transpose": lambda low, node, perm: low.emit(
        "TRANSPOSE", [node.input[0], low.file.integers(perm)], node.output[0]
    ),
    "Concat": _concat,
    "Softmax": lambda low, node, **_: low.emit(
        "SOFTMAX", node.input, node.output[0], schema.SoftmaxOptionsT(beta=1.0)
    ),
}


def tflite_bytes(model: onnx.ModelProto, stored: Mapping[str, Stored], taps: bool = False) -> bytes:
    """Lower a float graph from `to_onnx`, with the weights in `stored` kept narrow.

    With `taps`, the file has the extra outputs of `tap_names`.
    """
    lowering = Lowering(model, stored, _OPERATORS, taps)
    inputs = dict(lowering.lowered)
    outputs = {port.name: lowering.get(port.name) for port in reversed(model.graph.output)}
    outputs = dict(reversed(outputs.items())) | (lowering.taps or {})
    if lowering.has_layers and not lowering.widens:
        lowering.file.unmark_batch({*inputs.values(), *outputs.values()})
    return lowering.file.encode(inputs, outputs)
