"""A learner with more or fewer activities, or more people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from edge_mtmvis.networks.network import Network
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
    labels = tuple(dict.fromkeys([*(learner.labels[code] for code in kept), *add]))
    subjects = tuple(dict.fromkeys([*learner.subjects, *people]))
    old, codes = learner.network, torch.tensor(kept)
    network = Network(old.layout, old.descriptors, len(labels), len(subjects), old.mtmvis.shape)
    network.load_state_dict(_carry(old.state_dict(), network.state_dict(), codes))
    return replace(
        learner,
        network=network,
        labels=labels,
        subjects=subjects,
        fisher=_carry(learner.fisher, dict(network.named_parameters()), codes),
        memory=learner.memory.keeping(key for key in learner.memory.entries if key.label not in remove),
    )
