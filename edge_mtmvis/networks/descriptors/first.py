"""Descriptors, definition 1: statistics of each axis and of the magnitude, in the device's own frame."""

import math

import torch
from torch import Tensor

from edge_mtmvis.networks.descriptors.base import Descriptors, band_sums, nearest_right_angles
from edge_mtmvis.networks.layers import length
from edge_mtmvis.signals.layout import Layout

CHANNELS = 4
BANDS = 8
PER_CHANNEL = 4 + CHANNELS + BANDS
_HIGHEST_HZ = 10.0
_LAG_S = 0.04
_VARIANCE_FLOOR = 1e-5
_SIGNED = [0, 3]
"""The columns of the mean and the skew, whose signs follow their axis."""
_LAGGED = slice(4, 4 + CHANNELS)


def _spectrum(layout: Layout) -> tuple[Tensor, Tensor]:
    """A DFT [samples, 2 bins] up to 10 Hz, and the sums [2 bins, BANDS] of its squares by band.

    For a signal of variance 1, the sums are its shares of energy.
    """
    samples = layout.window_samples
    bins = max(min(samples // 2, math.floor(_HIGHEST_HZ * layout.window_s + 1e-6)), 1)
    phase = torch.outer(torch.arange(samples), torch.arange(1, bins + 1)).double()
    phase *= 2 * math.pi / samples
    dft = torch.cat([phase.cos(), phase.sin()], dim=1) * math.sqrt(2) / samples
    return dft.float(), band_sums(bins, BANDS).repeat(2, 1)


class FirstDescriptors(Descriptors):
    """Windows [N, streams, 3, samples] to descriptors [N, streams, CHANNELS, PER_CHANNEL].

    The channels are x, y, z and the magnitude. Each gives its mean, mean absolute value, log of its
    inverse spread, skew, correlation with every channel 0.04 s earlier, and root share of energy in
    each band. The lag makes the correlations tell which way a motion turns.

    Engines pay for each operator, so every step works on all channels of all streams at once.
    """

    definition = 1
    shape = (CHANNELS, PER_CHANNEL)
    dft: Tensor
    bands: Tensor
    unit: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.samples = layout.window_samples
        self.lag = max(1, round(_LAG_S * layout.rate_hz))
        dft, bands = _spectrum(layout)
        self.register_buffer("dft", dft, persistent=False)
        self.register_buffer("bands", bands, persistent=False)
        self.register_buffer("unit", torch.ones(self.samples), persistent=False)

    def spreads(self, descriptors: Tensor) -> Tensor:
        return ((-2 * descriptors[:, :, :3, 2]).exp() - _VARIANCE_FLOOR).clamp_min(0).sqrt()

    def turned(self, descriptors: Tensor, matrices: Tensor) -> Tensor:
        """These follow only the 24 turns by right angles, which swap axes and change their signs."""
        axes = torch.eye(CHANNELS).repeat(*matrices.shape[:2], 1, 1)
        axes[..., :3, :3] = nearest_right_angles(matrices)
        turned = axes.abs() @ descriptors
        turned[..., _SIGNED] = axes @ descriptors[..., _SIGNED]
        turned[..., _LAGGED] = axes @ descriptors[..., _LAGGED] @ axes.mT
        return turned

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
