"""Finding, for each window, the nearest prototype of each lesson."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.summary import Mask, squared_gaps

_VALUES_AT_ONCE = 1 << 17
"""Small enough to stay in the processor's cache."""


class Nearest(NamedTuple):
    """`centre` and `variance` are [N, lessons, streams, width], with each view's own nearest prototype.

    `streams` [N, lessons, streams] are those that both it and the window have. `distance` [N, lessons] is
    the mean over those views, and 0 if there is none.
    """

    centre: Array
    variance: Array
    streams: Mask
    distance: Array


class NearestPrototypes:
    """The prototypes of a device's lessons, in arrays [lessons, slots, streams, width].

    Slot i holds the i-th prototype of every view. `slack` gives the variance to add to those centres' own.
    """

    def __init__(self, lessons: Memory, slack: Callable[[Array], Array]) -> None:
        topics = lessons.topics()
        self.labels = [label for _, label in topics]
        self._view_of = np.array(lessons.views)
        self._in_view = (self._view_of[:, None] == np.arange(self._view_of.max() + 1)).astype(np.float32)

        filled = np.zeros((len(topics), self._in_view.shape[1]), int)
        places = {}
        for lesson, keys in enumerate(topics.values()):
            for key in keys:
                view, count = lessons.views[key.streams[0]], len(lessons.entries[key].mass)
                places[key] = lesson, filled[lesson, view] + np.arange(count)[:, None], np.array(key.streams)
                filled[lesson, view] += count

        any_key, its_prototypes = next(iter(lessons.entries.items()))
        width = its_prototypes.centres.shape[1] // len(any_key.streams)
        self._used = np.zeros((len(topics), filled.max(), len(lessons.views)), bool)
        self._centres, spreads = np.zeros((2, *self._used.shape, width), np.float32)
        for key, place in places.items():
            self._centres[place] = lessons.entries[key].centres.reshape(-1, len(key.streams), width)
            spreads[place] = lessons.entries[key].spreads.reshape(-1, len(key.streams), width)
            self._used[place] = True
        self._variances = np.square(spreads) + slack(self._centres)

    def batches(self, windows: int) -> Iterator[slice]:
        size = 1 + _VALUES_AT_ONCE // self._centres.size
        return (slice(low, low + size) for low in range(0, windows, size))

    def nearest(self, descriptors: Array, present: Mask) -> Nearest:
        """`descriptors` is [N, streams, width]."""
        shared = self._used & present[:, None, None]
        by_stream = squared_gaps(descriptors[:, None, None], self._centres, self._variances).mean(axis=-1)
        counts = shared @ self._in_view
        by_view = np.where(counts, (by_stream * shared) @ self._in_view / np.maximum(counts, 1), np.inf)

        worn = counts.any(axis=2)
        distance = np.where(worn, by_view.min(axis=2), 0).sum(axis=2) / np.maximum(worn.sum(axis=2), 1)
        slots = by_view.argmin(axis=2)[..., self._view_of]
        chosen = np.arange(len(self.labels))[:, None], slots, np.arange(len(self._view_of))
        streams = self._used[chosen] & present[:, None]
        return Nearest(self._centres[chosen], self._variances[chosen], streams, distance.astype(np.float32))
