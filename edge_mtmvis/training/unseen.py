"""Measuring a learner on windows that it was not fitted on."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.runtime.filter import LabelFilter, log_odds
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.spec import PROBABILITIES, UNKNOWN_SCORE
from edge_mtmvis.training.background import of_an_activity
from edge_mtmvis.training.calibration import USUAL_CONFIDENCE
from edge_mtmvis.training.findings import Estimate, Mixup, SetAsideBy
from edge_mtmvis.training.learner import Learner

_MOST_WINDOWS, _PIECE = 8000, 200
"""Of a larger set, so many are taken, in pieces that are long enough for the filter."""
_RATES = (0.5, 0.3, 0.15, 0.08, 0.04, 0.025, 0.015, 0.005, 0.001, 0)
"""Thresholds are tried at the scores that these shares of the taught windows are above."""
_MARGINS = (0.5, 1, 2, 4)
"""And this far above the highest score, since near a tie the filter stays with the background before."""
_PRIOR_WINDOWS = 10.0
"""How firmly the confidence keeps to the usual one. It matters where hardly an answer was wrong."""
_CONFUSED_FROM, _MOST_CONFUSIONS = 0.1, 5


def _sample(dataset: Dataset) -> Dataset:
    pieces = [run[low : low + _PIECE] for run in dataset.runs() for low in range(0, len(run), _PIECE)]
    labelled = [piece for piece in pieces if (dataset.label[piece] != UNLABELLED).any()]
    step = 1 + sum(map(len, labelled)) // _MOST_WINDOWS
    some = np.concatenate(labelled[::step])
    # Every few pieces could miss all of some rare activities.
    return dataset.select(some if of_an_activity(dataset.select(some)).any() else np.concatenate(labelled))


class Unseen:
    """A learner's outputs for a dataset. `truth` has each window's label, or is empty."""

    def __init__(self, learner: Learner[Any], dataset: Dataset) -> None:
        dataset = _sample(dataset)
        outputs = learner.trainer.run(learner, dataset)
        self._labels, self._people = learner.labels, len(np.unique(dataset.subject))
        self._filter_at = partial(LabelFilter, learner.labels, learner.filter_settings)
        self._runs = [run.tolist() for run in dataset.runs()]
        self._probabilities, self._scores = outputs[PROBABILITIES].tolist(), outputs[UNKNOWN_SCORE][:, 0]
        self.truth = np.array([*dataset.labels, ""])[dataset.label]
        self.taught = np.isin(self.truth, learner.labels) & (self.truth != UNKNOWN)

    def _filtered(self, threshold: float) -> tuple[NDArray[np.str_], list[float]]:
        """Each window's label, and the belief in it."""
        rule = self._filter_at(threshold)
        scores = self._scores.tolist()
        places, beliefs = [0] * len(scores), [0.0] * len(scores)
        for run in self._runs:
            belief = None
            for row in run:
                belief = rule.step(belief, self._probabilities[row], scores[row])
                beliefs[row] = max(belief)
                places[row] = belief.index(beliefs[row])
        return np.array(rule.answers)[places], beliefs

    def _rejected(self, threshold: float, among: NDArray[np.bool_]) -> float:
        return float(np.mean(self._filtered(threshold)[0][among] == UNKNOWN))

    def surprise(self) -> float:
        """The mean cross-entropy on taught windows. It tells two models apart on fewer than accuracy does."""
        rows = np.flatnonzero(self.taught).tolist()
        chances = [self._probabilities[row][self._labels.index(self.truth[row])] for row in rows]
        return float(-np.log(np.maximum(chances, 1e-6)).mean())

    def background_rejected(self, threshold: float) -> float | None:
        """In percent, if there is any."""
        background = self.truth == UNKNOWN
        return round(100 * self._rejected(threshold, background), 1) if background.any() else None

    def rejection_curve(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Thresholds, and the rising share of taught windows whose label each makes unknown."""
        thresholds = np.quantile(self._scores[self.taught], 1 - np.array(_RATES)).tolist()
        thresholds += [thresholds[-1] + margin for margin in _MARGINS]
        lowest_for: dict[float, float] = {}
        rate = 1.0
        for threshold in thresholds:
            # Where the scores are all alike, the filter may sit on one side of a tie.
            above = float(np.mean(self._scores[self.taught] > threshold))
            rate = min(max(self._rejected(threshold, self.taught), above), rate)
            lowest_for.setdefault(round(rate, 5), threshold)
        rates = tuple(sorted(lowest_for))
        return tuple(lowest_for[rate] for rate in rates), rates

    def confidence(self, threshold: float, with_background: bool) -> tuple[float, float]:
        """The slope and the offset that make a belief's log odds those of being right (Platt's scaling)."""
        labels, beliefs = self._filtered(threshold)
        known = self.truth != "" if with_background else self.taught
        inputs = torch.tensor([[log_odds(belief), 1.0] for belief in beliefs], dtype=torch.float64)[known]
        right = torch.from_numpy(labels == self.truth)[known].double()
        usual = torch.tensor(USUAL_CONFIDENCE, dtype=torch.float64)
        # The logistic loss curves by at most a quarter, so steps on that bound always descend.
        curvature = inputs.T @ inputs / 4 + _PRIOR_WINDOWS * torch.eye(2)
        fitted = usual.clone()
        for _ in range(100):
            gradient = inputs.T @ ((inputs @ fitted).sigmoid() - right) + _PRIOR_WINDOWS * (fitted - usual)
            fitted -= torch.linalg.solve(curvature, gradient)
        # A few people may all be easy or all hard, so the usual values count as one more person.
        fitted = (self._people * fitted + usual) / (self._people + 1)
        slope, offset = fitted.round(decimals=3).tolist()
        return max(slope, 0.0), offset

    def estimate(self, threshold: float, by: SetAsideBy) -> Estimate:
        labels, truth = self._filtered(threshold)[0][self.taught], self.truth[self.taught]
        windows = Counter(truth.tolist())
        mistakes = Counter(
            pair for pair in zip(truth.tolist(), labels.tolist(), strict=True) if pair[0] != pair[1]
        )
        confusions = [
            Mixup(activity, answered, round(100 * count / windows[activity], 1))
            for (activity, answered), count in mistakes.items()
            if count >= _CONFUSED_FROM * windows[activity]
        ]
        return Estimate(
            by,
            len(truth),
            round(100 * float(np.mean(labels == truth)), 1),
            round(100 * float(np.mean(labels == UNKNOWN)), 1),
            sorted(confusions, key=lambda confusion: -confusion.share)[:_MOST_CONFUSIONS],
            [label for label in self._labels if label not in windows],
        )
