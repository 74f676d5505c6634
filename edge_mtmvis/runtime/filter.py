"""The Bayes filter that turns windows' outputs into the answer to act on. export/README.md has the rule.

A belief has a chance for each activity, and a last one for `unknown`. For so few values, lists beat NumPy.
"""

import math
from collections.abc import Sequence

from edge_mtmvis.bundle.manifest import EventSettings, FilterSettings
from edge_mtmvis.names import UNKNOWN

Belief = list[float]

_LEAST_PROBABILITY = 1e-3
"""No one window can rule an activity out."""
_MOST_UNKNOWN_LEAD = 7.0
"""Nor can it rule out all of them: this is about the same bound, as a logarithm."""
_SUREST = 1 - 1e-6


def log_odds(chance: float) -> float:
    chance = min(max(chance, 1 - _SUREST), _SUREST)
    return math.log(chance / (1 - chance))


class LabelFilter:
    """One model's rule. It keeps nothing between calls, so any number of recordings may share it."""

    def __init__(
        self,
        labels: Sequence[str],
        settings: FilterSettings,
        unknown_threshold: float,
        events: EventSettings | None = None,
    ) -> None:
        self.answers, self.events = [*labels, UNKNOWN], events
        self._threshold = unknown_threshold
        self._sharpness, self._unknown_sharpness = settings.sharpness, settings.unknown_sharpness
        self._slope, self._offset = settings.confidence_slope, settings.confidence_offset
        self._stays = 1 - settings.switch_chance
        self._arrives = settings.switch_chance / len(self.answers)
        self._no_past = [1 / len(self.answers)] * len(self.answers)

    def step(self, past: Belief | None, probabilities: list[float], unknown: float) -> Belief:
        """The belief after one more window. `past` is None if the window before was skipped."""
        lead = min(self._unknown_sharpness * (unknown - self._threshold), _MOST_UNKNOWN_LEAD)
        evidence = [p if p > _LEAST_PROBABILITY else _LEAST_PROBABILITY for p in probabilities]
        evidence.append(max(evidence) * math.exp(lead))
        stays, arrives, power = self._stays, self._arrives, self._sharpness
        weights = [(stays * old + arrives) * new**power for old, new in zip(past or self._no_past, evidence)]  # noqa: B905
        total = sum(weights)
        return [weight / total for weight in weights]

    def answer(self, belief: Belief) -> tuple[str, float]:
        """The label, and the chance that it is right."""
        top = max(belief)
        calibrated = self._slope * log_odds(top) + self._offset
        return self.answers[belief.index(top)], (1 + math.tanh(calibrated / 2)) / 2

    def in_hindsight(self, belief: Belief, following: Belief) -> Belief:
        """A window's belief, revised by what is now believed of the next window."""
        stays, arrives = self._stays, self._arrives
        surprises = [later / (stays * now + arrives) for now, later in zip(belief, following, strict=True)]
        by_switching = arrives * sum(surprises)
        return [
            now * (stays * surprise + by_switching) for now, surprise in zip(belief, surprises, strict=True)
        ]
