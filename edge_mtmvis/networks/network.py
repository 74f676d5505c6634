"""A whole network, `compact` or `paper`, and the graph that a device runs."""

import copy
from typing import Literal, Self

import torch
from torch import Tensor, nn

from edge_mtmvis.networks.alignment import DescriptorAlignment, SampleAlignment
from edge_mtmvis.networks.descriptors import Descriptors
from edge_mtmvis.networks.layers import zeros
from edge_mtmvis.networks.mtmvis import Mtmvis, Pass, Shape
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout

Kind = Literal["compact", "paper"]
GENERAL = 0
"""The task that serves people whom the network has not met. Person i is task i + 1."""


def features_for(kind: Kind, layout: Layout) -> nn.Module:
    """What turns windows into the features that are learned from: descriptors, or nothing."""
    return Descriptors(layout) if kind == "compact" else nn.Sequential()


class Network(nn.Module):
    """Features, alignment, MTMVIS and the unknown score, for the general task and some people."""

    def __init__(self, kind: Kind, layout: Layout, classes: int, people: int, shape: Shape) -> None:
        super().__init__()
        self.kind, self.layout = kind, layout
        compact = kind == "compact"
        self.features = features_for(kind, layout)
        self.alignment = (DescriptorAlignment if compact else SampleAlignment)(layout, shape.width)
        self.mtmvis = Mtmvis(self.alignment.views, classes, people, shape)
        self.novelty = Novelty(classes, shape.width)
        self.log_variance = zeros(people + 1)

    @property
    def people(self) -> int:
        return len(self.log_variance) - 1

    def forward(self, standard: Tensor, present: Tensor, task: Tensor | None = None) -> Pass:
        """Run standardised features. `present` is [N, streams], of ones and zeros."""
        sensor_bias, view_bias = self.alignment.biases(present)
        result: Pass = self.mtmvis(self.alignment(standard, sensor_bias), view_bias, task)
        return result

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Probabilities [N, classes] and the unknown score [N, 1]."""
        result = self.forward(self.alignment.standardise(features), present, task)
        return result.logits.softmax(-1), self.novelty(result.embedding)

    def spreads(self, features: Tensor) -> Tensor:
        """The standard deviation of each axis in each window, as [N, streams, 3]."""
        return Descriptors.spreads(features) if self.kind == "compact" else features.std(-1)

    def for_task(self, task: int) -> Self:
        """A copy that has only that task, as its general one."""
        alone = copy.deepcopy(self)
        with torch.no_grad():
            for name, offsets in self.mtmvis.offsets.items():
                if task != GENERAL:
                    getattr(alone.mtmvis, name).add_(offsets[task - 1])
        alone.mtmvis.offsets.clear()
        alone.log_variance = nn.Parameter(self.log_variance[task : task + 1].detach().clone())
        return alone


class DeviceGraph(nn.Module):
    """What is exported: a network with one task, from windows to named outputs."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, present: Tensor) -> dict[str, Tensor]:
        features = self.network.features(windows)
        probabilities, unknown = self.network.answer(features, present)
        outputs = {"probabilities": probabilities, "unknown": unknown}
        return {**outputs, "descriptors": features} if self.network.kind == "compact" else outputs
