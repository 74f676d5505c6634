"""The paper's four metrics of `best`, in percent: overall, by activity and by person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

Codes = NDArray[np.int64]
Probabilities = NDArray[np.float32]


@dataclass(frozen=True)
class Scores:
    """Macro averages over the activities that occur. For one activity, `accuracy` is its recall.

    `auc` is one activity against the rest, and None where only one occurs.
    """

    windows: int
    macro_f1: float
    accuracy: float
    precision: float
    auc: float | None


@dataclass(frozen=True)
class Breakdown:
    overall: Scores
    by_activity: dict[str, Scores]
    by_person: dict[str, Scores]


@dataclass(frozen=True)
class Tally:
    """The scores that need only each window's top activity."""

    windows: int
    macro_f1: float
    accuracy: float

    @classmethod
    def of(cls, confusion: NDArray[np.int64]) -> Self:
        right, true, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        f1 = 2 * right[true > 0] / (true + answered)[true > 0]
        return cls(int(true.sum()), percent(f1), percent(right.sum() / true.sum()))


def percent(share: ArrayLike) -> float:
    return round(100 * float(np.asarray(share).mean()), 2)


def percent_of(part: float, whole: float) -> float | None:
    return round(100 * float(part / whole), 2) if whole else None


def _by_class(truth: Codes, probabilities: Probabilities) -> tuple[Scores, dict[int, Scores]]:
    best, codes = probabilities.argmax(axis=1), np.unique(truth)
    precision, recall, f1, support = precision_recall_fscore_support(
        truth, best, labels=codes, zero_division=0
    )
    auc = [roc_auc_score(truth == code, probabilities[:, code]) for code in codes if len(codes) > 1]

    def scores(which: slice) -> Scores:
        accuracy = percent(np.average(recall[which], weights=support[which]))
        area = percent(auc[which]) if auc else None
        return Scores(
            int(support[which].sum()), percent(f1[which]), accuracy, percent(precision[which]), area
        )

    return scores(slice(None)), {int(code): scores(slice(i, i + 1)) for i, code in enumerate(codes)}


def score(truth: Codes, probabilities: Probabilities) -> Scores:
    return _by_class(truth, probabilities)[0]


def break_down(
    truth: Codes, probabilities: Probabilities, person: Codes, labels: Sequence[str], subjects: Sequence[str]
) -> Breakdown:
    overall, each = _by_class(truth, probabilities)
    people = {subjects[p]: score(truth[person == p], probabilities[person == p]) for p in np.unique(person)}
    return Breakdown(overall, {labels[code]: scores for code, scores in each.items()}, people)


def recalls(truth: Codes, probabilities: Probabilities) -> list[float | None]:
    """The accuracy on each column's activity, or None if it does not occur."""
    best = probabilities.argmax(axis=1)
    return [
        percent(np.mean(best[truth == c] == c)) if c in truth else None for c in range(probabilities.shape[1])
    ]
