"""The verbs that change a trained model: `update`, `undo` and `forget`."""

import os
from dataclasses import dataclass, replace

import numpy as np

from edge_mtmvis.errors import InputError, StageRefusedError
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.columns import folded
from edge_mtmvis.recordings.dataset import Dataset, cut_recordings, read_all
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.training.checks import refusal
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import TAIL, Stage, learn_personal, learn_shared, personal_copy, without

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class PersonReport:
    """Accuracies are on the `tested` windows at the end of the stage, which were not yet fitted.

    They are None if the stage is too short to have such windows.
    """

    subject: str
    windows: int
    new_activities: list[str]
    tested: int
    accuracy_before: float | None
    accuracy_after: float | None


@dataclass(frozen=True)
class UpdateReport:
    model: str
    shared: bool
    people: list[PersonReport]
    repairs: Repairs


def _accuracy(learner: Learner, tail: Dataset) -> float | None:
    if not len(tail):
        return None
    examples = Stage.of(tail, learner.network.features).coded_for(learner)
    return round(
        100 * float(np.mean(learner.answer(examples)[0].argmax(axis=1) == examples.label.numpy())), 1
    )


def _own(model: Model, subject: str) -> Learner:
    return model.learner_for(subject) if subject in model.people else personal_copy(model.shared, subject)


def _read_stage(
    model: Model, data: Data, subject: str | None, units: Units | None, progress: Progress
) -> Dataset:
    recordings = read_all(data, units, progress)
    named = sorted({recording.subject for recording in recordings} - {""})
    if subject is not None:
        if not subject.strip():
            raise InputError("--subject cannot be empty.")
        if len(named) > 1:
            recordings = [recording for recording in recordings if recording.subject == subject]
        if not recordings:
            raise InputError(
                f"The data has several people, and {subject!r} is not one: {', '.join(named[:20])}."
            )
        recordings = [replace(recording, subject=subject) for recording in recordings]
    elif any(not r.subject for r in recordings) and {*model.shared.subjects, *model.people} != {
        UNNAMED_SUBJECT
    }:
        raise InputError("The data does not say whose it is. Pass --subject NAME, or add a `subject` column.")
    people = {recording.subject or UNNAMED_SUBJECT for recording in recordings}
    known = [*model.shared.labels, *(x for name in sorted(people) for x in model.learner_for(name).labels)]
    return cut_recordings(recordings, model.shared.network.layout, known)


def update(
    model: Folder,
    data: Data,
    *,
    subject: str | None = None,
    shared: bool = False,
    force: bool = False,
    seed: int = 0,
    units: Units | None = None,
    progress: Progress = silent,
) -> UpdateReport:
    """Learn DATA as one stage. Only its people's own learners change, unless `shared` is set.

    Raises `StageRefusedError` for swapped labels or a dead sensor, unless `force` is set.
    """
    with Model.locked(model) as opened:
        dataset = _read_stage(opened, data, subject, units, progress)
        features, free_views = opened.shared.network.features, opened.free_views
        windows = {name: dataset.select(dataset.subject == i) for i, name in enumerate(dataset.subjects)}
        before = {name: _own(opened, name) for name in windows}
        for name, own in before.items():
            if not force and (reason := refusal(own, opened.shared, Stage.of(windows[name], features))):
                raise StageRefusedError(
                    f"The stage of {name!r} was refused: {reason} "
                    "Nothing changed. If the stage is right, pass --force."
                )
        new_shared = None
        if shared:
            new_shared = learn_shared(opened.shared, Stage.of(dataset, features, free_views=free_views), seed)
        learners = [name for name in windows if not shared or name in opened.people]
        after = {}
        with progress("Learning", len(learners)) as advance:
            for name in learners:
                stage = Stage.of(windows[name], features, free_views=free_views)
                after[name] = learn_personal(before[name], opened.shared, stage, seed)
                advance()
        reports = []
        for name, taught in windows.items():
            tail = taught.select(taught.part(1 - TAIL, 1))
            new = [label for label in taught.compacted().labels if label not in before[name].labels]
            now = after.get(name) or new_shared or opened.shared
            reports.append(
                PersonReport(
                    name, len(taught), new, len(tail), _accuracy(before[name], tail), _accuracy(now, tail)
                )
            )
        opened.commit(new_shared, after)
    return UpdateReport(os.fspath(model), shared, reports, dataset.repairs)


def undo(model: Folder) -> None:
    """Go back to the model as it was before its last update, or before the last activity was forgotten."""
    with Model.locked(model) as opened:
        opened.undo()


def forget(model: Folder, activity: str, *, subject: str | None = None) -> None:
    """Remove an activity from one person's model, or from everybody's."""
    with Model.locked(model) as opened:
        opened.check_subject(subject)
        learners: dict[str | None, Learner] = {}
        if subject is None:
            learners = {name: opened.learner_for(name) for name in (None, *opened.people)}
        else:
            learners[subject] = _own(opened, subject)
        changed = {}
        for name, learner in learners.items():
            if found := [label for label in learner.labels if folded(label) == folded(activity)]:
                if len(found) == len(learner.labels):
                    raise InputError(f"{activity!r} is the only activity left, so it cannot be forgotten.")
                changed[name] = without(learner, found)
        if not changed:
            known = sorted({label for learner in learners.values() for label in learner.labels})
            raise InputError(f"The model has no activity {activity!r}. It has {', '.join(known)}.")
        opened.commit(changed.get(None), {name: new for name, new in changed.items() if name is not None})
