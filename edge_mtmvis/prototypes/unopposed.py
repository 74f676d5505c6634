"""Lessons on a bundle of 0.2.1, which has no summary of its activities for them to compete with.

Each lesson competes with a fixed distance instead, which grows with the model's unknown score. Such a bundle
has descriptors of definition 1, and an unknown score that is a distance.
"""

from collections.abc import Sequence

import numpy as np

from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.nearest import NearestPrototypes
from edge_mtmvis.prototypes.summary import Mask

_SPREADS = np.array([0, 0, 0.3, 0.7, *[0.3] * 4, *[0.2] * 8], np.float32)
"""Of a channel's descriptors: about 1.7 times that of a bout's second half around its start, in DSADS."""
_NEARNESS, _NOVELTY, _OFFSET = 5.1, 2.7, -1.6
"""The log odds of a taught activity, fitted on the second fold's people of DSADS and WISDM."""


def everyday_variance(descriptors: Array) -> Array:
    """How much `descriptors` [..., width] vary between bouts of one activity, whatever the sensor's unit."""
    channels = descriptors.reshape(*descriptors.shape[:-1], 4, 16)
    spreads = np.broadcast_to(_SPREADS, channels.shape).copy()
    # A mean varies with the motion's spread, and with the size of the readings as the device tilts.
    motion, size = np.exp(-channels[..., 2:3]), np.abs(channels[..., 3:, 1:2])
    spreads[..., :2] = 0.2 * motion + 0.1 * size + 1e-3
    return np.asarray(np.square(spreads).reshape(descriptors.shape))


class UnopposedOverlay:
    """`labels` are the model's activities, and then the new ones."""

    def __init__(self, lessons: Memory, activities: Sequence[str], unknown_threshold: float) -> None:
        self._prototypes = NearestPrototypes(lessons, everyday_variance)
        self.labels = list(dict.fromkeys([*activities, *(key.label for key in lessons.entries)]))
        self._columns = [self.labels.index(label) for label in self._prototypes.labels]
        self._threshold = max(unknown_threshold, 1e-6)

    def _odds(self, unknown: Array, descriptors: Array, present: Mask) -> Array:
        lesson = self._prototypes.nearest(descriptors, present)
        novelty = np.clip(unknown / self._threshold, 1 / np.e, np.e)
        odds = np.maximum(lesson.distance, 1e-2) ** -_NEARNESS * novelty**_NOVELTY * np.exp(_OFFSET)
        return np.asarray(odds * lesson.streams.any(axis=2))

    def apply(
        self, probabilities: Array, unknown: Array, descriptors: Array, present: Mask
    ) -> tuple[Array, Array]:
        """Probabilities [N, labels] and unknown scores [N, 1], from the model's own."""
        batches = self._prototypes.batches(len(present))
        odds = np.concatenate([self._odds(unknown[b], descriptors[b], present[b]) for b in batches])
        rest = 1 / (1 + odds.sum(axis=1, keepdims=True))
        mixed = np.zeros((len(present), len(self.labels)), np.float32)
        mixed[:, : probabilities.shape[1]] = rest * probabilities
        mixed[:, self._columns] += rest * odds
        return mixed, (rest * unknown).astype(np.float32)
