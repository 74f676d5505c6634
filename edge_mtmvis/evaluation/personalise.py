"""How well a trained model learns a newcomer from 30 s of each activity."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.details import Details
from edge_mtmvis.evaluation.metrics import Scores, percent, recalls, score
from edge_mtmvis.evaluation.new_people import Fit, folds
from edge_mtmvis.evaluation.trial import Keep, Trial, discard
from edge_mtmvis.exporting.export import with_all_it_knows
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy

STAGE_S = 30.0


@dataclass(frozen=True)
class Newcomer:
    """`matrix[i][j]` is the accuracy on activity j after i stages, and `accuracy_by_stage[i]` on all.

    `untaught` is the change, halfway through, on the activities that were not yet given. `forgetting`
    is how far an activity ends below its best since it was taught, on average.
    """

    subject: str
    before: Scores
    after: Scores
    untaught: float
    forgetting: float
    stages: list[str]
    matrix: list[list[float | None]]
    accuracy_by_stage: list[float]


@dataclass(frozen=True)
class Outcome:
    """Means over the newcomers. `error_removed` is the percentage of the errors that went."""

    accuracy_before: float
    accuracy_after: float
    error_removed: float
    untaught: float
    forgetting: float
    newcomers: list[Newcomer]


@dataclass(frozen=True)
class PersonaliseReport:
    """`same_recording` teaches from the first half of each recording and tests on the second.

    `next_recording` teaches from one recording and tests on the others, if the data has several.
    """

    activities: list[str]
    same_recording: Outcome
    next_recording: Outcome | None
    protocol: str = "personalise"
    details: Details | None = None


def first_seconds(dataset: Dataset, seconds: float = STAGE_S) -> Dataset:
    layout = dataset.layout
    return dataset.select(slice(max(int((seconds - layout.window_s) * 1e6 / layout.hop_us) + 1, 1)))


def _teach(shared: Learner, taught: Dataset, test: Dataset, seed: int, keep: Keep = discard) -> Newcomer:
    subject, features = test.subjects[test.subject[0]], shared.network.features
    order = np.random.default_rng([seed, test.subject[0]]).permutation(np.unique(taught.label))
    tested, own = describe(test, features), personal_copy(shared, subject)
    answers = [own.probabilities_of(tested, test.labels)]
    for label in order:
        stage = Stage.of(first_seconds(taught.select(taught.label == label)), features)
        own = learn_personal(own, shared, stage, seed)
        answers.append(own.probabilities_of(tested, test.labels))
    keep(Trial(with_all_it_knows(own, shared), test))
    matrix = [recalls(test.label, probabilities) for probabilities in answers]
    table, half = np.array(matrix, float), len(order) // 2
    right = np.array([probabilities.argmax(axis=1) == test.label for probabilities in answers], float)
    untaught = (right[half] - right[0])[~np.isin(test.label, order[:half])]
    drops = [table[i + 1 :, c].max() - table[-1, c] for i, c in enumerate(order) if c in test.label]
    return Newcomer(
        subject,
        score(test.label, answers[0]),
        score(test.label, answers[-1]),
        percent(untaught) if len(untaught) else 0.0,
        round(sum(drops) / max(len(drops), 1), 2),
        [test.labels[label] for label in order],
        matrix,
        [percent(row) for row in right],
    )


def _outcome(newcomers: list[Newcomer]) -> Outcome:
    rows = [(n.before.accuracy, n.after.accuracy, n.untaught, n.forgetting) for n in newcomers]
    before, after, untaught, forgetting = np.mean(rows, axis=0).round(2).tolist()
    removed = round(100 * (after - before) / max(100 - before, 0.01), 1)
    return Outcome(before, after, removed, untaught, forgetting, newcomers)


def _first_recordings(person: Dataset) -> NDArray[np.bool_]:
    """The windows of each activity's first recording."""
    first = np.full(len(person.labels), person.recording.max())
    np.minimum.at(first, person.label, person.recording)
    return np.asarray(person.recording == first[person.label])


def personalise(
    models: Iterable[tuple[Learner, Dataset]], seed: int, progress: Progress = silent, keep: Keep = discard
) -> PersonaliseReport:
    """Teach each model the first person of the windows that it was not trained on."""
    same, following = [], []
    with progress("Newcomers", None) as advance:
        for shared, unseen in models:
            person = unseen.select(unseen.subject == unseen.subject.min())
            halves, first = (person.part(0, 0.5), person.part(0.5, 1)), _first_recordings(person)
            if not (halves[0].any() and halves[1].any()):
                raise InputError("A newcomer's recordings are too short to halve. Each needs about 10 s.")
            same.append(_teach(shared, person.select(halves[0]), person.select(halves[1]), seed, keep))
            if not first.all():
                following.append(_teach(shared, person.select(first), person.select(~first), seed))
            advance()
    return PersonaliseReport(list(person.labels), _outcome(same), _outcome(following) if following else None)


def evaluate_personalise(
    dataset: Dataset, fit: Fit, seed: int, progress: Progress = silent, keep: Keep = discard
) -> PersonaliseReport:
    return personalise(((fit(training), test) for training, test in folds(dataset)), seed, progress, keep)
