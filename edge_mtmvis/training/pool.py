"""The pool: the examples that a first fit draws its batches from."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor, nn

from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.augment import remountings, turn
from edge_mtmvis.training.examples import Examples, describe

_POOL_WINDOWS = 30_000
_POOL_VALUES = 32_000_000
"""128 MB, however many streams there are."""
_COPIES = 10
TURN_DEGREES = 10.0
"""About how far a strap or a pocket lets a device turn round each axis."""


def draw_pool(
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
        return turn(windows * flips[which], dataset.layout, TURN_DEGREES, free_views)

    return describe(dataset.select(chosen), features, augment)
