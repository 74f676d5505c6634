"""The verbs that change a trained model: `update` and `forget`."""

import os
from dataclasses import dataclass, replace

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import folded
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.prototypes.effect import Effect
from edge_mtmvis.prototypes.refusals import Refusal
from edge_mtmvis.recordings.loading import cut_stage, of_one_person, read_all
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.training.checks import effect, refusal
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import learn_personal, learn_shared, personal_copy, without


@dataclass(frozen=True)
class PersonReport(Effect):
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


def _own(model: Model, subject: str) -> Learner:
    return model.learner_for(subject) if subject in model.people else personal_copy(model.shared, subject)


def _read_stage(
    model: Model, data: Data, subject: str | None, units: Units | None, progress: Progress
) -> Dataset:
    recordings = read_all(data, units, progress)
    if subject is not None:
        if not subject.strip():
            raise InputError("--subject cannot be empty.")
        recordings = [replace(recording, subject=subject) for recording in of_one_person(recordings, subject)]
    elif any(not r.subject for r in recordings) and {*model.shared.subjects, *model.people} != {
        UNNAMED_SUBJECT
    }:
        raise InputError("The data does not say whose it is. Pass --subject NAME, or add a `subject` column.")
    people = {recording.subject or UNNAMED_SUBJECT for recording in recordings}
    known = [*model.shared.labels, *(x for name in sorted(people) for x in model.learner_for(name).labels)]
    events = [*model.shared.events, *(x for name in people for x in model.learner_for(name).events)]
    network = model.shared.network
    return cut_stage(recordings, network.layout, known, events if network.has_background else None)


def _report(stage: Stage, own: Learner, after: Learner, model: Model, forced: Refusal | None) -> PersonReport:
    if not own.trainer.holds_back:  # It has taken in every window, so none is left to test on.
        stage = replace(stage, tested=stage.tested & False)
    return PersonReport(
        subject=stage.subjects[0],
        windows=stage.examples.size,
        new_activities=stage.new_activities(own),
        tested=int(stage.tested.sum()),
        accuracy_before=stage.accuracy(own),
        accuracy_after=stage.accuracy(after),
        **vars(effect(stage, own, after, model.shared, forced)),
    )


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

    Raises `StageRefusedError` for a wrong label or a dead sensor, unless `force` is set.
    """
    with Model.locked(model) as opened:
        opened.require("learn_stages")
        dataset = _read_stage(opened, data, subject, units, progress)
        features, free_views = opened.shared.network.features, opened.free_views
        windows = {name: dataset.select(dataset.subject == i) for i, name in enumerate(dataset.subjects)}
        before = {name: _own(opened, name) for name in windows}
        stages = {name: Stage.of(taught, features) for name, taught in windows.items()}
        refusals = {name: refusal(own, opened.shared, stages[name]) for name, own in before.items()}
        for name, refused in refusals.items():
            if refused and not force:
                raise refused.error(f"The stage of {name!r}")
        new_shared = None
        if shared:
            new_shared = learn_shared(opened.shared, Stage.of(dataset, features, free_views=free_views), seed)
        learners = [name for name in windows if not shared or name in opened.people]
        after = {}
        with progress("Learning", len(learners)) as advance:
            for name in learners:
                stage = (
                    Stage.of(windows[name], features, free_views=free_views) if free_views else stages[name]
                )
                after[name] = learn_personal(before[name], opened.shared, stage, seed)
                advance()
        reports = [
            _report(
                stage, before[name], after.get(name) or new_shared or opened.shared, opened, refusals[name]
            )
            for name, stage in stages.items()
        ]
        opened.commit(new_shared, after)
    return UpdateReport(os.fspath(model), shared, reports, dataset.repairs)


def _knowing(model: Model, activity: str, subject: str | None) -> dict[str | None, Learner]:
    """The person's learner or everybody's, if they have the activity. The shared one is under None."""
    if subject is None:
        learners = {name: model.learner_for(name) for name in (None, *model.people)}
    else:
        learners = {subject: _own(model, subject)}
    return {name: own for name, own in learners.items() if folded(activity) in map(folded, own.labels)}


def forget(model: Folder, activity: str, *, subject: str | None = None) -> None:
    """Remove an activity from one person's model, or from everybody's.

    If only `undo` still has the activity, as after forgetting it once, this erases that at once.
    """
    with Model.locked(model) as opened:
        opened.require("learn_stages")
        opened.check_subject(subject)
        learners, earlier = _knowing(opened, activity, subject), opened.before_last_change()
        if learners:
            changed = {name: without(learner, activity) for name, learner in learners.items()}
            people = {name: new for name, new in changed.items() if name is not None}
            opened.commit(changed.get(None), people, forgets=True)
        elif earlier and _knowing(earlier, activity, subject):
            opened.erase_undo()
        else:
            asked = (None, *opened.people) if subject is None else (subject,)
            known = sorted({label for name in asked for label in opened.learner_for(name).labels})
            raise InputError(f"The model has no activity {activity!r}. It has {', '.join(known)}.")
