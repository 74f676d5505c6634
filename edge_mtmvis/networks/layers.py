"""Small pieces that the networks share.

`grouped`, `mix`, `dots`, `outer` and `length` each export as one operator. Their bodies are the spelling
that trains fastest, since torch is slow at large batches of tiny matrix products.
"""

import math

import torch
from torch import Tensor, nn

PRESENT = 30.0
"""Added to the attention score of what is present. Scores lie in [-1, 1], so the rest get a weight
under 1e-12, which float32 rounds away."""
SMALLEST_INT8 = 2000
"""Smaller matrices, such as the output layer, would add more error in int8 than they save bytes."""


def grouped(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight` for x [N, groups, 1, inputs] and a matrix for each group."""
    return torch.bmm(x.squeeze(2).transpose(0, 1), weight).transpose(0, 1).unsqueeze(2)


def mix(weights: Tensor, values: Tensor) -> Tensor:
    """`weights @ values` for one row of weights [..., 1, items] over values [..., items, width]."""
    if values.shape[-1] < 8:  # Too narrow for vector instructions.
        return dots(weights, values.mT.contiguous())
    return (weights.mT * values).sum(-2, keepdim=True)


def dots(query: Tensor, values: Tensor) -> Tensor:
    """`query @ values.mT` for one query [..., 1, width] and values [..., items, width]."""
    return (query * values).sum(-1).unsqueeze(-2)


def outer(rows: Tensor) -> Tensor:
    """`rows @ rows.mT` for a few long rows."""
    return (rows.unsqueeze(-2) * rows.unsqueeze(-3)).sum(-1)


def matrices(*shape: int, fan_in: int, gain: float = 1.0) -> nn.Parameter:
    return nn.Parameter(torch.randn(shape) * (gain / math.sqrt(fan_in)))


def zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape))


def membership(views: tuple[int, ...]) -> Tensor:
    """[views, streams]: `PRESENT` where the stream belongs to the view, else 0."""
    return PRESENT * (torch.arange(max(views) + 1)[:, None] == torch.tensor(views))


def length(x: Tensor, dim: int) -> Tensor:
    """The Euclidean length along `dim`, which is kept."""
    return x.square().sum(dim, keepdim=True).sqrt()
