"""Dividing a dataset into windows to train on and windows to test on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import has_activity
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED

MOST_SPLITS = 4


class Split(NamedTuple):
    training: Dataset
    test: Dataset


def people_of(dataset: Dataset) -> NDArray[np.int64]:
    """The codes of those who have an activity or a routine to be tested on."""
    return np.unique(dataset.subject[has_activity(dataset) | (dataset.routine != UNLABELLED)])


def by_people(dataset: Dataset) -> list[Split]:
    """A person's split is their place in sorted order, modulo 4."""
    people = people_of(dataset)
    if len(people) < 2:
        raise InputError(
            "This protocol tests on people whom the model has not met, and the data has one person. "
            "Name each row's person in a `subject` column, or use --protocol new-recordings."
        )
    groups = (people[first::MOST_SPLITS] for first in range(min(MOST_SPLITS, len(people))))
    tested = (np.isin(dataset.subject, group) for group in groups)
    return [Split(dataset.select(~rows), dataset.select(rows)) for rows in tested]
