"""How good a model is likely to be, for a kind of network whose own fit does not find that out."""

from collections.abc import Callable
from typing import Any

from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.findings import Estimate
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.set_aside import set_aside
from edge_mtmvis.training.unseen import Unseen


def estimate_by_refitting(
    dataset: Dataset, fit: Callable[[Dataset], Learner[Any]], seed: int
) -> Estimate | None:
    """Fit once more, without some of the data. None if there is too little to set any aside."""
    with reproducibly(seed):
        split = set_aside(dataset)
    if split is None:
        return None
    learner = fit(dataset.select(split.fitted))
    unseen = Unseen(learner, dataset.select(split.tested).with_streams(learner.network.layout.streams))
    return unseen.estimate(learner.unknown_threshold(), split.by) if unseen.taught.any() else None
