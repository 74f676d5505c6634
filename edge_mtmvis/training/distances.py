"""Setting up an unknown score that is a distance: its prototypes and its threshold."""

from collections.abc import Sequence

import torch

from edge_mtmvis.networks.base import Base, Embedder
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.examples import Examples
from edge_mtmvis.training.junk import junk
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.rehearsal import recall_evenly

_SCORED = 3000
_RECALLED = 300
_BELOW_JUNK = 0.85
AFTER_TRAINING = (1.4, 0.55)
"""Chosen with benchmarks/unknown.py, to reject few taught windows of new people of the same set."""
AFTER_A_STAGE = (1.7, 0.8)
"""A stage's examples are fewer and mostly recalled, so they are tighter than what will follow."""


@torch.no_grad()
def place_prototypes(network: Embedder, examples: Examples, slack: tuple[float, float]) -> None:
    """Centre each activity's prototype on its examples, and set the threshold.

    New people fall further from the prototypes than those who taught them, and the more so the tighter
    the activities are. So the threshold is the greater of two bounds, each times its `slack`: the score
    that 90% of the examples stay under, and the prototypes' own distance from their centre.
    """
    sample, novelty = examples.select(torch.randperm(examples.size)[:_SCORED]), network.novelty
    standardise = network.alignment.standardise
    embedding = torch.cat([network.embed(standardise(b.features), b.present) for b in sample.batches(256)])
    for code in sample.label.unique().tolist():
        novelty.prototypes[code] = embedding[sample.label == code].mean(0).flatten().half()
    known = float(novelty(embedding).quantile(0.9))
    radius = float((novelty.prototypes - novelty.prototypes.mean(0)).norm(dim=1).mean())
    novelty.threshold.fill_(max(slack[0] * known, slack[1] * radius))


@torch.no_grad()
def harmless_threshold(network: Base, memory: Memory, labels: Sequence[str]) -> float:
    """The threshold that a bundle gets: just below junk, unless the network's own is higher.

    The network's own comes from the training people, and rejects much from a device that is worn another way.
    With no memory there is no telling whether a device on a table counts as junk, so it stays.
    """
    if not memory.entries:
        return network.unknown_threshold
    with reproducibly(0):
        litter = junk(network, recall_evenly(memory, network, labels, _RECALLED))
        scores = network.answer(litter, torch.ones(litter.shape[:2]))[1]
    return max(network.unknown_threshold, round(_BELOW_JUNK * float(scores.quantile(0.02)), 4))
