"""A TFLite graph in the making: which ONNX values it has so far, and ways to add operators."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from edge_mtmvis.exporting.quantize import Stored
from edge_mtmvis.exporting.tflite_file import BATCH, TfliteFile

Node = onnx.NodeProto
Rule = Callable[..., int]
"""Takes the `Lowering`, a node and its attributes. Returns the tensor of the node's first output."""


def _shapes(model: onnx.ModelProto, batch: int) -> dict[str, list[int]]:
    fixed = onnx.ModelProto()
    fixed.CopyFrom(model)
    for port in (*fixed.graph.input, *fixed.graph.output):
        port.type.tensor_type.shape.dim[0].dim_value = batch
    graph = onnx.shape_inference.infer_shapes(fixed, strict_mode=True).graph
    ports = (*graph.input, *graph.value_info, *graph.output)
    return {p.name: [dim.dim_value for dim in p.type.tensor_type.shape.dim] for p in ports}


class Lowering:
    """ONNX values are lowered when first used, so a transpose that a product absorbs is never run."""

    def __init__(
        self, model: onnx.ModelProto, stored: Mapping[str, Stored], rules: Mapping[str, Rule], taps: bool
    ) -> None:
        self.file = TfliteFile()
        self.constants = {t.name: numpy_helper.to_array(t) for t in model.graph.initializer}
        self.makers = {name: node for node in model.graph.node for name in node.output}
        self.stored, self._rules = stored, rules
        self.has_layers = any(weight.is_layer for weight in stored.values())
        self.widens = not all(weight.is_layer for weight in stored.values())
        self.taps: dict[str, int] | None = {} if taps else None
        self._reshaped: dict[tuple[int, tuple[int, ...]], int] = {}
        self._sources: dict[int, int] = {}
        self._one, self._two = _shapes(model, 1), _shapes(model, 2)
        self.lowered = {port.name: self.new(port.name) for port in model.graph.input}

    def shape(self, name: str) -> tuple[list[int], int]:
        """An ONNX value's shape, and the size of its `BATCH` axis for one window."""
        one, two = self._one[name], self._two[name]
        return [a if a == b else BATCH for a, b in zip(one, two, strict=True)], one[0]

    def new(self, like: str) -> int:
        """A new tensor with the shape of an ONNX value."""
        return self.file.tensor(*self.shape(like))

    def weight(self, name: str) -> Stored:
        return self.stored.get(name) or Stored(self.constants[name])

    def get(self, name: str) -> int:
        if name not in self.lowered:
            if name in self.constants:
                self.lowered[name] = self.file.weight(self.weight(name))
            else:
                node = self.makers[name]
                attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
                self.lowered[node.output[0]] = self._rules[node.op_type](self, node, **attributes)
        return self.lowered[name]

    def emit(self, name: str, inputs: Sequence[int | str], like: int | str, options: Any = None) -> int:
        """Add an operator whose output has the shape of `like`. Strings are ONNX values."""
        tensors = [self.get(x) if isinstance(x, str) else x for x in inputs]
        output = self.new(like) if isinstance(like, str) else self.file.tensor(self.file.shape(like))
        return self.file.operator(name, tensors, output, options)

    def number(self, value: float) -> int:
        return self.file.constant(np.asarray(value, np.float32))

    def reshape(self, x: int, shape: Sequence[int], each: int = 1) -> int:
        """A reshape of a reshape starts from the first tensor, and no reshape is made twice."""
        source = self._sources.get(x, x)
        if self.file.shape(source) == list(shape):
            return source
        key = source, tuple(shape)
        if key not in self._reshaped:
            options = schema.ReshapeOptionsT(newShape=np.array(shape, np.int32))
            self._reshaped[key] = self.file.operator(
                "RESHAPE", [source], self.file.tensor(shape, each), options
            )
            self._sources[self._reshaped[key]] = source
        return self._reshaped[key]

    def reduce(self, name: str, x: int, axes: Sequence[int], keep: bool = True) -> int:
        shape = self.file.shape(x)
        axes = sorted(axis % len(shape) for axis in axes)
        for axis in reversed(axes):
            shape[axis : axis + 1] = [1] * keep
        output = self.file.tensor(shape, self.file.each(x))
        options = schema.ReducerOptionsT(keepDims=bool(keep))
        return self.file.operator(name, [x, self.file.integers(axes)], output, options)
