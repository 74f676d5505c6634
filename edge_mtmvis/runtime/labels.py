"""What a window, and a stretch of windows, is answered with."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.runtime.filter import Belief, LabelFilter


@dataclass(slots=True)
class Grounds:
    """What a label was read from. `episodes` revises it with hindsight."""

    filter: LabelFilter = field(repr=False, compare=False)
    past: Belief | None = field(repr=False)
    belief: Belief = field(repr=False)
    hop_s: float = field(repr=False)


class Prediction(NamedTuple):
    """One window's answer.

    `best`, `probabilities` and `unknown` come from this window alone. `label` also weighs the past,
    and may be "unknown"; `confidence` is the chance that it is right. `routine` is empty unless the model
    has routines. Times count from `clock_s` on the data's own clock.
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
    grounds: Grounds | None = None


class Episode(NamedTuple):
    """`confidence` is the mean over its windows that have its label. `clock_s` is as in `Prediction`."""

    subject: str
    recording: str
    start_s: float
    end_s: float
    label: str
    confidence: float
    clock_s: float = 0.0
