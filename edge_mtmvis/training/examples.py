"""Labelled features, the unit that every kind of training works on."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edge_mtmvis.networks.base import GENERAL, Base
from edge_mtmvis.signals.dataset import Dataset

_VALUES_AT_ONCE = 1 << 17
"""Small enough to stay in the processor's cache."""


class Examples(NamedTuple):
    """`features` [N, streams, ...] are not standardised. `present` [N, streams] is ones and zeros."""

    features: Tensor
    present: Tensor
    label: Tensor
    task: Tensor

    @property
    def size(self) -> int:
        return len(self.label)

    def select(self, which: Tensor | slice) -> "Examples":
        return Examples(*(column[which] for column in self))

    def as_general(self) -> "Examples":
        """The same examples, for the general task."""
        return self._replace(task=torch.full_like(self.task, GENERAL))

    def batches(self, size: int) -> Iterator["Examples"]:
        return (self.select(slice(low, low + size)) for low in range(0, self.size, size))


def join(parts: Sequence[Examples]) -> Examples:
    return Examples(*(torch.cat(columns) for columns in zip(*parts, strict=True)))


@torch.no_grad()
def describe(
    dataset: Dataset, features: nn.Module, augment: Callable[[Tensor, slice], Tensor] | None = None
) -> Examples:
    """A dataset's windows as examples. Labels keep the dataset's codes, and subject i is task i + 1.

    `augment` is given some windows and their positions in the dataset.
    """
    step = max(_VALUES_AT_ONCE // dataset.signal[0].size, 1)
    shape = features(torch.zeros(1, *dataset.signal.shape[1:])).shape[1:]
    described = torch.empty(len(dataset), *shape)
    for low in range(0, len(dataset), step):
        which = slice(low, low + step)
        windows = torch.from_numpy(dataset.select(which).windows())
        described[which] = features(augment(windows, which) if augment else windows)
    present = torch.tensor(dataset.present, dtype=torch.float32)
    return Examples(described, present, torch.tensor(dataset.label), torch.tensor(dataset.subject) + 1)


def statistics(examples: Examples, like: Tensor) -> tuple[Tensor, Tensor]:
    """Each feature's mean and spread over the streams that are present, in the shape of `like`."""
    sample = examples.select(slice(None, None, 1 + examples.size // 8000))
    weight = sample.present[:, :, None, None].expand_as(sample.features)
    count = weight.sum_to_size(like.shape).clamp_min(1)
    mean = (sample.features * weight).sum_to_size(like.shape) / count
    variance = ((sample.features - mean).square() * weight).sum_to_size(like.shape) / count
    return mean, variance.sqrt()


def rescale(network: Base, examples: Examples) -> None:
    """Set the network's standardisation from examples."""
    mean, spread = statistics(examples, network.alignment.centre)
    if not network.descriptors:
        # With no memory to measure them again, the scales must also suit activities yet to come.
        size = (mean.square() + spread.square()).mean(dim=1, keepdim=True).sqrt()
        mean, spread = torch.zeros_like(mean), size.clamp_min(1).expand_as(spread)
    network.alignment.rescale(mean, spread)
