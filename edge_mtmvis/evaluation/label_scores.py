"""The scores of `label`, the answer that users act on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.evaluation.answers import Answers, Mask, sharing_samples
from edge_mtmvis.evaluation.metrics import percent, percent_of
from edge_mtmvis.names import UNKNOWN

Counts = NDArray[np.int64]
"""Windows by true label (rows) and by answer (columns). The last of each is `unknown`."""


@dataclass(frozen=True)
class LabelScore:
    """In percent. For one activity, `accuracy` is its recall.

    `macro_f1` and `precision` are means over the activities that occur, and `unknown` is the share of those
    activities' windows that got that answer. Each is None where every true label is `unknown`.
    """

    windows: int
    accuracy: float
    macro_f1: float | None
    precision: float | None
    unknown: float | None


@dataclass(frozen=True)
class UnknownShare:
    """Some windows, and the percentage of them that were answered `unknown`."""

    windows: int
    unknown: float | None


@dataclass(frozen=True)
class LabelScores:
    """Windows of the model's activities are scored, and those labelled `unknown`, which are `none_of_these`.

    `unlabelled` windows, and those of `untaught` activities, are only counted.
    `confusion[i][j]` counts the windows of `answers[i]` that were answered with `answers[j]`.
    """

    overall: LabelScore
    by_activity: dict[str, LabelScore]
    by_person: dict[str, LabelScore]
    none_of_these: UnknownShare
    unlabelled: UnknownShare
    untaught: UnknownShare
    answers: list[str]
    confusion: list[list[int]]


def _score(confusion: Counts, rows: slice = slice(None)) -> LabelScore:
    """The score of some of the true labels."""
    right, true, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    windows, accuracy = int(true[rows].sum()), percent(right[rows].sum() / true[rows].sum())
    occurring = [code for code in range(len(confusion))[rows] if true[code] and code < len(confusion) - 1]
    if not occurring:
        return LabelScore(windows, accuracy, None, None, None)
    f1 = 2 * right[occurring] / (true + answered)[occurring]
    precision = right[occurring] / np.maximum(answered[occurring], 1)
    unknown = percent_of(confusion[occurring, -1].sum(), true[occurring].sum())
    return LabelScore(windows, accuracy, percent(f1), percent(precision), unknown)


def _unknown_share(parts: Sequence[Answers], chosen: Sequence[Mask]) -> UnknownShare:
    labels = np.concatenate([part.label[which] for part, which in zip(parts, chosen, strict=True)])
    return UnknownShare(len(labels), percent_of(np.sum(labels == UNKNOWN), len(labels)))


def _confusion_by_person(parts: Sequence[Answers], answers: Sequence[str]) -> dict[str, Counts]:
    code = {name: place for place, name in enumerate(answers)}
    counts: dict[str, Counts] = {}
    for part in parts:
        scored = part.taught | (part.truth == UNKNOWN)
        for person in np.unique(part.dataset.subject[scored]):
            own = scored & (part.dataset.subject == person)
            cells = tuple([code[name] for name in names[own]] for names in (part.truth, part.label))
            empty = np.zeros((len(answers), len(answers)), np.int64)
            np.add.at(counts.setdefault(part.dataset.subjects[person], empty), cells, 1)
    return dict(sorted(counts.items()))


def score_labels(parts: Sequence[Answers]) -> LabelScores | None:
    """Pooled over the parts, which may be of different models. None if no window can be scored."""
    answers = [*sorted({name for part in parts for name in part.activities} - {UNKNOWN}), UNKNOWN]
    by_person = _confusion_by_person(parts, answers)
    if not by_person:
        return None
    confusion = np.sum(list(by_person.values()), axis=0)
    occurring = np.flatnonzero(confusion[:-1].sum(axis=1))
    # A window that straddles a change of label has no label either, but it is no unlabelled time.
    unlabelled = [~sharing_samples(part.dataset, part.truth != "") for part in parts]
    return LabelScores(
        overall=_score(confusion),
        by_activity={answers[code]: _score(confusion, slice(code, code + 1)) for code in occurring},
        by_person={person: _score(counts) for person, counts in by_person.items()},
        none_of_these=_unknown_share(parts, [part.truth == UNKNOWN for part in parts]),
        unlabelled=_unknown_share(parts, unlabelled),
        untaught=_unknown_share(parts, [part.untaught for part in parts]),
        answers=answers,
        confusion=confusion.tolist(),
    )
