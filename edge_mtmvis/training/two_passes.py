"""The first fit of MTMVIS with a background.

A short first pass leaves some people out. They show whether the unlabelled time differs from the activities,
where the unknown threshold belongs, how far to trust a belief, and how good the model is. The second pass
goes on from those weights with everybody.
"""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray

from edge_mtmvis.choices import DEFAULT_UNKNOWN_RATE, Unlabelled
from edge_mtmvis.networks.network import Network
from edge_mtmvis.progress import Advance
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.windows import UNLABELLED
from edge_mtmvis.training.background import far_from_labels, with_background
from edge_mtmvis.training.calibration import (
    LEAST_WITH_BACKGROUND,
    LEAST_WITH_JUNK_ALONE,
    USUAL_CONFIDENCE,
    Calibration,
)
from edge_mtmvis.training.contract import FitRequest
from edge_mtmvis.training.examples import Examples, rescale
from edge_mtmvis.training.findings import Estimate, Findings, UnlabelledTime
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.pool import as_worn, pool_rows, pool_size, turned_any_way
from edge_mtmvis.training.rehearsal import remember
from edge_mtmvis.training.set_aside import set_aside
from edge_mtmvis.training.thresholds import anchor_of
from edge_mtmvis.training.unseen import Unseen

_FIRST_PASS_SHARE = 0.3
"""Of the steps."""
_FEWEST_FIRST_STEPS = 150
_TURNED_POOL = 0.2
"""Of the pool's size."""
_FEWEST_UNLABELLED = 20
"""Fewer windows are a pause or two, and could not show whether they differ from the activities."""
_TOLD_APART = 60
"""Unlabelled time is background if this percentage of it is rejected. Otherwise much is the activities."""
_UNMEASURED = Calibration((0.0,), (0.0,), LEAST_WITH_JUNK_ALONE, USUAL_CONFIDENCE)


def first_pass_steps(steps: int) -> int:
    return max(round(_FIRST_PASS_SHARE * steps), min(steps, _FEWEST_FIRST_STEPS))


class TwoPasses:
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
        )

        self._rows = pool_rows(self._dataset, network.features, pool_size(recipe.steps))
        self._pool = as_worn(self._dataset, self._rows, network.features, request.free_views)
        some = torch.randperm(len(self._rows))[: max(round(_TURNED_POOL * len(self._rows)), 1)]
        self._turned_rows = self._rows[some.numpy()]
        self._turned = turned_any_way(self._dataset, self._turned_rows, network.features)

    def _train(self, windows: NDArray[np.bool_], steps: int, advance: Advance) -> Examples:
        """Train on what the pool has of those windows, and return that."""
        pool = self._pool.select(torch.from_numpy(windows[self._rows]))
        turned = self._turned.select(torch.from_numpy(windows[self._turned_rows]))
        recipe = replace(self._recipe, steps=steps)
        optimise(
            self._network,
            pool,
            torch.ones(pool.size),
            recipe,
            lambda _: advance(),
            turned if turned.size else None,
        )
        return pool

    def _judge_unlabelled(self, told_apart: float | None) -> None:
        if self._use == "background":
            self._told_apart = told_apart
        if self._request.unlabelled is None and (told_apart or 0) < _TOLD_APART:
            self._use = "ignore"

    def _taught(self) -> NDArray[np.bool_]:
        """The windows to train on."""
        ignored = self._unlabelled & (self._use == "ignore")
        return np.asarray((self._dataset.label != UNLABELLED) & ~ignored)

    def _has_background(self) -> bool:
        return bool((self._dataset.label[self._taught()] == len(self._learner.labels)).any())

    def _least(self) -> float:
        return LEAST_WITH_BACKGROUND if self._has_background() else LEAST_WITH_JUNK_ALONE

    def _first_pass(self, advance: Advance) -> tuple[Calibration, Estimate | None]:
        split = set_aside(self._dataset)
        if split is None:
            self._judge_unlabelled(None)
            return replace(_UNMEASURED, least=self._least()), None
        self._train(split.fitted & self._taught(), first_pass_steps(self._recipe.steps), advance)
        unseen = Unseen(self._learner, self._dataset.select(split.tested))
        calibration = Calibration(*unseen.rejection_curve(), LEAST_WITH_BACKGROUND, USUAL_CONFIDENCE)
        self._judge_unlabelled(unseen.background_rejected(calibration.threshold(DEFAULT_UNKNOWN_RATE)))
        calibration = replace(calibration, least=self._least())
        threshold = calibration.threshold(DEFAULT_UNKNOWN_RATE)
        confidence = unseen.confidence(threshold, with_background=self._has_background())
        return replace(calibration, confidence=confidence), unseen.estimate(threshold, split.by)

    def fit(self, advance: Advance) -> Learner:
        network, learner = self._network, self._learner
        rescale(network, self._pool)
        calibration, estimate = self._first_pass(advance)
        general = self._train(self._taught(), self._recipe.steps, advance).as_general()
        memory = remember(learner.memory, network, learner.classes, general)
        unlabelled = UnlabelledTime(int(self._unlabelled.sum()), self._use, self._told_apart)
        return replace(
            learner,
            memory=memory,
            fisher=measure_fisher(network, general),
            calibration=replace(calibration, anchor=anchor_of(learner, [memory])),
            findings=Findings(estimate, unlabelled if unlabelled.windows else None),
        )
