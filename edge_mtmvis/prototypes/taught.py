"""What a wearer has taught on the device, laid over the model's answers.

For each window, the model names an activity: the rival. The lessons take a share of the answer only as far as
the window is more like one of them than like the rival, by the same measures for both. They then divide that
share by who is nearest. So an activity that was taught here too wins its own windows back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.prototypes.nearest import NearestPrototypes
from edge_mtmvis.prototypes.summary import POOLED_SHARE, Mask, Summary, mean_over, squared_gaps


class _Weights(NamedTuple):
    """The log odds of a lesson are these, times the three `_Measures` and 1."""

    to_lesson: float
    to_rival: float
    position: float
    offset: float


# Logistic fits on the second fold's people of dsads, wisdm, classyglass, ucihar and ulift, whom
# benchmarks/teaching.py leaves out. The second offset was then lowered by 1.5 on the same people, so that
# the other activities keep their recall.
_NEW_ACTIVITY = _Weights(to_lesson=-3.0, to_rival=2.0, position=4.8, offset=1.9)
_KNOWN_ACTIVITY = _Weights(to_lesson=-5.2, to_rival=2.2, position=4.6, offset=-2.9)
_LEAST_DISTANCE = 1e-2
_POSITIONS = (-1.5, 0.3)
_MOST_STEP, _MOST_OFFSET = 4.0, 5.0
"""In spreads. No one descriptor can decide a position."""


class _Measures(NamedTuple):
    """Each is [N, lessons]. The first two are logs of distances.

    `position` is along the line from the rival's mean, at -1, to the lesson's prototype, at 0.
    """

    to_lesson: Array
    to_rival: Array
    position: Array

    def odds(self, weights: Array) -> Array:
        """`weights` is a `_Weights`, or has one as a column for each lesson."""
        to_lesson, to_rival, position, offset = weights
        log_odds = to_lesson * self.to_lesson + to_rival * self.to_rival + position * self.position + offset
        return np.asarray(np.exp(log_odds))


def _log(distances: Array) -> Array:
    logs: Array = np.log(np.maximum(distances, _LEAST_DISTANCE))
    return logs


class Overlay:
    """`labels` are the model's activities, and then the new ones. `summary` is the model's."""

    def __init__(self, lessons: Memory, activities: Sequence[str], summary: Summary) -> None:
        self._prototypes = NearestPrototypes(lessons, lambda _: POOLED_SHARE * summary.pooled_variance)
        taught = self._prototypes.labels
        in_order = dict.fromkeys([*activities, *(key.label for key in lessons.entries)])
        self.labels = [label for label in in_order if label != UNKNOWN]
        answers = [*self.labels, UNKNOWN]
        self._lesson_columns = [answers.index(label) for label in taught]
        known = {*activities, *summary.moments}
        weights = [_KNOWN_ACTIVITY if label in known else _NEW_ACTIVITY for label in taught]
        self._weights = np.array(weights, np.float32).T
        self._same_for_all = np.array(_NEW_ACTIVITY, np.float32)

        models_answers = [*activities, UNKNOWN]
        self._models_columns = [answers.index(label) for label in models_answers]
        rivals = [label for label in models_answers if label in summary.moments]
        self._rival_columns = [models_answers.index(label) for label in rivals]
        self._rival_means = np.stack([summary.moments[label].mean for label in rivals])
        self._rival_variances = np.stack([summary.variance(label) for label in rivals])
        self._rival_seen = np.stack([summary.moments[label].seen for label in rivals])

    def _measure(self, descriptors: Array, present: Mask, evidence: Array) -> tuple[_Measures, Mask]:
        """Also returns whether each lesson has any of the window's streams."""
        lesson = self._prototypes.nearest(descriptors, present)
        rival = evidence[:, self._rival_columns].argmax(axis=1)[:, None]
        mean, variance = self._rival_means[rival], self._rival_variances[rival]
        streams = lesson.streams & self._rival_seen[rival]
        windows = descriptors[:, None]
        to_rival = mean_over(squared_gaps(windows, mean, variance), streams)
        to_rival[~streams.any(axis=2)] = 1  # With no stream to compare, it is as far as its own windows are.

        spread = np.sqrt((variance + lesson.variance) / 2)
        step = ((lesson.centre - mean) / spread).clip(-_MOST_STEP, _MOST_STEP)
        offset = ((windows - lesson.centre) / spread).clip(-_MOST_OFFSET, _MOST_OFFSET)
        position = mean_over(offset * step, streams) / np.maximum(mean_over(step * step, streams), 1e-3)
        measures = _Measures(_log(lesson.distance), _log(to_rival), position.clip(*_POSITIONS))
        return measures, np.asarray(lesson.streams.any(axis=2))

    def _shares(self, descriptors: Array, present: Mask, evidence: Array) -> Array:
        """The share of each window's answer that each lesson takes, as [N, lessons]."""
        measures, comparable = self._measure(descriptors, present, evidence)
        odds = (measures.odds(self._weights) * comparable).sum(axis=1, keepdims=True)
        claims = measures.odds(self._same_for_all) * comparable
        return np.asarray(odds / (1 + odds) * claims / np.maximum(claims.sum(axis=1, keepdims=True), 1e-30))

    def revise(self, evidence: Array, descriptors: Array, present: Mask) -> Array:
        """From the model's evidence [N, activities + 1] to that for `labels`. Both end with `UNKNOWN`."""
        batches = self._prototypes.batches(len(present))
        shares = np.concatenate([self._shares(descriptors[b], present[b], evidence[b]) for b in batches])
        revised = np.zeros((len(present), len(self.labels) + 1), np.float32)
        revised[:, self._models_columns] = evidence * np.maximum(1 - shares.sum(axis=1, keepdims=True), 1e-6)
        revised[:, self._lesson_columns] += shares
        return revised
