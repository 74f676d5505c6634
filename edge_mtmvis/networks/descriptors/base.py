"""What every definition of the descriptors offers."""

from itertools import pairwise, permutations, product
from typing import ClassVar

import torch
from torch import Tensor, nn

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import DescriptorSpec

NOT_VECTORS = ("orientation", "rotation", "rotation_vector", "euler", "light", "pressure")
"""Sensors whose three values do not turn with the device as a vector does."""


def band_sums(bins: int, bands: int) -> Tensor:
    """[bins, bands]: 1 where a frequency lies in a band. The bands widen geometrically."""
    edges = [0]
    for band in range(1, bands + 1):
        edges.append(max(edges[-1] + 1, round(bins ** (band / bands))))
    sums = torch.zeros(bins, bands)
    for band, (low, high) in enumerate(pairwise(edges)):
        sums[low:high, band] = 1
    return sums


def _right_angle_turns() -> Tensor:
    orders, signs = permutations(range(3)), product((1.0, -1.0), repeat=3)
    swaps = torch.stack(
        [torch.eye(3)[list(order)] * torch.tensor(sign) for order, sign in product(orders, signs)]
    )
    return swaps[swaps.det() > 0]  # No mirror images.


_RIGHT_ANGLE_TURNS = _right_angle_turns()


def nearest_right_angles(matrices: Tensor) -> Tensor:
    """For each rotation [..., 3, 3], the nearest of the 24 that only swap axes and change their signs."""
    likeness = matrices.flatten(-2) @ _RIGHT_ANGLE_TURNS.flatten(1).T
    return _RIGHT_ANGLE_TURNS[likeness.argmax(dim=-1)]


class Descriptors(nn.Module):
    """Windows [N, streams, 3, samples] to descriptors [N, streams, *shape]. `shape` has two axes."""

    definition: ClassVar[int]
    shape: tuple[int, int]

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout

    @property
    def spec(self) -> DescriptorSpec:
        return DescriptorSpec(definition=self.definition, shape=self.shape)

    def spreads(self, descriptors: Tensor) -> Tensor:
        """The standard deviations of x, y and z, as [N, streams, 3]."""
        raise NotImplementedError

    def turned(self, descriptors: Tensor, matrices: Tensor) -> Tensor:
        """The descriptors of `matrices @ windows`, for rotations [N, streams, 3, 3].

        A definition that cannot follow every turn takes a near one that it can.
        """
        raise NotImplementedError
