"""Running a dataset through a device's graph in order of time, in torch."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.networks.base import DeviceGraph
from edge_mtmvis.runtime.engines import Ports
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.spec import UNKNOWN_SCORE
from edge_mtmvis.training.optimise import reproducibly

_BATCH = 128


def _side_by_side(dataset: Dataset) -> Iterator[NDArray[np.intp]]:
    """The first window of every run, then the second, and so on. The longest runs come first in each."""
    runs = sorted(dataset.runs(), key=len, reverse=True)
    for step in range(len(runs[0])):
        while len(runs[-1]) <= step:
            runs.pop()
        yield np.array([run[step] for run in runs])


@torch.no_grad()
@reproducibly(0)  # For its one thread: a second only slows such small steps.
def run_sequence(graph: DeviceGraph, dataset: Dataset) -> Ports:
    """The heads' outputs and the unknown score, with a row for each window. Each run starts with no state."""
    any_order = np.array_split(np.arange(len(dataset)), len(dataset) // _BATCH + 1)
    answers: Ports = {}
    outputs: dict[str, torch.Tensor] = {}
    for rows in _side_by_side(dataset) if graph.state else any_order:
        batch = dataset.select(rows)
        inputs = graph.first_inputs(torch.from_numpy(batch.windows()), torch.tensor(batch.present).float())
        if outputs:
            inputs |= {name: outputs[port.source][: len(rows)] for name, port in graph.state.items()}
        outputs = graph(**inputs)
        for name in (*graph.heads.values(), UNKNOWN_SCORE):
            if name not in answers:
                answers[name] = np.empty((len(dataset), outputs[name].shape[1]), np.float32)
            answers[name][rows] = outputs[name].numpy()
    return answers
