"""How well a model serves people whom it has not met."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.continuous import Continuity, continuity, live
from edge_mtmvis.evaluation.details import Details
from edge_mtmvis.evaluation.metrics import Breakdown, Codes, Probabilities, break_down
from edge_mtmvis.evaluation.trial import Keep, Trial, discard
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.spec import ROUTINE_HEAD
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.learner import Learner

FOLDS = 4
Fit = Callable[[Dataset], Learner[Any]]


@dataclass(frozen=True)
class NewPeopleReport(Breakdown):
    """`continuity` scores the smoothed labels. `routines` is for `aroma`, by routine for `by_activity`."""

    folds: list[list[str]]
    continuity: Continuity | None
    routines: Breakdown | None
    protocol: str = "new-people"
    details: Details | None = None


def folds(dataset: Dataset) -> Iterator[tuple[Dataset, Dataset]]:
    """Training and test windows. A person's fold is their place in sorted order, modulo 4."""
    people = np.unique(dataset.subject[(dataset.label != UNLABELLED) | (dataset.routine != UNLABELLED)])
    if len(people) < 2:
        raise InputError(
            "This protocol tests on people whom the model has not met, and the data has one person. "
            "Name each row's person in a `subject` column, or use --protocol stream."
        )
    for fold in range(min(FOLDS, len(people))):
        tested = np.isin(dataset.subject, people[fold::FOLDS])
        yield dataset.select(~tested), dataset.select(tested)


def general_probabilities(learner: Learner, dataset: Dataset) -> Probabilities:
    """The general task's answers, with a column for each of the dataset's labels."""
    examples = describe(dataset, learner.network.features)
    return learner.probabilities_of(examples.as_general(), dataset.labels)


def _scored(dataset: Dataset, truth: Codes, names: Sequence[str], answers: Probabilities) -> Breakdown | None:
    known = truth != UNLABELLED
    if not known.any():
        return None
    return break_down(truth[known], answers[known], dataset.subject[known], names, dataset.subjects)


def evaluate_new_people(dataset: Dataset, fit: Fit, keep: Keep = discard) -> NewPeopleReport:
    """The dataset may have unlabelled windows, which smoothing and routines carry on through."""
    answers, routines = (
        np.zeros((len(dataset), len(x)), np.float32) for x in (dataset.labels, dataset.routines)
    )
    stretches, people = list[list[Prediction]](), []
    for training, test in folds(dataset):
        learner, rows = fit(training), np.isin(dataset.subject, test.subject)
        people.append([dataset.subjects[code] for code in np.unique(test.subject)])
        answers[rows] = general_probabilities(learner, test)
        stretches += live(learner, test)
        if learner.routines:
            routines[rows] = learner.trainer.run(learner, test)[learner.spec.heads[ROUTINE_HEAD]]
        if (test.label != UNLABELLED).any() and set(learner.labels) <= set(test.labels):
            keep(Trial(learner, test.select(test.label != UNLABELLED)))
    by_routine = _scored(dataset, dataset.routine, dataset.routines, routines) if learner.routines else None
    scores = _scored(dataset, dataset.label, dataset.labels, answers) or by_routine
    smoothed = continuity(stretches, dataset.layout.hop_us / 1e6)
    return NewPeopleReport(**vars(scores), folds=people, continuity=smoothed, routines=by_routine)
