"""An ONNX graph to C, operator by operator, for one window at a time."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edge_mtmvis.errors import ExportError
from edge_mtmvis.exporting.c.arithmetic import LARGER, SMALLER, SUM, each, level, mean, reduced
from edge_mtmvis.exporting.c.integers import integer_layer
from edge_mtmvis.exporting.c.products import dense, product
from edge_mtmvis.exporting.c.program import Code, Program
from edge_mtmvis.exporting.c.tensors import (
    Index,
    Tensor,
    in_array,
    long_axes,
    loops,
    number,
    resized,
    shifted,
    transposed,
    viewed,
    with_unit_axes,
)
from edge_mtmvis.exporting.quantize import Stored

Node = onnx.NodeProto
Rule = Callable[..., Tensor]
"""It takes the lowering, the node, and the node's attributes by name, and gives the first output."""


class _Lowering:
    def __init__(self, graph: onnx.GraphProto, stored: Mapping[str, Stored]) -> None:
        self.program, self.stored = Program(), stored
        self.constants: dict[str, NDArray[Any]] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        self.constants |= {name: weight.widened() for name, weight in stored.items()}
        self.rectified: set[str] = set()
        self.tensors: dict[str, Tensor] = {}
        self._readers = Counter(name for node in graph.node for name in set(node.input))
        self._readers.update(port.name for port in graph.output)

    def get(self, name: str) -> Tensor:
        return self.tensors[name] if name in self.tensors else self.program.constant(self.constants[name])

    def add(self, node: Node) -> None:
        if node.op_type not in _OPERATORS:
            raise ExportError(f"There is no C for the operator {node.op_type}. Export another format.")
        attributes = {field.name: helper.get_attribute_value(field) for field in node.attribute}
        result = _OPERATORS[node.op_type](self, node, **attributes)
        shared = self._readers[node.output[0]] > 1
        self.tensors[node.output[0]] = self.program.cheap(result) if shared else result


def _formula(formula: str) -> Rule:
    return lambda low, node: each(low.program, formula, *map(low.get, node.input))


def _multiply(low: _Lowering, node: Node) -> Tensor:
    a, b = map(low.get, node.input)
    is_square = node.input[0] == node.input[1]
    return each(low.program, "square({})", a) if is_square else each(low.program, "({} * {})", a, b)


def _subtract(low: _Lowering, node: Node) -> Tensor:
    """Centring a window is quicker to repeat than to store, and saves a window of RAM."""
    a, b = map(low.get, node.input)
    is_centring = a.array is not None and b.size < a.size
    return replace(each(low.program, "({} - {})", a, b), costly=not is_centring)


def _reduction(formula: str) -> Rule:
    return lambda low, node, axes, keepdims: reduced(
        low.program, formula, low.get(node.input[0]), axes, keepdims
    )


def _sum(low: _Lowering, node: Node, keepdims: bool) -> Tensor:
    return reduced(low.program, SUM, low.get(node.input[0]), low.constants[node.input[1]].tolist(), keepdims)


def _mean(low: _Lowering, node: Node, axes: list[int], keepdims: bool) -> Tensor:
    x = low.get(node.input[0])
    if x.array and keepdims and axes == [-1]:
        return level(low.program, x)
    return mean(low.program, x, axes, keepdims)


def _norm(low: _Lowering, node: Node, axes: list[int], keepdims: bool = True) -> Tensor:
    squares = each(low.program, "square({})", low.get(node.input[0]))
    return each(low.program, "sqrtf({})", reduced(low.program, SUM, squares, axes, keepdims))


def _layer_norm(low: _Lowering, node: Node, epsilon: float) -> Tensor:
    """Only as the descriptors use it: on a centred input, with a scale of 1."""
    program = low.program
    x = program.cheap(low.get(node.input[0]))
    variance = mean(program, each(program, "square({})", x), [-1])
    inverse = program.copy(each(program, f"(1 / sqrtf({{}} + {number(epsilon)}))", variance))
    low.tensors[node.output[2]] = inverse
    return each(program, "({} * {})", x, inverse)


def _softmax(low: _Lowering, node: Node, axis: int) -> Tensor:
    program = low.program
    x = program.cheap(low.get(node.input[0]))
    powers = program.copy(each(program, "expf({} - {})", x, reduced(program, LARGER, x, [axis])))
    return each(program, "({} / {})", powers, reduced(program, SUM, powers, [axis]))


def _matmul(low: _Lowering, node: Node) -> Tensor:
    a, b = node.input
    if b in low.stored and low.stored[b].input:
        low.rectified.add(node.output[0])
        return integer_layer(low.program, low.get(a), low.stored[b])
    if b in low.constants:
        return dense(low.program, low.get(a), low.constants[b])
    return product(low.program, low.get(a), low.get(b))


def _relu(low: _Lowering, node: Node) -> Tensor:
    x = low.get(node.input[0])
    return x if node.input[0] in low.rectified else each(low.program, "larger({}, 0)", x)


def _gemm(low: _Lowering, node: Node, **_: int) -> Tensor:
    """Only as `linear` is written: with its weight transposed."""
    x, weight, bias = node.input
    return each(low.program, SUM, dense(low.program, low.get(x), low.constants[weight].T), low.get(bias))


def _slice(low: _Lowering, node: Node) -> Tensor:
    x = low.get(node.input[0])
    for start, stop, axis in zip(*(low.constants[name].tolist() for name in node.input[1:]), strict=True):
        kept = range(x.shape[axis])[start:stop]
        x = viewed(x, resized(x.shape, axis, len(kept)), partial(shifted, axis=axis, by=kept.start))
    return x


def _reshape(low: _Lowering, node: Node) -> Tensor:
    x = low.get(node.input[0])
    shape = np.empty(x.shape, bool).reshape(low.constants[node.input[1]]).shape
    if long_axes(shape) == long_axes(x.shape):
        return with_unit_axes(x, shape)
    return in_array(str(x.array or low.program.copy(x).array), shape)


def _concat(low: _Lowering, node: Node, axis: int) -> Tensor:
    parts = [low.get(name) for name in node.input]
    y = low.program.buffer(resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts)))

    def assign(part: Tensor, start: int, index: Index) -> list[str]:
        return [f"{y.at(shifted(index, axis, start))} = {part.at(index)};"]

    lines, start = [], 0
    for part in parts:
        lines += loops(part.shape, partial(assign, part, start))
        start += part.shape[axis]
    return low.program.step(y, lines)


_OPERATORS: dict[str, Rule] = {
    "Abs": _formula("fabsf({})"),
    "Add": _formula(SUM),
    "Clip": _formula("smaller(larger({}, {}), {})"),
    "Div": _formula("({} / {})"),
    "Log": _formula("logf({})"),
    "Sigmoid": _formula("(1 / (1 + expf(-{})))"),
    "Sqrt": _formula("sqrtf({})"),
    "Tanh": _formula("tanhf({})"),
    "Relu": _relu,
    "Mul": _multiply,
    "Sub": _subtract,
    "ReduceMax": _reduction(LARGER),
    "ReduceMin": _reduction(SMALLER),
    "ReduceSum": _sum,
    "ReduceMean": _mean,
    "ReduceL2": _norm,
    "LayerNormalization": _layer_norm,
    "Softmax": _softmax,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "Slice": _slice,
    "Reshape": _reshape,
    "Transpose": lambda low, node, perm: transposed(low.get(node.input[0]), perm),
    "Concat": _concat,
}


def lower(model: onnx.ModelProto, stored: Mapping[str, Stored]) -> Code:
    """Lower a float graph from `to_onnx`. Of the weights in `stored`, only integer layers' stay narrow."""
    graph = model.graph
    low = _Lowering(graph, stored)
    for port in graph.input:
        _, *sizes = (axis.dim_value for axis in port.type.tensor_type.shape.dim)
        low.tensors[port.name] = low.program.buffer((1, *sizes))
    inputs = dict(low.tensors)
    for node in graph.node:
        low.add(node)
    return low.program.finish(inputs, {port.name: low.get(port.name) for port in graph.output})
