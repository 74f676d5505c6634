"""Learning for `aroma`: activities and routines under one loss, on runs of consecutive windows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.networks.aroma import LAYERS, WIDTH, Aroma
from edge_mtmvis.networks.layers import SMALLEST_INT8
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.registry import DEFAULT_NETWORK
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.augment import drop_streams, turn
from edge_mtmvis.training.background import called_unknown
from edge_mtmvis.training.contract import Blueprint, FitRequest, Trainer
from edge_mtmvis.training.distances import AFTER_TRAINING, place_prototypes
from edge_mtmvis.training.examples import Examples, describe, rescale
from edge_mtmvis.training.junk import junk
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import Recipe, descend, junk_loss
from edge_mtmvis.training.pool import TURN_DEGREES

LENGTH = 24
"""Windows in a training sequence: 30 s at the default window."""
_LANES = 16
"""Sequences in a batch."""
_SAMPLED = 3000
"""Windows that the scales and the threshold are measured on."""
_REMEMBERING = 2.0
"""The forget gates' first bias, so that a fresh cell keeps most of its past."""
_DROPOUT = 0.1
_JUNK_SHARE = 1 / 3
"""Of the junk's usual weight, since here it is in every step."""


def _sequences(dataset: Dataset, steps: int) -> Iterator[tuple[NDArray[np.intp], Tensor]]:
    """For each step, positions [LENGTH, lanes] in the dataset, and which of them are real.

    Each lane lies around an anchor: a window that has a routine or a label, with rare routines favoured.
    A lane in a shorter run repeats the run's last window, and those repeats are not real.
    """
    runs = dataset.runs()
    order, sizes = np.concatenate(runs), [len(run) for run in runs]
    run_stop = np.repeat(np.cumsum(sizes), sizes)
    run_start = run_stop - np.repeat(sizes, sizes)

    routine, label = dataset.routine[order], dataset.label[order]
    routine_size = np.bincount(routine + 1)[routine + 1]
    has_truth = (routine != UNLABELLED) | (label != UNLABELLED)
    edges = (has_truth / np.sqrt(routine_size)).cumsum()
    for _ in range(steps):
        anchor = edges[:-1].searchsorted(torch.rand(_LANES).numpy() * edges[-1], "right")
        first, stop = run_start[anchor], run_stop[anchor]
        start = anchor - torch.randint(LENGTH, (_LANES,)).numpy()
        start = np.maximum(np.minimum(start, stop - LENGTH), first)
        places = start + np.arange(LENGTH)[:, None]
        yield order[np.minimum(places, stop - 1)], torch.from_numpy(places < stop)


def _entropy(logits: Tensor, truth: NDArray[np.int64], weight: Tensor, smoothing: float) -> Tensor:
    """The weighted mean over the windows that have a truth."""
    codes = torch.from_numpy(truth)
    each = functional.cross_entropy(
        logits, codes, ignore_index=UNLABELLED, label_smoothing=smoothing, reduction="none"
    )
    weight = weight.flatten() * (codes != UNLABELLED)
    return (each * weight).sum() / weight.sum().clamp_min(1)


def _shifted(batch: Dataset, real: Tensor) -> Tensor:
    """The windows, all moved by up to half a hop. Otherwise the network learns each one by heart.

    The samples come from the neighbour in the lane. A window with none, or with other streams, stays.
    """
    hop, samples = batch.layout.hop_samples, batch.layout.window_samples
    windows = torch.from_numpy(batch.windows()).unflatten(0, real.shape)
    present = torch.from_numpy(batch.present).unflatten(0, real.shape)
    joined = (real[1:] & (present[1:] == present[:-1]).all(-1))[..., None, None, None]
    earlier, later = windows[:-1], windows[1:]
    both = torch.cat([earlier, later[..., samples - hop :]], dim=-1)
    shift = int(torch.randint(-(hop // 2), hop // 2 + 1, ()))
    moved, first = (earlier, shift) if shift >= 0 else (later, hop + shift)
    moved[:] = torch.where(joined, both[..., first : first + samples], moved)
    return torch.flatten(windows, 0, 1)


def _inputs(
    batch: Dataset, real: Tensor, recipe: Recipe, free_views: Collection[str]
) -> tuple[Tensor, Tensor]:
    """Turned windows, and which streams are present. A hidden view stays hidden for its whole lane."""
    windows = turn(_shifted(batch, real), batch.layout, TURN_DEGREES, free_views)
    views = torch.tensor(batch.layout.network_views)
    worn = drop_streams(torch.ones(_LANES, len(views)), views, recipe.view_dropout, 0).repeat(LENGTH, 1)
    present = torch.from_numpy(batch.present).float()
    something_left = (present * worn).any(1, keepdim=True)
    return windows, torch.where(something_left, present * worn, present)


def _routine_logits(network: Aroma, embedding: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Half the lanes go on from the last sequence's state, as a device does when the routine changes."""
    goes_on = torch.rand(_LANES, 1) < 0.5
    state = [part.detach() * goes_on for part in state]
    logits = []
    for features in functional.dropout(embedding, _DROPOUT).reshape(LENGTH, _LANES, WIDTH):
        answer, state = network.step(features, state)
        logits.append(answer)
    return torch.cat(logits), state


def _losses(
    network: Aroma, dataset: Dataset, recipe: Recipe, free_views: Collection[str], litter: Tensor | None
) -> Iterator[Tensor]:
    """With no `litter`, the junk for the unknown score, the activities are left out of the loss."""
    state = [torch.zeros(_LANES, WIDTH)] * 2 * LAYERS
    patience = torch.linspace(0.2, 1, LENGTH)[:, None]  # Early windows have seen little of the routine.
    for rows, real in _sequences(dataset, recipe.steps):
        batch = dataset.select(rows.ravel())
        windows, present = _inputs(batch, real, recipe, free_views)
        embedding = network.embed(network.alignment.standardise(windows), present)
        logits, state = _routine_logits(network, embedding, state)
        loss = _entropy(logits, batch.routine, real * patience, recipe.label_smoothing)
        if litter is not None:
            loss += _entropy(network.activity(embedding[:, 0, 0]), batch.label, real, recipe.label_smoothing)
            some = embedding[torch.randperm(len(embedding))[:128]]
            loss += _JUNK_SHARE * junk_loss(network, litter, present, some)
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


def _sample(network: Aroma, dataset: Dataset) -> Examples:
    return describe(dataset.select(slice(None, None, 1 + len(dataset) // _SAMPLED)), network.features)


@dataclass(frozen=True)
class AromaTrainer(Trainer):
    """It trains on all of a dataset's windows, labelled or not. Benchmarks turn off `joint`."""

    joint: bool = True
    needs_activities = False

    def fit(self, dataset: Dataset, request: FitRequest) -> Learner[Aroma]:
        if (dataset.routine == UNLABELLED).all():
            raise InputError(
                f"`{request.kind}` learns routines, and no routine lasts a whole window of the data. "
                f"Name each row's in a `routine` column, or use --network {DEFAULT_NETWORK}."
            )
        dataset = replace(dataset, label=np.where(called_unknown(dataset), UNLABELLED, dataset.label))
        labelled = dataset.compacted()
        labels = labelled.labels or (UNKNOWN,)
        label = np.full(len(dataset), UNLABELLED)
        label[dataset.label != UNLABELLED] = labelled.label
        dataset = replace(dataset, labels=labelled.labels, label=label)

        steps = request.steps or min(max(len(dataset) // 10, 300), 2000)
        recipe = Recipe(steps, learning_rate=5e-3, weight_decay=0.1)
        network = Aroma(dataset.layout, len(labels), len(dataset.routines))
        for cell in network.cells:
            cell.get_parameter("bias").data[:WIDTH] = _REMEMBERING
        with request.progress("Training", steps) as advance:
            sample = _sample(network, dataset)
            rescale(network, sample)
            litter = None
            if self.joint and len(labelled):
                litter = network.alignment.standardise(junk(network, sample))
            losses = _losses(network, dataset, recipe, request.free_views, litter)
            descend(network, losses, recipe, lambda _: advance())
        _round_as_int8(network)
        if len(labelled):
            place_prototypes(network, _sample(network, labelled), AFTER_TRAINING)
        memory = Memory(dataset.layout.network_views)
        return Learner(request.kind, network, labels, (), {}, memory, len(labels), routines=dataset.routines)

    def blank(self, blueprint: Blueprint) -> Aroma:
        return Aroma(blueprint.layout, blueprint.activities, blueprint.routines)


AROMA = AromaTrainer()
