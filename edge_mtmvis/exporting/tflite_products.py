"""Matrix products and sums in TFLite, each in the spelling that XNNPACK runs fastest."""

import math

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from edge_mtmvis.exporting.quantize import Stored
from edge_mtmvis.exporting.tflite_file import BATCH, NO_BIAS
from edge_mtmvis.exporting.tflite_graph import Lowering, Node

_SHORTEST_CONVOLVED = 16
"""Shorter rows would not fill the convolution's vectors."""


def dense(low: Lowering, node: Node, weight: int, bias: int | str) -> int:
    options = schema.FullyConnectedOptionsT(keepNumDims=True)
    return low.emit("FULLY_CONNECTED", [node.input[0], weight, bias], node.output[0], options)


def matmul(low: Lowering, node: Node) -> int:
    left, right = node.input
    if right in low.constants and math.prod(low.constants[right].shape[:-2]) == 1:
        values, scale, *_ = low.weight(right)
        matrix = values.reshape(values.shape[-2:]).T
        weight = low.file.weight(Stored(matrix, None if scale is None else scale.reshape(-1, 1)))
        return dense(low, node, weight, NO_BIAS)
    if (maker := low.makers.get(right)) and maker.op_type == "Transpose":
        *leading, rows, columns = maker.attribute[0].ints
        if [*leading, columns, rows] == list(range(len(leading) + 2)):
            if left in low.constants and math.prod(low.constants[left].shape[:-1]) == 1:
                return low.reshape(_scores(low, left, low.get(maker.input[0])), *low.shape(node.output[0]))
            return _row_by_row(low, *_operands(low, left, maker.input[0]))
    if not {left, right} & low.constants.keys():
        match low.file.shape(low.get(left)):
            case [_, groups, 1, _] if groups > 1:
                return _weighted_rows(low, low.get(left), low.get(right))
    return low.emit("BATCH_MATMUL", [left, right], node.output[0], schema.BatchMatMulOptionsT())


def _scores(low: Lowering, query: str, rows: int) -> int:
    """The product of each row with a learned query: a dense layer with one output."""
    weight = low.file.constant(low.weight(query).widened().reshape(1, -1))
    scores = low.file.tensor([*low.file.shape(rows)[:-1], 1], low.file.each(rows))
    options = schema.FullyConnectedOptionsT(keepNumDims=True)
    return low.file.operator("FULLY_CONNECTED", [rows, weight, NO_BIAS], scores, options)


def _operands(low: Lowering, left: str, right: str) -> list[int]:
    """`x[..., lag:]` and `x[..., :-lag]` become x padded at either end, which gives the same products.

    A slice of a resizable tensor makes TFLite up to 2.16 run the whole graph without XNNPACK, three times
    slower. A file that widens weights keeps it: with XNNPACK, 2.14 loses widened weights at a later resize.
    """
    cuts = [cut for name in (left, right) if (cut := low.makers.get(name)) and cut.op_type == "Slice"]
    match [(cut.input[0], *(low.constants[name].tolist() for name in cut.input[1:])) for cut in cuts]:
        case [(x, [lag], _, [-1]), (same, [0], [stop], [-1])] if (same, stop) == (x, -lag) and not low.widens:
            *leading, length = low.file.shape(low.get(x))
            ends = ([[0, 0]] * len(leading) + [last] for last in ([0, lag], [lag, 0]))
            return [
                low.file.operator(
                    "PAD", [low.get(x), low.file.integers(end)], low.file.tensor([*leading, length + lag])
                )
                for end in ends
            ]
    return [low.get(left), low.get(right)]


def _row_by_row(low: Lowering, left: int, right: int) -> int:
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
        low.file.operator("MUL", [left, right], products)
    return low.reshape(low.reduce("SUM", products, [-1], keep=False), [*leading, rows, columns])


def _weighted_rows(low: Lowering, weights: int, values: int) -> int:
    """`weights @ values` for one row of weights in each of many groups, which XNNPACK would pack in turn."""
    *leading, _, rows = low.file.shape(weights)
    column = low.reshape(weights, [*leading, rows, 1])
    return total(low, low.emit("MUL", [values, column], values), axis=2)


def total(low: Lowering, x: int, axis: int) -> int:
    """The sum along an axis, which is kept.

    XNNPACK adds a few rows of [N, groups, rows, length] in half the time if they are taken for an image
    with `length` channels, and convolved with ones. A file with integer layers would rather save their 3 kB.
    """
    *leading, rows, length = low.file.shape(x)
    if axis != 2 or len(leading) != 2 or length < _SHORTEST_CONVOLVED or low.has_layers:
        return low.reduce("SUM", x, [axis])
    ones, zeros = np.ones((1, 1, rows, length), np.float32), np.zeros(length, np.float32)
    options = schema.DepthwiseConv2DOptionsT(
        padding=schema.Padding.VALID, strideW=1, strideH=1, depthMultiplier=1
    )
    inputs = [x, low.file.constant(ones), low.file.constant(zeros)]
    return low.file.operator("DEPTHWISE_CONV_2D", inputs, low.file.tensor([*leading, 1, length]), options)
