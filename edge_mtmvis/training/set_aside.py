"""Choosing windows that a first fit does not see, as unlike the rest as the data allows."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.background import of_an_activity
from edge_mtmvis.training.findings import SetAsideBy

_SHARE = 0.25
_LEAST_LEFT = 0.3
"""Of each activity's windows, for the fit."""
_LEAST_COVERED = 0.5
"""Of the activities, by what is set aside."""


class SetAside(NamedTuple):
    """The two masks share no sample."""

    by: SetAsideBy
    fitted: NDArray[np.bool_]
    tested: NDArray[np.bool_]


def _some_groups(group: NDArray[np.int64], label: NDArray[np.int64]) -> list[int]:
    """Groups that hold about a quarter of each activity, at random. Empty if there are no such groups."""
    groups, row = np.unique(group, return_inverse=True)
    column = np.unique(label, return_inverse=True)[1]
    shares = np.zeros((len(groups), column.max() + 1))
    np.add.at(shares, (row, column), 1)
    shares /= shares.sum(axis=0)
    chosen, taken = [], np.zeros(shares.shape[1])
    for candidate in torch.randperm(len(groups)).tolist():
        offered = shares[candidate]
        wanted = taken + offered / 2 < _SHARE
        useful = offered[wanted | (taken == 0)].sum() > offered.sum() / 2
        if useful and (taken + offered).max() <= 1 - _LEAST_LEFT:
            chosen.append(int(groups[candidate]))
            taken += offered
    return chosen if np.mean(taken > 0) >= _LEAST_COVERED else []


def set_aside(dataset: Dataset) -> SetAside | None:
    """People if there are enough, or else sessions, or else recordings, or else the end of each bout.

    None if there are too few windows even for that.
    """
    taught = of_an_activity(dataset)
    if not taught.any():
        return None
    dated = np.array([kind != "recording" for kind in dataset.session_kinds] or [False])[dataset.session]
    groupings: dict[SetAsideBy, NDArray[np.int64]] = {
        "people": dataset.subject,
        "sessions": np.where(dated, dataset.session, -1),
        "recordings": dataset.recording,
    }
    for by, group in groupings.items():
        if chosen := _some_groups(group[taught], dataset.label[taught]):
            tested = np.isin(group, chosen)
            return SetAside(by, ~tested, tested)
    fitted, tested = dataset.part(0, 1 - _SHARE), dataset.part(1 - _SHARE, 1)
    return SetAside("time", fitted, tested) if (tested & taught).any() else None
