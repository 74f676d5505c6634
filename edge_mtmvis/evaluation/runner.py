"""How a protocol trains: with which settings, and on how many cores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed, parallel_config

from edge_mtmvis.errors import InputError
from edge_mtmvis.evaluation.answers import has_activity
from edge_mtmvis.evaluation.leaks import Leak, copies_of
from edge_mtmvis.evaluation.splits import Split
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.registry import find_kind
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.train import Settings

Result = TypeVar("Result")

LONG_FIT_STEPS, LONG_FIT_WINDOWS = 1000, 4000
"""A fit of so many steps, or of so many labelled windows, takes about as long as a worker needs to start."""
_IDLE_S = 30
"""Workers end this soon after the work, so that a notebook does not keep their memory."""


@dataclass(frozen=True)
class Runner:
    """`details` asks for what only the HTML report shows. `leaks` are the copies in the data."""

    settings: Settings
    details: bool = False
    progress: Progress = silent
    leaks: Sequence[Leak] = ()

    def fit(self, training: Dataset, test: Dataset) -> Learner[Any]:
        """It is not trained on copies of the tested recordings."""
        training = training.select(~copies_of(test, training, self.leaks))
        needs_activities = find_kind(self.settings.network).trainer.needs_activities
        if not len(training) or (needs_activities and not has_activity(training).any()):
            raise InputError(
                "Once the tested part is held out, no labelled window is left to train on. "
                "Label more of the data, or record for longer."
            )
        return self.settings.fit(training, self.progress)

    def _workers(self, splits: Sequence[Split]) -> int:
        steps, training = self.settings.steps, splits[0].training
        windows = np.sum((training.label != UNLABELLED) | (training.routine != UNLABELLED))
        is_long = steps >= LONG_FIT_STEPS if steps else windows >= LONG_FIT_WINDOWS
        return min(int(cpu_count()), len(splits)) if is_long else 1

    def each(self, job: Callable[["Runner", Split], Result], splits: Sequence[Split]) -> list[Result]:
        """`job` for each split. It must return no dataset, which would be copied whole from a worker.

        joblib's workers are new processes that never import the caller's script, so that needs no main guard.
        They share one copy of the windows.
        """
        if (workers := self._workers(splits)) == 1:
            return [_on_one_thread(job, self, split) for split in splits]
        quiet, results = replace(self, progress=silent), []
        with (
            parallel_config("loky", mmap_mode="c", idle_worker_timeout=_IDLE_S),
            self.progress("Splits", len(splits)) as advance,
        ):
            calls = (delayed(_on_one_thread)(job, quiet, split) for split in splits)
            for result in Parallel(workers, return_as="generator")(calls):
                results.append(result)
                advance()
        return results


def _on_one_thread(job: Callable[[Runner, Split], Result], runner: Runner, split: Split) -> Result:
    """So that a worker's sums round as those of the caller's process do."""
    with reproducibly(runner.settings.seed):
        return job(runner, split)
