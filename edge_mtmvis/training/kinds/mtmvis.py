"""The trainers of MTMVIS: on descriptors, and on raw samples as in the paper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch

from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.networks.descriptors import descriptors_of
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import Network
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.calibrate import AFTER_TRAINING, calibrate, junk
from edge_mtmvis.training.contract import OWN, Blueprint, FitRequest, Trainer
from edge_mtmvis.training.examples import rescale
from edge_mtmvis.training.fine_tuning import NEW_ACTIVITY, PERSONAL, SHARED, WITHOUT_MEMORY, Method, fine_tune
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.folding import fold_memories
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.pool import draw_pool
from edge_mtmvis.training.rehearsal import remember
from edge_mtmvis.training.resize import resized, without_task

_POOL_A_STEP, _SMALLEST_POOL = 64, 3000
"""A short training would never draw most of a larger pool."""


def default_steps(windows: int) -> int:
    return min(max(windows // 4, 300), 2000)


@dataclass(frozen=True)
class MtmvisTrainer(Trainer):
    """`definition` and `shape` are those of new networks. With no definition, they take raw samples."""

    definition: int | None
    shape: Shape
    recipe: Recipe
    personal: Method
    new_activity: Method
    shared: Method

    def fit(self, dataset: Dataset, request: FitRequest) -> Learner:
        dataset = dataset.compacted()
        layout, labels = dataset.layout, dataset.labels
        recipe = replace(self.recipe, steps=request.steps or default_steps(len(dataset)))
        descriptors = descriptors_of(self.definition, layout) if self.definition else None
        with request.progress("Training", recipe.steps) as advance:
            network = Network(layout, descriptors, len(labels), len(dataset.subjects), self.shape)
            pool_size = max(_POOL_A_STEP * recipe.steps, _SMALLEST_POOL)
            pool = draw_pool(dataset, network.features, request.free_views, pool_size)
            rescale(network, pool)
            if len(labels) > 1:
                optimise(
                    network, pool, torch.ones(pool.size), recipe, lambda _: advance(), junk(network, pool)
                )
            calibrate(network, pool, AFTER_TRAINING)
            general = pool.as_general()
            memory = remember(Memory(layout.network_views), network, labels, general)
            fisher = measure_fisher(network, general)
        return Learner(request.kind, network, labels, dataset.subjects, fisher, memory, len(labels))

    def blank(self, blueprint: Blueprint) -> Network:
        layout, saved = blueprint.layout, blueprint.descriptors
        descriptors = descriptors_of(saved.definition, layout) if saved else None
        shape = Shape(**blueprint.build["shape"])
        return Network(layout, descriptors, blueprint.activities, blueprint.people, shape)

    def personal_copy(self, shared: Learner, subject: str) -> Learner:
        """It starts as their task in the shared learner, and remembers only what they taught."""
        task = shared.task_of(subject)
        network = shared.network.for_task(task)
        fisher = {name: shared.fisher[name][: len(weight)] for name, weight in network.named_parameters()}
        taught = {
            key._replace(owner=OWN): prototypes
            for key, prototypes in shared.memory.entries.items()
            if task != GENERAL and key.owner == task
        }
        memory = Memory(shared.memory.views, taught)
        return replace(shared, network=network, subjects=(), fisher=fisher, memory=memory, stages=0)

    def learn_personal(self, own: Learner, shared: Learner, stage: Stage) -> Learner:
        grown = resized(own, add=stage.labels)
        fresh = stage.coded_for(grown)._replace(task=torch.full((stage.examples.size,), OWN))
        method = self.personal if grown.labels == own.labels else self.new_activity
        return fine_tune(grown, shared.memory, fresh, stage.held_back, method)

    def learn_shared(self, shared: Learner, stage: Stage) -> Learner:
        grown = resized(shared, add=stage.labels, people=stage.subjects)
        nothing_inherited = Memory(shared.memory.views)
        return fine_tune(grown, nothing_inherited, stage.coded_for(grown), stage.held_back, self.shared)

    def forget(self, learner: Learner, labels: Sequence[str]) -> Learner:
        return resized(learner, remove=labels)

    def without_person(self, shared: Learner, subject: str) -> Learner:
        return without_task(shared, shared.task_of(subject))

    def fold(self, trained: Learner, people: Iterable[Learner], count: int) -> Learner | None:
        return fold_memories(trained, people, count)


COMPACT = MtmvisTrainer(1, Shape(), Recipe(steps=0), PERSONAL, NEW_ACTIVITY, SHARED)
PAPER = MtmvisTrainer(
    None,
    Shape(),
    Recipe(steps=0, batch=32, noise=0.02, habits=0, weight_decay=0.02),
    WITHOUT_MEMORY,
    WITHOUT_MEMORY,
    WITHOUT_MEMORY,
)
