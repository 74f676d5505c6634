"""AROMA: a residual CNN labels each window, and an LSTM over its features labels the routine."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mtmvis.networks.base import DeviceGraph, Embedder, Standardiser, StatePort
from edge_mtmvis.networks.layers import length, matrices, zeros
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import ACTIVITY_HEAD, PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE

FILTERS = 32
WIDTH = 48
LAYERS = 3
STATE_SIZE = 2 * LAYERS * WIDTH
MOST_KEPT = 0.97
"""The forget gate's ceiling. It bounds the state and lets the past fade, so hours of it change nothing."""
_POSITIONS = 24


class _Convolution(nn.Module):
    """Three taps along the positions of [N, 1, positions, FILTERS], as one matrix product."""

    def __init__(self, gain: float) -> None:
        super().__init__()
        self.weight, self.bias = matrices(3 * FILTERS, FILTERS, fan_in=3 * FILTERS, gain=gain), zeros(FILTERS)

    def forward(self, x: Tensor) -> Tensor:
        taps = [x[..., :-2, :], x[..., 1:-1, :], x[..., 2:, :]]
        return torch.cat(taps, dim=-1) @ self.weight + self.bias


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = _Convolution(1.4), _Convolution(0.5)

    def forward(self, x: Tensor) -> Tensor:
        summed: Tensor = x[..., 2:-2, :] + self.second(self.first(x).relu())
        return summed.relu()


class _Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight, self.bias = matrices(outputs, inputs, fan_in=inputs), zeros(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return functional.linear(x, self.weight, self.bias)


class Aroma(Embedder):
    def __init__(self, layout: Layout, classes: int, routines: int) -> None:
        super().__init__(layout, None)
        self.streams, self.patch = len(layout.streams), max(layout.window_samples // _POSITIONS, 1)
        self.positions, inputs = layout.window_samples // self.patch, 4 * self.streams * self.patch
        self.alignment = Standardiser(layout, None)
        self.stem, self.stem_bias = matrices(inputs, FILTERS, fan_in=inputs, gain=2), zeros(FILTERS)
        self.blocks = nn.Sequential(*(_Block() for _ in range(1 if self.positions < 12 else 2)))
        self.shared = _Dense(2 * FILTERS, WIDTH)
        self.activity = _Dense(WIDTH, classes)
        self.novelty = Novelty(classes, WIDTH)
        self.cells = nn.ModuleList(_Dense(2 * WIDTH, 4 * WIDTH) for _ in range(LAYERS))
        self.routine = _Dense(WIDTH, routines)

    def embed(self, standard: Tensor, present: Tensor) -> Tensor:
        """The features that both tasks share, as [N, 1, 1, WIDTH]. The first layer strides by its length."""
        x = torch.cat([standard, length(standard, -2)], dim=-2) * present.reshape(-1, self.streams, 1, 1)
        x = x[..., : self.positions * self.patch].permute(0, 3, 1, 2)
        x = x.reshape(-1, 1, self.positions, 4 * self.streams * self.patch)
        x = self.blocks((x @ self.stem + self.stem_bias).relu())
        pooled = torch.cat([x.mean((1, 2)), x.amax((1, 2))], dim=-1)
        embedding: Tensor = self.shared(pooled).tanh().reshape(-1, 1, 1, WIDTH)
        return embedding

    def label(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        return self.activity(embedding.reshape(-1, WIDTH)).softmax(-1), self.novelty(embedding)

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        return self.label(self.embed(self.alignment.standardise(features), present))

    def step(self, x: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """One window's embedding [N, WIDTH] through the LSTM, to the routines' logits and the next state.

        The state is each layer's output and cell. The cell is written out, since no quantizer covers an
        engine's own.
        """
        following = []
        for layer, cell in enumerate(self.cells):
            gates = cell(torch.cat([x, state[2 * layer]], dim=-1))
            opened = gates[..., : 3 * WIDTH].sigmoid()
            kept = opened[..., :WIDTH] * MOST_KEPT * state[2 * layer + 1]
            memory = kept + opened[..., WIDTH : 2 * WIDTH] * gates[..., 3 * WIDTH :].tanh()
            output = opened[..., 2 * WIDTH :] * memory.tanh()
            following += [output, memory]
            x = x + output if layer else output
        return self.routine(x), following

    def device_graph(self) -> DeviceGraph:
        return _RoutineGraph(self)


class _RoutineGraph(DeviceGraph):
    """One window and the state, so a device pays for one step a window."""

    network: Aroma
    state = {"state": StatePort("next_state", STATE_SIZE)}  # noqa: RUF012
    heads = {ACTIVITY_HEAD: PROBABILITIES, ROUTINE_HEAD: "routine"}  # noqa: RUF012

    def forward(self, windows: Tensor, present: Tensor, state: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        embedding = self.network.embed(self.network.alignment.standardise(windows), present)
        probabilities, unknown = self.network.label(embedding)
        parts = [state[..., low : low + WIDTH] for low in range(0, STATE_SIZE, WIDTH)]
        logits, following = self.network.step(embedding.reshape(-1, WIDTH), parts)
        outputs = {PROBABILITIES: probabilities, UNKNOWN_SCORE: unknown, "routine": logits.softmax(-1)}
        return {**outputs, "next_state": torch.cat(following, dim=-1)}
