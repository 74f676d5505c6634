"""Setting up the unknown score: its prototypes, its threshold, and junk for it to reject."""

import torch
from torch import Tensor

from edge_mtmvis.networks.base import Base, Embedder
from edge_mtmvis.signals.units import GRAVITY
from edge_mtmvis.training.examples import Examples

_JUNK_WINDOWS = 96
_SCORED = 3000
AFTER_TRAINING = (1.4, 0.55)
AFTER_A_STAGE = (1.7, 0.8)
"""A stage's examples are fewer and mostly recalled, so they are tighter than what will follow."""


@torch.no_grad()
def calibrate(network: Embedder, examples: Examples, slack: tuple[float, float]) -> None:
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
def junk(network: Base, examples: Examples) -> Tensor:
    """The features of windows that are no activity: zeros, loud white noise, and a device lying on a table.

    The table is left out if some activity is about as still as that.
    """
    layout = network.layout
    windows = torch.randn(_JUNK_WINDOWS, len(layout.streams), 3, layout.window_samples)
    loudness = 10 ** torch.empty(_JUNK_WINDOWS).uniform_(-0.3, 1.2)
    loudness[:8] = 0
    up = torch.nn.functional.normalize(torch.randn(_JUNK_WINDOWS, 1, 3, 1), dim=2)
    up[:8], up[-32:] = 0, 0
    if not _has_still_activity(network, examples):
        loudness[8:32] = 10 ** torch.empty(24).uniform_(-3, -1.7)
        up[8:16] = torch.tensor([0.0, 0.0, 1.0])[:, None]
    windows *= loudness[:, None, None, None]
    windows[:, [i for i, s in enumerate(layout.streams) if s.sensor in ("acc", "gravity")]] += GRAVITY * up
    features: Tensor = network.features(windows)
    return features


def _has_still_activity(network: Base, examples: Examples) -> bool:
    quiet = (network.spreads(examples.features).amax(dim=2) < 0.1) | (examples.present == 0)
    return bool(quiet.all(dim=1).float().mean() > 0.01)
