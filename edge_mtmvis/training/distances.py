"""Setting up an unknown score that is a distance: its prototypes and its threshold."""

import torch

from edge_mtmvis.networks.base import Embedder
from edge_mtmvis.training.examples import Examples

_SCORED = 3000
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
