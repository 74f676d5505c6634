"""How well a model does on people, or on recordings, that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edge_mtmvis.evaluation.answers import Answers, among, answer_within, has_activity
from edge_mtmvis.evaluation.coverage import listed, unscored_in
from edge_mtmvis.evaluation.recording_splits import by_recordings
from edge_mtmvis.evaluation.runner import Runner
from edge_mtmvis.evaluation.scorecard import Scorecard, score_answers
from edge_mtmvis.evaluation.splits import Split, by_people
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.learner import Learner


@dataclass(frozen=True, kw_only=True)
class HeldOutReport(Scorecard):
    """`folds` names the people, or the sessions and recordings, that each split tests on.

    The activities in `split_by_time` have a single recording, so their scores flatter the model.
    """

    protocol: str
    folds: list[list[str]]
    split_by_time: list[str] = field(default_factory=list)


def _fit(runner: Runner, split: Split) -> Learner[Any]:
    return runner.fit(*split)


def _with_trained_routines(answers: Answers, training: Dataset) -> Answers:
    """A network has an output for each of the dataset's routines, even one that it was never shown."""
    if answers.routine_probabilities is None:
        return answers
    names = [training.routines[code] for code in np.unique(training.routine) if code != UNLABELLED]
    columns = [answers.routines.index(name) for name in names]
    return replace(
        answers, routines=tuple(names), routine_probabilities=answers.routine_probabilities[:, columns]
    )


def _score(
    dataset: Dataset,
    splits: Sequence[Split],
    titles: Sequence[str],
    runner: Runner,
    notes: Sequence[str] = (),
) -> Scorecard:
    parts, unscored, trials = [], [], []
    for learner, (training, test), title in zip(runner.each(_fit, splits), splits, titles, strict=True):
        parts.append(_with_trained_routines(answer_within(learner, dataset, test), training))
        unscored += unscored_in(title, parts[-1:])
        trials.append(Trial(learner, test))
    return score_answers(parts, unscored, notes, trials if runner.details else None, runner.progress)


def _titles(tested: Sequence[Sequence[str]]) -> list[str]:
    return [f"split {number} ({listed(names)})" for number, names in enumerate(tested, 1)]


def evaluate_new_people(dataset: Dataset, runner: Runner) -> HeldOutReport:
    splits = by_people(dataset)
    people = [[dataset.subjects[code] for code in np.unique(split.test.subject)] for split in splits]
    scores = _score(dataset, splits, _titles(people), runner)
    return HeldOutReport(**vars(scores), protocol="new-people", folds=people)


def _tested_names(dataset: Dataset, test: Dataset) -> list[str]:
    """Each session that is tested whole, and the recordings of the others. With their owner, if several."""
    partly = dataset.session[has_activity(dataset) & ~among(dataset, test)]
    names = []
    for row in np.unique(test.recording, return_index=True)[1]:
        subject, recording, _ = test.recordings[test.recording[row]]
        name = recording if test.session[row] in partly else test.sessions[test.session[row]]
        names.append(f"{subject}/{name}" if len(test.subjects) > 1 else name)
    return list(dict.fromkeys(names))


def evaluate_new_recordings(dataset: Dataset, runner: Runner) -> HeldOutReport:
    found = by_recordings(dataset)
    sessions = [_tested_names(dataset, split.test) for split in found.splits]
    scores = _score(dataset, found.splits, _titles(sessions), runner, found.notes())
    return HeldOutReport(
        **vars(scores), protocol="new-recordings", folds=sessions, split_by_time=found.by_time
    )
