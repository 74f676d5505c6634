"""The first fit: labelled windows to a learner."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import Kind, Network
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.recordings.dataset import Dataset
from edge_mtmvis.training.augment import remountings, turn
from edge_mtmvis.training.calibrate import AFTER_TRAINING, calibrate, junk
from edge_mtmvis.training.examples import Examples, describe, statistics
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import Recipe, optimise, reproducibly
from edge_mtmvis.training.rehearsal import remember

_POOL_WINDOWS = 30_000
_POOL_VALUES = 32_000_000
_COPIES = 10
_TURN_DEGREES = 10.0
_SPREAD_FLOOR = 1e-3


def default_steps(windows: int) -> int:
    return min(max(windows // 4, 300), 2000)


def rescale(network: Network, examples: Examples) -> None:
    """Set the network's standardisation from examples.

    The values are rounded to fp16, so that files of every precision standardise alike.
    """
    alignment = network.alignment
    mean, spread = statistics(examples, alignment.centre)
    if network.kind == "paper":
        # With no memory to measure them again, the scales must also suit activities yet to come.
        size = (mean.square() + spread.square()).mean(dim=1, keepdim=True).sqrt()
        mean, spread = torch.zeros_like(mean), size.clamp_min(1).expand_as(spread)
    alignment.centre[:] = mean.clamp(-6e4, 6e4).half()
    alignment.inverse_scale[:] = (1 / (spread + _SPREAD_FLOOR)).clamp_min(1e-6).half()


def _pool(dataset: Dataset, features: nn.Module, free_views: Collection[str]) -> Examples:
    """Turned copies of the windows, as many as a fixed budget allows, with rare activities favoured."""
    values = features(torch.zeros(1, *dataset.signal.shape[1:])).numel()
    size = min(_POOL_WINDOWS, _POOL_VALUES // values, _COPIES * len(dataset))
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
) -> Learner:
    """Train a network for the activities and the people that the selected windows have."""
    dataset = dataset.compacted()
    labels = dataset.labels
    recipe = Recipe(steps or default_steps(len(dataset)))
    if kind == "paper":
        recipe = replace(recipe, batch=32, noise=0.02, habits=0, weight_decay=0.02)
    with reproducibly(seed), progress("Training", recipe.steps) as advance:
        network = Network(kind, dataset.layout, len(labels), len(dataset.subjects), shape)
        pool = _pool(dataset, network.features, free_views)
        rescale(network, pool)
        if len(labels) > 1:
            optimise(network, pool, torch.ones(pool.size), recipe, lambda _: advance(), junk(network, pool))
        calibrate(network, pool, AFTER_TRAINING)
        general = pool.as_general()
        memory = remember(Memory(dataset.layout.network_views), network, labels, general)
        fisher = measure_fisher(network, general)
    return Learner(network, labels, dataset.subjects, fisher, memory, len(labels))
