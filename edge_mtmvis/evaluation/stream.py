"""The paper's protocol: one activity a stage, each three times, in random order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.details import Details
from edge_mtmvis.evaluation.metrics import Breakdown, Probabilities, Scores, break_down, recalls, score
from edge_mtmvis.evaluation.new_people import Fit
from edge_mtmvis.evaluation.trial import Keep, Trial, discard
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.contract import Trainer
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_shared

PEOPLE = 8
ROUNDS = 3
TAUGHT_UNTIL = 0.7
TESTED_FROM = 0.8


@dataclass(frozen=True)
class StreamReport(Breakdown):
    """The scores after the last stage, and how they came about.

    `matrix[i][j]` is the accuracy on `activities[j]` after stage i, which taught `stages[i]`.
    `forgetting` is how far an activity ends below its best, on average.
    """

    activities: list[str]
    stages: list[str]
    matrix: list[list[float | None]]
    after_each_stage: list[Scores]
    forgetting: float
    protocol: str = "stream"
    details: Details | None = None


def split_stream(dataset: Dataset, seed: int) -> tuple[list[Dataset], Dataset]:
    """Stages from the first 70% of each recording of the first 8 people, and the last 20% to test on."""
    dataset = dataset.select(dataset.subject < PEOPLE).compacted()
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


def follow(
    learner: Learner,
    stages: Iterable[Dataset],
    test: Dataset,
    seed: int,
    trainer: Trainer | None = None,
    keep: Keep = discard,
) -> Iterator[Probabilities]:
    """Each person's own task's answers on `test`, at the start and after each further stage."""
    features = learner.network.features
    tested = Stage.of(test, features)

    def answers() -> Probabilities:
        return learner.probabilities_of(tested.coded_for(learner), test.labels)

    yield answers()
    for stage in stages:
        learner = learn_shared(learner, Stage.of(stage, features, hold_back=False), seed, trainer)
        yield answers()
    for person in np.unique(test.subject):
        keep(Trial(learner, test.select(test.subject == person), test.subjects[person]))


def summarise(
    stages: list[Dataset], test: Dataset, answers: Iterable[Probabilities], progress: Progress = silent
) -> StreamReport:
    matrix, scores = [], []
    with progress("Stages", len(stages)) as advance:
        for probabilities in answers:
            matrix.append(recalls(test.label, probabilities))
            scores.append(score(test.label, probabilities))
            advance()
    final = break_down(test.label, probabilities, test.subject, test.labels, test.subjects)
    table = np.array(matrix, float)[:, np.unique(test.label)]
    return StreamReport(
        **vars(final),
        activities=list(test.labels),
        stages=[stage.labels[stage.label[0]] for stage in stages],
        matrix=matrix,
        after_each_stage=scores,
        forgetting=round(float((table.max(axis=0) - table[-1]).mean()), 2),
    )


def evaluate_stream(
    dataset: Dataset, fit: Fit, seed: int, progress: Progress = silent, keep: Keep = discard
) -> StreamReport:
    """The model starts from the first stage alone, and knows nothing of the later ones."""
    stages, test = split_stream(dataset, seed)
    return summarise(stages, test, follow(fit(stages[0]), stages[1:], test, seed, keep=keep), progress)
