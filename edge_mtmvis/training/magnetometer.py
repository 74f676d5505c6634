"""A magnetometer tells a network where it is as well as how it moves: steel, wiring, which way a room faces.

So `compact` keeps one only if it is asked to, or if it does better with it on people whom it has not met.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.training.examples import Examples

_HIDDEN_SHARE = 0.35
"""Of a first pass, so that the network does about as well without it as one that never had it."""


def magnetometers(layout: Layout) -> NDArray[np.bool_]:
    """The streams that could be left out. If there is nothing else, there are none."""
    found = np.array([stream.sensor == "mag" for stream in layout.streams])
    return np.asarray(found & ~found.all())


def without_magnetometers(dataset: Dataset) -> Dataset:
    streams = zip(dataset.layout.streams, magnetometers(dataset.layout), strict=True)
    return dataset.with_streams([stream for stream, left_out in streams if not left_out])


def hidden(dataset: Dataset) -> Dataset:
    """With the same layout, and magnetometers absent from every window that has something else."""
    rest = dataset.present & ~magnetometers(dataset.layout)
    return replace(dataset, present=np.where(rest.any(axis=1, keepdims=True), rest, dataset.present))


def partly_hidden(examples: Examples, layout: Layout) -> Examples:
    rest = examples.present * torch.from_numpy(~magnetometers(layout))
    chosen = (torch.rand(examples.size, 1) < _HIDDEN_SHARE) & rest.any(dim=1, keepdim=True).bool()
    return examples._replace(present=torch.where(chosen, rest, examples.present))
