"""An ONNX graph to TFLite, operator by operator."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from edge_mtmvis.exporting.quantize import Stored
from edge_mtmvis.exporting.tflite_file import BATCH, TfliteFile

_NO_BIAS = -1


def _shapes(model: onnx.ModelProto, batch: int) -> dict[str, list[int]]:
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    for port in (*fixed.graph.input, *fixed.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = batch
    graph = onnx.shape_inference.infer_shapes(fixed, strict_mode=True).graph
    ports = (*graph.input, *graph.value_info, *graph.output)
    return {p.name: [dim.dim_value for dim in p.type.tensor_type.shape.dim] for p in ports}


class _Lowering:
    """ONNX values are lowered when first used, so a transpose that a product absorbs is never run."""

    def __init__(self, model: onnx.ModelProto, stored: Mapping[str, Stored]) -> None:
        self.file = TfliteFile()
        self.constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        self.makers = {name: node for node in model.graph.node for name in node.output}
        self.stored = stored
        self._one, self._two = _shapes(model, 1), _shapes(model, 2)
        self.lowered = {port.name: self.new(port.name) for port in model.graph.input}

    def new(self, like: str) -> int:
        """A new tensor with the shape of an ONNX value."""
        one, two = self._one[like], self._two[like]
        return self.file.tensor([a if a == b else BATCH for a, b in zip(one, two, strict=True)], one[0])

    def weight(self, name: str) -> Stored:
        return self.stored.get(name) or Stored(self.constants[name])

    def get(self, name: str) -> int:
        if name not in self.lowered:
            if name in self.constants:
                self.lowered[name] = self.file.weight(self.weight(name))
            else:
                node = self.makers[name]
                attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
                self.lowered[node.output[0]] = _OPERATORS[node.op_type](self, node, **attributes)
        return self.lowered[name]

    def emit(self, name: str, inputs: Sequence[int | str], like: int | str, options: Any = None) -> int:
        """Add an operator whose output has the shape of `like`. Strings are ONNX values."""
        tensors = [self.get(x) if isinstance(x, str) else x for x in inputs]
        output = self.new(like) if isinstance(like, str) else self.file.tensor(self.file.shape(like))
        options = _OPTIONS[name]() if name in _OPTIONS else options
        return self.file.operator(name, tensors, output, options)

    def number(self, value: float) -> int:
        return self.file.constant(np.asarray(value, np.float32))

    def reshape(self, x: int, shape: Sequence[int], each: int = 1) -> int:
        return self.file.operator("RESHAPE", [x, self.file.integers(shape)], self.file.tensor(shape, each))

    def reduce(self, name: str, x: int, axes: Sequence[int], keep: bool = True) -> int:
        shape = self.file.shape(x)
        axes = sorted(axis % len(shape) for axis in axes)
        for axis in reversed(axes):
            shape[axis : axis + 1] = [1] * keep
        output = self.file.tensor(shape, self.file.each(x))
        options = schema.ReducerOptionsT(keepDims=bool(keep))
        return self.file.operator(name, [x, self.file.integers(axes)], output, options)


_OPTIONS = {
    "ADD": schema.AddOptionsT,
    "SUB": schema.SubOptionsT,
    "MUL": schema.MulOptionsT,
    "DIV": schema.DivOptionsT,
}
Node = onnx.NodeProto
Rule = Callable[..., int]


def _same(name: str) -> Rule:
    return lambda low, node: low.emit(name, node.input, node.output[0])


def _reduction(name: str) -> Rule:
    return lambda low, node, axes, keepdims: low.reduce(name, low.get(node.input[0]), axes, keepdims)


def _norm(low: _Lowering, node: Node, axes: list[int], keepdims: bool = True) -> int:
    squares = low.emit("SQUARE", node.input, node.input[0])
    return low.emit("SQRT", [low.reduce("SUM", squares, axes, keepdims)], node.output[0])


def _layer_norm(low: _Lowering, node: Node, epsilon: float) -> int:
    """Only as the descriptors use it: on a centred input, with a scale of 1."""
    x = low.get(node.input[0])
    variance = low.reduce("MEAN", low.emit("SQUARE", [x], x), [-1])
    floored = low.emit("ADD", [variance, low.number(epsilon)], variance)
    inverse = low.lowered[node.output[2]] = low.emit("RSQRT", [floored], variance)
    return low.emit("MUL", [x, inverse], x)


def _clip(low: _Lowering, node: Node) -> int:
    x, lowest, highest = node.input
    return low.emit("MINIMUM", [low.emit("MAXIMUM", [x, lowest], x), highest], x)


def _dense(low: _Lowering, node: Node, weight: int, bias: int | str) -> int:
    options = schema.FullyConnectedOptionsT(keepNumDims=True)
    return low.emit("FULLY_CONNECTED", [node.input[0], weight, bias], node.output[0], options)


def _matmul(low: _Lowering, node: Node) -> int:
    left, right = node.input
    if right in low.constants and low.constants[right].ndim == 2:
        values, scale = low.weight(right)
        weight = low.file.weight(Stored(values.T, None if scale is None else scale.T))
        return _dense(low, node, weight, _NO_BIAS)
    if (maker := low.makers.get(right)) and maker.op_type == "Transpose":
        *leading, rows, columns = maker.attribute[0].ints
        if [*leading, columns, rows] == list(range(len(leading) + 2)):
            return _row_by_row(low, *_operands(low, left, maker.input[0]))
    return low.emit("BATCH_MATMUL", [left, right], node.output[0], schema.BatchMatMulOptionsT())


def _operands(low: _Lowering, left: str, right: str) -> list[int]:
    """`x[..., lag:]` and `x[..., :-lag]` become x padded at either end, which gives the same products.

    A slice of a resizable tensor makes TFLite up to 2.16 run the whole graph without XNNPACK, three times
    slower. A file with narrow weights keeps it: with XNNPACK, 2.14 loses widened weights at a later resize.
    """
    cuts = [cut for name in (left, right) if (cut := low.makers.get(name)) and cut.op_type == "Slice"]
    match [(cut.input[0], *(low.constants[name].tolist() for name in cut.input[1:])) for cut in cuts]:
        case [(x, [lag], _, [-1]), (same, [0], [stop], [-1])] if (same, stop) == (x, -lag) and not low.stored:
            *leading, length = low.file.shape(low.get(x))
            ends = ([[0, 0]] * len(leading) + [last] for last in ([0, lag], [lag, 0]))
            return [
                low.file.operator(
                    "PAD", [low.get(x), low.file.integers(end)], low.file.tensor([*leading, length + lag])
                )
                for end in ends
            ]
    return [low.get(left), low.get(right)]


def _row_by_row(low: _Lowering, left: int, right: int) -> int:
    """`left @ right.mT` for a few rows. XNNPACK would pad `right` to 16 rows, and repack it at each call."""
    *leading, columns, length = low.file.shape(right)
    rows = low.file.shape(left)[-2]
    if rows == 1:
        products = low.emit("MUL", [left, right], right)
    else:  # TFLite 2.14 aborts on a product with five axes, so the leading ones become one.
        merged = -math.prod(leading)
        left = low.reshape(left, [BATCH, rows, 1, length], merged)
        right = low.reshape(right, [BATCH, 1, columns, length], merged)
        products = low.file.tensor([BATCH, rows, columns, length], merged)
        low.file.operator("MUL", [left, right], products, schema.MulOptionsT())
    return low.reshape(low.reduce("SUM", products, [-1], keep=False), [*leading, rows, columns])


def _slice(low: _Lowering, node: Node) -> int:
    size = low.file.shape(low.get(node.input[0]))
    begin = [0] * len(size)
    for start, stop, axis in zip(*(low.constants[name] for name in node.input[1:]), strict=True):
        begin[axis], end, _ = slice(start, stop).indices(size[axis])
        size[axis] = end - begin[axis]
    inputs = [low.get(node.input[0]), low.file.integers(begin), low.file.integers(size)]
    return low.emit("SLICE", inputs, node.output[0])


def _concat(low: _Lowering, node: Node, axis: int) -> int:
    """XNNPACK joins at most four tensors at a time, and leaves longer lists to a slow kernel."""
    parts, options = [low.get(name) for name in node.input], schema.ConcatenationOptionsT(axis=axis)
    while len(parts) > 4:
        shape = low.file.shape(parts[0])
        shape[axis] = sum(low.file.shape(part)[axis] for part in parts[:4])
        parts[:4] = [low.file.operator("CONCATENATION", parts[:4], low.file.tensor(shape), options)]
    return low.emit("CONCATENATION", parts, node.output[0], options)


def _reshape(low: _Lowering, node: Node) -> int:
    x, shape = node.input
    return low.emit("RESHAPE", [x, low.file.integers(low.constants[shape])], node.output[0])


_OPERATORS: dict[str, Rule] = {
    **{op: _same(op.upper()) for op in ("Abs", "Add", "Div", "Log", "Mul", "Relu", "Sqrt", "Sub", "Tanh")},
    "Sigmoid": _same("LOGISTIC"),
    "ReduceMean": _reduction("MEAN"),
    "ReduceSum": lambda low, node, keepdims: low.reduce(
        "SUM", low.get(node.input[0]), low.constants[node.input[1]].tolist(), keepdims
    ),
    "ReduceMax": _reduction("REDUCE_MAX"),
    "ReduceMin": _reduction("REDUCE_MIN"),
    "ReduceL2": _norm,
    "LayerNormalization": _layer_norm,
    "Clip": _clip,
    "MatMul": _matmul,
    "Gemm": lambda low, node, **_: _dense(low, node, low.get(node.input[1]), node.input[2]),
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


def tflite_bytes(model: onnx.ModelProto, stored: Mapping[str, Stored]) -> bytes:
    """Lower a float graph from `to_onnx`, with the weights in `stored` kept narrow."""
    lowering = _Lowering(model, stored)
    inputs = dict(lowering.lowered)
    outputs = {port.name: lowering.get(port.name) for port in reversed(model.graph.output)}
    return lowering.file.encode(inputs, dict(reversed(outputs.items())))
