"""Deleting a person from a model's folder."""

from typing import Any

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import checked_name
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.optimise import reproducibly


def delete_person_from(model: Folder, subject: str) -> bool:
    """Remove a person's own learner, their task and memory in the shared one, and all that undo keeps.

    Activities that only they taught go too. Returns whether their recordings also went into the weights
    that everybody shares, from which only training again takes them out.
    """
    with Model.locked(model) as opened:
        name = subject if subject in opened.subjects else checked_name(subject, "subject")
        earlier = opened.before_last_change()
        if not (earlier and name in earlier.subjects):
            opened.check_subject(name)
        shared = opened.shared
        if name not in shared.subjects:
            opened.commit_without(name, None, {})
            return False
        theirs = _taught_only_by(shared, name)
        others = {}
        for other in opened.people if theirs else []:
            own = opened.learner_for(other)
            taught = {key.label for key in own.memory.entries}
            if other != name and (inherited := [x for x in theirs if x in own.labels and x not in taught]):
                others[other] = _without_labels(own, inherited)
        with reproducibly(0):
            shared = shared.trainer.without_person(_without_labels(shared, theirs), name)
        opened.commit_without(name, shared, others)
    return True


def _taught_only_by(shared: Learner[Any], subject: str) -> list[str]:
    owners: dict[str, set[int]] = {}
    for owner, label in shared.memory.topics():
        owners.setdefault(label, set()).add(owner)
    return [label for label in shared.labels if owners.get(label) == {shared.task_of(subject)}]


def _without_labels(learner: Learner[Any], labels: list[str]) -> Learner[Any]:
    """This is no `forget`: what other wearers taught their devices under those names stays."""
    if len(labels) == len(learner.labels):
        raise InputError("The model has no activity but this person's. Delete its folder.")
    with reproducibly(0):
        return learner.trainer.forget(learner, labels) if labels else learner
