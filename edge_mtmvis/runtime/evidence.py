"""A graph's two outputs as one row of evidence, as the filter weighs them, and back."""

from dataclasses import dataclass

import numpy as np

from edge_mtmvis.runtime.engines import Array

_MOST_LEAD = 15.0
"""No lesson can make up a greater lead, so a threshold that is never reached stays so."""


@dataclass(frozen=True)
class UnknownScale:
    """A model's unknown threshold, and its filter's `unknown_sharpness`."""

    threshold: float
    sharpness: float

    def _lead(self, unknown: Array) -> Array:
        return (self.sharpness * (unknown - self.threshold)).clip(-_MOST_LEAD, _MOST_LEAD)

    def evidence(self, probabilities: Array, unknown: Array) -> Array:
        """[N, activities + 1], ending with that for none of them. Rows sum to 1. `unknown` is [N, 1]."""
        for_none = probabilities.max(axis=1, keepdims=True) * np.exp(self._lead(unknown))
        evidence: Array = np.concatenate([probabilities, for_none], axis=1) / (1 + for_none)
        return evidence

    def outputs(self, evidence: Array, unknown: Array) -> tuple[Array, Array]:
        """The probabilities and scores that give `evidence`, which was revised from the scores `unknown`."""
        activities, for_none = evidence[:, :-1], evidence[:, -1:]
        lead = np.log(for_none / activities.max(axis=1, keepdims=True))
        score = unknown + (lead - self._lead(unknown)) / self.sharpness
        return activities / activities.sum(axis=1, keepdims=True), score
