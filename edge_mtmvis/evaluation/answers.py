"""What a device would answer to each window of a dataset. Every score starts from here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.labeller import Answerer, Labeller
from edge_mtmvis.runtime.labels import Prediction
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import Windows
from edge_mtmvis.spec import PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE
from edge_mtmvis.training.learner import Learner

Names = NDArray[np.object_]
Mask = NDArray[np.bool_]


def true_names(dataset: Dataset) -> Names:
    """Each window's label. It is empty where there is none, and `UNKNOWN` for "none of these"."""
    names = [UNKNOWN if folded(name) == UNKNOWN else name for name in dataset.labels]
    return np.array([*names, ""], object)[dataset.label]


def has_activity(dataset: Dataset) -> Mask:
    return ~np.isin(true_names(dataset), ["", UNKNOWN])


def among(dataset: Dataset, others: Dataset) -> Mask:
    """The windows that `others` has too. Both are from one cutting, but may differ in their streams."""
    hops = max(dataset.index.max(initial=0), others.index.max(initial=0)) + 1
    return np.isin(dataset.recording * hops + dataset.index, others.recording * hops + others.index)


def heard_by(learner: Learner[Any], dataset: Dataset) -> Dataset:
    """A fit may leave out streams of its data, as it does a magnetometer that is of no help."""
    return dataset.with_streams(learner.network.layout.streams)


def sharing_samples(dataset: Dataset, which: Mask) -> Mask:
    """Those windows, and all that overlap one of them in time."""
    reach = dataset.layout.hops_apart - 1
    place = dataset.recording * (dataset.index.max(initial=0) + reach + 1) + dataset.index
    chosen = np.sort(place[which])
    return np.asarray(chosen.searchsorted(place - reach) < chosen.searchsorted(place + reach, "right"))


@dataclass(frozen=True)
class Answers:
    """One model's predictions, with an entry for each of the dataset's windows, in its order.

    `activities` and `routines` are the model's. `routine_probabilities` is [N, routines], or None where
    only each prediction's `routine` is known.
    """

    dataset: Dataset
    activities: tuple[str, ...]
    predictions: list[Prediction]
    routines: tuple[str, ...] = ()
    routine_probabilities: NDArray[np.float32] | None = None

    @cached_property
    def truth(self) -> Names:
        return true_names(self.dataset)

    @cached_property
    def label(self) -> Names:
        return np.array([p.label for p in self.predictions], object)

    @cached_property
    def best(self) -> Names:
        return np.array([p.best for p in self.predictions], object)

    @cached_property
    def confidence(self) -> NDArray[np.float64]:
        return np.array([p.confidence for p in self.predictions])

    @cached_property
    def taught(self) -> Mask:
        """The windows whose true label is one of the model's activities."""
        return np.isin(self.truth, [name for name in self.activities if name != UNKNOWN])

    @cached_property
    def untaught(self) -> Mask:
        """The windows of activities that the model was never given."""
        return has_activity(self.dataset) & ~self.taught

    def select(self, which: Mask) -> Self:
        """Some of the windows, with the answers that they got in the whole."""
        chances = self.routine_probabilities
        return replace(
            self,
            dataset=self.dataset.select(which),
            predictions=[self.predictions[row] for row in np.flatnonzero(which)],
            routine_probabilities=None if chances is None else chances[which],
        )

    def runs(self) -> list[list[Prediction]]:
        """The predictions of each of `dataset.runs()`, with their `true_label`."""
        return [
            [self.predictions[row]._replace(true_label=self.truth[row]) for row in run.tolist()]
            for run in self.dataset.runs()
        ]


def answer_with_learner(learner: Learner[Any], dataset: Dataset, subject: str | None = None) -> Answers:
    """As a bundle of the general task would answer, or one of `subject`'s.

    The filter starts afresh wherever a window is left out. So give it whole recordings, unlabelled time too.
    """
    dataset = heard_by(learner, dataset)
    outputs = learner.trainer.run(learner, dataset, learner.task_of(subject))
    probabilities, unknown = outputs[PROBABILITIES], outputs[UNKNOWN_SCORE][:, 0].tolist()
    rule, numbers = learner.label_filter(), dataset.index.tolist()
    by_row: dict[int, Prediction] = {}
    for run in dataset.runs():
        answerer = Answerer(rule, dataset.layout)
        for row in run.tolist():
            by_row[row] = answerer.answer(numbers[row], probabilities[row], unknown[row], 0.0)
    predictions = [by_row[row] for row in range(len(dataset))]
    routines = outputs[learner.spec.heads[ROUTINE_HEAD]] if learner.routines else None
    return Answers(dataset, learner.labels, predictions, learner.routines, routines)


def answer_within(
    learner: Learner[Any], whole: Dataset, test: Dataset, subject: str | None = None
) -> Answers:
    """The answers that the windows of `test`, a selection of `whole`, get when their recordings are run."""
    answers = answer_with_learner(learner, whole.select(np.isin(whole.recording, test.recording)), subject)
    return answers.select(among(answers.dataset, test))


def answer_with_bundle(classifier: Classifier, dataset: Dataset) -> Answers:
    """As `predict` would answer, with what was taught on the device."""
    by_row: dict[int, Prediction] = {}
    for run in dataset.runs():
        labeller, found = Labeller(classifier), list[Prediction]()
        for batch in dataset.select(run).batches():
            found += labeller.label(Windows(batch.index, batch.windows(), batch.present), 0.0)
        by_row.update(zip(run.tolist(), found, strict=True))
    predictions = [by_row[row] for row in range(len(dataset))]
    return Answers(dataset, tuple(classifier.labels), predictions, tuple(classifier.manifest.routines))
