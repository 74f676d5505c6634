"""How much descriptors vary between bouts of one activity, whatever the sensor's unit.

The figures are about 1.7 times the spread of a bout's second half around the mean of its start, in DSADS.
"""

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.signals.descriptor_parts import PLACES

_FIRST_SPREADS = np.array([0, 0, 0.3, 0.7, *[0.3] * 4, *[0.2] * 8], np.float32)
_SECOND_SPREADS = {
    "log_spread": 0.3,
    "log_inverse_spreads": 0.3,
    "spread_shares": 0.14,
    "skew": 0.7,
    "deviation": 0.09,
    "covariance": 0.14,
    "covariance_size": 0.15,
    "bands": 0.12,
    "cosines": 0.22,
}
"""Of the parts that have no unit."""


def _of_a_mean(spread: Array, size: Array) -> Array:
    """A mean varies with the motion's spread, and with the size of the readings as the device tilts."""
    return np.asarray(0.2 * spread + 0.1 * np.abs(size) + 1e-3)


def _first(descriptors: Array) -> Array:
    channels = descriptors.reshape(*descriptors.shape[:-1], 4, 16)
    spreads = np.broadcast_to(_FIRST_SPREADS, channels.shape).copy()
    spreads[..., :2] = _of_a_mean(np.exp(-channels[..., 2:3]), channels[..., 3:, 1:2])
    return spreads.reshape(descriptors.shape)


def _second(descriptors: Array) -> Array:
    spreads = np.empty_like(descriptors)
    for name, spread in _SECOND_SPREADS.items():
        spreads[..., PLACES[name]] = spread
    length_of_mean = descriptors[..., PLACES["levels"]][..., -1:]
    of_a_mean = _of_a_mean(np.exp(descriptors[..., PLACES["log_spread"]]), length_of_mean)
    for name in ("mean", "absolute_mean", "levels"):
        spreads[..., PLACES[name]] = of_a_mean
    spreads[..., PLACES["root_mean"]] = spreads[..., PLACES["root_levels"]] = 0.4 * np.sqrt(of_a_mean)
    return spreads


_BY_DEFINITION = {1: _first, 2: _second}


def everyday_spreads(definition: int, descriptors: Array) -> Array:
    """The spread of each of `descriptors` [..., width]."""
    if definition not in _BY_DEFINITION:
        raise InputError(f"Descriptors of definition {definition} need a newer edge-mtmvis. Upgrade it.")
    return _BY_DEFINITION[definition](descriptors)
