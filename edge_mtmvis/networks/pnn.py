"""`fcm-pnn`: a probabilistic neural network whose pattern layer is the memory's fuzzy c-means prototypes."""

import torch
from pydantic import JsonValue
from torch import Tensor

from edge_mtmvis.networks.base import Base, Standardiser
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.layers import PRESENT, grouped, length, membership, zeros

_SMOOTHING = 1 / 12
"""Twice the kernel's variance, for each dimension of a view."""
_DOUBT = 1e-3
"""No one view can rule an activity out."""


class Pnn(Base):
    """Each activity has `slots` prototypes in each view. Views vote by the product of their posteriors.

    The unknown score is the root mean square distance to each view's nearest prototype.
    """

    features: Descriptors
    threshold: Tensor
    membership: Tensor
    sharpness: Tensor
    summation: Tensor

    def __init__(self, descriptors: Descriptors, classes: int, slots: int) -> None:
        layout = descriptors.layout
        super().__init__(layout, descriptors)
        self.inputs = descriptors.spec.width
        members = membership(layout.network_views) / PRESENT
        self.views, self.streams = members.shape
        self.classes, self.slots = classes, slots
        self.alignment = Standardiser(layout, descriptors)
        self.weight = zeros(self.streams, self.inputs, classes * slots)
        self.bias = zeros(self.streams, 1, classes * slots)
        self.log_share = zeros(self.views, classes * slots)
        self.register_buffer("threshold", torch.zeros(()))
        self.register_buffer("membership", members, persistent=False)
        sharpness = -1 / (_SMOOTHING * self.inputs * members.sum(1, keepdim=True))
        self.register_buffer("sharpness", sharpness, persistent=False)
        self.register_buffer("summation", torch.eye(classes).repeat_interleave(slots, 0), persistent=False)

    @property
    def build(self) -> dict[str, JsonValue]:
        return {"slots": self.slots}

    @property
    def unknown_threshold(self) -> float:
        return float(self.threshold)

    @torch.no_grad()
    def place(self, centres: Tensor, shares: Tensor) -> None:
        """`centres` [classes, slots, streams, ...] are descriptors. `shares` are [classes, slots, views].

        Values are rounded as an int8 file holds them, so that every precision has the same prototypes.
        """
        standard = self.alignment.standardise(centres).flatten(3).flatten(0, 1)
        step = standard.abs().amax((1, 2), keepdim=True).clamp_min(1e-6) / 127
        standard = (standard / step).round() * step
        self.weight[:] = -2 * standard.permute(1, 2, 0)
        self.bias[:, 0] = standard.square().sum(2).T.half()
        self.log_share[:] = (
            (shares / shares.sum(1, keepdim=True)).clamp_min(1e-20).log().flatten(0, 1).T.half()
        )

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        outputs: tuple[Tensor, Tensor] = self(features, present)
        return outputs

    def forward(self, features: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        x = self.alignment.standardise(features).reshape(-1, self.streams, 1, self.inputs)
        by_stream = grouped(x, self.weight) + self.bias + length(x, -1).square()
        counted = present.reshape(-1, 1, 1, self.streams) * self.membership
        distances = counted @ by_stream.reshape(-1, 1, self.streams, self.classes * self.slots)
        posteriors = (distances * self.sharpness + self.log_share).softmax(-1) @ self.summation
        votes = (posteriors + _DOUBT).log().mean((1, 2)) * self.views
        nearest = distances.amin(-1).mean(-1).relu() * (self.views / self.streams / self.inputs)
        return votes.softmax(-1), (nearest / present.mean(-1, keepdim=True)).sqrt()
