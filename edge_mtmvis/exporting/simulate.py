"""A network in torch as a narrow file computes it: with the file's weights, and its rounded activations."""

import copy
import operator
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx, nn

from edge_mtmvis.exporting.onnx_graph import trace
from edge_mtmvis.exporting.quantize import Grid, Stored, tap_names
from edge_mtmvis.networks.base import Base, DeviceGraph
from edge_mtmvis.networks.layers import grouped
from edge_mtmvis.runtime.engines import Ports

Product = Callable[[Tensor], Tensor]
Layer = Callable[[str, Tensor, Product], Tensor]
"""Computes a dense layer, given the name of its matrix, its input, and the product with that matrix."""

_DOUBT = 0.03
"""A value this near to a tie, in steps of its grid, may be rounded either way. Engines that rescale in fixed
point round twice, which at our scales adds under 0.01."""
_TRIALS = 128


class Answering(nn.Module):
    """A network from its features on, which is where samples from the memory enter."""

    def __init__(self, network: Base) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor, present: Tensor) -> Tensor:
        return self.network.answer(features, present)[0]


def _matrix_of(node: fx.Node) -> str | None:
    """The name of the matrix, if the node is a dense layer: a product that only a ReLU reads."""
    is_product = node.target in (operator.matmul, grouped)
    if not is_product or [user.target for user in node.users] != ["relu"]:
        return None
    matrix = node.args[1]
    return str(matrix.target) if isinstance(matrix, fx.Node) and matrix.op == "get_attr" else None


class Intercepted(fx.Interpreter):
    """Runs a module, and leaves its dense layers to a function."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(trace(module))
        self.extra_traceback = False

    def __call__(self, layer: Layer, inputs: Mapping[str, Tensor]) -> Any:
        self._layer = layer
        with torch.no_grad():
            return self.run(*(inputs[node.name] for node in self.graph.find_nodes(op="placeholder")))

    def run_node(self, node: fx.Node) -> Any:
        if name := _matrix_of(node):
            (x, matrix), _ = self.fetch_args_kwargs_from_env(node)
            product: Any = node.target
            if x.ndim == 4 and (matrix.ndim == 2 or product is grouped):  # What TFLite can convolve.
                return self._layer(name, x, lambda rows: product(rows, matrix))
        return super().run_node(node)


def _saturated(x: Tensor, grid: Grid) -> Tensor:
    return x.clamp(grid.scale * (-128 - grid.zero_point), grid.scale * (127 - grid.zero_point))


def _rounded(x: Tensor, grid: Grid, doubt: float) -> Tensor:
    """A value within `doubt` steps of a tie goes either way, at random."""
    steps = x / grid.scale
    if doubt:
        steps += torch.empty_like(x).uniform_(-doubt, doubt)
    return _saturated(steps.round() * grid.scale, grid)


def _rounding_error(exact: Tensor, found: Tensor, grid: Grid) -> Tensor:
    """What an engine added to a value, as far as rounding can explain it."""
    most = (0.5 + _DOUBT) * grid.scale
    return (found - _saturated(exact, grid)).clamp(-most, most)


class Simulation:
    """A graph with the weights in `stored`."""

    def __init__(self, graph: DeviceGraph, stored: Mapping[str, Stored]) -> None:
        self._graph = copy.deepcopy(graph)
        for name, weight in stored.items():
            operator.attrgetter(name)(self._graph).data.copy_(torch.from_numpy(weight.widened()))
        self._grids = {name: matrix.activations for name, matrix in stored.items() if matrix.is_layer}
        self.taps = [tap for name in self._grids for tap in tap_names(name)]
        self._whole = Intercepted(self._graph) if self._grids else None

    def _run(self, layer: Layer, inputs: Ports) -> Ports:
        tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
        with torch.no_grad():
            outputs = self._whole(layer, tensors) if self._whole else self._graph(**tensors)
        return {name: values.numpy() for name, values in outputs.items()}

    def _rounding(self, name: str, x: Tensor, product: Product, doubt: float = 0.0) -> Tensor:
        if name not in self._grids:
            return product(x)
        before, after = self._grids[name]
        return _rounded(product(_rounded(x, before, doubt)), after, doubt)

    def run(self, inputs: Ports) -> Ports:
        return self._run(self._rounding, inputs)

    @torch.no_grad()
    def probabilities(self, features: Tensor, present: Tensor) -> Tensor:
        answering, inputs = Answering(self._graph.network), {"features": features, "present": present}
        found: Tensor = Intercepted(answering)(self._rounding, inputs) if self._grids else answering(**inputs)
        return found

    def replay(self, inputs: Ports, taps: Ports) -> Ports:
        """Run with an engine's rounding. `taps` are its outputs for the same inputs, from a file with taps.

        Torch and an engine may round a near tie differently, and a limit that allowed for a whole step would
        hide small faults. So torch keeps its own values, and adds the engine's rounding errors to them. Any
        other difference passes on to the outputs, as it does in float.
        """

        def layer(name: str, x: Tensor, product: Product) -> Tensor:
            if name not in self._grids:
                return product(x)
            before, after = self._grids[name]
            given, taken, result = (torch.from_numpy(taps[tap]) for tap in tap_names(name))
            y = product(_saturated(x, before) + _rounding_error(given, taken, before))
            return _saturated(y, after) + _rounding_error(product(taken), result, after)

        return self._run(layer, inputs)

    def sway(self, inputs: Ports, ports: Collection[str]) -> float:
        """How far near ties can move those outputs of one window, in engines that round them differently."""
        if not self._grids:
            return 0.0
        copies = {name: values.repeat(_TRIALS, axis=0) for name, values in inputs.items()}
        exact, swayed = self.run(inputs), self._run(partial(self._rounding, doubt=_DOUBT), copies)
        return max(float(abs(swayed[port] - exact[port]).max()) for port in ports)
