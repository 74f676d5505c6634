"""Junk: made-up windows that are no activity, which every network is trained to reject."""

import torch
from torch import Tensor
from torch.nn import functional

from edge_mtmvis.networks.base import Base
from edge_mtmvis.signals.units import GRAVITY
from edge_mtmvis.training.examples import Examples

_STILL = 0.1
"""A spread, in m/s² or rad/s, that a person at rest can stay under."""


def _noise(count: int, network: Base, quietest: float, loudest: float) -> Tensor:
    """White noise, with a loudness between those two powers of ten."""
    layout = network.layout
    loudness = 10 ** torch.empty(count, 1, 1, 1).uniform_(quietest, loudest)
    return loudness * torch.randn(count, len(layout.streams), 3, layout.window_samples)


def _with_gravity(windows: Tensor, network: Base, up: Tensor) -> Tensor:
    feels_it = [stream.sensor in ("acc", "gravity") for stream in network.layout.streams]
    return windows + GRAVITY * torch.tensor(feels_it)[:, None, None] * up[:, None, :, None]


def _any_way(count: int) -> Tensor:
    return functional.normalize(torch.randn(count, 3), dim=1)


def _has_still_activity(network: Base, examples: Examples) -> bool:
    quiet = (network.spreads(examples.features).amax(dim=2) < _STILL) | (examples.present == 0)
    return bool(quiet.all(dim=1).float().mean() > 0.01)


@torch.no_grad()
def junk(network: Base, taught: Examples) -> Tensor:
    """The features of zeros, of loud white noise with and without gravity, and of a device on a table.

    The table is left out if some activity among the `taught` examples is about as still as that.
    """
    parts = [
        0 * _noise(12, network, 0, 0),
        _noise(40, network, -0.3, 1.5),
        _with_gravity(_noise(64, network, -0.3, 1.5), network, _any_way(64)),
    ]
    if not _has_still_activity(network, taught):
        face_up = torch.tensor([0.0, 0.0, 1.0]).expand(12, 3)
        tremor = _noise(36, network, -3, -1.7)
        tremor[::3] = 0  # A coarse sensor at rest repeats one value.
        parts.append(_with_gravity(tremor, network, torch.cat([face_up, _any_way(24)])))
    features: Tensor = network.features(torch.cat(parts))
    return features
