"""The `train` verb."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from edge_mtmvis.choices import DEFAULT_WINDOW_S, ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import plain_name
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.registry import DEFAULT_NETWORK, find_kind
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import UNNAMED_VIEW, Layout
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Destination


@dataclass(frozen=True)
class Settings:
    """The options that `train` and `evaluate` share."""

    network: str = DEFAULT_NETWORK
    window_s: float = DEFAULT_WINDOW_S
    seed: int = 0
    view_by: ViewBy = "position"
    free_orientation: Collection[str] = ()
    steps: int | None = None
    units: Units | None = None

    def __post_init__(self) -> None:
        find_kind(self.network)
        if self.view_by not in get_args(ViewBy):
            raise InputError(f"Got {self.view_by!r}; expected one of {', '.join(get_args(ViewBy))}.")
        if self.seed < 0 or (self.steps is not None and not 1 <= self.steps <= 1_000_000):
            raise InputError("--seed cannot be negative, and --steps must be from 1 to 1,000,000.")

    def load(self, data: Data, progress: Progress, whole: bool = False) -> Dataset:
        """The labelled windows; or all, if `whole` is set or the network learns from runs of them."""
        needs_activities = find_kind(self.network).trainer.needs_activities
        dataset = load_dataset(
            data, self.window_s, self.view_by, self.units, progress, whole or not needs_activities
        )
        if needs_activities and not dataset.labels:
            raise InputError("No label lasts a whole window. Name each row's activity in a `label` column.")
        self.free_views(dataset.layout)
        return dataset

    def free_views(self, layout: Layout) -> list[str]:
        given = self.free_orientation
        names = {plain_name(name) for name in ([given] if isinstance(given, str) else given)}
        if names and layout.views == (UNNAMED_VIEW,):
            return [UNNAMED_VIEW]
        if strangers := names - {*layout.views, "all"}:
            raise InputError(
                f"--free-orientation names {', '.join(sorted(strangers))}, but the data's views are "
                f"{', '.join(layout.views)}. Name some of those, or `all`."
            )
        return [view for view in layout.views if names & {view, "all"}]

    def fit(self, dataset: Dataset, progress: Progress = silent) -> Learner:
        return fit(dataset, self.network, self.seed, self.free_views(dataset.layout), self.steps, progress)


@dataclass(frozen=True)
class TrainReport:
    """`labels` and `routines` count the windows of each."""

    model: str
    network: str
    subjects: list[str]
    streams: list[str]
    rate_hz: float
    window_s: float
    labels: dict[str, int]
    repairs: Repairs
    routines: dict[str, int]


def train(
    data: Data,
    out: str | os.PathLike[str],
    *,
    force: bool = False,
    progress: Progress = silent,
    **options: object,
) -> TrainReport:
    """Train a model on DATA and save it in the folder `out`. `options` are the fields of `Settings`."""
    settings = Settings(**options)  # type: ignore[arg-type]
    destination = Destination(Path(out), force)
    dataset = settings.load(data, progress)
    layout = dataset.layout
    learner = settings.fit(dataset, progress)
    destination.save(learner, settings.free_views(layout))
    return TrainReport(
        os.fspath(out),
        settings.network,
        list(dataset.subjects),
        [str(stream) for stream in layout.streams],
        layout.rate_hz,
        layout.window_s,
        dict(zip(dataset.labels, np.bincount(dataset.label + 1)[1:].tolist(), strict=True)),
        dataset.repairs,
        dict(zip(dataset.routines, np.bincount(dataset.routine + 1)[1:].tolist(), strict=False))
        if learner.routines
        else {},
    )
