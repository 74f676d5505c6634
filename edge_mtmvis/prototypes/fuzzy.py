"""Adjustable fuzzy c-means with adaptive skipping. docs/papers.md lists the departures."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
FUZZIFIER = 1.15
"""With hundreds of dimensions, the customary 2 pulls every centre to the overall mean."""
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-3
_MERGE_BELOW = 0.5
"""Of the error that causes a split. The band between the two keeps a cluster from flapping."""


class Clusters(NamedTuple):
    """`centres` [clusters, dimensions], and `memberships` [points, clusters], whose rows sum to 1."""

    centres: Array
    memberships: Array


def _squared_distances(points: Array, centres: Array) -> Array:
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", centres, centres)
    distances: Array = np.maximum(lengths - 2 * (points @ centres.T), 1e-6)
    return distances


def _memberships(distances: Array, fuzzifier: float) -> Array:
    # Relative to the nearest centre, the power cannot overflow.
    closeness = np.maximum(distances.min(axis=1, keepdims=True) / distances, 1e-2 ** (5 * fuzzifier - 5))
    closeness **= 1 / (fuzzifier - 1)
    memberships: Array = closeness / closeness.sum(axis=1, keepdims=True)
    return memberships


def fuzzy_c_means(
    points: Array, weights: Array, centres: Array, fuzzifier: float = FUZZIFIER, skipping: bool = True
) -> Clusters:
    """Move `centres` until they settle.

    With `skipping`, a point that has stayed in its cluster n times running keeps its memberships for
    the next n iterations.
    """
    memberships = _memberships(_squared_distances(points, centres), fuzzifier)
    home = memberships.argmax(axis=1)
    streak, due = np.zeros((2, len(points)), np.int64)
    settled = _TOLERANCE * float(points.var(axis=0).sum())
    for iteration in range(_MAX_ITERATIONS):
        pull = memberships**fuzzifier * weights[:, None]
        previous, centres = centres, (pull.T @ points) / pull.sum(axis=0)[:, None]
        if np.square(centres - previous).sum(axis=1).max() <= settled:
            break
        active = (due <= iteration).nonzero()[0]
        memberships[active] = _memberships(_squared_distances(points[active], centres), fuzzifier)
        if skipping:
            now = memberships[active].argmax(axis=1)
            streak[active] = np.where(now == home[active], streak[active] + 1, 0)
            home[active], due[active] = now, iteration + 1 + streak[active]
    return Clusters(centres, _memberships(_squared_distances(points, centres), fuzzifier))


def reconstruction_errors(points: Array, weights: Array, clusters: Clusters) -> tuple[Array, Array]:
    """Each cluster's mean squared error for a dimension, when points are rebuilt from the centres
    (equations 1 and 2), and each cluster's mass."""
    pull = clusters.memberships**FUZZIFIER
    rebuilt = pull @ clusters.centres / pull.sum(axis=1, keepdims=True)
    mass = weights @ clusters.memberships
    return (weights * np.square(points - rebuilt).mean(axis=1)) @ clusters.memberships / mass, mass


def _split(points: Array, weights: Array, clusters: Clusters, which: NDArray[np.intp]) -> Array:
    """Part each of those centres in two, along the line to its worst-served point."""
    centres = clusters.centres.copy()
    blame = _squared_distances(points, centres[which]) * clusters.memberships[:, which] * weights[:, None]
    step = 0.1 * (points[blame.argmax(axis=0)] - centres[which])
    centres[which] -= step
    return np.concatenate([centres, centres[which] + 2 * step])


def _merge(centres: Array, mass: Array, tolerable: float) -> Array | None:
    """Join the two neighbours that add least error, if that is `tolerable` for each unit of mass."""
    joint = mass[:, None] + mass
    added = _squared_distances(centres, centres) * np.outer(mass, mass) / joint
    np.fill_diagonal(added, np.inf)
    a, b = np.unravel_index(added.argmin(), added.shape)
    if not added[a, b] / joint[a, b] / centres.shape[1] < tolerable:
        return None
    merged = (mass[a] * centres[a] + mass[b] * centres[b]) / joint[a, b]
    return np.concatenate([np.delete(centres, [a, b], axis=0), merged[None]])


def adjust(points: Array, weights: Array, centres: Array, limit: int, threshold: float) -> Clusters:
    """Cluster from `centres`, splitting while a cluster's error is over `threshold`, up to `limit`.

    Neighbours that one centre would serve are merged. At the limit, the closest two are merged to make
    room for a split, so the prototypes can follow data that changes.
    """
    clusters = fuzzy_c_means(points, weights, centres)
    errors, mass = reconstruction_errors(points, weights, clusters)
    while len(mass) > 1:
        crowded = len(mass) >= limit and errors.max() > threshold
        merged = _merge(
            clusters.centres, mass, np.inf if crowded else _MERGE_BELOW * threshold - errors.max()
        )
        if merged is None:
            break
        clusters = fuzzy_c_means(points, weights, merged)
        errors, mass = reconstruction_errors(points, weights, clusters)
    while len(mass) < limit and errors.max() > threshold:
        worst = np.argsort(-errors * mass, kind="stable")
        which = worst[errors[worst] > threshold][: limit - len(mass)]
        clusters = fuzzy_c_means(points, weights, _split(points, weights, clusters, which))
        errors, mass = reconstruction_errors(points, weights, clusters)
    return clusters
