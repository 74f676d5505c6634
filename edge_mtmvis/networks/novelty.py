"""The unknown score."""

import torch
from torch import Tensor, nn

from edge_mtmvis.networks.layers import length


class Novelty(nn.Module):
    """How far an embedding [N, 1, 1, width] is from the nearest activity's prototype, as [N, 1].

    Each prototype is an activity's mean over everybody who taught it. A score over `threshold` means
    unknown.
    """

    prototypes: Tensor
    threshold: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("prototypes", torch.zeros(classes, width))
        self.register_buffer("threshold", torch.zeros(()))

    def forward(self, embedding: Tensor) -> Tensor:
        return length(embedding - self.prototypes, -1).amin((1, 2))
