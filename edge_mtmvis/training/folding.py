"""Many people's memories, folded into the layers that everybody shares.

What looks wrong is left out first. A trial then fits some of the people and tests on the others, and only a
fold that passes it is made from everybody.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch

from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.refusals import takeover
from edge_mtmvis.prototypes.summary import Summary
from edge_mtmvis.training.augment import even_out_views
from edge_mtmvis.training.checks import seen_by, unknown_scale
from edge_mtmvis.training.contract import Fold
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
_JUDGED = 24
"""Windows of one person's activity, to judge its label by: as many as a stage of 30 s has."""
_TESTED = 2000
"""From the trained model's memory, for activities that no tested person has taught."""
_MOST_WRONG = 0.3
"""A person who has more of their activities wrong is not trusted with the rest."""
_LEAST_TRAINED_SHARE = 0.25
_RECIPE = Recipe(steps=600, learning_rate=4e-3, weight_decay=0.1, own_task=0)
_TRIAL_RECIPE = replace(_RECIPE, steps=300)
_FISHER_STRENGTH = 0.1
_TRIALS = 2
_MARGIN = 0.2
"""A trial must remove this share of the errors, divided by the number of people. Made-up windows flatter a
fold, which is trained on such windows. With two people of wisdm, a trial that removed 5% hid a real loss."""


def _sound_parts(trained: Learner, people: Iterable[Learner], each: int) -> Iterator[Examples | None]:
    """For each teacher, `each` windows of every activity that would pass as a stage, or None for no trust."""
    summary, scale = Summary.of(trained.memory), unknown_scale(trained)
    for own in people:
        topics = [topic for topic in own.memory.topics() if topic[1] in trained.labels]
        sound = []
        for topic in topics:
            windows = recall(own.memory, trained.network, trained.classes, {topic: _JUDGED})
            if not takeover(topic[1], seen_by(trained, windows, scale), trained.labels, summary):
                sound.append(topic)
        if len(topics) - len(sound) > _MOST_WRONG * len(topics):
            yield None
        elif sound:
            yield recall(own.memory, trained.network, trained.classes, dict.fromkeys(sound, each))


def _fitted(trained: Learner, parts: Sequence[Examples], each: int, recipe: Recipe) -> Learner:
    """Each person counts as much as each of the training people."""
    folded = resized(trained)
    network, labels = folded.network, folded.classes
    general = recall_evenly(trained.memory, network, labels, _RECALLED).as_general()
    taught = join([part._replace(task=torch.full_like(part.task, i + 1)) for i, part in enumerate(parts)])
    teachers = torch.bincount(taught.label, minlength=len(labels)) / each
    share = (teachers / (teachers + len(trained.subjects))).nan_to_num().clamp_max(1 - _LEAST_TRAINED_SHARE)
    whole = torch.tensor([class_weight(label, len(folded.labels)) for label in labels])
    weights = [
        (whole * shares / torch.bincount(part.label, minlength=len(labels)).clamp_min(1))[part.label]
        for shares, part in ((1 - share, general), (share, taught))
    ]
    examples = even_out_views(join([general, taught]), torch.tensor(trained.memory.views))
    pull = penalty(network, folded.fisher, _FISHER_STRENGTH)
    optimise(network, examples, torch.cat(weights), recipe, pull)
    return with_new_threshold(folded, Memory(trained.memory.views), examples, AFTER_TRAINING)


def _accuracy(learner: Learner, tested: Examples) -> float:
    """The mean of the activities' recalls, in percent."""
    truth = tested.label.numpy()
    right = learner.answer(tested.as_general())[0].argmax(axis=1) == truth
    return 100 * float(np.mean([right[truth == code].mean() for code in np.unique(truth)]))


def _trial(trained: Learner, parts: Sequence[Examples], each: int) -> tuple[float, float]:
    """The accuracy of the trained model and of a fold, on people whom that fold did not fit."""
    accuracies = []
    for group in range(_TRIALS):
        fitted = [part for place, part in enumerate(parts) if place % _TRIALS != group]
        unseen = join(parts[group::_TRIALS])
        rest = recall_evenly(trained.memory, trained.network, trained.labels, _TESTED)
        tested = join([unseen, rest.select(~torch.isin(rest.label, unseen.label))])
        folded = _fitted(trained, fitted, each, _TRIAL_RECIPE)
        accuracies.append([_accuracy(trained, tested), _accuracy(folded, tested)])
    before, after = np.mean(accuracies, axis=0).round(1).tolist()
    return before, after


def fold_memories(trained: Learner, people: Iterable[Learner], count: int) -> Fold:
    """Only weights change. The result has the trained model's activities and memory, so it shows nobody's
    own labels or prototypes."""
    if len(trained.classes) < 2:
        return Fold()
    each = max(_RECALLED // (max(count, 1) * len(trained.classes)), 1)
    everybody = list(_sound_parts(trained, people, each))
    parts = [part for part in everybody if part is not None]
    untried = Fold(None, len(parts), len(everybody) - len(parts))
    if len(parts) < _TRIALS:
        return untried
    before, after = _trial(trained, parts, each)
    passed = after - before >= _MARGIN * (100 - before) / len(parts)
    learner = _fitted(trained, parts, each, _RECIPE) if passed else None
    return replace(untried, learner=learner, accuracy_before=before, accuracy_after=after)
