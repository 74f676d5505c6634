"""The first fit: labelled windows to a learner."""

from collections.abc import Collection
from typing import Any

from edge_mtmvis.choices import Unlabelled
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.registry import DEFAULT_NETWORK, find_kind
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.contract import FitRequest, Trainer
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.magnetometer import without_magnetometers
from edge_mtmvis.training.optimise import reproducibly


def fit(
    dataset: Dataset,
    kind: str = DEFAULT_NETWORK,
    seed: int = 0,
    free_views: Collection[str] = (),
    steps: int | None = None,
    progress: Progress = silent,
    unlabelled: Unlabelled | None = None,
    magnetometer: bool | None = None,
    trainer: Trainer | None = None,
) -> Learner[Any]:
    """Train a network for the selected windows. It may leave out some of their streams.

    Benchmarks pass a variant of the kind's `trainer`.
    """
    trainer = trainer or find_kind(kind).trainer
    if magnetometer is False:
        dataset = without_magnetometers(dataset)
    with reproducibly(seed):
        return trainer.fit(dataset, FitRequest(kind, free_views, steps, progress, unlabelled, magnetometer))
