"""Teaching a person's learner: a stage from their device, or what another learner remembers of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import folded
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.server.publishing import Personal
from edge_mtmvis.training.contract import OWN
from edge_mtmvis.training.events import events_in
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal

_RECALLED_WINDOWS = (24, 200)
"""The least and most for one activity: a stage of 30 s, and enough to cover each of its prototypes."""


def stage_for(
    own: Personal, descriptors: NDArray[np.float32], present: NDArray[np.bool_], names: Sequence[str]
) -> Stage:
    """`names` has each window's label. They take the spelling that the model has, or else their first."""
    spellings = {folded(label): label for label in own.learner.classes}
    spelled = [spellings.setdefault(folded(name), name) for name in names]
    network = own.learner.network
    stage = Stage.of_descriptors(descriptors, present, spelled, own.subject, network.descriptors)
    return replace(stage, events=events_in(spelled, network.layout, beside_events=bool(own.learner.events)))


def learn(own: Personal, stage: Stage) -> Personal:
    new = stage.new_activities(own.learner)
    if new and len(own.learner.labels) + len(new) > MAX_ACTIVITIES:
        raise InputError(f"A person may have {MAX_ACTIVITIES} activities. Forget some.")
    turned = stage.turned(own.learner.network.descriptors, own.trained.free_views)
    return own.having(learn_personal(own.learner, own.trained.learner, turned))


def taught(learner: Learner[Any]) -> Memory:
    """The part of a person's own learner's memory that came from them."""
    return learner.memory.keeping(key for key in learner.memory.entries if key.owner == OWN)


def learn_memory(
    own: Personal, memory: Memory, labels: Collection[str], events: Mapping[str, float]
) -> Personal:
    """Teach those activities as one stage of windows drawn from `memory`, whose descriptors are the same."""
    takes, rng, masses = own.trained.takes, np.random.default_rng(0), memory.masses()
    descriptors, present, names = [], [], []
    for (owner, label), keys in memory.topics().items():
        if label in labels:
            count = int(np.clip(masses[owner, label], *_RECALLED_WINDOWS))
            descriptors.append(np.zeros((count, takes.streams, takes.width), np.float32))
            present.append(np.zeros((count, takes.streams), bool))
            memory.fill(keys, descriptors[-1], present[-1], rng)
            names += [label] * count
    if not names:
        return own
    windows, streams = np.concatenate(descriptors), np.concatenate(present)
    # A stage holds back its last windows, and a memory fills in one set of streams after another.
    order = rng.permutation(len(names))
    stage = stage_for(own, windows[order], streams[order], [names[index] for index in order])
    return learn(own, replace(stage, events={name: events[name] for name in stage.labels if name in events}))
