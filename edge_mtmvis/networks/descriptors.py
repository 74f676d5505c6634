"""The fixed descriptors of a window. They have no learned weights, so they never go stale."""

import hashlib
import json
import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from edge_mtmvis.networks.layers import length
from edge_mtmvis.signals.layout import Layout

DEFINITION = 1
"""Raise this with any change to the values: stored memories and queued stages depend on them."""

CHANNELS = 4
BANDS = 8
PER_CHANNEL = 4 + CHANNELS + BANDS
PER_STREAM = CHANNELS * PER_CHANNEL
_HIGHEST_HZ = 10.0
_LAG_S = 0.04
_VARIANCE_FLOOR = 1e-5


def descriptor_id(layout: Layout) -> str:
    """Equal ids mean that descriptors can be compared: same definition, streams, rate and window."""
    streams = [[stream.view, stream.sensor] for stream in layout.streams]
    facts = [DEFINITION, streams, float(layout.rate_hz), layout.window_samples]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _spectrum(layout: Layout) -> tuple[Tensor, Tensor]:
    """A DFT [samples, 2 bins] up to 10 Hz, and the sums [2 bins, BANDS] of its squares by band.

    Bands widen geometrically. For a signal of variance 1, the sums are its shares of energy.
    """
    samples = layout.window_samples
    bins = max(min(samples // 2, math.floor(_HIGHEST_HZ * layout.window_s + 1e-6)), 1)
    phase = torch.outer(torch.arange(samples), torch.arange(1, bins + 1)).double()
    phase *= 2 * math.pi / samples
    dft = torch.cat([phase.cos(), phase.sin()], dim=1) * math.sqrt(2) / samples
    edges = [0]
    for band in range(1, BANDS + 1):
        edges.append(max(edges[-1] + 1, round(bins ** (band / BANDS))))
    bands = torch.zeros(bins, BANDS)
    for band, (low, high) in enumerate(pairwise(edges)):
        bands[low:high, band] = 1
    return dft.float(), bands.repeat(2, 1)


class Descriptors(nn.Module):
    """Windows [N, streams, 3, samples] to descriptors [N, streams, CHANNELS, PER_CHANNEL].

    The channels are x, y, z and the magnitude. Each gives its mean, mean absolute value, log of its
    inverse spread, skew, correlation with every channel 0.04 s earlier, and root share of energy in
    each band. The lag makes the correlations tell which way a motion turns.

    Engines pay for each operator, so every step works on all channels of all streams at once.
    """

    dft: Tensor
    bands: Tensor
    unit: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.samples = layout.window_samples
        self.lag = max(1, round(_LAG_S * layout.rate_hz))
        dft, bands = _spectrum(layout)
        self.register_buffer("dft", dft, persistent=False)
        self.register_buffer("bands", bands, persistent=False)
        self.register_buffer("unit", torch.ones(self.samples), persistent=False)

    @staticmethod
    def spreads(descriptors: Tensor) -> Tensor:
        """The standard deviations of x, y and z, as [N, streams, 3]."""
        return ((-2 * descriptors[:, :, :3, 2]).exp() - _VARIANCE_FLOOR).clamp_min(0).sqrt()

    @staticmethod
    def with_axes(descriptors: Tensor, order: Tensor, signs: Tensor) -> Tensor:
        """The descriptors of windows whose axis i is axis `order[:, i]` times `signs[:, i]`."""
        order = nn.functional.pad(order, (0, 1), value=3)[:, None]
        signs = nn.functional.pad(signs, (0, 1), value=1)[:, None]
        moved = descriptors.take_along_dim(order[..., None], dim=2)
        moved[..., 4:8] = moved[..., 4:8].take_along_dim(order[:, :, None], dim=3) * signs[:, :, None]
        moved[..., [0, *range(3, 8)]] *= signs[..., None]
        return moved

    def forward(self, windows: Tensor) -> Tensor:
        channels = torch.cat([windows, length(windows, -2)], dim=-2)
        mean = channels.mean(-1, keepdim=True)
        size = channels.abs().mean(-1, keepdim=True)
        # Centring first keeps the variance exact in engines that compute it in one pass.
        shape, _, inverse_spread = torch.native_layer_norm(
            channels - mean, [self.samples], self.unit, None, _VARIANCE_FLOOR
        )
        skew = (shape.square() * shape).mean(-1, keepdim=True)
        lagged = shape[..., self.lag :] @ shape[..., : -self.lag].permute(0, 1, 3, 2) / self.samples
        shares = ((shape @ self.dft).square() @ self.bands).sqrt()
        return torch.cat([mean, size, inverse_spread.log(), skew, lagged, shares], dim=-1)
