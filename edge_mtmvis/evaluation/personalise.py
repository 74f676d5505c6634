"""How well a trained model learns a newcomer from 30 s of each activity."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import has_activity, heard_by, sharing_samples
from edge_mtmvis.evaluation.coverage import Unscored, unscored_notes
from edge_mtmvis.evaluation.details import Details, examine
from edge_mtmvis.evaluation.leaks import Leak, copies_of
from edge_mtmvis.evaluation.newcomer import Newcomer, Plan, teach_newcomer
from edge_mtmvis.evaluation.runner import Runner
from edge_mtmvis.evaluation.splits import Split, by_people
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.checks import with_all_it_knows
from edge_mtmvis.training.learner import Learner

Setting = Literal["other_sessions", "next_recording", "same_recording"]
Lessons = dict[Setting, tuple[Newcomer, Learner]]
"""What one split's model gave in each setting that its people allow."""
_FLATTERS = "No newcomer has a second session. Teaching and testing in one wearing flatters the gain."


@dataclass(frozen=True)
class LabelOutcome:
    """In percent. `unknown` is of the taught windows, and `unlabelled_unknown` of unlabelled time."""

    accuracy_before: float
    accuracy_after: float
    error_removed: float
    unknown_before: float | None
    unknown_after: float | None
    unlabelled_unknown_before: float | None
    unlabelled_unknown_after: float | None


@dataclass(frozen=True)
class Outcome:
    """Means over the newcomers: of `label`, then of `best`. `error_removed` is in percent of the errors."""

    label: LabelOutcome
    accuracy_before: float
    accuracy_after: float
    error_removed: float
    untaught: float
    forgetting: float
    newcomers: list[Newcomer]


@dataclass(frozen=True, kw_only=True)
class PersonaliseReport:
    """The first outcome that the data allows is the headline.

    `other_sessions` teaches from a person's first session and tests on their others. `next_recording` does
    so with each activity's recordings, and `same_recording` with the two halves of each recording.
    """

    protocol: str = "personalise"
    activities: list[str]
    other_sessions: Outcome | None
    next_recording: Outcome | None
    same_recording: Outcome
    unscored: list[Unscored]
    copies: list[Leak] = field(default_factory=list)
    notes: list[str]
    details: Details | None = None


def _within_recordings(person: Dataset) -> Plan:
    active, first_half = has_activity(person), person.part(0, 0.5)
    second_half = person.part(0.5, 1) & ~sharing_samples(person, first_half & active)
    if not ((first_half & active).any() and (second_half & active).any()):
        raise InputError("A newcomer's recordings are too short to halve. Each needs about 10 s.")
    return Plan(person, first_half, second_half)


def _across_recordings(person: Dataset) -> Plan:
    active = has_activity(person)
    first = np.full(len(person.labels), person.recording.max())
    np.minimum.at(first, person.label[active], person.recording[active])
    taught = active & (person.recording == first[person.label])
    return Plan(
        person, taught, np.where(active, ~taught, ~np.isin(person.recording, person.recording[taught]))
    )


def _across_sessions(person: Dataset) -> Plan | None:
    """A recording that has no date and no named session may be of the same wearing as the next."""
    codes = np.unique(person.session[has_activity(person)])
    sessions = [code for code in codes if person.session_kinds[code] != "recording"]
    if len(sessions) < 2:
        return None
    return Plan(person, person.session == sessions[0], np.isin(person.session, sessions[1:]))


def plans_for(unseen: Dataset) -> dict[Setting, Plan]:
    """Each is for the first person of `unseen`, but for `other_sessions` the first who has several."""
    people = [
        unseen.select(unseen.subject == code) for code in np.unique(unseen.subject[has_activity(unseen)])
    ]
    if not people:
        return {}
    plans: dict[Setting, Plan] = {
        "same_recording": _within_recordings(people[0]),
        "next_recording": _across_recordings(people[0]),
    }
    if across := next(filter(None, map(_across_sessions, people)), None):
        plans["other_sessions"] = across
    return plans


def _teach(shared: Learner, unseen: Dataset, seed: int, leaks: Sequence[Leak] = ()) -> Lessons:
    lessons: Lessons = {}
    for setting, plan in plans_for(heard_by(shared, unseen)).items():
        repeated = copies_of(plan.person.select(plan.taught), plan.person, leaks)
        if taught := teach_newcomer(shared, plan._replace(tested=plan.tested & ~repeated), seed):
            lessons[setting] = taught[0], with_all_it_knows(taught[1], shared)
    return lessons


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(float(np.mean(known)), 2) if known else None


def _gain(accuracies: Sequence[tuple[float, float]]) -> tuple[float, float, float]:
    """The mean accuracy before and after, and the percentage of the errors that went."""
    before, after = np.mean(accuracies, axis=0).round(2).tolist()
    return before, after, round(100 * (after - before) / max(100 - before, 0.01), 1)


def _outcome(lessons: Sequence[Lessons], setting: Setting) -> Outcome | None:
    if not (newcomers := [each[setting][0] for each in lessons if setting in each]):
        return None
    label = LabelOutcome(
        *_gain([(n.label_before.overall.accuracy, n.label_after.overall.accuracy) for n in newcomers]),
        unknown_before=_mean(n.label_before.overall.unknown for n in newcomers),
        unknown_after=_mean(n.label_after.overall.unknown for n in newcomers),
        unlabelled_unknown_before=_mean(n.label_before.unlabelled.unknown for n in newcomers),
        unlabelled_unknown_after=_mean(n.label_after.unlabelled.unknown for n in newcomers),
    )
    untaught, forgetting = np.mean([(n.untaught, n.forgetting) for n in newcomers], axis=0).round(2).tolist()
    best = _gain([(n.before.accuracy, n.after.accuracy) for n in newcomers])
    return Outcome(label, *best, untaught, forgetting, newcomers)


def _report(lessons: Sequence[Lessons], activities: Sequence[str]) -> PersonaliseReport:
    if not (same := _outcome(lessons, "same_recording")):
        raise InputError("No newcomer does an activity that the other people do, so nothing can be compared.")
    sessions, following = _outcome(lessons, "other_sessions"), _outcome(lessons, "next_recording")
    unscored = [
        Unscored(f"the split of {n.subject}", n.never_trained, n.never_tested)
        for n in (sessions or following or same).newcomers
        if n.never_trained or n.never_tested
    ]
    return PersonaliseReport(
        activities=[name for name in activities if folded(name) != UNKNOWN],
        other_sessions=sessions,
        next_recording=following,
        same_recording=same,
        unscored=unscored,
        notes=[*([] if sessions else [_FLATTERS]), *unscored_notes(unscored)],
    )


def personalise(models: Sequence[tuple[Learner, Dataset]], seed: int) -> PersonaliseReport:
    """For models that are already trained, each with the windows that it was not trained on."""
    return _report([_teach(shared, unseen, seed) for shared, unseen in models], models[0][1].labels)


def _fit_and_teach(runner: Runner, split: Split) -> Lessons:
    return _teach(runner.fit(*split), split.test, runner.settings.seed, runner.leaks)


def evaluate_personalise(dataset: Dataset, runner: Runner) -> PersonaliseReport:
    splits = by_people(dataset)
    halves = [plans_for(split.test).get("same_recording") for split in splits]  # It refuses before any fit.
    lessons = runner.each(_fit_and_teach, splits)
    report = _report(lessons, dataset.labels)
    if not runner.details:
        return report
    trials = [
        Trial(each["same_recording"][1], plan.person.select(plan.tested))
        for each, plan in zip(lessons, halves, strict=True)
        if plan and "same_recording" in each
    ]
    return replace(report, details=examine(trials, runner.progress))
