"""Several models' scores on the same data, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_mtmvis.evaluation.answers import Answers
from edge_mtmvis.evaluation.label_scores import LabelScore, score_labels
from edge_mtmvis.evaluation.scorecard import Scorecard
from edge_mtmvis.names import UNKNOWN, folded

Rows = dict[str, list[float | None]]
"""For each row's name, a value for each model."""


@dataclass(frozen=True, kw_only=True)
class ModelReport(Scorecard):
    protocol: str = "model"
    model: str


def _figures(report: ModelReport, shared: LabelScore | None) -> dict[str, float | None]:
    figures: dict[str, float | None] = {}
    if (label := report.label) and (episodes := report.episodes):
        figures = {
            "label right": label.overall.accuracy,
            "label F1": label.overall.macro_f1,
            "label right, on the activities that all know": shared.accuracy if shared else None,
            "best right": report.overall.accuracy,
            "best F1": report.overall.macro_f1,
            "unknown, of taught windows": label.overall.unknown,
            "unknown, of unlabelled time": label.unlabelled.unknown,
            "episode F1, any overlap": episodes.any_overlap.f1,
            "episode F1, overlap of 0.3": episodes.close_overlap.f1,
            "false episodes an hour": episodes.any_overlap.false_an_hour,
            "activities scored": len(label.by_activity),
            "windows scored": label.overall.windows,
        }
    return figures | {"routine F1": report.routines.overall.macro_f1 if report.routines else None}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Each model is scored on the activities that it knows, and in its own windows.

    `on_shared[i]` scores the `label` of `models[i]` on the `shared_activities`, which all of them know.
    """

    protocol: str = "models"
    models: list[ModelReport]
    shared_activities: list[str]
    on_shared: list[LabelScore | None]

    def figures(self) -> Rows:
        """The main figures, but for those that no model has."""
        columns = list(map(_figures, self.models, self.on_shared))
        rows = {name: [column.get(name) for column in columns] for name in max(columns, key=len)}
        return {name: values for name, values in rows.items() if any(x is not None for x in values)}

    def by_activity(self) -> Rows:
        """The accuracy of `label` on each activity, under the first spelling that a model has for it."""
        rows: Rows = {}
        spellings: dict[str, str] = {}
        for place, report in enumerate(self.models):
            for name, score in report.label.by_activity.items() if report.label else ():
                row = rows.setdefault(spellings.setdefault(folded(name), name), [None] * len(self.models))
                row[place] = score.accuracy
        return dict(sorted(rows.items()))


def _score_on(parts: Sequence[Answers], activities: Sequence[str]) -> LabelScore | None:
    kept = {UNKNOWN, *map(folded, activities)}
    scores = score_labels([part.select(np.array([folded(x) in kept for x in part.truth])) for part in parts])
    return scores.overall if scores and activities else None


def compare(reports: list[ModelReport], answers: Sequence[Sequence[Answers]]) -> Comparison:
    rows = Comparison(models=reports, shared_activities=[], on_shared=[]).by_activity()
    shared = [name for name, values in rows.items() if None not in values]
    on_shared = [_score_on(parts, shared) for parts in answers]
    return Comparison(models=reports, shared_activities=shared, on_shared=on_shared)
