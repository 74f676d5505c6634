"""How a narrow file holds its weights.

Engines widen narrow weights once, when they load the file. The matrices of integer layers stay in int8.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from edge_mtmvis.choices import Precision
from edge_mtmvis.networks.layers import SMALLEST_INT8

_SMALLEST_NARROWED = 256
"""A smaller tensor saves less than the operator that widens it costs."""


class Grid(NamedTuple):
    """The 256 values that an int8 activation can have: `scale * (q - zero_point)`, for q from -128 to 127."""

    scale: float
    zero_point: int


class Stored(NamedTuple):
    """A tensor as the file holds it. In int8, `scale` broadcasts over `values`.

    With grids, it is the matrix of an integer layer: a product and the ReLU after it, from int8 to int8.
    """

    values: NDArray[Any]
    scale: NDArray[np.float32] | None = None
    input: Grid | None = None
    output: Grid | None = None

    @property
    def is_layer(self) -> bool:
        return self.input is not None

    @property
    def activations(self) -> tuple[Grid, Grid]:
        """The grids of an integer layer's input and output."""
        assert self.input
        assert self.output
        return self.input, self.output

    @property
    def grid(self) -> Grid:
        """Of an integer layer's weights, which share one scale."""
        return Grid(np.asarray(self.scale).item(), 0)

    def widened(self) -> NDArray[np.float32]:
        values = self.values.astype(np.float32)
        return values if self.scale is None else values * self.scale


def tap_names(layer: str) -> tuple[str, str, str]:
    """Extra outputs, for checks: an integer layer's input before and after rounding, and its output."""
    return f"{layer}:given", f"{layer}:taken", f"{layer}:result"


def _int8(weight: NDArray[np.float32], output_axis: int) -> Stored:
    others = tuple(axis for axis in range(weight.ndim) if axis != output_axis % weight.ndim)
    scale = np.maximum(np.abs(weight).max(axis=others, keepdims=True), 1e-12) / np.float32(127)
    return Stored(np.rint(weight / scale).astype(np.int8), scale)


def narrow_weights(
    model: onnx.ModelProto, precision: Precision, learned: Collection[str]
) -> dict[str, Stored]:
    """The tensors to store narrower than fp32, by name, in a file with no integer layers.

    In int8, the `learned` matrices of matrix products get a scale for each output. Every other large
    tensor, such as the DFT, takes fp16.
    """
    if precision == "fp32":
        return {}
    products = [node for node in model.graph.node if node.op_type in ("Gemm", "MatMul")]
    output_axes = {node.input[1]: 0 if node.op_type == "Gemm" else -1 for node in products}
    stored = {}
    for tensor in model.graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.size < _SMALLEST_NARROWED:
            continue
        if precision == "int8" and name in learned and name in output_axes and values.size >= SMALLEST_INT8:
            stored[name] = _int8(values, output_axes[name])
        else:
            stored[name] = Stored(values.astype(np.float16))
    return stored
