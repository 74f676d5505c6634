"""A summary of a memory: each activity's mean and spread of the descriptors, and nothing finer.

It is small enough for a bundle. Lessons compete with it, and stages and lessons are checked against it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.memory import Key, Memory

Mask = NDArray[np.bool_]
POOLED_SHARE = 0.3
"""A few people or bouts understate how an activity varies, so this much of a variance is all activities'."""
_LEAST_VARIANCE = 1e-6
_MOST_SQUARE = 12.0
"""No one descriptor can decide a distance."""


class Moments(NamedTuple):
    """`mean` and `variance` are [streams, width]. They are zero for a stream that was not `seen`."""

    mean: Array
    variance: Array
    seen: Mask


def mean_over(values: Array, streams: Mask) -> Array:
    """The mean of `values` [..., streams, width] over the `streams` that are set, or 0 if none is."""
    total = (values.mean(axis=-1) * streams).sum(axis=-1)
    return np.asarray(total / np.maximum(streams.sum(axis=-1), 1), np.float32)


def mean_window(descriptors: Array, present: Mask) -> Array:
    """The mean of `descriptors` [N, streams, width], each stream over the windows that have it."""
    counts = np.maximum(present.sum(axis=0, dtype=np.float32), 1)
    return np.asarray((descriptors * present[..., None]).sum(axis=0) / counts[:, None])


def squared_gaps(descriptors: Array, mean: Array, variance: Array) -> Array:
    squares: Array = np.minimum(np.square(descriptors - mean) / variance, _MOST_SQUARE)
    return squares


def mixed(parts: Sequence[Moments], weights: Sequence[float] | None = None) -> Moments:
    """The moments of all the parts' windows together."""
    means, variances, seen = (np.array(column, np.float64) for column in zip(*parts, strict=True))
    shares = seen * np.array(weights or [1.0] * len(parts))[:, None]
    shares = (shares / np.maximum(shares.sum(axis=0), 1e-9))[..., None]
    mean = (shares * means).sum(axis=0)
    variance = (shares * (variances + np.square(means - mean))).sum(axis=0)
    return Moments(mean.astype(np.float32), variance.astype(np.float32), seen.sum(axis=0) > 0)


def on_all_streams(streams: Sequence[int], mean: Array, variance: Array, count: int) -> Moments:
    """From the values of some `streams`, end to end, to those of all `count`."""
    whole = np.zeros((2, count, mean.size // len(streams)), np.float32)
    whole[:, streams] = np.reshape([mean, variance], (2, len(streams), -1))
    return Moments(whole[0], whole[1], np.isin(np.arange(count), streams))


def _moments_of(memory: Memory, keys: Sequence[Key]) -> Moments:
    parts, masses = [], []
    for key in keys:
        centres, spreads, mass = memory.entries[key]
        mean = memory.entries[key].mean()
        variance = mass @ (np.square(spreads) + np.square(centres - mean)) / mass.sum()
        parts.append(on_all_streams(key.streams, mean, variance, len(memory.views)))
        masses.append(float(mass.sum()))
    return mixed(parts, masses)


@dataclass(frozen=True)
class Summary:
    """The moments of each activity, and of the background under `UNKNOWN`. It may have none."""

    moments: Mapping[str, Moments]

    @classmethod
    def of(cls, memory: Memory) -> Self:
        """Each owner of an activity counts the same."""
        by_owner: dict[str, list[Moments]] = {}
        for (_, label), keys in memory.topics().items():
            by_owner.setdefault(label, []).append(_moments_of(memory, keys))
        return cls({label: mixed(parts) for label, parts in by_owner.items()})

    def joined(self, other: "Summary") -> "Summary":
        """Where both have an activity, each counts half."""
        labels = dict.fromkeys([*self.moments, *other.moments])
        both = (self.moments, other.moments)
        return Summary({label: mixed([each[label] for each in both if label in each]) for label in labels})

    @cached_property
    def pooled_variance(self) -> Array:
        """How much each descriptor [streams, width] varies within an activity, on average."""
        activities = [found for label, found in self.moments.items() if label != UNKNOWN]
        centred = [found._replace(mean=0 * found.mean) for found in activities or self.moments.values()]
        return mixed(centred).variance + np.float32(_LEAST_VARIANCE)

    def variance(self, label: str) -> Array:
        return (1 - POOLED_SHARE) * self.moments[label].variance + POOLED_SHARE * self.pooled_variance

    def distance(self, label: str, descriptors: Array, streams: Mask) -> Array:
        """From `descriptors` [..., streams, width] to an activity. Its own windows are about 1 away."""
        mean, _, seen = self.moments[label]
        return mean_over(squared_gaps(descriptors, mean, self.variance(label)), streams & seen)
