"""The pool: the examples that a first fit draws its batches from."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.augment import remountings, turn
from edge_mtmvis.training.examples import Examples, describe

_POOL_WINDOWS = 30_000
_POOL_VALUES = 32_000_000
"""128 MB, however many streams there are."""
_COPIES = 10
_BACKGROUND_AMONG_EVENTS = 0.6
"""Of the events' shares and its own. Nearly all of a day is no event, and each slip there is a false one."""
TURN_DEGREES = 10.0
"""About how far a strap or a pocket lets a device turn round each axis."""


def pool_size(steps: int) -> int:
    """A short training would never draw most of a larger pool."""
    return max(64 * steps, 3000)


def pool_rows(dataset: Dataset, features: nn.Module, most: int = _POOL_WINDOWS) -> NDArray[np.intp]:
    """Positions of labelled windows, as many as a fixed budget allows, with rare activities favoured."""
    values = features(torch.zeros(1, *dataset.signal.shape[1:])).numel()
    counts = np.bincount(dataset.label[dataset.label != UNLABELLED])
    size = min(most, _POOL_WINDOWS, _POOL_VALUES // values, _COPIES * counts.sum())
    shares = np.sqrt(counts)
    if dataset.events and UNKNOWN in dataset.labels[: len(counts)]:
        background = dataset.labels.index(UNKNOWN)
        rivals = np.isin(dataset.labels[: len(counts)], [*dataset.events.lengths_s, UNKNOWN])
        shares[background] = max(shares[background], _BACKGROUND_AMONG_EVENTS * shares[rivals].sum())
    rows = []
    for label in shares.nonzero()[0]:
        members = np.flatnonzero(dataset.label == label)
        shuffled = members[torch.randperm(len(members)).numpy()]
        rows.append(np.resize(shuffled, int(np.ceil(size * shares[label] / shares.sum()))))
    return np.concatenate(rows)


def as_worn(
    dataset: Dataset, rows: NDArray[np.intp], features: nn.Module, free_views: Collection[str]
) -> Examples:
    """Those windows, each turned a little, and turned over where people wear the device either way up."""
    labelled = dataset.label != UNLABELLED
    flips = remountings(dataset.select(labelled), (labelled.cumsum() - 1)[rows])

    def augment(windows: Tensor, which: slice) -> Tensor:
        return turn(windows * flips[which], dataset.layout, TURN_DEGREES, free_views)

    return describe(dataset.select(rows), features, augment)


def without_acc(dataset: Dataset, rows: NDArray[np.intp], features: nn.Module) -> Examples:
    """Those windows, with some accelerometers absent. Other streams' descriptors depend on the direction of
    gravity, so hiding `acc` after they are computed would not teach what a device then gets."""
    some, layout = dataset.select(rows), dataset.layout
    is_acc = np.array([stream.sensor == "acc" for stream in layout.streams])
    lost = is_acc & (torch.rand(len(rows), len(is_acc)) < torch.rand(len(rows), 1) + 0.3).numpy()
    rest = some.present & ~lost
    return describe(
        replace(some, present=np.where(rest.any(axis=1, keepdims=True), rest, some.present)), features
    )
