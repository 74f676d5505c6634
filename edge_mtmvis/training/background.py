"""Background: the windows that teach a network what is none of its activities."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED


def called_unknown(dataset: Dataset) -> NDArray[np.bool_]:
    """The windows that the data itself labels as none of the activities."""
    return np.isin(dataset.label, [code for code, label in enumerate(dataset.labels) if label == UNKNOWN])


def of_an_activity(dataset: Dataset) -> NDArray[np.bool_]:
    return np.asarray((dataset.label != UNLABELLED) & ~called_unknown(dataset))


def activities_only(dataset: Dataset) -> Dataset:
    """The windows of activities, with only the labels and the people that they have."""
    taught = dataset.select(~called_unknown(dataset)).compacted()
    if not len(taught):
        raise InputError(f"The data has no activity: `{UNKNOWN}` means none of them. Label some.")
    return taught


def far_from_labels(dataset: Dataset, bare_recordings: bool) -> NDArray[np.bool_]:
    """Unlabelled windows that share no sample with a labelled one.

    A recording with no label at all may be of anything, so it counts only if `bare_recordings` is set.
    """
    labelled = dataset.label != UNLABELLED
    reach = dataset.layout.hops_apart
    # One time line for all recordings, with more than `reach` between them.
    place = dataset.recording * (dataset.index.max() + 2 * reach) + dataset.index
    marks = np.sort(place[labelled])
    near = marks.searchsorted(place - reach, "right") < marks.searchsorted(place + reach, "left")
    return np.asarray(~near & (bare_recordings | np.isin(dataset.recording, dataset.recording[labelled])))


def with_background(dataset: Dataset, background: NDArray[np.bool_]) -> Dataset:
    """Every window, in a network's codes: the activities that occur, and then `UNKNOWN` for `background`.

    A person who has no activity's window gets the code -1, and so trains the general task.
    """
    taught = activities_only(dataset)

    def recoded(codes: NDArray[np.int64], old: tuple[str, ...], new: tuple[str, ...]) -> NDArray[np.int64]:
        places = {name: place for place, name in enumerate(new)}
        return np.array([*(places.get(name, UNLABELLED) for name in old), UNLABELLED])[codes]

    classes = (*taught.labels, UNKNOWN)
    label = np.where(background, len(taught.labels), recoded(dataset.label, dataset.labels, classes))
    subject = recoded(dataset.subject, dataset.subjects, taught.subjects)
    return replace(dataset, labels=classes, label=label, subjects=taught.subjects, subject=subject)
