"""What every definition of the descriptors offers."""

from itertools import permutations, product
from typing import ClassVar

import torch
from torch import Tensor, nn

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import DescriptorSpec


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
