"""The whole of MTMVIS, as `compact` or `paper`."""

import copy
from dataclasses import asdict
from typing import Self

import torch
from pydantic import JsonValue
from torch import Tensor, nn

from edge_mtmvis.networks.alignment import Alignment, DescriptorAlignment, SampleAlignment
from edge_mtmvis.networks.base import GENERAL, Embedder
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.layers import zeros
from edge_mtmvis.networks.mtmvis import Mtmvis, Pass, Shape
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout


class Network(Embedder):
    """Features, alignment, MTMVIS and the unknown score, for the general task and some people."""

    alignment: Alignment

    def __init__(
        self, layout: Layout, descriptors: Descriptors | None, classes: int, people: int, shape: Shape
    ) -> None:
        super().__init__(layout, descriptors)
        if descriptors:
            self.alignment = DescriptorAlignment(layout, shape.width, descriptors)
        else:
            self.alignment = SampleAlignment(layout, shape.width)
        self.mtmvis = Mtmvis(self.alignment.views, classes, people, shape)
        self.novelty = Novelty(classes, shape.width)
        self.log_variance = zeros(people + 1)

    @property
    def build(self) -> dict[str, JsonValue]:
        return {"shape": asdict(self.mtmvis.shape)}

    @property
    def people(self) -> int:
        return len(self.log_variance) - 1

    def forward(self, standard: Tensor, present: Tensor, task: Tensor | None = None) -> Pass:
        """Run standardised features. `present` is [N, streams], of ones and zeros."""
        sensor_bias, view_bias = self.alignment.biases(present)
        result: Pass = self.mtmvis(self.alignment(standard, sensor_bias), view_bias, task)
        return result

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        result = self.forward(self.alignment.standardise(features), present, task)
        return result.logits.softmax(-1), self.novelty(result.embedding)

    def embed(self, standard: Tensor, present: Tensor) -> Tensor:
        return self.forward(standard, present).embedding

    def for_task(self, task: int) -> Self:
        alone = copy.deepcopy(self)
        with torch.no_grad():
            for name, offsets in self.mtmvis.offsets.items():
                if task != GENERAL:
                    getattr(alone.mtmvis, name).add_(offsets[task - 1])
        alone.mtmvis.offsets.clear()
        alone.log_variance = nn.Parameter(self.log_variance[task : task + 1].detach().clone())
        return alone
