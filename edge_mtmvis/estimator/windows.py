"""Between scikit-learn's arrays and a learner: targets to a dataset, and outputs to probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.errors import InputError
from edge_mtmvis.estimator.channels import Channels, Signal
from edge_mtmvis.names import UNKNOWN, checked_name, folded
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT
from edge_mtmvis.spec import PROBABILITIES, UNKNOWN_SCORE
from edge_mtmvis.training.learner import Learner


def label_names(classes: NDArray[Any]) -> tuple[str, ...]:
    """The name that a model stores for each class."""
    names = [checked_name(str(value)) for value in classes]
    spellings: dict[str, Any] = {}
    for name, value in zip(names, classes.tolist(), strict=True):
        if (first := spellings.setdefault(folded(name), value)) != value:
            raise InputError(
                f"The labels {first!r} and {value!r} are one activity to a model. Spell them alike."
            )
    return tuple(UNKNOWN if folded(name) == UNKNOWN else name for name in names)


def dataset_of(channels: Channels, x: Signal, y: NDArray[Any], groups: NDArray[Any] | None = None) -> Dataset:
    """Each person's windows of each activity count as one recording, in the order given.

    So where a fit cannot set people aside, it sets aside the last windows, which overlap no fitted one.
    """
    signal, present = channels.signal_of(x)
    labels, label = np.unique(y, return_inverse=True)
    people, subject = np.unique([UNNAMED_SUBJECT] * len(y) if groups is None else groups, return_inverse=True)
    recording = np.unique(subject * len(labels) + label, return_inverse=True)[1]
    in_order = np.argsort(recording, kind="stable")
    index = np.empty(len(y), np.int64)
    index[in_order] = np.arange(len(y)) - recording[in_order].searchsorted(recording[in_order])
    names = label_names(labels), tuple(checked_name(str(person), "group") for person in people)
    return Dataset(
        channels.layout, *names, signal, np.arange(len(y)), present, label, subject, recording, index
    )


def probabilities_of(
    learner: Learner[Any], channels: Channels, x: Signal, names: Sequence[str]
) -> NDArray[np.float32]:
    """A column for each name. It is zero for an activity that is yet to be taught."""
    signal, present = channels.signal_of(x)
    rows, zeros = np.arange(len(x)), np.zeros(len(x), np.int64)
    dataset = Dataset(channels.layout, (), (), signal, rows, present, zeros, zeros, zeros, rows)
    dataset = dataset.with_streams(learner.network.layout.streams)
    if len(dataset) < len(x):
        used = ", ".join(map(str, dataset.layout.streams))
        raise InputError(f"A window of X has a NaN in every sensor that the model uses: {used}.")
    outputs = learner.trainer.run(learner, dataset)
    found = np.zeros((len(x), len(names)), np.float32)
    found[:, [names.index(label) for label in learner.labels]] = outputs[PROBABILITIES]
    if UNKNOWN in names:
        rule = learner.label_filter()
        windows = zip(outputs[PROBABILITIES].tolist(), outputs[UNKNOWN_SCORE][:, 0].tolist(), strict=True)
        beliefs = [rule.step(None, activities, unknown) for activities, unknown in windows]
        found[:, [names.index(answer) for answer in rule.answers]] = beliefs
    return np.asarray(found / found.sum(axis=1, keepdims=True))
