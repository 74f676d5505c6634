"""The paper's protocol: one activity a stage, each three times, in random order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import among, answer_within, has_activity, heard_by, sharing_samples
from edge_mtmvis.evaluation.coverage import unscored_in
from edge_mtmvis.evaluation.leaks import without_overlaps
from edge_mtmvis.evaluation.metrics import Probabilities, Scores, recalls, score
from edge_mtmvis.evaluation.runner import Runner
from edge_mtmvis.evaluation.scorecard import Scorecard, score_answers
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_shared

PEOPLE = 8
ROUNDS = 3
TAUGHT_UNTIL = 0.7
TESTED_FROM = 0.8
_FLATTERS = "This protocol teaches and tests within each recording, which flatters the model."

Matrix = list[list[float | None]]


@dataclass(frozen=True, kw_only=True)
class StreamReport(Scorecard):
    """The scores after the last stage, and how those of `best` came about.

    `matrix[i][j]` is the accuracy on `activities[j]` after stage i, which taught `stages[i]`.
    `forgetting` is how far an activity ends below its best, on average.
    """

    protocol: str = "stream"
    activities: list[str]
    stages: list[str]
    matrix: Matrix
    after_each_stage: list[Scores]
    forgetting: float


def split_stream(dataset: Dataset, seed: int) -> tuple[list[Dataset], Dataset]:
    """Stages from the first 70% of each recording of the first 8 people, and the last 20% to test on."""
    dataset = dataset.select((dataset.subject < PEOPLE) & has_activity(dataset)).compacted()
    bounds = np.linspace(0, TAUGHT_UNTIL, ROUNDS + 1)
    until = [dataset.part(0, bound) for bound in bounds]
    turns = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(dataset.labels)), ROUNDS))
    stages = []
    for place, label in enumerate(turns):
        turn = int((turns[:place] == label).sum())
        stages.append(dataset.select(until[turn + 1] & ~until[turn] & (dataset.label == label)))
    test = dataset.select(dataset.part(TESTED_FROM, 1))
    if not len(test):
        raise InputError("The recordings are too short to test on their last 20%. Each needs about 15 s.")
    return [stage for stage in stages if len(stage)], test


def forgetting(matrix: Matrix) -> float:
    table = np.array(matrix, float)
    tested = table[:, ~np.isnan(table[-1])]
    return round(float((tested.max(axis=0) - tested[-1]).mean()), 2)


def _with_background(dataset: Dataset, first: Dataset, test: Dataset) -> tuple[Dataset, Dataset]:
    """The first stage and the test, each with its part of the time that is no activity."""
    background = ~sharing_samples(dataset, has_activity(dataset)) & (dataset.subject < PEOPLE)
    early = background & dataset.part(0, TAUGHT_UNTIL)
    late = background & dataset.part(TESTED_FROM, 1)
    return dataset.select(among(dataset, first) | early), dataset.select(among(dataset, test) | late)


def _follow(
    learner: Learner[Any], stages: Sequence[Dataset], test: Dataset, runner: Runner
) -> tuple[Learner[Any], list[Probabilities]]:
    """The last learner, and each person's own task's answers on `test`, at first and after each stage."""
    features = learner.network.features
    tested = Stage.of(test, features)
    answers = [learner.probabilities_of(tested.coded_for(learner), test.labels)]
    with runner.progress("Stages", len(stages)) as advance:
        for windows in stages:
            stage = Stage.of(heard_by(learner, windows), features, hold_back=False)
            learner = learn_shared(learner, stage, runner.settings.seed)
            answers.append(learner.probabilities_of(tested.coded_for(learner), test.labels))
            advance()
    return learner, answers


def evaluate_stream(dataset: Dataset, runner: Runner) -> StreamReport:
    """The model starts from the first stage alone, and knows nothing of the later ones."""
    dataset = without_overlaps(dataset, runner.leaks)  # Each recording is both taught and tested.
    stages, test = split_stream(dataset, runner.settings.seed)
    first, whole_test = _with_background(dataset, stages[0], test)
    start = runner.fit(first, whole_test)
    test = heard_by(start, test)
    learner, answers = _follow(start, stages[1:], test, runner)
    parts, trials = [], []
    for code in np.unique(whole_test.subject):
        own, subject = whole_test.select(whole_test.subject == code), dataset.subjects[code]
        parts.append(answer_within(learner, dataset, own, subject))
        trials.append(Trial(learner, own, subject))
    asked_for = trials if runner.details else None
    scores = score_answers(parts, unscored_in("", parts), [_FLATTERS], asked_for, runner.progress)
    matrix = [recalls(test.label, probabilities) for probabilities in answers]
    return StreamReport(
        **vars(scores),
        activities=list(test.labels),
        stages=[stage.labels[stage.label[0]] for stage in stages],
        matrix=matrix,
        after_each_stage=[score(test.label, probabilities) for probabilities in answers],
        forgetting=forgetting(matrix),
    )
