"""The whole of MTMVIS, with either of two unknown scores."""

import copy
from dataclasses import asdict
from typing import Self

import torch
from pydantic import JsonValue
from torch import Tensor, nn
from torch.nn import functional

from edge_mtmvis.networks.alignment import Alignment, DescriptorAlignment, SampleAlignment
from edge_mtmvis.networks.base import GENERAL, Base, Embedder
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.layers import zeros
from edge_mtmvis.networks.mtmvis import Mtmvis, Pass, Shape
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout


class Network(Base):
    """Features, alignment and MTMVIS, for the general task and some people.

    Background, which is none of the activities, is one more class. Only differences between logits matter,
    so its logit is fixed at 0 and needs no weights. The unknown score is its lead over the best activity.
    """

    has_background = True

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
        self.log_variance = zeros(people + 1)

    @property
    def build(self) -> dict[str, JsonValue]:
        return {"shape": asdict(self.mtmvis.shape), "background": self.has_background}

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
        return result.logits.softmax(-1), self._unknown_score(result)

    def _unknown_score(self, result: Pass) -> Tensor:
        return result.logits.amax(-1, keepdim=True) * -1.0

    def class_logits(self, logits: Tensor) -> Tensor:
        """The activities' logits [..., activities], and then the background's if there is one."""
        return functional.pad(logits, (0, 1)) if self.has_background else logits

    def for_task(self, task: int) -> Self:
        alone = copy.deepcopy(self)
        with torch.no_grad():
            for name, offsets in self.mtmvis.offsets.items():
                if task != GENERAL:
                    getattr(alone.mtmvis, name).add_(offsets[task - 1])
        alone.mtmvis.offsets.clear()
        alone.log_variance = nn.Parameter(self.log_variance[task : task + 1].detach().clone())
        return alone


class DistanceNetwork(Network, Embedder):
    """MTMVIS with no background: `paper`, and `compact` on the first descriptors."""

    has_background = False

    def __init__(
        self, layout: Layout, descriptors: Descriptors | None, classes: int, people: int, shape: Shape
    ) -> None:
        super().__init__(layout, descriptors, classes, people, shape)
        self.novelty = Novelty(classes, shape.width)

    def _unknown_score(self, result: Pass) -> Tensor:
        distance: Tensor = self.novelty(result.embedding)
        return distance

    def embed(self, standard: Tensor, present: Tensor) -> Tensor:
        return self.forward(standard, present).embedding
