"""The `train` verb."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from edge_mtmvis.choices import Unlabelled, ViewBy
from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN, folded, plain_name
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.cutting import no_label
from edge_mtmvis.recordings.events import find_events
from edge_mtmvis.recordings.loading import dataset_of, read_all
from edge_mtmvis.recordings.recording import Recording
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.registry import DEFAULT_NETWORK, find_kind
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import UNNAMED_VIEW, Layout
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.training.estimate import estimate_by_refitting
from edge_mtmvis.training.findings import Estimate, Findings, UnlabelledTime
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.model import Destination


@dataclass(frozen=True)
class Settings:
    """The options that `train` and `evaluate` share. The data decides those that are None."""

    network: str = DEFAULT_NETWORK
    window_s: float | None = None
    seed: int = 0
    view_by: ViewBy = "position"
    free_orientation: Collection[str] = ()
    steps: int | None = None
    units: Units | None = None
    hop_s: float | None = None
    unlabelled: Unlabelled | None = None
    magnetometer: bool | None = None
    events: Collection[str] | None = None

    def __post_init__(self) -> None:
        find_kind(self.network)
        if self.view_by not in get_args(ViewBy):
            raise InputError(f"Got {self.view_by!r}; expected one of {', '.join(get_args(ViewBy))}.")
        if self.unlabelled not in (None, *get_args(Unlabelled)):
            raise InputError(f"--unlabelled is {' or '.join(get_args(Unlabelled))}; got {self.unlabelled!r}.")
        if self.seed < 0 or (self.steps is not None and not 1 <= self.steps <= 1_000_000):
            raise InputError("--seed cannot be negative, and --steps must be from 1 to 1,000,000.")

    def _events(self, recordings: list[Recording]) -> set[str]:
        """Their folded names."""
        able = find_kind(self.network).trainer.learns_events
        if self.events is None:
            return find_events(recordings) if able else set()
        named = set(map(folded, [self.events] if isinstance(self.events, str) else self.events))
        labels = {folded(label) for recording in recordings for label in recording.labels} - {UNKNOWN}
        if named == {"none"} - labels:
            return set()
        if named and not able:
            raise InputError(f"`{self.network}` learns no events. Use --network {DEFAULT_NETWORK}.")
        if strangers := named - labels:
            raise InputError(
                f"--events names {', '.join(sorted(strangers))}, but the data's activities are "
                f"{', '.join(sorted(labels))}. Name some of those, or `none`."
            )
        return named

    def cut(self, recordings: list[Recording]) -> Dataset:
        """Every window, labelled or not. This empties the list."""
        events = self._events(recordings)
        dataset = dataset_of(recordings, self.window_s, self.view_by, True, self.hop_s, events)
        if find_kind(self.network).trainer.needs_activities and not dataset.labels:
            raise no_label("The data", dataset.layout.window_s)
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
        return fit(
            dataset,
            self.network,
            self.seed,
            self.free_views(dataset.layout),
            self.steps,
            progress,
            self.unlabelled,
            self.magnetometer,
        )


@dataclass(frozen=True)
class TrainReport:
    """`labels` and `routines` count the windows of each. `left_out` names sensors that were not used.

    `events` has the typical seconds of each event, and `clips` counts those that were joined by pauses.
    """

    model: str
    network: str
    subjects: list[str]
    streams: list[str]
    rate_hz: float
    window_s: float
    labels: dict[str, int]
    repairs: Repairs
    routines: dict[str, int]
    hop_s: float
    left_out: list[str]
    unlabelled: UnlabelledTime | None
    estimate: Estimate | None
    events: dict[str, float]
    clips: int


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
    recordings = read_all(data, settings.units, progress)
    sensors = {sensor for r in recordings for view, sensor in r.tracks if (view, sensor) not in r.spare}
    dataset = settings.cut(recordings)
    learner = settings.fit(dataset, progress)
    layout = learner.network.layout
    findings = learner.findings or Findings(
        estimate_by_refitting(dataset, partial(settings.fit, progress=progress), settings.seed)
    )
    destination.save(learner, settings.free_views(layout))
    return TrainReport(
        os.fspath(out),
        settings.network,
        list(learner.subjects or dataset.subjects),
        [str(stream) for stream in layout.streams],
        layout.rate_hz,
        layout.window_s,
        dict(zip(dataset.labels, np.bincount(dataset.label + 1)[1:].tolist(), strict=True)),
        dataset.repairs,
        dict(zip(dataset.routines, np.bincount(dataset.routine + 1)[1:].tolist(), strict=False))
        if learner.routines
        else {},
        layout.hop_us / 1e6,
        sorted(sensors - {stream.sensor for stream in layout.streams}),
        findings.unlabelled,
        findings.estimate,
        dict(learner.events),
        dataset.events.clips if dataset.events else 0,
    )
