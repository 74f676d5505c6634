"""What all networks have in common, and the graph that a device runs."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import torch
from pydantic import JsonValue
from torch import Tensor, nn

from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.novelty import Novelty
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import ACTIVITY_HEAD, DESCRIPTORS, PRESENT, PROBABILITIES, UNKNOWN_SCORE, WINDOWS

GENERAL = 0
"""The task that serves people whom the network has not met. Person i is task i + 1."""
CLIP = 5.0
_SPREAD_FLOOR = 1e-3


class Standardiser(nn.Module):
    """Standardises descriptors, or the three axes of raw samples."""

    centre: Tensor
    inverse_scale: Tensor

    def __init__(self, layout: Layout, descriptors: Descriptors | None) -> None:
        super().__init__()
        shape = (len(layout.streams), *(descriptors.shape if descriptors else (3, 1)))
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
    has_background = False
    """Whether it can be taught what is none of its activities."""

    def __init__(self, layout: Layout, descriptors: Descriptors | None) -> None:
        super().__init__()
        self.layout = layout
        self.features = descriptors or nn.Sequential()

    @property
    def descriptors(self) -> Descriptors | None:
        return self.features if isinstance(self.features, Descriptors) else None

    @property
    def build(self) -> dict[str, JsonValue]:
        """What its trainer must know to make a blank network of this size. It is saved with the weights."""
        return {}

    @property
    def unknown_threshold(self) -> float:
        """Of an unknown score that is a distance. A network with a background has a `Calibration` instead."""
        raise NotImplementedError

    def answer(self, features: Tensor, present: Tensor, task: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Probabilities [N, classes] and the unknown score [N, 1]. `present` is [N, streams], of 1 and 0."""
        raise NotImplementedError

    def spreads(self, features: Tensor) -> Tensor:
        """The standard deviation of each axis in each window, as [N, streams, 3]."""
        return self.descriptors.spreads(features) if self.descriptors else features.std(-1)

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


class StatePort(NamedTuple):
    """An input of `size` values, which takes the output `source` of the window before."""

    source: str
    size: int


class DeviceGraph(nn.Module):
    """What is exported: a network with one task, from named inputs to named outputs.

    The inputs are the arguments of `forward`: `windows`, `present`, and each name in `state`.
    """

    state: Mapping[str, StatePort] = {}
    heads: Mapping[str, str] = {ACTIVITY_HEAD: PROBABILITIES}

    def __init__(self, network: Base) -> None:
        super().__init__()
        self.network = network

    def first_inputs(self, windows: Tensor, present: Tensor) -> dict[str, Tensor]:
        """The inputs for windows that have no past."""
        state = {name: torch.zeros(len(windows), port.size) for name, port in self.state.items()}
        return {WINDOWS: windows, PRESENT: present, **state}

    def forward(self, windows: Tensor, present: Tensor) -> dict[str, Tensor]:
        features = self.network.features(windows)
        probabilities, unknown = self.network.answer(features, present)
        outputs = {PROBABILITIES: probabilities, UNKNOWN_SCORE: unknown}
        return {**outputs, DESCRIPTORS: features} if self.network.descriptors else outputs
