"""What the four networks have in common, and the graph that a device runs."""

from typing import Literal, Self

import torch
from torch import Tensor, nn

from edge_mtmvis.networks.descriptors import CHANNELS, PER_CHANNEL, Descriptors
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout

Kind = Literal["compact", "paper", "aroma", "fcm-pnn"]
GENERAL = 0
"""The task that serves people whom the network has not met. Person i is task i + 1."""
CLIP = 5.0
_SPREAD_FLOOR = 1e-3


class Standardiser(nn.Module):
    """Standardises descriptors, or the three axes of raw samples."""

    centre: Tensor
    inverse_scale: Tensor

    def __init__(self, layout: Layout, described: bool) -> None:
        super().__init__()
        shape = (len(layout.streams), *((CHANNELS, PER_CHANNEL) if described else (3, 1)))
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("inverse_scale", torch.ones(shape))

    def rescale(self, centre: Tensor, spread: Tensor) -> None:
        """The values are rounded to fp16, so that files of every precision standardise alike."""
        self.centre[:] = centre.clamp(-6e4, 6e4).half()
        self.inverse_scale[:] = (1 / (spread + _SPREAD_FLOOR)).clamp_min(1e-6).half()

    def standardise(self, features: Tensor) -> Tensor:
        return ((features - self.centre) * self.inverse_scale).clamp(-CLIP, CLIP)


class Base(nn.Module):
    """`features` turns windows into what is learned from: descriptors, or the samples as they are."""

    alignment: Standardiser

    def __init__(self, kind: Kind, layout: Layout) -> None:
        super().__init__()
        self.kind, self.layout = kind, layout
        self.described = kind in ("compact", "fcm-pnn")
        self.features = Descriptors(layout) if self.described else nn.Sequential()

    @property
    def unknown_threshold(self) -> float:
        raise NotImplementedError

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Probabilities [N, classes] and the unknown score [N, 1]. `present` is [N, streams], of 1 and 0."""
        raise NotImplementedError

    def spreads(self, features: Tensor) -> Tensor:
        """The standard deviation of each axis in each window, as [N, streams, 3]."""
        return Descriptors.spreads(features) if self.described else features.std(-1)

    def for_task(self, task: int) -> Self:
        """The network with only that task, as its general one."""
        return self

    def device_graph(self) -> "DeviceGraph":
        return DeviceGraph(self)


class Embedder(Base):
    """A network whose unknown score is a distance between embeddings."""

    novelty: Novelty

    @property
    def unknown_threshold(self) -> float:
        return float(self.novelty.threshold)

    def embed(self, standard: Tensor, present: Tensor) -> Tensor:
        """Standardised features to [N, 1, 1, width]."""
        raise NotImplementedError


class DeviceGraph(nn.Module):
    """What is exported: a network with one task, from windows to named outputs."""

    state_size = 0

    def __init__(self, network: Base) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor, present: Tensor) -> dict[str, Tensor]:
        features = self.network.features(windows)
        probabilities, unknown = self.network.answer(features, present)
        outputs = {"probabilities": probabilities, "unknown": unknown}
        return {**outputs, "descriptors": features} if self.network.described else outputs
