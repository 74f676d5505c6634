"""The first fit: labelled windows to a learner."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from edge_mtmvis.networks.base import Kind
from edge_mtmvis.networks.descriptors import Descriptors
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import Network
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.recordings.dataset import Dataset
from edge_mtmvis.training.augment import remountings, turn
from edge_mtmvis.training.calibrate import AFTER_TRAINING, calibrate, junk
from edge_mtmvis.training.examples import Examples, describe, rescale
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import Recipe, optimise, reproducibly
from edge_mtmvis.training.patterns import fit_patterns
from edge_mtmvis.training.rehearsal import remember
from edge_mtmvis.training.routines import fit_routines

_POOL_WINDOWS = 30_000
_POOL_VALUES = 32_000_000
_COPIES = 10
_POOL_A_STEP, _SMALLEST_POOL = 64, 3000
"""A short training would never draw most of a larger pool."""
_TURN_DEGREES = 10.0


def default_steps(windows: int) -> int:
    return min(max(windows // 4, 300), 2000)


def _pool(
    dataset: Dataset, features: nn.Module, free_views: Collection[str], most: int = _POOL_WINDOWS
) -> Examples:
    """Turned copies of the windows, as many as a fixed budget allows, with rare activities favoured."""
    values = features(torch.zeros(1, *dataset.signal.shape[1:])).numel()
    size = min(most, _POOL_WINDOWS, _POOL_VALUES // values, _COPIES * len(dataset))
    shares = np.sqrt(np.bincount(dataset.label))
    rows = []
    for label in shares.nonzero()[0]:
        members = np.flatnonzero(dataset.label == label)
        shuffled = members[torch.randperm(len(members)).numpy()]
        rows.append(np.resize(shuffled, int(np.ceil(size * shares[label] / shares.sum()))))

    chosen = np.concatenate(rows)
    flips = remountings(dataset, chosen)

    def augment(windows: Tensor, which: slice) -> Tensor:
        return turn(windows * flips[which], dataset.layout, _TURN_DEGREES, free_views)

    return describe(dataset.select(chosen), features, augment)


def fit(
    dataset: Dataset,
    kind: Kind = "compact",
    seed: int = 0,
    free_views: Collection[str] = (),
    steps: int | None = None,
    progress: Progress = silent,
    shape: Shape = Shape(),  # noqa: B008
) -> Learner[Any]:
    """Train a network for the activities and the people that the selected windows have."""
    if kind == "aroma":
        return fit_routines(dataset, seed, free_views, steps, progress)
    dataset = dataset.compacted()
    labels = dataset.labels
    if kind == "fcm-pnn":
        with reproducibly(seed), progress("Clustering", None):
            return fit_patterns(
                dataset.layout, labels, _pool(dataset, Descriptors(dataset.layout), free_views)
            )
    recipe = Recipe(steps or default_steps(len(dataset)))
    if kind == "paper":
        recipe = replace(recipe, batch=32, noise=0.02, habits=0, weight_decay=0.02)
    with reproducibly(seed), progress("Training", recipe.steps) as advance:
        network = Network(kind, dataset.layout, len(labels), len(dataset.subjects), shape)
        pool = _pool(dataset, network.features, free_views, max(_POOL_A_STEP * recipe.steps, _SMALLEST_POOL))
        rescale(network, pool)
        if len(labels) > 1:
            optimise(network, pool, torch.ones(pool.size), recipe, lambda _: advance(), junk(network, pool))
        calibrate(network, pool, AFTER_TRAINING)
        general = pool.as_general()
        memory = remember(Memory(dataset.layout.network_views), network, labels, general)
        fisher = measure_fisher(network, general)
    return Learner(network, labels, dataset.subjects, fisher, memory, len(labels))
