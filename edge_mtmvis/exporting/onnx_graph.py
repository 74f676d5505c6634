"""A torch module to an ONNX graph, one node for each call.

Engines pay for each node, so the graph must be exactly the forward pass. Torch's own exporter adds
shape arithmetic, changes its output between versions, records local paths and takes seconds. This
table takes milliseconds, and every operator in it has a TFLite lowering.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import fx, nn

from edge_mtmvis.networks.layers import dots, grouped, length, mix, outer

OPSET = 17
IR_VERSION = 8
_END = np.iinfo(np.int32).max


class _Graph:
    """Collects nodes. A value is a tensor's name, or a tuple of them."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}

    def constant(self, value: Any, name: str | None = None) -> str:
        name = name or f"c{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def many(self, op: str, inputs: Sequence[Any], outputs: int, **attributes: Any) -> tuple[str, ...]:
        """Add a node. An input is a name, a number (a float constant), or a list of integers."""
        names = [
            x
            if isinstance(x, str)
            else self.constant(np.asarray(x, np.int64 if isinstance(x, list) else np.float32))
            for x in inputs
        ]
        results = tuple(f"t{len(self.nodes)}" + "_" * i for i in range(outputs))
        self.nodes.append(helper.make_node(op, names, results, **attributes))
        return results

    def add(self, op: str, *inputs: Any, **attributes: Any) -> str:
        return self.many(op, inputs, 1, **attributes)[0]


def _plain(op: str) -> Callable[..., str]:
    return lambda graph, *inputs: graph.add(op, *inputs)


def _reduce(op: str) -> Callable[..., str]:
    return lambda graph, x, dim, keepdim=False: graph.add(
        op, x, axes=np.ravel(dim).tolist(), keepdims=int(keepdim)
    )


def _index(graph: _Graph, x: str | tuple[str, ...], index: Any) -> str:
    if isinstance(x, tuple):
        return str(x[index])
    match index:
        case (first, *cuts) if first is Ellipsis and not any(cut.step for cut in cuts):
            starts, stops = [cut.start or 0 for cut in cuts], [cut.stop or _END for cut in cuts]
            return graph.add("Slice", x, starts, stops, list(range(-len(cuts), 0)))
    raise NotImplementedError(f"No ONNX operator for the index {index}")


_CALLS: dict[Any, Callable[..., Any]] = {
    operator.add: _plain("Add"),
    operator.sub: _plain("Sub"),
    operator.mul: _plain("Mul"),
    operator.truediv: _plain("Div"),
    operator.matmul: _plain("MatMul"),
    grouped: _plain("MatMul"),
    mix: _plain("MatMul"),
    dots: lambda g, query, values: g.add("MatMul", query, g.add("Transpose", values, perm=(0, 1, 3, 2))),
    outer: lambda g, rows: g.add("MatMul", rows, g.add("Transpose", rows, perm=(0, 1, 3, 2))),
    operator.getitem: _index,
    "abs": _plain("Abs"),
    "clamp": _plain("Clip"),
    "log": _plain("Log"),
    "matmul": _plain("MatMul"),
    "relu": _plain("Relu"),
    "sigmoid": _plain("Sigmoid"),
    "sqrt": _plain("Sqrt"),
    "tanh": _plain("Tanh"),
    "square": lambda g, x: g.add("Mul", x, x),
    "mean": _reduce("ReduceMean"),
    "sum": lambda g, x, dim, keepdim=False: g.add("ReduceSum", x, [dim], keepdims=int(keepdim)),
    "amin": _reduce("ReduceMin"),
    "amax": _reduce("ReduceMax"),
    "softmax": lambda g, x, dim: g.add("Softmax", x, axis=dim),
    "reshape": lambda g, x, *shape: g.add("Reshape", x, list(shape)),
    "permute": lambda g, x, *order: g.add("Transpose", x, perm=order),
    torch.cat: lambda g, parts, dim: g.add("Concat", *parts, axis=dim),
    length: lambda g, x, dim: g.add("ReduceL2", x, axes=[dim]),
    torch.nn.functional.linear: lambda g, *inputs: g.add("Gemm", *inputs, transB=1),
    torch.native_layer_norm: lambda g, x, _shape, scale, _bias, epsilon: g.many(
        "LayerNormalization", [x, scale], 3, epsilon=epsilon
    ),
}


def _port(name: str, shape: Sequence[int] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape and ["batch", *shape[1:]])


def trace(module: nn.Module) -> fx.GraphModule:
    """The module's calls, each of which is in the table above."""
    tracer = fx.Tracer(autowrap_functions=(dots, grouped, length, mix, outer))
    traced = fx.GraphModule(module, tracer.trace(module))
    traced.graph.eliminate_dead_code()
    return traced


def to_onnx(module: nn.Module, inputs: Mapping[str, torch.Tensor]) -> onnx.ModelProto:
    """`module` takes the named `inputs` and returns a dict of outputs. Weights keep their names."""
    graph, values = _Graph(), dict[fx.Node, Any]()
    outputs: dict[str, str] = {}
    for node in trace(module).graph.nodes:
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.op == "placeholder":
            values[node] = node.name
        elif node.op == "get_attr":
            weight = operator.attrgetter(node.target)(module)
            values[node] = graph.constant(weight.detach().numpy(), node.target)
        elif node.op == "output":
            outputs = {tensor: name for name, tensor in args[0].items()}
        else:
            values[node] = _CALLS[node.target](graph, *args, **kwargs)
    for proto in graph.nodes:
        proto.input[:] = [outputs.get(name, name) for name in proto.input]
        proto.output[:] = [outputs.get(name, name) for name in proto.output]
    with torch.no_grad():
        results = module(**inputs)
    body = helper.make_graph(
        graph.nodes,
        "edge-mtmvis",
        [_port(name, tensor.shape) for name, tensor in inputs.items()],
        [_port(name, tensor.shape) for name, tensor in results.items()],
        list(graph.constants.values()),
    )
    return helper.make_model(
        body,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="edge-mtmvis",
    )
