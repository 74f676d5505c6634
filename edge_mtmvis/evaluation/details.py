"""The closer look that a report gives. It costs time, so it is taken only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.choices import Precision
from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation import views
from edge_mtmvis.evaluation.metrics import Tally
from edge_mtmvis.evaluation.precisions import FileScore, score_files
from edge_mtmvis.evaluation.trial import Trial, on_taught_windows
from edge_mtmvis.profiling.hardware import hardware_name
from edge_mtmvis.progress import Progress, silent


@dataclass(frozen=True)
class SubsetScore:
    views: list[str]
    scores: Tally


@dataclass(frozen=True)
class Attention:
    """`weights[i][j]` is the mean percentage on `over[j]` during activity i, or None if it has no windows."""

    over: list[str]
    weights: list[list[float | None]]


@dataclass(frozen=True)
class Details:
    """Of `best`, over the protocol's last models. What does not apply to the network is empty or None.

    `confusion[i][j]` counts the windows of `activities[i]` that were answered with `activities[j]`.
    `not_exported` gives the reason for each precision that is missing from `files`, whose latencies
    are those of `hardware`.
    """

    network: str
    activities: list[str]
    confusion: list[list[int]]
    views: list[str]
    by_views: list[SubsetScore]
    view_attention: Attention | None
    layer_attention: Attention | None
    files: list[FileScore]
    not_exported: dict[str, str]
    hardware: str


def _mean_attention(over: Sequence[str], sums: NDArray[np.float64]) -> Attention | None:
    rows: list[list[float | None]] = [
        (100 * row / row.sum()).round(1).tolist() if row.any() else [None] * len(row) for row in sums
    ]
    return Attention(list(over), rows) if len(over) > 1 else None


def _files(trials: Sequence[Trial], progress: Progress) -> tuple[list[FileScore], dict[str, str]]:
    files, refused = [], {}
    with progress("Precisions", len(trials) * len(get_args(Precision))) as advance:
        for precision in get_args(Precision):
            try:
                files += score_files(trials, precision, advance)
            except InputError as error:
                refused[precision] = str(error)
    return files, refused


def examine(trials: Sequence[Trial], progress: Progress = silent) -> Details | None:
    """None if no model was tested on an activity of its own."""
    if not (trials := on_taught_windows(trials)):
        return None
    network, test = trials[0].learner.network, trials[0].test
    names = views.view_names(test.layout)
    # Under `--view-by sensor`, a fit that left out the magnetometer has other views than one that kept it.
    trials = [trial for trial in trials if views.view_names(trial.test.layout) == names]
    subsets = views.subsets(len(names))
    confusions, attended = np.zeros((len(subsets), len(test.labels), len(test.labels)), np.int64), []
    with progress("Views", len(trials) * len(subsets)) as advance:
        for trial in trials:
            examples = trial.examples()
            for confusion, subset in zip(confusions, subsets, strict=True):
                confusion += views.confusion_with(trial, examples, subset)
                advance()
            if views.attends(network):
                attended.append(views.attention_by_activity(trial, examples))
    by_views = [
        SubsetScore([names[view] for view in subset], Tally.of(confusion))
        for subset, confusion in zip(subsets, confusions, strict=True)
        if len(names) > 1 and confusion.any()
    ]
    on_views = on_layers = None
    if attended:
        on_views = _mean_attention(names, np.sum([sums for sums, _ in attended], axis=0))
        on_layers = _mean_attention(views.LAYER_NAMES, np.sum([sums for _, sums in attended], axis=0))
    return Details(
        trials[0].learner.kind,
        list(test.labels),
        confusions[-1].tolist(),
        names,
        by_views,
        on_views,
        on_layers,
        *_files(trials, progress),
        hardware_name(),
    )
