"""The contract that every kind of network keeps. `edge_mtmvis.registry` finds a kind's trainer."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from edge_mtmvis.choices import Unlabelled
from edge_mtmvis.networks.base import GENERAL, Base
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.runtime.engines import Ports
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import DescriptorSpec
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.sequence import run_sequence

OWN = 1
"""In a person's own learner, the owner of what they taught."""


@dataclass(frozen=True)
class FitRequest:
    """`kind` is the name that the trainer was found by. It chooses whatever is None."""

    kind: str
    free_views: Collection[str] = ()
    steps: int | None = None
    progress: Progress = silent
    unlabelled: Unlabelled | None = None
    magnetometer: bool | None = None


@dataclass(frozen=True)
class Blueprint:
    """What a saved learner says of its network. `build` is what the network's own `build` gave."""

    layout: Layout
    descriptors: DescriptorSpec | None
    activities: int
    people: int
    routines: int
    build: Mapping[str, Any]


@dataclass(frozen=True)
class Fold:
    """What came of folding. `learner` is None unless it did no worse than the trained model.

    `teachers` people had taught a trained activity, and `left_out` more of them looked wrong. The accuracies
    are in percent, on people who were not fitted. They are None with too few teachers to try that.
    """

    learner: Learner[Any] | None = None
    teachers: int = 0
    left_out: int = 0
    accuracy_before: float | None = None
    accuracy_after: float | None = None


class Trainer(ABC):
    """No method changes the learner that it is given. Callers seed torch's generator first.

    A kind that learns no stages needs only `fit` and `blank`.
    """

    needs_activities = True
    """Whether it refuses data in which no window has an activity's label."""
    holds_back = True
    """Whether a stage's `held_back` examples stay unfitted, so that they can score it."""

    @property
    def learns_events(self) -> bool:
        """Whether its new networks have a background, which the time between events needs."""
        return False

    @abstractmethod
    def fit(self, dataset: Dataset, request: FitRequest) -> Learner[Any]:
        """Train on the dataset's selected windows. Some of them may have no label."""

    @abstractmethod
    def blank(self, blueprint: Blueprint) -> Base:
        """A network for saved weights to be loaded into. Saving needs nothing but `Base.build`."""

    def run(self, learner: Learner[Any], dataset: Dataset, task: int = GENERAL) -> Ports:
        """Each head's output and the unknown score, as a device would have them on reaching each window."""
        return run_sequence(learner.network.for_task(task).device_graph(), dataset)

    def personal_copy(self, shared: Learner[Any], subject: str) -> Learner[Any]:
        """The learner that a person's first stage starts from."""
        return replace(shared, stages=0)

    def learn_personal(self, own: Learner[Any], shared: Learner[Any], stage: Stage) -> Learner[Any]:
        """One person's stage, in their own learner."""
        raise NotImplementedError

    def learn_shared(self, shared: Learner[Any], stage: Stage) -> Learner[Any]:
        """A stage that changes what everybody gets."""
        raise NotImplementedError

    def forget(self, learner: Learner[Any], labels: Sequence[str]) -> Learner[Any]:
        """The learner with no trace of those activities. At least one other is left."""
        raise NotImplementedError

    def without_person(self, shared: Learner[Any], subject: str) -> Learner[Any]:
        """The learner with no task, memory or name of one of its `subjects`. A kind with none skips this."""
        raise NotImplementedError

    def fold(self, trained: Learner[Any], people: Iterable[Learner[Any]], count: int) -> Fold:
        """Look for a better start for newcomers in `count` people's own learners."""
        return Fold()
