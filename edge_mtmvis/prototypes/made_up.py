"""Made-up windows of the other activities, on which the cost of a stage or a lesson is measured."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.summary import Moments, Summary, mean_over
from edge_mtmvis.prototypes.taught import Overlay

WINDOWS = 100
"""Of each activity."""
_TOWARDS_THE_TAUGHT = 0.4
"""In spreads. It made the estimates as large as lessons' real losses, on the overlay's tuning people."""
_MOST_STEP = 4.0
_SURE = 0.9
"""The evidence that the model is taken to give a made-up window's activity."""


def strays(activity: Moments, taught: Sequence[Moments], count: int) -> Array:
    """Steps [count, streams, width] along the lines from an activity to what is being `taught`.

    A wearer's descriptors differ from everybody's together, while made-up ones differ one by one. Without
    these steps no made-up window would come near what this wearer teaches, and no loss would show.
    """
    spread, lines = np.sqrt(activity.variance), []
    for other in taught:
        streams = other.seen & activity.seen
        line = ((other.mean - activity.mean) / (spread + 1e-6)).clip(-_MOST_STEP, _MOST_STEP) * streams[
            :, None
        ]
        lines.append(spread * line / (np.sqrt(mean_over(np.square(line), streams)) + 1e-6))
    lengths = _TOWARDS_THE_TAUGHT * np.random.default_rng(1).standard_normal((count, 1, 1), np.float32)
    return np.asarray(np.array(lines)[np.arange(count) % len(lines)] * lengths, np.float32)


class MadeUpWindows:
    """Windows of each activity but those that are `being_taught`, from what a device knows of them.

    `model` is the bundle's summary, with the model's `recalls`. `lessons` has the new ones too.
    """

    def __init__(
        self,
        activities: Sequence[str],
        model: Summary,
        recalls: Mapping[str, float],
        lessons: Summary,
        being_taught: Collection[str],
    ) -> None:
        self._answers, self._model, self._recalls = [*activities, UNKNOWN], model, recalls
        known = {**model.moments, **lessons.moments}
        self._others = {label: found for label, found in known.items() if label not in being_taught}
        self._lessons = [lessons.moments[label] for label in being_taught]
        rng = np.random.default_rng(0)
        self._noise = rng.standard_normal((WINDOWS, *model.pooled_variance.shape), np.float32)

    def _evidence(self, label: str) -> Array:
        """The model names its own activities rightly, and takes any other for the nearest of them."""
        mean, _, seen = self._others[label]
        named = label
        if label not in self._model.moments:
            named = min(self._model.moments, key=lambda other: float(self._model.distance(other, mean, seen)))
        evidence = np.full((WINDOWS, len(self._answers)), (1 - _SURE) / len(self._answers), np.float32)
        evidence[:, self._answers.index(named)] += _SURE
        return evidence

    def recalls(self, overlay: Overlay | None) -> dict[str, float]:
        """In percent: the model's own, times the share of the windows that the lessons leave alone."""
        if overlay is None:
            return {label: self._recalls[label] for label in self._others}
        answers, found = [*overlay.labels, UNKNOWN], {}
        for label, moments in self._others.items():
            windows = strays(moments, self._lessons, WINDOWS)
            windows += moments.mean + np.sqrt(moments.variance) * self._noise
            present = np.tile(moments.seen, (WINDOWS, 1))
            best = overlay.revise(self._evidence(label), windows, present).argmax(axis=1)
            found[label] = self._recalls.get(label, 100) * float(np.mean(best == answers.index(label)))
        return found
