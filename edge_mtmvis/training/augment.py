"""Ways in which the same activity may look different on another day or another person."""

import math
from collections.abc import Collection

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edge_mtmvis.networks.base import Base
from edge_mtmvis.networks.descriptors.base import NOT_VECTORS
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.training.examples import Examples

_HALF_TURNS = torch.tensor([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
_CLEARLY_BETTER = 0.5
_REMOUNTED = 0.8
_BORROWED = 0.4
_CUT_DOWN = 0.15


def rotations(quaternions: Tensor) -> Tensor:
    """Quaternions [..., 4] of any length to rotation matrices [..., 3, 3]."""
    w, x, y, z = functional.normalize(quaternions, dim=-1).unbind(-1)
    half = [
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ]
    return 2 * torch.stack([torch.stack(row, dim=-1) for row in half], dim=-2)


def random_turns(count: int, layout: Layout, degrees: float, free: Collection[str] = ()) -> Tensor:
    """Rotations [count, streams, 3, 3]: each device about `degrees` round each axis, or any way if `free`."""
    quaternions = torch.randn(count, len(layout.views), 4)
    worn = [index for index, view in enumerate(layout.views) if view not in free]
    quaternions[:, worn, 0] = 2 / math.radians(max(degrees, 1e-6))
    matrices = rotations(quaternions)[:, [layout.views.index(s.view) for s in layout.streams]]
    matrices[:, [i for i, s in enumerate(layout.streams) if s.sensor in NOT_VECTORS]] = torch.eye(3)
    return matrices


def turn(windows: Tensor, layout: Layout, degrees: float, free: Collection[str] = ()) -> Tensor:
    return random_turns(len(windows), layout, degrees, free) @ windows


def turned_copies(network: Base, examples: Examples, weights: Tensor, count: int) -> Examples:
    """Some of the examples, drawn by weight, with every device turned any way."""
    assert network.descriptors, "Only descriptors can be turned after the fact."
    some, layout = examples.select(torch.multinomial(weights, count, replacement=True)), network.layout
    turns = random_turns(count, layout, 0, layout.views)
    return some._replace(features=network.descriptors.turned(some.features, turns))


def remountings(dataset: Dataset, rows: NDArray[np.int64]) -> Tensor:
    """Signs [rows, streams, 3, 1] that turn devices over, to be worn as in another bout of the activity.

    A phone goes into a pocket either way up, and a watch onto either wrist. Of the half turns about
    each axis, this picks the one that best matches the other bout's gravity. Where everybody wears a
    device alike, nothing changes, so its orientation stays as informative as it really is.
    """
    streams, bouts = dataset.layout.streams, dataset.bouts()
    means = np.stack([dataset.select(b[:: 1 + len(b) // 16]).windows().mean(axis=(0, 3)) for b in bouts])
    gravity = functional.normalize(torch.from_numpy(means), dim=-1)
    own = np.empty(len(dataset), np.int64)
    for number, bout in enumerate(bouts):
        own[bout] = number
    by_label, label = np.argsort(dataset.label, kind="stable"), dataset.label[rows]
    counts = np.bincount(dataset.label)
    pick = counts.cumsum()[label] - 1 - (torch.rand(len(rows)).numpy() * counts[label]).astype(np.int64)
    fits = (gravity[own[rows]] * gravity[own[by_label[pick]]]) @ _HALF_TURNS.T
    fits[..., 0] += _CLEARLY_BETTER
    best = _HALF_TURNS[fits.argmax(dim=-1) * (torch.rand(len(rows), 1) < _REMOUNTED)]
    signs = torch.ones_like(best)
    accelerometers = {s.view: index for index, s in enumerate(streams) if s.sensor == "acc"}
    for index, stream in enumerate(streams):
        if stream.view in accelerometers and stream.sensor not in NOT_VECTORS:
            signs[:, index] = best[:, accelerometers[stream.view]]
    return signs[..., None]


def personal_habits(standard: Tensor, present: Tensor, label: Tensor, task: Tensor) -> Tensor:
    """How each person's way of each activity differs from the average, as [habits, streams, ...].

    Adding one to another person's window makes a person whom the data lacks.
    """
    tasks = int(task.max()) + 1
    pairs, pair = (label * tasks + task).unique(return_inverse=True)
    activity = pairs // tasks

    def means(values: Tensor, weight: Tensor, group: Tensor) -> tuple[Tensor, Tensor]:
        size = int(group.max()) + 1
        total = torch.zeros(size, *values.shape[1:]).index_add_(0, group, values * weight)
        count = torch.zeros(size, *weight.shape[1:]).index_add_(0, group, weight)
        return total / count.clamp_min(1), count.clamp_max(1)

    own, seen = means(standard, present[:, :, None, None], pair)
    average, _ = means(own, seen, activity)
    return (own - average[activity]) * seen


def even_out_views(examples: Examples, views: Tensor) -> Examples:
    """Keep the network from telling activities apart by which views are present.

    If somebody taught with only some views, some of all the examples are cut down to such views. And an
    activity that no example shows in some view sometimes borrows that view from any other example, so
    it is still recognised when that device is worn.
    """
    features, present, label, task = examples

    def lacking(group: Tensor) -> Tensor:
        """[groups, streams]: whether no example of the group has the stream's view."""
        by_stream = torch.zeros(int(group.max()) + 1, len(views)).index_add_(0, group, present)
        return by_stream @ (views[:, None] == views).float() == 0

    partial = lacking((task * (int(label.max()) + 1) + label).unique(return_inverse=True)[1])
    partial = partial[partial.any(dim=1)]
    if not len(partial):
        return examples
    count = examples.size
    donor, borrows = torch.randperm(count), lacking(label)[label] & (torch.rand(count, 1) < _BORROWED)
    features = torch.where(borrows[:, :, None, None], features[donor], features)
    present = torch.where(borrows, present[donor], present)
    cut = present * ~partial[torch.randint(len(partial), (count,))]
    present = torch.where(cut.any(dim=1, keepdim=True) & (torch.rand(count, 1) < _CUT_DOWN), cut, present)
    return Examples(features, present, label, task)


def drop_streams(present: Tensor, views: Tensor, view_chance: float, stream_chance: float) -> Tensor:
    """Hide whole views and single streams at random, but never all that a window has."""
    keep = (torch.rand(len(present), int(views.max()) + 1) >= view_chance)[:, views]
    kept = present * (keep & (torch.rand_like(present) >= stream_chance))
    return torch.where(kept.any(dim=1, keepdim=True), kept, present)
