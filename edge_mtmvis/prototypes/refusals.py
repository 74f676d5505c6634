"""Reasons to refuse a stage or a lesson. docs/stages.md states the rules.

The constants for a takeover were chosen on the second fold's people of dsads, wisdm, classyglass, ucihar and
ulift, whom benchmarks/refusals.py leaves out.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge_mtmvis.errors import StageRefusedError
from edge_mtmvis.names import UNKNOWN, spelled_alike
from edge_mtmvis.prototypes.fuzzy import Array
from edge_mtmvis.prototypes.summary import Mask, Summary, mean_window
from edge_mtmvis.signals.layout import StreamSpec

_FLAT, _MOVING = 2e-4, 0.3
"""Spreads in m/s² or rad/s: below any real sensor's noise, and above that of a device at rest."""
_FLAT_SHARE = 0.8

_RULED_OUT = 0.6
"""Of an even share of the probability. A model that is merely wrong still gives the right activity more."""
_MOST_RULED_OUT = 0.1
"""With very few activities, an even share is too much to ask."""
_FURTHER, _FURTHER_LIMITS = 1.5, (1.2, 3.0)
"""A wrong stage is several times as far from its label as from another activity: this times its distance from
that one. So the less it is like anything known, the clearer the case must be."""
_TYPICAL = 0.17
"""How near an activity's mean a stage must be to be that activity, if the model gives it even odds."""
_SUREST = 0.9
"""Greater certainty shows a network's kind, or that it has one activity, more than the windows."""


@dataclass(frozen=True)
class Refusal:
    """`takes_over` is the activity that the windows look like, if that is the reason."""

    reason: str
    takes_over: str | None = None

    def error(self, what: str) -> StageRefusedError:
        message = f"{what} was refused: {self.reason} Nothing changed. If it is right, pass --force."
        return StageRefusedError(message, self.takes_over)


def dead_sensor(streams: Sequence[StreamSpec], spreads: Array, present: Mask) -> Refusal | None:
    """A stream is dead if it repeats one value, unless it can rest at zero and its device is at rest.

    `spreads` [N, streams, 3] are the standard deviations of the axes in one activity's windows.
    """
    spread = spreads.max(axis=2)
    flat = ((spread < _FLAT) & present).sum(axis=0) > _FLAT_SHARE * present.sum(axis=0)
    alive = np.flatnonzero(present.any(axis=0) & ~flat).tolist()
    for index in np.flatnonzero(flat).tolist():
        stream = streams[index]
        others = [np.median(spread[present[:, i], i]) for i in alive if streams[i].view == stream.view]
        if stream.sensor == "acc" or not others or max(others) > _MOVING:
            return Refusal(f"{stream} repeats one value, so the sensor looks dead.")
    return None


class Seen(NamedTuple):
    """The windows of one label, and what the model makes of them.

    `descriptors` is [N, streams, width] and `probabilities` is [N, activities]. `unknown` [N] is the share
    of each window's evidence that is for none of the activities.
    """

    descriptors: Array
    present: Mask
    probabilities: Array
    unknown: Array


class _Judge:
    """Compares one label's windows with the model's activities."""

    def __init__(self, seen: Seen, activities: Sequence[str], summary: Summary) -> None:
        self._summary, self._streams = summary, seen.present.any(axis=0)
        self._mean = mean_window(seen.descriptors, seen.present)
        self._unknown = float(seen.unknown.mean())
        self.probability = dict(zip(activities, seen.probabilities.mean(axis=0).tolist(), strict=True))

    def _distances(self, *labels: str) -> list[float] | None:
        """From the windows' mean, on the streams that the summary has for all those activities."""
        moments = self._summary.moments
        if not all(label in moments for label in labels):
            return None
        streams = np.logical_and.reduce([self._streams, *(moments[label].seen for label in labels)])
        if not streams.any():
            return None
        return [float(self._summary.distance(label, self._mean, streams)) for label in labels]

    def rules_out(self, label: str, other: str) -> bool:
        """Whether the network and the memory agree that these are `other`, and cannot be `label`."""
        limit = min(_RULED_OUT / len(self.probability), _MOST_RULED_OUT)
        if self.probability[label] >= limit or self._unknown > 0.5:
            return False
        distances = self._distances(label, other)
        if distances is None:
            return False
        to_label, to_other = distances
        return bool(to_label > np.clip(_FURTHER * to_other, *_FURTHER_LIMITS) * to_other)

    def are_typical_of(self, other: str) -> bool:
        """The surer the network is, the further from that activity's mean they may be."""
        chance = min(self.probability[other] * (1 - self._unknown), _SUREST)
        distances = self._distances(other)
        return distances is not None and distances[0] < _TYPICAL * (chance / (1 - chance)) ** 0.5

    def could_be(self, other: str) -> bool:
        return self.probability[other] >= 1 / len(self.probability) and self._unknown <= 0.5


def takeover(
    label: str, seen: Seen, activities: Sequence[str], summary: Summary, beside: Collection[str] = ()
) -> Refusal | None:
    """Whether windows that are called `label` are another of the model's `activities`.

    `beside` are the stage's other labels. One that comes with its own windows keeps its ground.
    """
    others = [activity for activity in activities if activity != label]
    if not others:
        return None
    judge = _Judge(seen, activities, summary)
    likeliest = max(others, key=judge.probability.__getitem__)
    if label in activities:
        wrong, advice = judge.rules_out(label, likeliest), "Check the label."
    else:
        namesakes = [other for other in others if spelled_alike(label, other) and judge.could_be(other)]
        wrong = bool(namesakes) or (likeliest not in beside and judge.are_typical_of(likeliest))
        likeliest = max(namesakes, key=judge.probability.__getitem__, default=likeliest)
        advice = "Check the label." if label == UNKNOWN else "If they are the same, use the model's name."
    if not wrong:
        return None
    reason = f"The windows labelled {label!r} look like {likeliest!r}, and would take it over. {advice}"
    return Refusal(reason, likeliest)
