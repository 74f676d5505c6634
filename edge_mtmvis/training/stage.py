"""Stages and forgetting, for a learner of any kind."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from edge_mtmvis.bundle.manifest import forgotten_mark
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.registry import DEFAULT_NETWORK
from edge_mtmvis.training.contract import Fold, Trainer
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.optimise import reproducibly

_SEED_STEP = 7919
"""Each stage gets another seed. Any prime far above the seeds that users pass would do."""


def _check_background(learner: Learner[Any], stage: Stage) -> None:
    if UNKNOWN in stage.labels and UNKNOWN not in learner.classes:
        raise InputError(
            f"`{UNKNOWN}` is no activity's name: it means none of them, which this model cannot learn. "
            f"Use another label, or train the model again as `{DEFAULT_NETWORK}`."
        )


def _with_new_events(after: Learner[Any], before: Learner[Any], stage: Stage) -> Learner[Any]:
    new = {label: length_s for label, length_s in stage.events.items() if label not in before.labels}
    return replace(after, events={**after.events, **new}) if new else after


def personal_copy(shared: Learner[Any], subject: str) -> Learner[Any]:
    """A person's own learner, before their first stage."""
    return shared.trainer.personal_copy(shared, subject)


def learn_shared(
    shared: Learner[Any], stage: Stage, seed: int = 0, trainer: Trainer | None = None
) -> Learner[Any]:
    """The paper's setting: the stage moves its people's tasks and the layers that all tasks share."""
    _check_background(shared, stage)
    with reproducibly(seed + _SEED_STEP * shared.stages):
        return _with_new_events((trainer or shared.trainer).learn_shared(shared, stage), shared, stage)


def learn_personal(
    own: Learner[Any], shared: Learner[Any], stage: Stage, seed: int = 0, trainer: Trainer | None = None
) -> Learner[Any]:
    """One person's stage, in their own learner. The shared memory stands for what they have not taught."""
    _check_background(own, stage)
    with reproducibly(seed + _SEED_STEP * own.stages):
        return _with_new_events((trainer or own.trainer).learn_personal(own, shared, stage), own, stage)


def fold_people(trained: Learner[Any], people: Iterable[Learner[Any]], count: int) -> Fold:
    """Look for a better start for newcomers in `count` people's own learners."""
    with reproducibly(0):
        return trained.trainer.fold(trained, people, count)


def without(learner: Learner[Any], activity: str) -> Learner[Any]:
    """Forget an activity: its output, its Fisher values and its memory."""
    labels = [label for label in learner.labels if folded(label) == folded(activity)]
    if not labels:
        raise InputError(f"The model has no activity {activity!r}.")
    if len(labels) == len(learner.labels):
        raise InputError(f"{activity!r} is the only activity left, so it cannot be forgotten.")
    with reproducibly(0):
        smaller = learner.trainer.forget(learner, labels)
    mark = forgotten_mark(len(learner.forgotten), activity)
    renamed = tuple((former, None if name in labels else name) for former, name in learner.renamed)
    return replace(smaller, forgotten=(*learner.forgotten, mark), renamed=renamed)
