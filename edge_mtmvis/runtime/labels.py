"""From the model's outputs to the answer to act on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import UNKNOWN

SMOOTHING = 0.5
"""The weight of the past that new bundles get."""


class Prediction(NamedTuple):
    """One window's answer.

    `best`, `probabilities` and `unknown` come from this window alone. `label` is smoothed over the
    past, or is "unknown"; `confidence` is the smoothed probability of the top activity. `routine` is
    empty unless the model is an `aroma` one. Times count from `clock_s` on the data's own clock.
    """

    start_s: float
    end_s: float
    label: str
    best: str
    confidence: float
    probabilities: NDArray[np.float32]
    unknown: float
    subject: str = ""
    recording: str = ""
    true_label: str = ""
    routine: str = ""
    routine_confidence: float = 0.0
    clock_s: float = 0.0


class Smoother:
    """An exponential average of the outputs, which starts afresh after a skipped window."""

    def __init__(self, labels: Sequence[str], smoothing: float, unknown_threshold: float) -> None:
        self._labels = labels
        self._smoothing = smoothing
        self._threshold = unknown_threshold
        self._probabilities: list[float] = []
        self._unknown = 0.0
        self.follows = -1

    def step(self, index: int, probabilities: list[float], unknown: float) -> tuple[str, float]:
        """Take window `index`, and return its label and confidence. For so few values, lists beat NumPy."""
        if index == self.follows:
            past = self._smoothing
            probabilities = [p + past * (old - p) for p, old in zip(probabilities, self._probabilities)]  # noqa: B905
            unknown += past * (self._unknown - unknown)
        self.follows, self._probabilities, self._unknown = index + 1, probabilities, unknown
        confidence = max(probabilities)
        label = UNKNOWN if unknown > self._threshold else self._labels[probabilities.index(confidence)]
        return label, float(confidence)
