"""Adjustable fuzzy c-means with adaptive skipping. docs/papers.md lists the departures."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
FUZZIFIER = 1.15
"""With hundreds of dimensions, the customary 2 pulls every centre to the overall mean."""
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-3
_DRAINED = 30
_MERGE_BELOW = 0.5
"""Of the error that causes a split. The band between the two keeps a cluster from flapping."""


class Clusters(NamedTuple):
    """`centres` [clusters, dimensions], and `memberships` [points, clusters], whose rows sum to 1."""

    centres: Array
    memberships: Array


def _squared_lengths(points: Array) -> Array:
    lengths: Array = np.einsum("ij,ij->i", points, points)
    return lengths


def _squared_distances(points: Array, centres: Array, lengths: Array | None = None) -> Array:
    """As [points, centres], laid out centre by centre, since NumPy is slow along a short last axis."""
    distances: Array = np.ascontiguousarray((points @ (-2 * centres).T).T)
    distances += _squared_lengths(points) if lengths is None else lengths
    distances += _squared_lengths(centres)[:, None]
    return np.maximum(distances, 1e-6, out=distances).T


def _memberships(distances: Array, fuzzifier: float) -> tuple[Array, Array]:
    """The memberships, and their powers by the fuzzifier."""
    # Relative to the nearest centre, the power cannot overflow.
    ratios = np.maximum(distances.min(axis=1, keepdims=True) / distances, 1e-2 ** (5 * fuzzifier - 5))
    memberships = np.exp(np.log(ratios) / (fuzzifier - 1))
    totals = memberships.sum(axis=1, keepdims=True)
    memberships /= totals
    return memberships, memberships * ratios * np.exp(np.log(totals) * (1 - fuzzifier))


def fuzzy_c_means(
    points: Array, weights: Array, centres: Array, fuzzifier: float = FUZZIFIER, skipping: bool = True
) -> Clusters:
    """Move `centres` until they settle.

    With `skipping`, a point that has stayed in its cluster n times running keeps its memberships for
    the next n iterations. It then costs nothing, since the centres' sums change only by the others.
    """
    lengths = _squared_lengths(points)
    pull = _memberships(_squared_distances(points, centres, lengths), fuzzifier)[1] * weights[:, None]
    sums, home = pull.T @ points, pull.argmax(axis=1)
    streak, due = np.zeros((2, len(points)), np.int64)
    mean = np.full(len(points), 1 / len(points), np.float32) @ points
    settled = _TOLERANCE * max(float(lengths.mean() - mean @ mean), 0)
    mass = largest = pull.sum(axis=0)
    for iteration in range(_MAX_ITERATIONS):
        previous, centres = centres, sums / mass[:, None]
        if _squared_lengths(centres - previous).max() <= settled:
            break
        found = (due <= iteration).nonzero()[0]
        active = slice(None) if len(found) == len(points) else found
        some = points[active]
        new = _memberships(_squared_distances(some, centres, lengths[active]), fuzzifier)[1]
        new *= weights[active, None]
        sums += (new - pull[active]).T @ some
        pull[active] = new
        mass = pull.sum(axis=0)
        if (
            (largest := np.maximum(largest, mass)) > _DRAINED * mass
        ).any():  # Rounding would be all it has left.
            sums, largest = pull.T @ points, mass
        if skipping:
            now = new.argmax(axis=1)
            streak[active] = np.where(now == home[active], streak[active] + 1, 0)
            home[active], due[active] = now, iteration + 1 + streak[active]
    return Clusters(centres, _memberships(_squared_distances(points, centres, lengths), fuzzifier)[0])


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
