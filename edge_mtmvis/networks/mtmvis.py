"""MTMVIS after the alignment: equations 4 to 12 of the paper. docs/papers.md lists the departures."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge_mtmvis.networks.layers import dots, matrices, mix, zeros

LAYERS = 3
"""The aligned input, the fully connected layers and the mixture of experts."""
TASK_WEIGHTS = ("gate", "view_query", "layer_query", "output_weight", "output_bias")


@dataclass(frozen=True)
class Shape:
    """The size of MTMVIS. Turning an attention off is one of the paper's ablations."""

    width: int = 48
    experts: int = 5
    view_attention: bool = True
    layer_attention: bool = True


class Pass(NamedTuple):
    """`embedding` is [N, 1, 1, width], `layers` [N, views, LAYERS, width], and `layer_weights`
    [N, 1, 1, LAYERS]."""

    logits: Tensor
    embedding: Tensor
    layers: Tensor
    layer_weights: Tensor


class Mtmvis(nn.Module):
    """Aligned views [N, views, 1, width] to logits.

    The weights named in `TASK_WEIGHTS` are the general task's. Task k > 0 is a person, whose weights
    are those plus row k of `offsets`, so each person starts from what everybody taught.
    """

    def __init__(self, views: int, classes: int, people: int, shape: Shape) -> None:
        super().__init__()
        self.views, self.shape = views, shape
        width = shape.width
        self.dense = matrices(width, width, fan_in=width, gain=0.6)
        self.experts = matrices(width, shape.experts * width, fan_in=width, gain=0.6)
        self.gate = matrices(views, width, shape.experts, fan_in=width, gain=0.3)
        self.view_query = zeros(1, 1, LAYERS * width)
        self.layer_query = zeros(1, 1, width)
        self.output_weight = matrices(classes, width, fan_in=width, gain=0.6)
        self.output_bias = zeros(classes)
        self.offsets = nn.ParameterDict(
            {name: zeros(people, *getattr(self, name).shape) for name in TASK_WEIGHTS if people}
        )

    def _weight(self, name: str, task: Tensor | None) -> Tensor:
        general: Tensor = getattr(self, name)
        if task is None or not self.offsets:
            return general
        tasks = torch.cat([general[None], general + self.offsets[name]])
        return functional.embedding(task, tasks.flatten(1)).reshape(-1, *general.shape)

    def forward(self, aligned: Tensor, view_bias: Tensor, task: Tensor | None = None) -> Pass:
        """`view_bias` [N, 1, 1, views] marks the present views. `task` [N] is None if all are general."""
        views, width, experts = self.views, self.shape.width, self.shape.experts
        dense = (aligned @ self.dense).relu()
        opinions = (dense @ self.experts).relu().reshape(-1, views, experts, width)
        mixed = mix(mix(dense, self._weight("gate", task)).softmax(-1), opinions)
        layers = fused = torch.cat([aligned, dense, mixed], dim=2)
        if views > 1:
            flat, scores = layers.reshape(-1, 1, views, LAYERS * width), view_bias
            if self.shape.view_attention:
                scores = dots(self._weight("view_query", task), flat).tanh() + view_bias
            fused = mix(scores.softmax(-1), flat).reshape(-1, 1, LAYERS, width)
        if self.shape.layer_attention:
            layer_weights = dots(self._weight("layer_query", task), fused).tanh().softmax(-1)
        else:
            layer_weights = torch.eye(LAYERS)[-1].expand(len(fused), 1, 1, LAYERS)
        embedding = mix(layer_weights, fused)
        if task is None or not self.offsets:
            logits = functional.linear(embedding.reshape(-1, width), self.output_weight, self.output_bias)
        else:
            logits = self._output(embedding[:, 0], task)[:, 0]
        return Pass(logits, embedding, layers, layer_weights)

    def _output(self, embeddings: Tensor, task: Tensor | None) -> Tensor:
        bias = self._weight("output_bias", task).unsqueeze(-2)
        return embeddings @ self._weight("output_weight", task).mT + bias

    def view_logits(self, result: Pass, task: Tensor | None) -> Tensor:
        """What each view alone says, as [N, views, classes]."""
        return self._output(mix(result.layer_weights, result.layers).squeeze(2), task)
