"""A whole new kind of network in one file: its own descriptors, a state, and a trainer.

It answers with the activity whose mean descriptors are nearest. docs/architecture.md uses it as the example.
"""

from dataclasses import replace

import torch
from torch import nn

from edge_mtmvis.networks.base import Base, DeviceGraph, Standardiser, StatePort
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.registry import Kind
from edge_mtmvis.spec import DESCRIPTORS, PROBABILITIES, UNKNOWN_SCORE
from edge_mtmvis.training.contract import Trainer
from edge_mtmvis.training.examples import describe, rescale
from edge_mtmvis.training.learner import Learner

TOY = Kind("toy", ("learn_stages", "serve"), "tests.toy_network:TRAINER")
"""What the entry point names."""
_SHARE_OF_THE_PAST = 0.2
_FAR = 4.0
"""A mean square distance in standardised descriptors, past which a window is unknown."""


class Moments(Descriptors):
    """Each axis's mean, the log of its variance, and the log of its steps' mean square."""

    definition = 1000
    shape = (3, 3)

    def forward(self, windows):
        mean = windows.mean(-1, keepdim=True)
        variance = (windows - mean).square().mean(-1, keepdim=True)
        steps = (windows[..., 1:] - windows[..., :-1]).square().mean(-1, keepdim=True)
        return torch.cat([mean, (variance + 1e-3).log(), (steps + 1e-3).log()], dim=-1)

    def spreads(self, descriptors):
        return (descriptors[..., 1].exp() - 1e-3).relu().sqrt()


class NearestMean(Base):
    unknown_threshold = _FAR

    def __init__(self, layout, activities):
        super().__init__(layout, Moments(layout))
        self.alignment = Standardiser(layout, self.descriptors)
        self.streams, self.width = len(layout.streams), self.descriptors.spec.width
        self.means = nn.Parameter(torch.zeros(activities, self.streams, self.width))

    def answer(self, features, present, task=None):
        standard = self.alignment.standardise(features).reshape(-1, 1, self.streams, self.width)
        by_stream = (standard - self.means).square().mean(-1)
        distances = (by_stream * present.reshape(-1, 1, self.streams)).mean(-1)
        return (distances * -5.0).softmax(-1), distances.amin(-1, keepdim=True)

    def device_graph(self):
        return Smoothing(self)


class Smoothing(DeviceGraph):
    """Mixes each window's descriptors with those of the window before."""

    def __init__(self, network):
        super().__init__(network)
        self.size = network.streams * network.width
        self.state = {"earlier": StatePort("latest", self.size)}

    def forward(self, windows, present, earlier):
        descriptors = self.network.features(windows)
        past = earlier.reshape(-1, self.network.streams, *Moments.shape)
        known = (earlier.abs().sum(-1, keepdim=True)).clamp(0.0, 1.0).reshape(-1, 1, 1, 1)  # 0 at the start.
        mixed = descriptors + (past - descriptors) * known * _SHARE_OF_THE_PAST
        probabilities, unknown = self.network.answer(mixed, present)
        answers = {PROBABILITIES: probabilities, UNKNOWN_SCORE: unknown}
        return {**answers, DESCRIPTORS: descriptors, "latest": descriptors.reshape(-1, self.size)}


def _with_means(learner, means):
    """`means` has each activity's, by name."""
    network = NearestMean(learner.network.layout, len(means))
    network.load_state_dict({**learner.network.state_dict(), "means": torch.stack(list(means.values()))})
    return replace(learner, network=network, labels=tuple(means))


def _means_of(learner):
    return dict(zip(learner.labels, learner.network.means.detach(), strict=True))


def _taught(learner, labels, examples):
    standard = learner.network.alignment.standardise(examples.features).flatten(2)
    means = _means_of(learner)
    for code, label in enumerate(labels):
        present = examples.present[examples.label == code, :, None]
        means[label] = (standard[examples.label == code] * present).sum(0) / present.sum(0).clamp_min(1)
    return _with_means(learner, means)


class ToyTrainer(Trainer):
    holds_back = False

    def fit(self, dataset, request):
        dataset = dataset.compacted()
        network = NearestMean(dataset.layout, 0)
        examples = describe(dataset, network.features)
        rescale(network, examples)
        blank = Learner(request.kind, network, (), (), {}, Memory(dataset.layout.network_views), 0)
        return _taught(blank, dataset.labels, examples)

    def blank(self, blueprint):
        return NearestMean(blueprint.layout, blueprint.activities)

    def learn_shared(self, shared, stage):
        return replace(_taught(shared, stage.labels, stage.examples), stages=shared.stages + 1)

    def learn_personal(self, own, shared, stage):
        return self.learn_shared(own, stage)

    def forget(self, learner, labels):
        return _with_means(learner, {x: mean for x, mean in _means_of(learner).items() if x not in labels})


TRAINER = ToyTrainer()
