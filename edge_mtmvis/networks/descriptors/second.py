"""Descriptors, definition 2: vectors that turn with the device, and scalars in gravity's frame that don't."""

import math

import torch
from torch import Tensor

from edge_mtmvis.networks.descriptors.base import NOT_VECTORS, Descriptors, band_sums
from edge_mtmvis.networks.descriptors.parts import BANDS, COSINES, PARTS, WIDTH
from edge_mtmvis.networks.layers import length, mix, outer
from edge_mtmvis.signals.layout import Layout

_HIGHEST_HZ = 9.6
"""Body motion has little energy above it. A window of 2.5 s gets 48 cosines, which fills whole vectors."""
_VARIANCE_FLOOR = 1e-5
_ROOT_FLOOR = 1e-3
"""A root is steep at zero, where it would magnify the engines' rounding."""
_BORROWED_WEIGHT, _OWN_WEIGHT = 2.0**12, 2.0**-12
"""So far apart that a stream's own mean, in any unit, only counts when the accelerometer reads zeros."""
_SHORTEST_MEAN = 1e-3
"""A shorter mean has no clear direction, and `up` fades to zero."""
_UP_SHORTENED = 1.0005
"""With `up` just short of 1, rounding never makes the square of the part across it negative."""


def _cosines(layout: Layout) -> Tensor:
    """A cosine transform [samples, coefficients] with no constant term. The squares sum to the variance."""
    samples = layout.window_samples
    count = min(max(round(2 * _HIGHEST_HZ * layout.window_s), 2 * BANDS), samples - 1)
    phase = torch.outer(torch.arange(samples) + 0.5, torch.arange(1, count + 1)).double() * math.pi / samples
    return (phase.cos() * math.sqrt(2) / samples).float()


def _guides(layout: Layout) -> Tensor:
    """[streams, streams]: the weights of the streams' means in each stream's direction of up.

    It is that of the device's `acc`, or else of its `gravity`. With neither, a stream's own mean stands
    in: that too turns with the device.
    """
    places = {(stream.view, stream.sensor): place for place, stream in enumerate(layout.streams)}
    weights = _OWN_WEIGHT * torch.eye(len(places))
    for (view, sensor), place in places.items():
        guide = places.get((view, "acc"), places.get((view, "gravity")))
        if guide is not None and sensor not in NOT_VECTORS:
            weights[place, guide] = _BORROWED_WEIGHT
    return weights


def _root(values: Tensor) -> Tensor:
    return (values.abs() + _ROOT_FLOOR).sqrt()


def _parts(descriptors: Tensor) -> dict[str, Tensor]:
    """Each part, as [N, streams, values, 1]."""
    return dict(zip(PARTS, descriptors.split(list(PARTS.values()), dim=2), strict=True))


class SecondDescriptors(Descriptors):
    """Windows [N, streams, 3, samples] to descriptors [N, streams, values, 1].

    A stream's motion is its readings less their mean. No turn of the device changes its three channels: the
    readings' magnitude, their part along gravity, and the length of the motion across gravity.

    Engines pay for each operator, so every step works on all streams at once.
    """

    definition = 2
    shape = (WIDTH, 1)
    guides: Tensor
    cosines: Tensor
    bands: Tensor
    unit: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.streams, self.samples = len(layout.streams), layout.window_samples
        cosines = _cosines(layout)
        count = cosines.shape[1]
        # Two cosines span one frequency of a Fourier transform, and between them any phase.
        bands = band_sums(math.ceil(count / 2), BANDS).repeat_interleave(2, dim=0)[:count]
        self.register_buffer("guides", _guides(layout), persistent=False)
        self.register_buffer("cosines", cosines, persistent=False)
        self.register_buffer("bands", bands, persistent=False)
        self.register_buffer("unit", torch.ones(self.samples), persistent=False)

    def spreads(self, descriptors: Tensor) -> Tensor:
        """The whole variance is exact. The axes share it as they do below `_HIGHEST_HZ`."""
        parts = _parts(descriptors)
        variance = ((2 * parts["log_spread"][..., 0]).exp() - _VARIANCE_FLOOR).clamp_min(0)
        shares = parts["covariance"][:, :, ::4, 0].clamp_min(1e-12)
        return (variance * shares / shares.sum(-1, keepdim=True)).sqrt()

    def turned(self, descriptors: Tensor, matrices: Tensor) -> Tensor:
        """Exact for any rotation, if a device's streams all get the same one."""
        parts = _parts(descriptors)
        parts["mean"] = matrices @ parts["mean"]
        parts["root_mean"], parts["absolute_mean"] = _root(parts["mean"]), parts["mean"].abs()
        covariance, cosines = (
            parts[name][..., 0].unflatten(2, (3, -1)) for name in ("covariance", "cosines")
        )
        parts["covariance"] = self._column(matrices @ covariance @ matrices.mT, 9)
        parts["cosines"] = self._column(matrices @ cosines, 3 * COSINES)
        return torch.cat(list(parts.values()), dim=2)

    def _column(self, values: Tensor, count: int) -> Tensor:
        return values.reshape(-1, self.streams, count, 1)

    def _up(self, mean: Tensor) -> Tensor:
        """The direction against gravity, as [N, streams, 1, 3]."""
        guide = (self.guides @ mean.reshape(-1, self.streams, 3)).reshape(-1, self.streams, 1, 3)
        return guide / (length(guide, -1) * _UP_SHORTENED + _SHORTEST_MEAN * _OWN_WEIGHT)

    def _channels(self, windows: Tensor, mean: Tensor, up: Tensor, motion: Tensor, squares: Tensor) -> Tensor:
        """The magnitude, the part along `up`, and the motion across it, as [N, streams, 3, samples]."""
        magnitude = windows.square().sum(2, keepdim=True).sqrt()
        along = mix(up, motion)
        across = (squares - along.square()).sqrt()
        return torch.cat([magnitude, along + mix(up, mean), across], dim=2)

    def _bands(self, coefficients: Tensor, up: Tensor, magnitude: Tensor) -> Tensor:
        """`magnitude` is standardised, so its bands are shares of its own energy."""
        along = mix(up, coefficients).square()
        across = coefficients.square().sum(2, keepdim=True) - along
        energies = torch.cat([(magnitude @ self.cosines).square(), along, across], dim=2)
        return (energies @ self.bands).sqrt()

    def forward(self, windows: Tensor) -> Tensor:
        mean = windows.mean(-1, keepdim=True)
        motion, up = windows - mean, self._up(mean)
        squares = motion.square().sum(2, keepdim=True)
        spread = (squares.mean(-1, keepdim=True) + _VARIANCE_FLOOR).sqrt()
        coefficients = motion @ self.cosines / spread
        covariance = self._column(outer(coefficients), 9)

        channels = self._channels(windows, mean, up, motion, squares)
        level = channels.mean(-1, keepdim=True)
        # Centring first keeps the variance exact in engines that compute it in one pass.
        standard, _, inverse_spreads = torch.native_layer_norm(
            channels - level, [self.samples], self.unit, None, _VARIANCE_FLOOR
        )
        means = torch.cat([mean, level, length(mean, 2)], dim=2)
        parts = [
            means,
            _root(means),
            mean.abs(),
            spread.log(),
            inverse_spreads.log(),
            1 / (inverse_spreads * spread),
            (standard.square() * standard).mean(-1, keepdim=True),
            standard.abs().mean(-1, keepdim=True),
            covariance,
            length(covariance, 2),
            self._column(self._bands(coefficients, up, standard[..., :1, :]), 3 * BANDS),
            self._column(coefficients[..., :COSINES], 3 * COSINES),
        ]
        return torch.cat(parts, dim=2)
