"""How well a model serves people whom it has not met."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.details import Details
from edge_mtmvis.evaluation.metrics import Breakdown, Probabilities, break_down
from edge_mtmvis.evaluation.trial import Keep, Trial, discard
from edge_mtmvis.recordings.dataset import Dataset
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.learner import Learner

FOLDS = 4
Fit = Callable[[Dataset], Learner]


@dataclass(frozen=True)
class NewPeopleReport(Breakdown):
    folds: list[list[str]]
    protocol: str = "new-people"
    details: Details | None = None


def folds(dataset: Dataset) -> Iterator[tuple[Dataset, Dataset]]:
    """Training and test windows. A person's fold is their place in sorted order, modulo 4."""
    if len(dataset.subjects) < 2:
        raise InputError(
            "This protocol tests on people whom the model has not met, and the data has one person. "
            "Name each row's person in a `subject` column, or use --protocol stream."
        )
    for fold in range(min(FOLDS, len(dataset.subjects))):
        tested = dataset.subject % FOLDS == fold
        yield dataset.select(~tested), dataset.select(tested)


def general_probabilities(learner: Learner, dataset: Dataset) -> Probabilities:
    """The general task's answers, with a column for each of the dataset's labels."""
    examples = describe(dataset, learner.network.features)
    return learner.probabilities_of(examples.as_general(), dataset.labels)


def evaluate_new_people(dataset: Dataset, fit: Fit, keep: Keep = discard) -> NewPeopleReport:
    tests, answers = [], []
    for training, test in folds(dataset):
        tests.append(test)
        learner = fit(training)
        answers.append(general_probabilities(learner, test))
        keep(Trial(learner, test))
    truth, person = np.concatenate([t.label for t in tests]), np.concatenate([t.subject for t in tests])
    scores = break_down(truth, np.concatenate(answers), person, dataset.labels, dataset.subjects)
    return NewPeopleReport(**vars(scores), folds=[list(test.compacted().subjects) for test in tests])
