"""A bounded summary of what was taught, to rehearse from. It holds no window and no motion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.prototypes.fuzzy import Array, adjust

MAX_PROTOTYPES = 12
"""For one owner, activity and view."""
WINDOWS_A_PROTOTYPE = 4
MAX_MASS = 400.0
"""What earlier windows count for at most, so that a new stage always has a say."""
_SPLIT_ERROR = 0.03
_POOLED_SPREAD_MASS = 3.0
_MAX_POINTS = 600


Topic = tuple[int, str]
"""An owner and an activity."""


class Key(NamedTuple):
    """`owner` is a task, and `streams` are those of one view that were present together."""

    owner: int
    label: str
    streams: tuple[int, ...]


class Prototypes(NamedTuple):
    """`centres` and `spreads` are [prototypes, descriptors]; `mass` counts the windows of each."""

    centres: Array
    spreads: Array
    mass: Array

    def mean(self) -> Array:
        mean: Array = self.mass @ self.centres / self.mass.sum()
        return mean

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        # A spread that few windows measured leans on the others'.
        variances, mass = np.square(self.spreads), self.mass[:, None]
        pooled = self.mass @ variances / self.mass.sum()
        spreads = np.sqrt((mass * variances + _POOLED_SPREAD_MASS * pooled) / (mass + _POOLED_SPREAD_MASS))
        edges = self.mass.cumsum()
        which = edges[:-1].searchsorted(rng.random(count) * edges[-1])
        noise = rng.standard_normal((count, self.centres.shape[1]), np.float32)
        samples: Array = self.centres[which] + spreads[which] * noise
        return samples


def _summarise(points: Array, scale: Array, old: Prototypes | None, grain: int) -> Prototypes:
    """Fold `points` into `old`, whose prototypes take part as heavy points with spreads of their own."""
    points = points[:: 1 + len(points) // _MAX_POINTS]
    weights = np.full(len(points), min(MAX_MASS / len(points), 1), np.float32)
    variances = np.zeros_like(points)
    if old is not None:
        weights = np.concatenate([old.mass * min(MAX_MASS / old.mass.sum(), 1), weights])
        variances = np.concatenate([np.square(old.spreads), variances])
        points = np.concatenate([old.centres, points])
    # Distances are taken as the network sees the descriptors: standardised and clipped.
    seen = np.clip((points - weights @ points / weights.sum()) / scale, -5, 5)
    start = seen.mean(axis=0, keepdims=True) if old is None else seen[: len(old.mass)]
    limit = int(np.clip(weights.sum() // grain, 1, MAX_PROTOTYPES))
    share = adjust(seen, weights, start, limit, _SPLIT_ERROR).memberships * weights[:, None]
    share = share[:, share.sum(axis=0) > 0.1].astype(np.float64)
    mass = share.sum(axis=0)
    centres = share.T @ points / mass[:, None]
    squares = share.T @ (np.square(points, dtype=np.float64) + variances) / mass[:, None]
    spreads = np.sqrt(np.maximum(squares - np.square(centres), 0))
    return Prototypes(*(array.astype(np.float32) for array in (centres, spreads, mass)))


@dataclass(frozen=True)
class Memory:
    """Prototypes for each owner, activity and view. `views` gives each stream's view.

    Views are kept apart, so a stage may have any subset of them. A memory is never changed in place.
    """

    views: tuple[int, ...]
    entries: Mapping[Key, Prototypes] = field(default_factory=dict)

    def absorb(
        self,
        owner: int,
        label: str,
        descriptors: Array,
        present: NDArray[np.bool_],
        scale: Array,
        grain: int = WINDOWS_A_PROTOTYPE,
    ) -> "Memory":
        """Add windows of one activity: `descriptors` [N, streams, D], which vary by `scale` [streams, D].

        There is at most one prototype for every `grain` windows.
        """
        entries = dict(self.entries)
        for view in sorted(set(self.views)):
            members = np.flatnonzero(np.array(self.views) == view)
            patterns = present[:, members]
            for pattern in sorted({tuple(row) for row in patterns.tolist() if any(row)}):
                streams = members[list(pattern)]
                points = descriptors[(patterns == pattern).all(axis=1)][:, streams]
                key = Key(owner, label, tuple(streams.tolist()))
                entries[key] = _summarise(
                    points.reshape(len(points), -1), scale[streams].ravel(), entries.get(key), grain
                )
        return Memory(self.views, entries)

    def keeping(self, keys: Iterable[Key]) -> "Memory":
        return Memory(self.views, {key: self.entries[key] for key in keys})

    def topics(self) -> dict[Topic, list[Key]]:
        """The entries of each owner and activity."""
        topics: dict[Topic, list[Key]] = {}
        for key in sorted(self.entries):
            topics.setdefault((key.owner, key.label), []).append(key)
        return topics

    def masses(self) -> dict[Topic, float]:
        """How many windows each owner's activity stands for."""
        return {
            topic: max(float(self.entries[key].mass.sum()) for key in keys)
            for topic, keys in self.topics().items()
        }

    def fill(
        self, keys: Iterable[Key], descriptors: Array, present: NDArray[np.bool_], rng: np.random.Generator
    ) -> None:
        """Write made-up windows of one topic into `descriptors` [N, streams, D] and `present`."""
        by_view: dict[int, list[Key]] = {}
        for key in keys:
            by_view.setdefault(self.views[key.streams[0]], []).append(key)
        for patterns in by_view.values():
            edges = np.cumsum([0.0, *(self.entries[key].mass.sum() for key in patterns)])
            bounds = np.rint(edges / edges[-1] * len(present)).astype(int)
            for key, low, high in zip(patterns, bounds, bounds[1:], strict=False):
                samples = self.entries[key].sample(high - low, rng)
                descriptors[low:high, key.streams] = samples.reshape(
                    -1, len(key.streams), descriptors.shape[2]
                )
                present[low:high, key.streams] = True
