"""Everything that is measured on a model's answers, whichever protocol they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import Answers, Names
from edge_mtmvis.evaluation.continuous import Continuity, continuity
from edge_mtmvis.evaluation.coverage import Unscored, listed, unscored_notes
from edge_mtmvis.evaluation.details import Details, examine
from edge_mtmvis.evaluation.events import EpisodeScores, score_episodes, stretches_of
from edge_mtmvis.evaluation.label_scores import LabelScores, score_labels
from edge_mtmvis.evaluation.leaks import Leak
from edge_mtmvis.evaluation.metrics import Breakdown, Codes, Probabilities, Scores, break_down
from edge_mtmvis.evaluation.timelines import Timeline, timelines_of
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class Scorecard:
    """`overall`, `by_activity` and `by_person` score `best`.

    `routines` has routines for its `by_activity`. Where the data has only routines, `overall` and the rest
    repeat it, and `label` is None. `notes` say in words what limits the figures. `timelines` and `details`
    are for the HTML report, and are filled only when it is asked for.
    """

    ROWS = "by_activity"
    label: LabelScores | None
    overall: Scores
    by_activity: dict[str, Scores]
    by_person: dict[str, Scores]
    episodes: EpisodeScores | None
    continuity: Continuity | None
    routines: Breakdown | None
    unscored: list[Unscored]
    copies: list[Leak] = field(default_factory=list)
    notes: list[str]
    timelines: list[Timeline]
    details: Details | None


class _Head(NamedTuple):
    """What one model said of activities or of routines. `probabilities` has a column for each of `names`."""

    names: Sequence[str]
    truth: Names
    probabilities: Probabilities
    person: Codes


def _activity_head(part: Answers) -> _Head:
    probabilities = np.array([p.probabilities for p in part.predictions]).reshape(-1, len(part.activities))
    return _Head(part.activities, part.truth, probabilities, part.dataset.subject)


def _routine_head(part: Answers) -> _Head:
    truth = np.array([*part.dataset.routines, ""], object)[part.dataset.routine]
    probabilities = part.routine_probabilities
    if probabilities is None:  # A bundle gives only its top routine.
        top = [
            [p.routine_confidence * (p.routine == name) for name in part.routines] for p in part.predictions
        ]
        probabilities = np.array(top, np.float32)
    return _Head(part.routines, truth, probabilities, part.dataset.subject)


def _break_down(heads: Sequence[_Head], subjects: Sequence[str]) -> Breakdown | None:
    """Pooled over the windows whose truth is one of their own model's names."""
    names = sorted({name for head in heads for name in head.names})
    truth, probabilities, person = list[int](), [], []
    for head in heads:
        known = np.isin(head.truth, [name for name in head.names if name != UNKNOWN])
        widened = np.zeros((known.sum(), len(names)), np.float32)
        widened[:, [names.index(name) for name in head.names]] = head.probabilities[known]
        truth += map(names.index, head.truth[known])
        probabilities.append(widened)
        person.append(head.person[known])
    if not truth:
        return None
    return break_down(np.array(truth), np.concatenate(probabilities), np.concatenate(person), names, subjects)


def score_answers(
    parts: Sequence[Answers],
    unscored: Sequence[Unscored],
    notes: Sequence[str] = (),
    trials: Sequence[Trial] | None = None,
    progress: Progress = silent,
) -> Scorecard:
    """The parts are selections of one dataset. Passing `trials`, even none, asks for the closer look."""
    dataset = parts[0].dataset
    routines = _break_down([_routine_head(part) for part in parts if part.routines], dataset.subjects)
    best = _break_down([_activity_head(part) for part in parts], dataset.subjects)
    if not (headline := best or routines):
        trained = sorted({name for part in parts for name in part.activities})
        tested = sorted({name for part in parts for name in part.truth} - {""})
        raise InputError(
            f"Nothing can be scored, since no model was tested on an activity that it knows. Known: "
            f"{listed(trained)}. Tested: {listed(tested) or 'nothing that has a label'}. "
            "If they are the same under other names, pass --relabel OLD=NEW."
        )
    stretches = [stretch for part in parts for stretch in stretches_of(part)] if best else []
    return Scorecard(
        label=score_labels(parts) if best else None,
        **vars(headline),
        episodes=score_episodes(stretches),
        continuity=continuity(stretches, dataset.layout.hop_us / 1e6),
        routines=routines,
        unscored=list(unscored),
        notes=[*notes, *unscored_notes(unscored)],
        timelines=[] if trials is None else timelines_of(stretches, dataset),
        details=examine(trials or [], progress),
    )
