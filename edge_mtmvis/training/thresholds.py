"""Setting the unknown threshold again, after a stage or a fold has moved the network."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.networks.base import GENERAL, Embedder
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.calibration import LEAST_WITH_BACKGROUND
from edge_mtmvis.training.distances import place_prototypes
from edge_mtmvis.training.examples import Examples, join
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.rehearsal import recall_evenly

_RECALLED = 500


def anchor_of(learner: Learner, memories: Iterable[Memory]) -> float:
    """The unknown score that all but a few of the activities' recalled examples stay under."""
    recalled = join(
        [recall_evenly(memory, learner.network, learner.labels, _RECALLED) for memory in memories]
    )
    scores = learner.answer(recalled.as_general())[1]
    return round(float(np.quantile(scores, 1 - DEFAULT_UNKNOWN_RATE)), 3)


def with_new_threshold(
    learner: Learner, inherited: Memory, fitted: Examples, slack: tuple[float, float]
) -> Learner:
    """`fitted` and `slack` are for a network whose unknown score is a distance. It is changed in place."""
    if isinstance(learner.network, Embedder):
        place_prototypes(learner.network, fitted, slack)
    if learner.calibration is None or not (learner.memory.entries or inherited.entries):
        return learner
    calibration = learner.calibration.moved_to(anchor_of(learner, [learner.memory, inherited]))
    if any(key.label == UNKNOWN and key.owner != GENERAL for key in learner.memory.entries):
        calibration = replace(calibration, least=LEAST_WITH_BACKGROUND)
    return replace(learner, calibration=calibration)
