"""The verb `rename`."""

from dataclasses import replace
from typing import Any

from edge_mtmvis.bundle.manifest import renamed_mark
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, checked_name, folded
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model


def _label_like(learner: Learner[Any], name: str) -> str | None:
    return next((label for label in learner.labels if folded(label) == folded(name)), None)


def _renamed(learner: Learner[Any], activity: str, name: str) -> Learner[Any]:
    old = _label_like(learner, activity)

    def now(label: str) -> str:
        return name if label == old else label

    entries = {key._replace(label=now(key.label)): found for key, found in learner.memory.entries.items()}
    earlier = [(mark, label and now(label)) for mark, label in learner.renamed]
    return replace(
        learner,
        labels=tuple(map(now, learner.labels)),
        events={now(label): length_s for label, length_s in learner.events.items()},
        memory=Memory(learner.memory.views, entries),
        renamed=(*earlier, (renamed_mark(len(earlier), activity), name)),
    )


def _check_free(learners: dict[str | None, Learner[Any]], activity: str, name: str) -> None:
    if folded(name) == UNKNOWN:
        raise InputError(f"`{UNKNOWN}` is no activity's name: it means none of them. Choose another.")
    if folded(name) == folded(activity):  # Only its letter case changes.
        return
    for person, learner in learners.items():
        if taken := _label_like(learner, name):
            whose = "The model" if person is None else f"The model of {person!r}"
            raise InputError(f"{whose} already has {taken!r}. Choose another name, or `forget` that first.")


def rename(model: Folder, activity: str, name: str, *, subject: str | None = None) -> None:
    """Give an activity another name, for everybody who has it. No answer changes but for that name.

    With `subject`, it must be an activity that only that person's model has.
    """
    name = checked_name(name)
    with Model.locked(model) as opened:
        opened.check_subject(subject)
        people = opened.people if subject is None else [subject]
        learners = {person: opened.learner_for(person) for person in (None, *people)}
        having = {person: own for person, own in learners.items() if _label_like(own, activity)}
        if not having:
            known = sorted({label for learner in learners.values() for label in learner.labels})
            raise InputError(f"The model has no activity {activity!r}. It has {', '.join(known)}.")
        if subject is not None and None in having:
            raise InputError(f"{activity!r} is everybody's activity, so rename it without --subject.")
        # Stages rehearse from the shared memory by name, so a name must mean the same there and for a person.
        _check_free(learners if None in having else {None: opened.shared, **having}, activity, name)
        changed = {person: _renamed(own, activity, name) for person, own in having.items()}
        opened.commit(changed.get(None), {person: own for person, own in changed.items() if person})
