"""The first fit of MTMVIS with a background.

A short first pass leaves some people out. They show whether the unlabelled time differs from the activities,
where the unknown threshold belongs, how far to trust a belief, and how good the model is. The second pass
goes on from those weights with everybody.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.choices import Unlabelled
from edge_mtmvis.networks.network import Network
from edge_mtmvis.progress import Advance
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.background import far_from_labels, of_an_activity, with_background
from edge_mtmvis.training.calibration import (
    LEAST_WITH_BACKGROUND,
    LEAST_WITHOUT_BACKGROUND,
    USUAL_CONFIDENCE,
    Calibration,
    least_threshold,
)
from edge_mtmvis.training.contract import FitRequest
from edge_mtmvis.training.examples import Examples, join, rescale
from edge_mtmvis.training.findings import Estimate, Findings, UnlabelledTime
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.magnetometer import hidden, partly_hidden
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.pool import as_worn, pool_rows, pool_size, without_acc
from edge_mtmvis.training.rehearsal import remember
from edge_mtmvis.training.set_aside import set_aside
from edge_mtmvis.training.thresholds import anchor_of
from edge_mtmvis.training.unseen import Unseen

_FIRST_PASS_SHARE = 0.3
"""Of the steps."""
_FEWEST_FIRST_STEPS = 150
_WITHOUT_ACC = 0.01
"""Of the pool."""
_FEWEST_UNLABELLED = 20
"""Fewer windows are a pause or two, and could not show whether they differ from the activities."""
_TOLD_APART = 75
"""Unlabelled time is background if this percentage of it is rejected. Otherwise much is the activities.
pocket8, where it mostly is, gave 50 to 62; ucihar and ulift gave over 90."""
_TELLING_RATE = 0.1
"""That is at this rate of rejected activities. At the default one, a single odd person could decide it."""
_UNMEASURED = Calibration((0.0,), (0.0,), LEAST_WITHOUT_BACKGROUND, USUAL_CONFIDENCE)


def first_pass_steps(steps: int) -> int:
    return max(round(_FIRST_PASS_SHARE * steps), min(steps, _FEWEST_FIRST_STEPS))


class TwoPasses:
    """Call `first_pass`, and then `second_pass`. Both train `network` in place."""

    def __init__(self, dataset: Dataset, request: FitRequest, network: Network, recipe: Recipe) -> None:
        self._request, self._network, self._recipe = request, network, recipe
        self._unlabelled = far_from_labels(dataset, bare_recordings=request.unlabelled == "background")
        enough = self._unlabelled.sum() >= _FEWEST_UNLABELLED
        self._use: Unlabelled = request.unlabelled or ("background" if enough else "ignore")
        self._told_apart: float | None = None
        self._dataset = with_background(dataset, self._unlabelled & (self._use == "background"))
        labels, memory = self._dataset.labels[:-1], Memory(dataset.layout.network_views)
        self._learner = Learner(
            request.kind,
            network,
            labels,
            self._dataset.subjects,
            {},
            memory,
            len(labels),
            calibration=_UNMEASURED,
            events=dataset.lengths_of_events(labels),
        )

        self._rows = pool_rows(self._dataset, network.features, pool_size(recipe.steps))
        self._pool = as_worn(self._dataset, self._rows, network.features, request.free_views)
        some = torch.randperm(len(self._rows))[: round(_WITHOUT_ACC * len(self._rows)) + 1]
        self._accless_rows = self._rows[some.numpy()]
        self._accless = without_acc(self._dataset, self._accless_rows, network.features)
        rescale(network, self._pool)
        self._split = set_aside(self._dataset)
        self._calibration = _UNMEASURED
        self._estimate: Estimate | None = None

    def _examples(self, windows: NDArray[np.bool_]) -> Examples:
        """What the pools have of those windows."""
        worn, accless = torch.from_numpy(windows[self._rows]), torch.from_numpy(windows[self._accless_rows])
        return join([self._pool.select(worn), self._accless.select(accless)])

    def _train(self, examples: Examples, steps: int, advance: Advance) -> None:
        recipe = replace(self._recipe, steps=steps)
        optimise(self._network, examples, torch.ones(examples.size), recipe, lambda _: advance())

    def _judge_unlabelled(self, told_apart: float | None) -> None:
        if self._use == "background":
            self._told_apart = told_apart
        # The time between events is no event, however much like one it looks.
        only_events = len(self._learner.events) == len(self._learner.labels)
        if self._request.unlabelled is None and (told_apart or 0) < _TOLD_APART and not only_events:
            self._use = "ignore"

    def _taught(self) -> NDArray[np.bool_]:
        """The windows to train on."""
        ignored = self._unlabelled & (self._use == "ignore")
        return np.asarray((self._dataset.label != UNLABELLED) & ~ignored)

    def _has_background(self) -> bool:
        return bool((self._dataset.label[self._taught()] == len(self._learner.labels)).any())

    def _least(self) -> float:
        """Background that the user vouches for is taken at its word."""
        is_background = self._dataset.label == len(self._learner.labels)
        if (is_background & (~self._unlabelled | (self._request.unlabelled == "background"))).any():
            return LEAST_WITH_BACKGROUND
        real_share = (self._told_apart or 0) / 100 if self._use == "background" else 0
        return least_threshold(real_share * self._unlabelled.sum(), of_an_activity(self._dataset).sum())

    def first_pass(self, advance: Advance) -> None:
        split = self._split
        if split is None:
            self._judge_unlabelled(None)
            self._calibration = replace(_UNMEASURED, least=self._least())
            return
        examples = self._examples(split.fitted & self._taught())
        if self._request.magnetometer is None:
            examples = partly_hidden(examples, self._dataset.layout)
        self._train(examples, first_pass_steps(self._recipe.steps), advance)

        unseen = Unseen(self._learner, self._dataset.select(split.tested))
        measured = Calibration(*unseen.rejection_curve(), LEAST_WITH_BACKGROUND, USUAL_CONFIDENCE)
        self._judge_unlabelled(unseen.background_rejected(measured.threshold(_TELLING_RATE)))
        measured = replace(measured, least=self._least())
        threshold = replace(self._learner, calibration=measured).unknown_threshold()
        self._calibration = replace(measured, confidence=unseen.confidence(threshold, self._has_background()))
        self._estimate = unseen.estimate(threshold, split.by)

    def magnetometer_helps(self) -> bool:
        """Whether the first pass does better with it for at least half of the people whom it has not met."""
        if self._split is None or self._split.by != "people":
            return False
        tested = self._dataset.select(self._split.tested & of_an_activity(self._dataset))
        helped = [
            Unseen(self._learner, own).surprise() < Unseen(self._learner, hidden(own)).surprise()
            for own in (tested.select(tested.subject == person) for person in np.unique(tested.subject))
        ]
        return bool(np.mean(helped) >= 0.5)

    def second_pass(self, advance: Advance) -> Learner:
        network, learner, taught = self._network, self._learner, self._taught()
        self._train(self._examples(taught), self._recipe.steps, advance)
        worn = self._pool.select(torch.from_numpy(taught[self._rows])).as_general()
        memory = remember(learner.memory, network, learner.classes, worn)
        unlabelled = UnlabelledTime(int(self._unlabelled.sum()), self._use, self._told_apart)
        return replace(
            learner,
            memory=memory,
            fisher=measure_fisher(network, worn),
            calibration=replace(self._calibration, anchor=anchor_of(learner, [memory])),
            findings=Findings(self._estimate, unlabelled if unlabelled.windows else None),
        )
