"""What a wearer has taught on the device, as a PNN that is laid over the model's answers.

The device has no prototypes of the model's own activities, so each taught one competes with a fixed
distance, which grows with the model's unknown score.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.prototypes.everyday import everyday_spreads
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.memory import Memory

WINDOWS_A_PROTOTYPE = 16
_CLIP = 12.0
_NEARNESS, _NOVELTY, _OFFSET = 5.1, 2.7, -1.6
"""The log odds of a taught activity, fitted on people of DSADS and WISDM that the benchmark leaves out."""
_VALUES_AT_ONCE = 1 << 17


def absorb(
    memory: Memory, label: str, descriptors: Array, present: NDArray[np.bool_], definition: int
) -> Memory:
    """Add windows [N, streams, width] of one activity."""
    mean = (descriptors * present[..., None]).sum(axis=0) / np.maximum(present.sum(axis=0), 1)[:, None]
    scale = everyday_spreads(definition, mean.astype(np.float32))
    return memory.absorb(0, label, descriptors, present, scale, WINDOWS_A_PROTOTYPE)


class Overlay:
    """`labels` are the model's, and then the others in the memory."""

    def __init__(
        self, memory: Memory, labels: Sequence[str], unknown_threshold: float, definition: int
    ) -> None:
        self.labels = list(dict.fromkeys([*labels, *(key.label for key in memory.entries)]))
        self._threshold = max(unknown_threshold, 1e-6)
        # A row is one stream of one prototype. Rows add up to prototypes, views and then activities.
        keys = sorted(memory.entries, key=lambda key: (key.label, memory.views[key.streams[0]]))
        owners = [key for key in keys for _ in memory.entries[key].mass]
        width = memory.entries[keys[0]].centres.shape[1] // len(keys[0].streams)
        self._centres = np.concatenate([memory.entries[key].centres.reshape(-1, width) for key in keys])
        own = np.concatenate([memory.entries[key].spreads.reshape(-1, width) for key in keys])
        self._weights = 1 / (np.square(everyday_spreads(definition, self._centres)) + np.square(own))
        self._streams = np.concatenate([key.streams for key in owners])
        self._prototypes = np.cumsum([0, *(len(key.streams) for key in owners[:-1])])
        views = [(key.label, memory.views[key.streams[0]]) for key in owners]
        self._views = [views.index(view) for view in dict.fromkeys(views)]
        names = [views[place][0] for place in self._views]
        self._activities = [names.index(name) for name in dict.fromkeys(names)]
        self._columns = [self.labels.index(name) for name in dict.fromkeys(names)]

    def _distances(self, descriptors: Array, present: Array) -> Array:
        """For each taught activity, the mean over the present views of the nearest prototype's distance."""
        squares = np.square(descriptors[:, self._streams] - self._centres) * self._weights
        seen = present[:, self._streams]
        totals = np.add.reduceat(np.minimum(squares, _CLIP).mean(axis=2) * seen, self._prototypes, axis=1)
        counts = np.add.reduceat(seen, self._prototypes, axis=1)
        nearest = np.minimum.reduceat(
            np.where(counts, totals / np.maximum(counts, 1), np.inf), self._views, axis=1
        )
        worn = np.isfinite(nearest)
        totals = np.add.reduceat(np.where(worn, nearest, 0), self._activities, axis=1)
        counts = np.add.reduceat(worn, self._activities, axis=1, dtype=np.float32)
        return np.where(counts, totals / np.maximum(counts, 1), np.inf)

    def apply(self, outputs: Sequence[Array], present: Array) -> list[Array]:
        """Probabilities [N, labels] and unknown scores [N, 1], from the model's own and its descriptors."""
        probabilities, unknown, descriptors = outputs
        descriptors, step = descriptors.reshape(*present.shape, -1), 1 + _VALUES_AT_ONCE // self._centres.size
        parts = (slice(low, low + step) for low in range(0, len(present), step))
        distances = np.concatenate([self._distances(descriptors[rows], present[rows]) for rows in parts])
        novelty = np.clip(unknown / self._threshold, 1 / np.e, np.e)
        odds = np.maximum(distances, 1e-2) ** -_NEARNESS * novelty**_NOVELTY * np.exp(_OFFSET)
        rest = 1 / (1 + odds.sum(axis=1, keepdims=True))
        mixed = np.zeros((len(present), len(self.labels)), np.float32)
        mixed[:, : probabilities.shape[1]] = rest * probabilities
        mixed[:, self._columns] += rest * odds
        return [mixed, (rest * unknown).astype(np.float32)]
