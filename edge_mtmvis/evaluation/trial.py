"""A model that a protocol ended with, and the windows that it was scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.evaluation.answers import heard_by
from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.examples import Examples, describe
from edge_mtmvis.training.learner import Learner

Confusion = NDArray[np.int64]
"""Windows counted by true activity (rows) and by answer (columns). Trials pool by adding."""


@dataclass(frozen=True)
class Trial:
    """`subject` names the task that answers, and is None for the general one."""

    learner: Learner
    test: Dataset
    subject: str | None = None

    @property
    def task(self) -> int:
        return self.learner.task_of(self.subject)

    def examples(self) -> Examples:
        examples = describe(self.test, self.learner.network.features)
        return examples._replace(task=torch.full_like(examples.task, self.task))

    def confusion(self, truth: NDArray[np.int64], probabilities: NDArray[np.float32]) -> Confusion:
        """`probabilities` has the learner's columns. The result has the test's labels."""
        labels = self.test.labels
        answers = np.array([labels.index(x) for x in self.learner.labels])[probabilities.argmax(axis=1)]
        counts = np.bincount(truth * len(labels) + answers, minlength=len(labels) ** 2)
        return counts.reshape(len(labels), -1)


def on_taught_windows(trials: Sequence[Trial]) -> list[Trial]:
    """Each trial with only the windows and streams that its model knows, and all with the same codes."""
    activities = tuple(sorted({name for trial in trials for name in trial.learner.labels} - {UNKNOWN}))
    narrowed = []
    for trial in trials:
        known = set(trial.learner.labels) - {UNKNOWN}
        codes = [activities.index(name) if name in known else UNLABELLED for name in trial.test.labels]
        test = replace(trial.test, labels=activities, label=np.array([*codes, UNLABELLED])[trial.test.label])
        if len(taught := test.select(test.label != UNLABELLED)):
            narrowed.append(replace(trial, test=heard_by(trial.learner, taught)))
    return narrowed
