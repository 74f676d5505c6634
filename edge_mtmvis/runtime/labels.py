"""From the model's outputs to the answer to act on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

UNKNOWN = "unknown"


class Prediction(NamedTuple):
    """One window's answer.

    `best`, `probabilities` and `unknown` come from this window alone. `label` is smoothed over the
    past, or is "unknown"; `confidence` is the smoothed probability of the top activity.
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


class Smoother:
    """An exponential average of the outputs, which starts afresh after a skipped window."""

    def __init__(self, labels: Sequence[str], smoothing: float, unknown_threshold: float) -> None:
        self._labels = labels
        self._smoothing = smoothing
        self._threshold = unknown_threshold
        self._follows = -1
        self._probabilities = np.zeros(len(labels), np.float32)
        self._unknown = 0.0

    def step(self, index: int, probabilities: NDArray[np.float32], unknown: float) -> tuple[str, float]:
        """Take window `index`, and return its label and confidence."""
        past = self._smoothing if index == self._follows else 0.0
        self._follows = index + 1
        self._probabilities = probabilities + past * (self._probabilities - probabilities)
        self._unknown = unknown + past * (self._unknown - unknown)
        top = int(self._probabilities.argmax())
        label = UNKNOWN if self._unknown > self._threshold else self._labels[top]
        return label, float(self._probabilities[top])
