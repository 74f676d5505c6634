"""A learner with more or fewer activities, or people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.learner import Learner

_ACTIVITY_AXIS = {
    "mtmvis.output_weight": 0,
    "mtmvis.output_bias": 0,
    "mtmvis.offsets.output_weight": 1,
    "mtmvis.offsets.output_bias": 1,
    "novelty.prototypes": 0,
}


def _carry(old: Mapping[str, Tensor], like: Mapping[str, Tensor], kept: Tensor) -> dict[str, Tensor]:
    """The old values of the `kept` activities, padded with zeros to the new shapes."""
    carried = {name: torch.zeros_like(tensor) for name, tensor in like.items()}
    for name in carried.keys() & old.keys():
        tensor = old[name].index_select(_ACTIVITY_AXIS[name], kept) if name in _ACTIVITY_AXIS else old[name]
        carried[name][tuple(map(slice, tensor.shape))] = tensor
    return carried


def resized(
    learner: Learner, add: Sequence[str] = (), remove: Sequence[str] = (), people: Sequence[str] = ()
) -> Learner:
    """A copy that shares no weights with `learner`. Labels and people that it has are not added again."""
    kept = [code for code, label in enumerate(learner.labels) if label not in remove]
    labels = tuple(
        dict.fromkeys([*(learner.labels[code] for code in kept), *(x for x in add if x != UNKNOWN)])
    )
    subjects = tuple(dict.fromkeys([*learner.subjects, *people]))
    old, codes = learner.network, torch.tensor(kept)
    network = type(old)(old.layout, old.descriptors, len(labels), len(subjects), old.mtmvis.shape)
    weights = _carry(old.state_dict(), network.state_dict(), codes)
    if network.has_background:
        # A logit of zero is the background's, so a new activity that began there would take all of that.
        for name in ("mtmvis.output_weight", "mtmvis.output_bias"):
            weights[name][len(kept) :] = weights[name][: len(kept)].mean(0)
    network.load_state_dict(weights)
    return replace(
        learner,
        network=network,
        labels=labels,
        events={label: length_s for label, length_s in learner.events.items() if label in labels},
        subjects=subjects,
        fisher=_carry(learner.fisher, dict(network.named_parameters()), codes),
        memory=learner.memory.keeping(key for key in learner.memory.entries if key.label not in remove),
    )


def without_task(learner: Learner, task: int) -> Learner:
    """A copy with one person fewer. The tasks after theirs each move down by one."""
    subjects = learner.subjects[: task - 1] + learner.subjects[task:]
    old = learner.network
    network = type(old)(old.layout, old.descriptors, len(learner.labels), len(subjects), old.mtmvis.shape)
    network.load_state_dict(_without_row(old.state_dict(), task, network.state_dict()))
    entries = {
        key._replace(owner=key.owner - 1) if key.owner > task else key: prototypes
        for key, prototypes in learner.memory.entries.items()
        if key.owner != task
    }
    return replace(
        learner,
        network=network,
        subjects=subjects,
        fisher=_without_row(learner.fisher, task, dict(network.named_parameters())),
        memory=Memory(learner.memory.views, entries),
    )


def _without_row(old: Mapping[str, Tensor], task: int, like: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A tensor that shrinks has a row for each person, after one for the general task or none."""
    people = len(old["log_variance"]) - 1
    kept = {name: old[name] for name in like.keys() & old.keys()}
    for name, tensor in kept.items():
        if tensor.shape != like[name].shape:
            row = task - 1 + (len(tensor) - people)
            kept[name] = torch.cat([tensor[:row], tensor[row + 1 :]])
    return kept
