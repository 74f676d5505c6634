"""One person teaches a trained model 30 s of one activity a stage, and is tested on other windows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_mtmvis.evaluation.answers import Mask, answer_within, has_activity
from edge_mtmvis.evaluation.label_scores import LabelScores, score_labels
from edge_mtmvis.evaluation.metrics import Scores, percent, recalls, score
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.examples import describe
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.stage import learn_personal, personal_copy

STAGE_S = 30.0


class Plan(NamedTuple):
    """One person's whole recordings, the windows that stages are drawn from, and those that are tested."""

    person: Dataset
    taught: Mask
    tested: Mask


@dataclass(frozen=True)
class Newcomer:
    """All but `label_before` and `label_after` is of `best`.

    `matrix[i][j]` is the accuracy on activity j after i stages, and None until the model has it. The other
    figures are on the activities that it had at first, so that before and after can be compared.
    `untaught` is the change, halfway through, on the activities that were not yet given. `forgetting`
    is how far an activity ends below its best since it was taught, on average.
    """

    subject: str
    label_before: LabelScores
    label_after: LabelScores
    before: Scores
    after: Scores
    untaught: float
    forgetting: float
    stages: list[str]
    matrix: list[list[float | None]]
    accuracy_by_stage: list[float]
    never_trained: list[str]
    never_tested: list[str]


def first_seconds(dataset: Dataset, seconds: float = STAGE_S) -> Dataset:
    layout = dataset.layout
    return dataset.select(slice(max(int((seconds - layout.window_s) * 1e6 / layout.hop_us) + 1, 1)))


def _labels_before_and_after(plan: Plan, start: Learner, end: Learner) -> list[LabelScores | None]:
    test = plan.person.select(plan.tested)
    before, after = (answer_within(learner, plan.person, test) for learner in (start, end))
    return [score_labels([answers.select(~before.untaught)]) for answers in (before, after)]


def teach_newcomer(shared: Learner, plan: Plan, seed: int) -> tuple[Newcomer, Learner] | None:
    """The scores, and the person's learner at the end. None if no activity of the model would be tested."""
    person, features = plan.person, shared.network.features
    taught, test = (person.select(rows & has_activity(person)) for rows in (plan.taught, plan.tested))
    known = np.isin(test.label, [code for code, name in enumerate(test.labels) if name in shared.labels])
    if not known.any():
        return None
    subject, tested = person.subjects[person.subject[0]], describe(test, features).as_general()
    order = np.random.default_rng([seed, person.subject[0]]).permutation(np.unique(taught.label))
    start = own = personal_copy(shared, subject)
    answers, matrix = [], []
    for label in (None, *order):
        if label is not None:
            stage = Stage.of(first_seconds(taught.select(taught.label == label)), features)
            own = learn_personal(own, shared, stage, seed)
        probabilities = own.probabilities_of(tested, test.labels)
        answers.append(probabilities[known])
        row = zip(test.labels, recalls(test.label, probabilities), strict=True)
        matrix.append([recall if name in own.labels else None for name, recall in row])

    truth, table, half = test.label[known], np.array(matrix, float), len(order) // 2
    right = np.array([probabilities.argmax(axis=1) == truth for probabilities in answers], float)
    untaught = (right[half] - right[0])[~np.isin(truth, order[:half])]
    drops = [table[i + 1 :, c].max() - table[-1, c] for i, c in enumerate(order) if c in test.label]
    label_before, label_after = filter(None, _labels_before_and_after(plan, start, own))
    shown = {test.labels[code] for code in test.label}
    activities = [code for code, name in enumerate(test.labels) if folded(name) != UNKNOWN]
    newcomer = Newcomer(
        subject=subject,
        label_before=label_before,
        label_after=label_after,
        before=score(truth, answers[0]),
        after=score(truth, answers[-1]),
        untaught=percent(untaught) if len(untaught) else 0.0,
        forgetting=round(float(sum(drops)) / max(len(drops), 1), 2),
        stages=[test.labels[label] for label in order],
        matrix=[[row[code] for code in activities] for row in matrix],
        accuracy_by_stage=[percent(row) for row in right],
        never_trained=sorted(shown - set(shared.labels)),
        never_tested=sorted(set(own.labels) - shown),
    )
    return newcomer, own
