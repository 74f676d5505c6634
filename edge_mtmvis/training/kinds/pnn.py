"""Learning for `fcm-pnn`: cluster the new windows into the memory, and lay the memory out as the network."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.networks.descriptors.first import FirstDescriptors
from edge_mtmvis.networks.pnn import Pnn
from edge_mtmvis.prototypes.memory import Key, Memory
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.background import activities_only
from edge_mtmvis.training.contract import OWN, Blueprint, FitRequest, Trainer
from edge_mtmvis.training.examples import Examples, statistics
from edge_mtmvis.training.junk import junk
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.pool import as_worn, pool_rows
from edge_mtmvis.training.rehearsal import remember

_LEAST_SPREAD = 0.15
"""Of a descriptor's spread over all activities."""
_SLACK = (1.15, 2.0)
"""The unknown threshold lies just below junk, within these multiples of what most examples stay under."""
Slot = tuple[Tensor, float]


def _slots(memory: Memory, keys: Iterable[Key], like: Tensor) -> list[Slot]:
    """One activity's prototypes in one view, each with its share. Each owner has the same in all."""
    keys, slots = list(keys), list[Slot]()
    for key in keys:
        centres, _, mass = memory.entries[key]
        total = sum(memory.entries[other].mass.sum() for other in keys if other.owner == key.owner)
        full = like.repeat(len(mass), 1, 1, 1)
        full[:, key.streams] = torch.from_numpy(centres).reshape(len(mass), -1, *like.shape[1:])
        slots += zip(full, (mass / total).tolist(), strict=True)
    return slots


def _laid_out(like: Pnn, labels: Sequence[str], memory: Memory) -> Pnn:
    centre, found = like.alignment.centre, dict[tuple[int, int], list[Slot]]()
    for view in range(like.views):
        keys = [key for key in sorted(memory.entries) if memory.views[key.streams[0]] == view]
        own = [_slots(memory, (key for key in keys if key.label == label), centre) for label in labels]
        # An activity that was taught without this view takes a prototype of each other one.
        neutral = [(max(slots, key=lambda slot: slot[1])[0], 1.0) for slots in own if slots] or [
            (centre, 1.0)
        ]
        found |= {(code, view): slots or neutral for code, slots in enumerate(own)}
    count = max(map(len, found.values()))
    network = Pnn(like.features, len(labels), count)
    centres, shares = (
        torch.zeros(len(labels), count, *centre.shape),
        torch.zeros(len(labels), count, like.views),
    )
    for (code, view), slots in found.items():
        streams = like.membership[view] > 0
        slots += [(slots[0][0], 0.0)] * (count - len(slots))
        centres[code][:, streams] = torch.stack([full[streams] for full, _ in slots])
        shares[code, :, view] = torch.tensor([share for _, share in slots])
    network.alignment.load_state_dict(like.alignment.state_dict())
    network.threshold.copy_(like.threshold)
    network.place(centres, shares)
    return network


@torch.no_grad()
def _first_patterns(
    kind: str, descriptors: Descriptors, labels: tuple[str, ...], pool: Examples
) -> Learner[Pnn]:
    """Distances are measured in each descriptor's spread within an activity."""
    blank = Pnn(descriptors, len(labels), 1)
    centre = blank.alignment.centre
    mean, overall = statistics(pool, centre)
    spreads = torch.stack([statistics(pool.select(pool.label == c), centre)[1] for c in range(len(labels))])
    within = spreads.square().mean(0).sqrt().maximum(_LEAST_SPREAD * overall)
    blank.alignment.rescale(mean, within)
    memory = remember(Memory(blank.layout.network_views), blank, labels, pool.as_general())
    learner = Learner(kind, _laid_out(blank, labels, memory), labels, (), {}, memory, len(labels))
    scores = learner.answer(pool.select(slice(None, None, 1 + pool.size // 3000)))[1]
    litter = junk(learner.network, pool)
    below_junk = float(learner.network.answer(litter, torch.ones(litter.shape[:2]))[1].quantile(0.03))
    learner.network.threshold.fill_(np.clip(below_junk, *np.multiply(_SLACK, np.quantile(scores, 0.9))))
    return learner


def _with_patterns(learner: Learner[Pnn], names: Sequence[str], fresh: Examples, owner: int) -> Learner[Pnn]:
    """Add examples of old or new activities, whose codes index `names`. No earlier window is needed."""
    labels = tuple(dict.fromkeys([*learner.labels, *names]))
    owned = fresh._replace(task=torch.full_like(fresh.task, owner))
    memory = remember(learner.memory, learner.network, names, owned)
    network = _laid_out(learner.network, labels, memory)
    return replace(learner, network=network, labels=labels, memory=memory, stages=learner.stages + 1)


class PnnTrainer(Trainer):
    """It has nothing to fit apart from its memory, so a stage's windows all go in at once."""

    holds_back = False

    def fit(self, dataset: Dataset, request: FitRequest) -> Learner[Pnn]:
        dataset = activities_only(dataset)
        descriptors = FirstDescriptors(dataset.layout)
        with request.progress("Clustering", None):
            pool = as_worn(dataset, pool_rows(dataset, descriptors), descriptors, request.free_views)
            return _first_patterns(request.kind, descriptors, dataset.labels, pool)

    def blank(self, blueprint: Blueprint) -> Pnn:
        return Pnn(FirstDescriptors(blueprint.layout), blueprint.activities, blueprint.build["slots"])

    def learn_personal(self, own: Learner[Pnn], shared: Learner[Pnn], stage: Stage) -> Learner[Pnn]:
        return _with_patterns(own, stage.labels, stage.examples, OWN)

    def learn_shared(self, shared: Learner[Pnn], stage: Stage) -> Learner[Pnn]:
        return _with_patterns(shared, stage.labels, stage.examples, GENERAL)

    def forget(self, learner: Learner[Pnn], labels: Sequence[str]) -> Learner[Pnn]:
        kept = tuple(label for label in learner.labels if label not in labels)
        memory = learner.memory.keeping(key for key in learner.memory.entries if key.label in kept)
        return replace(learner, network=_laid_out(learner.network, kept, memory), labels=kept, memory=memory)


FCM_PNN = PnnTrainer()
