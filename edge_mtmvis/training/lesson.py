"""What a stage teaches: labelled examples, from recordings or from a device's descriptors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.networks.descriptors.base import Descriptors
from edge_mtmvis.signals.dataset import Dataset, part_of
from edge_mtmvis.training.augment import random_turns, turn
from edge_mtmvis.training.examples import Examples, describe
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import reproducibly

TAIL = 0.2
_TURNED_COPIES = 8


@dataclass(frozen=True)
class Stage:
    """Labelled examples. Their codes index `labels`, and task i + 1 is `subjects[i]`.

    `held_back` ones are only remembered, not yet fitted. Those of them that share no sample with a
    fitted one are `tested`. `events` has the typical seconds of the labels that are events.
    """

    examples: Examples
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    held_back: Tensor
    tested: Tensor
    events: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls, dataset: Dataset, features: nn.Module, hold_back: bool = True, free_views: Collection[str] = ()
    ) -> Self:
        """A dataset's windows, with the last fifth of each bout held back to be scored.

        Devices in `free_views` are turned at random, so the stage does not tie them to one way round.
        """
        dataset, fitted = dataset.compacted(), 1 - TAIL if hold_back else 1
        copies = np.tile(np.arange(len(dataset)), _TURNED_COPIES if free_views else 1)

        def turned(windows: Tensor, _: slice) -> Tensor:
            return turn(windows, dataset.layout, 0, free_views)

        with reproducibly(0):
            examples = describe(dataset.select(copies), features, turned if free_views else None)
        held_back, tested = (
            torch.from_numpy(mask[copies]) for mask in (~dataset.part(0, fitted), dataset.part(fitted, 1))
        )
        return cls(
            examples,
            dataset.labels,
            dataset.subjects,
            held_back,
            tested,
            dataset.lengths_of_events(dataset.labels),
        )

    @classmethod
    def of_descriptors(
        cls,
        descriptors: NDArray[np.float32],
        present: NDArray[np.bool_],
        names: Sequence[str],
        subject: str,
        definition: Descriptors,
    ) -> Self:
        """One person's windows in order of time, each with its label's name. Each activity is one bout."""
        layout = definition.layout
        names = [UNKNOWN if folded(name) == UNKNOWN else name for name in names]
        labels, label = np.unique(names, return_inverse=True)
        bouts, index = [np.flatnonzero(label == code) for code in range(len(labels))], np.arange(len(label))
        masks = ~part_of(bouts, index, layout, 0, 1 - TAIL), part_of(bouts, index, layout, 1 - TAIL, 1)
        examples = Examples(
            torch.from_numpy(descriptors).unflatten(2, definition.shape),
            torch.from_numpy(present).float(),
            torch.from_numpy(label),
            torch.ones(len(label), dtype=torch.int64),
        )
        held_back, tested = map(torch.from_numpy, masks)
        return cls(examples, tuple(labels.tolist()), (subject,), held_back, tested)

    def turned(self, definition: Descriptors, free_views: Collection[str]) -> Self:
        """What `free_views` does in `of`, as far as descriptors allow."""
        if not free_views:
            return self
        copies = torch.arange(self.examples.size).repeat(_TURNED_COPIES)
        examples = self.examples.select(copies)
        with reproducibly(0):
            turns = random_turns(examples.size, definition.layout, 0, free_views)
        examples = examples._replace(features=definition.turned(examples.features, turns))
        return replace(self, examples=examples, held_back=self.held_back[copies], tested=self.tested[copies])

    def coded_for(self, learner: Learner) -> Examples:
        """The examples in a learner's codes. A label that it lacks becomes -1."""
        labels = torch.tensor([learner.classes.index(x) if x in learner.classes else -1 for x in self.labels])
        tasks = torch.tensor([GENERAL, *map(learner.task_of, self.subjects)])
        return self.examples._replace(label=labels[self.examples.label], task=tasks[self.examples.task])

    def accuracy(self, learner: Learner) -> float | None:
        """In percent of the tested examples, if there are any."""
        tail = self.coded_for(learner).select(self.tested)
        if not tail.size:
            return None
        probabilities, unknown = learner.answer(tail)
        best, truth = probabilities.argmax(axis=1), tail.label.numpy()
        right = np.where(truth == len(learner.labels), unknown > learner.unknown_threshold(), best == truth)
        return round(100 * float(right.mean()), 1)

    def new_activities(self, learner: Learner) -> list[str]:
        return [label for label in self.labels if label not in (*learner.labels, UNKNOWN)]
