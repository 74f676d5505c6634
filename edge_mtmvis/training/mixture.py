"""What a stage trains on: its own examples, mixed with examples that are made up from the memory.

Every activity gets the same weight, and the background, which is more varied, gets more. That weight is
split between the people who taught the activity in
stages (its teachers) and the training people. A teacher's part is split between their new stage and their
memory, by the windows that each stands for.
"""

import math
from collections import Counter
from collections.abc import Collection, Mapping

import torch
from torch import Tensor

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.prototypes.memory import Memory, Topic
from edge_mtmvis.training.augment import even_out_views
from edge_mtmvis.training.examples import Examples, join
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.rehearsal import recall

_TEACHERS_SHARE = 0.75
"""Of an activity's weight. Chosen with benchmarks/personalise.py."""
_TEACHERS_SHARE_OF_BACKGROUND = 0.4
"""A wearer's "none of these" adds to the background. It does not stand for all of it."""
_FEWEST_RECALLED = 8
_LENT_SHARE = 0.5


def class_weight(label: str, activities: int) -> float:
    """The background's is about what the first fit gives it when half of the time is unlabelled."""
    return math.sqrt(activities) if label == UNKNOWN else 1.0


class _Shares:
    """Splits each activity's weight. All `inherited` topics count as the training people's."""

    def __init__(self, own: Collection[Topic], inherited: Collection[Topic], activities: int) -> None:
        self._activities = activities
        self._teachers = Counter(label for owner, label in own if owner != GENERAL)
        self._general = Counter(label for owner, label in own if owner == GENERAL)
        self._general.update(label for _, label in inherited)

    def _of_all_teachers(self, label: str) -> float:
        if not self._teachers[label]:
            return 0.0
        if not self._general[label]:
            return 1.0
        return _TEACHERS_SHARE_OF_BACKGROUND if label == UNKNOWN else _TEACHERS_SHARE

    def of(self, owner: int, label: str) -> float:
        whole = class_weight(label, self._activities)
        if owner == GENERAL:
            return whole * (1 - self._of_all_teachers(label)) / self._general[label]
        return whole * self._of_all_teachers(label) / self._teachers[label]


def _recalled(
    learner: Learner, memory: Memory, shares: Mapping[Topic, float], total: int
) -> tuple[Examples, list[float]]:
    """Made-up examples in proportion to each topic's share, and weights that add up to that share."""
    counts = {
        topic: max(round(total * share / len(learner.classes)), _FEWEST_RECALLED)
        for topic, share in shares.items()
    }
    weights = [shares[topic] / count for topic, count in counts.items() for _ in range(count)]
    return recall(memory, learner.network, learner.classes, counts), weights


def _lent(examples: Examples, people: int, classes: int) -> Examples:
    """Give some examples to a person who has not taught their activity. Otherwise that person's task would
    only ever see the activities that they have taught, and would drift away from the rest."""
    has_taught = torch.zeros(people + 1, classes, dtype=torch.bool)
    has_taught[examples.task, examples.label] = True
    teachers = examples.task[examples.task != GENERAL].unique()
    borrower = teachers[torch.randint(len(teachers), (examples.size,))]
    lent = ~has_taught[borrower, examples.label] & (torch.rand(examples.size) < _LENT_SHARE)
    return examples._replace(task=torch.where(lent, borrower, examples.task))


def with_rehearsal(
    fresh: Examples, learner: Learner, inherited: Memory, recalled: int
) -> tuple[Examples, Tensor]:
    """The `fresh` examples and about `recalled` made-up ones, with a weight for each."""
    names = [learner.classes[code] for code in fresh.label.tolist()]
    fresh_topics = list(zip(fresh.task.tolist(), names, strict=True))
    remembered = learner.memory.masses()
    windows = dict(remembered)
    for topic, count in Counter(fresh_topics).items():
        windows[topic] = windows.get(topic, 0) + count
    inherited_topics = [(owner, label) for owner, label in inherited.topics() if label in learner.classes]
    shares = _Shares(windows, inherited_topics, len(learner.labels))
    per_window = {topic: shares.of(*topic) / count for topic, count in windows.items()}

    own_shares = {topic: mass * per_window[topic] for topic, mass in remembered.items()}
    own, own_weights = _recalled(learner, learner.memory, own_shares, recalled)
    inherited_shares = {(owner, label): shares.of(GENERAL, label) for owner, label in inherited_topics}
    others, other_weights = _recalled(learner, inherited, inherited_shares, recalled)

    examples = join([fresh, own, others.as_general()])
    if learner.subjects:
        examples = _lent(examples, len(learner.subjects), len(learner.classes))
    weights = [*(per_window[topic] for topic in fresh_topics), *own_weights, *other_weights]
    return even_out_views(examples, torch.tensor(learner.memory.views)), torch.tensor(weights)
