"""Learning for `aroma`: activities and routines under one loss, on runs of consecutive windows."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edge_mtmvis.errors import InputError
from edge_mtmvis.networks.aroma import LAYERS, WIDTH, Aroma
from edge_mtmvis.networks.layers import SMALLEST_INT8
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.recordings.dataset import Dataset
from edge_mtmvis.runtime.labels import UNKNOWN
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.augment import drop_streams, turn
from edge_mtmvis.training.calibrate import AFTER_TRAINING, calibrate, junk
from edge_mtmvis.training.examples import Examples, describe, rescale
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import Recipe, descend, junk_loss, reproducibly

LENGTH = 24
"""Windows in a training sequence: 30 s at the default window."""
_LANES = 16
_TURN_DEGREES = 10.0
_SAMPLED = 3000
_REMEMBERING = 2.0
"""The forget gates' first bias."""


def runs(dataset: Dataset) -> list[NDArray[np.intp]]:
    """The positions of each stretch of consecutive windows. A device's state starts afresh at each."""
    order = np.lexsort((dataset.index, dataset.recording))
    breaks = (np.diff(dataset.recording[order]) != 0) | (np.diff(dataset.index[order]) != 1)
    return np.split(order, breaks.nonzero()[0] + 1)


def _sequences(dataset: Dataset, steps: int) -> Iterator[tuple[NDArray[np.intp], Tensor]]:
    """Positions [LENGTH, lanes] around windows that have a routine or a label, and which of them are real."""
    order, sizes = np.concatenate(found := runs(dataset)), [len(run) for run in found]
    stop = np.repeat(np.cumsum(sizes), sizes)
    first = stop - np.repeat(sizes, sizes)
    routine, label = dataset.routine[order], dataset.label[order]
    chance = ((routine != UNLABELLED) | (label != UNLABELLED)) / np.sqrt(
        np.bincount(routine + 1)[routine + 1]
    )
    edges = chance.cumsum()
    for _ in range(steps):
        anchor = edges[:-1].searchsorted(torch.rand(_LANES).numpy() * edges[-1], "right")
        start = np.minimum(anchor - torch.randint(LENGTH, (_LANES,)).numpy(), stop[anchor] - LENGTH)
        places = np.maximum(start, first[anchor]) + np.arange(LENGTH)[:, None]
        yield order[np.minimum(places, stop[anchor] - 1)], torch.from_numpy(places < stop[anchor])


def _entropy(logits: Tensor, truth: NDArray[np.int64], weight: Tensor, smoothing: float) -> Tensor:
    """The weighted mean over the windows that have a truth."""
    codes = torch.from_numpy(truth)
    each = functional.cross_entropy(
        logits, codes, ignore_index=UNLABELLED, label_smoothing=smoothing, reduction="none"
    )
    weight = weight.flatten() * (codes != UNLABELLED)
    return (each * weight).sum() / weight.sum().clamp_min(1)


def _losses(
    network: Aroma, dataset: Dataset, recipe: Recipe, free_views: Collection[str], litter: Tensor | None
) -> Iterator[Tensor]:
    """With no `litter`, the junk for the unknown score, the activities are left out of the loss."""
    views, state = torch.tensor(dataset.layout.network_views), [torch.zeros(_LANES, WIDTH)] * 2 * LAYERS
    patience = torch.linspace(0.2, 1, LENGTH)[:, None]  # Early windows have seen little of the routine.
    for rows, real in _sequences(dataset, recipe.steps):
        batch = dataset.select(rows.ravel())
        windows = turn(torch.from_numpy(batch.windows()), dataset.layout, _TURN_DEGREES, free_views)
        worn = drop_streams(torch.ones(_LANES, len(views)), views, recipe.view_dropout, 0).repeat(LENGTH, 1)
        present = torch.from_numpy(batch.present).float()
        present = torch.where((present * worn).any(1, keepdim=True), present * worn, present)
        embedding = network.embed(network.alignment.standardise(windows), present)
        # Half the lanes go on from the last sequence's state, as a device does when the routine changes.
        goes_on, logits = torch.rand(_LANES, 1) < 0.5, []
        state = [part.detach() * goes_on for part in state]
        for features in functional.dropout(embedding, 0.1).reshape(LENGTH, _LANES, WIDTH):
            answer, state = network.step(features, state)
            logits.append(answer)
        loss = _entropy(torch.cat(logits), batch.routine, real * patience, recipe.label_smoothing)
        if litter is not None:
            loss += _entropy(network.activity(embedding[:, 0, 0]), batch.label, real, recipe.label_smoothing)
            loss += junk_loss(network, litter, present, embedding[torch.randperm(len(embedding))[:128]]) / 3
        yield loss


@torch.no_grad()
def _round_as_int8(network: Aroma) -> None:
    """There is no memory to check an int8 file on, so the weights are made ones that it holds exactly."""
    for name, weight in network.named_parameters():
        if weight.numel() >= SMALLEST_INT8:
            by_column = name == "stem" or name.startswith("blocks")
            step = weight.abs().amax(0 if by_column else 1, keepdim=True) / 127
            weight.copy_((weight / step).round() * step)
        else:
            weight.copy_(weight.half())


def fit_routines(
    dataset: Dataset,
    seed: int = 0,
    free_views: Collection[str] = (),
    steps: int | None = None,
    progress: Progress = silent,
    joint: bool = True,
) -> Learner[Aroma]:
    """Train on all of a dataset's windows, labelled or not. Benchmarks turn off `joint`."""
    if (dataset.routine == UNLABELLED).all():
        raise InputError(
            "`aroma` learns routines, and no routine lasts a whole window of the training data. "
            "Name each row's in a `routine` column, or use --network compact."
        )
    labelled = dataset.compacted()
    labels = labelled.labels or (UNKNOWN,)
    label = np.full(len(dataset), UNLABELLED)
    label[dataset.label != UNLABELLED] = labelled.label
    dataset = replace(dataset, labels=labelled.labels, label=label)
    recipe = Recipe(steps or min(max(len(dataset) // 10, 300), 2000), learning_rate=5e-3, weight_decay=0.1)
    with reproducibly(seed), progress("Training", recipe.steps) as advance:
        network = Aroma(dataset.layout, len(labels), len(dataset.routines))
        for cell in network.cells:
            cell.get_parameter("bias").data[:WIDTH] = _REMEMBERING

        def some(windows: Dataset) -> Examples:
            return describe(windows.select(slice(None, None, 1 + len(windows) // _SAMPLED)), network.features)

        rescale(network, sample := some(dataset))
        litter = network.alignment.standardise(junk(network, sample)) if joint and len(labelled) else None
        descend(network, _losses(network, dataset, recipe, free_views, litter), recipe, lambda _: advance())
        _round_as_int8(network)
        if len(labelled):
            calibrate(network, some(labelled), AFTER_TRAINING)
    memory = Memory(dataset.layout.network_views)
    return Learner(network, labels, (), {}, memory, len(labels), routines=dataset.routines)


@torch.no_grad()
@reproducibly(0)  # For its one thread: a second only slows such small steps.
def routine_probabilities(network: Aroma, dataset: Dataset) -> NDArray[np.float32]:
    """Each window's routines, as a device would have them on reaching it."""
    standardise, batches = network.alignment.standardise, dataset.batches(256)
    embedding = torch.cat(
        [
            network.embed(standardise(torch.from_numpy(b.windows())), torch.tensor(b.present).float())
            for b in batches
        ]
    )
    lanes = sorted(runs(dataset), key=len, reverse=True)
    answers = np.empty((len(dataset), len(network.routine.bias)), np.float32)
    state = [torch.zeros(len(lanes), WIDTH)] * 2 * LAYERS
    for step in range(len(lanes[0])):
        lanes = [lane for lane in lanes if len(lane) > step]
        rows = [lane[step] for lane in lanes]
        logits, state = network.step(embedding[rows, 0, 0], [part[: len(rows)] for part in state])
        answers[rows] = logits.softmax(-1).numpy()
    return answers
