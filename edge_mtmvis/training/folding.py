"""Many people's memories, folded into the layers that everybody shares."""

from collections.abc import Iterable

import torch

from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.augment import even_out_views
from edge_mtmvis.training.distances import AFTER_TRAINING
from edge_mtmvis.training.examples import Examples, join
from edge_mtmvis.training.fisher import penalty
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.mixture import class_weight
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.rehearsal import recall, recall_evenly
from edge_mtmvis.training.resize import resized
from edge_mtmvis.training.thresholds import with_new_threshold

_RECALLED = 12_000
"""From the trained model's memory, and as many again from the people's."""
_LEAST_TRAINED_SHARE = 0.25
_RECIPE = Recipe(steps=600, learning_rate=4e-3, weight_decay=0.1, own_task=0)
_FISHER_STRENGTH = 0.1


def fold_memories(trained: Learner, people: Iterable[Learner], count: int) -> Learner | None:
    """A better start for newcomers, or None if none of the `count` people has taught a trained activity.

    Only weights change. The result has the trained model's activities and memory, so it shows nobody's
    own labels or prototypes. Each person counts as much as each of the training people.
    """
    folded = resized(trained)
    network, labels, parts = folded.network, folded.classes, list[Examples]()
    each = max(_RECALLED // (max(count, 1) * len(labels)), 1)
    for own in people:
        if topics := [topic for topic in own.memory.topics() if topic[1] in folded.labels]:
            recalled = recall(own.memory, network, labels, dict.fromkeys(topics, each))
            parts.append(recalled._replace(task=torch.full_like(recalled.task, len(parts) + 1)))
    if not parts or len(labels) < 2:
        return None
    general, taught = recall_evenly(trained.memory, network, labels, _RECALLED).as_general(), join(parts)
    teachers = torch.bincount(taught.label, minlength=len(labels)) / each
    share = (teachers / (teachers + len(trained.subjects))).clamp_max(1 - _LEAST_TRAINED_SHARE)
    whole = torch.tensor([class_weight(label, len(folded.labels)) for label in labels])
    weights = [
        (whole * shares / torch.bincount(part.label, minlength=len(labels)).clamp_min(1))[part.label]
        for shares, part in ((1 - share, general), (share, taught))
    ]
    examples = even_out_views(join([general, taught]), torch.tensor(trained.memory.views))
    pull = penalty(network, folded.fisher, _FISHER_STRENGTH)
    optimise(network, examples, torch.cat(weights), _RECIPE, pull)
    return with_new_threshold(folded, Memory(trained.memory.views), examples, AFTER_TRAINING)
