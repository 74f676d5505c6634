"""The trainers of MTMVIS: on descriptors, and on raw samples as in the paper."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch

from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.networks.descriptors import descriptors_of
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import DistanceNetwork, Network
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.training.background import activities_only
from edge_mtmvis.training.contract import OWN, Blueprint, FitRequest, Fold, Trainer
from edge_mtmvis.training.distances import AFTER_TRAINING, place_prototypes
from edge_mtmvis.training.examples import rescale
from edge_mtmvis.training.fine_tuning import (
    NEW_ACTIVITY,
    PERSONAL,
    SHARED,
    WITHOUT_MEMORY,
    Method,
    fine_tune,
    for_events,
)
from edge_mtmvis.training.fisher import measure_fisher
from edge_mtmvis.training.folding import fold_memories
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.magnetometer import magnetometers, without_magnetometers
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.pool import as_worn, pool_rows, pool_size
from edge_mtmvis.training.resize import resized, without_task
from edge_mtmvis.training.two_passes import TwoPasses, first_pass_steps


def default_steps(windows: int) -> int:
    return min(max(windows // 4, 300), 2000)


def _recognises(own: Learner, stage: Stage) -> bool:
    """Whether small steps will do. They would not turn a model that has an activity all wrong."""
    if not set(stage.labels) <= set(own.labels):
        return False
    examples = stage.coded_for(own).as_general()
    right = own.answer(examples)[0].argmax(axis=1) == examples.label.numpy()
    return bool(right.any())


def _one_pass(dataset: Dataset, request: FitRequest, network: DistanceNetwork, recipe: Recipe) -> Learner:
    """The paper's fit, on raw samples. It has no background, and leaves no memory."""
    with request.progress("Training", recipe.steps) as advance:
        rows = pool_rows(dataset, network.features, pool_size(recipe.steps))
        pool = as_worn(dataset, rows, network.features, request.free_views)
        rescale(network, pool)
        if len(dataset.labels) > 1:
            optimise(network, pool, torch.ones(pool.size), recipe, lambda _: advance())
        place_prototypes(network, pool, AFTER_TRAINING)
        fisher = measure_fisher(network, pool.as_general())
    labels, memory = dataset.labels, Memory(dataset.layout.network_views)
    return Learner(request.kind, network, labels, dataset.subjects, fisher, memory, len(labels))


@dataclass(frozen=True)
class MtmvisTrainer(Trainer):
    """`definition` and `shape` are those of new networks. With no definition, they take raw samples."""

    definition: int | None
    shape: Shape
    recipe: Recipe
    personal: Method
    new_activity: Method
    shared: Method

    @property
    def learns_events(self) -> bool:
        return self.definition is not None

    def fit(self, dataset: Dataset, request: FitRequest) -> Learner:
        taught = activities_only(dataset)
        recipe = replace(self.recipe, steps=request.steps or default_steps(len(taught)))
        sizes = len(taught.labels), len(taught.subjects), self.shape
        if self.definition is None:
            return _one_pass(taught, request, DistanceNetwork(taught.layout, None, *sizes), recipe)
        network = Network(taught.layout, descriptors_of(self.definition, taught.layout), *sizes)
        with request.progress("Training", first_pass_steps(recipe.steps) + recipe.steps) as advance:
            passes = TwoPasses(dataset, request, network, recipe)
            passes.first_pass(advance)
            on_trial = request.magnetometer is None and magnetometers(dataset.layout).any()
            if not on_trial or passes.magnetometer_helps():
                return passes.second_pass(advance)
        return self.fit(without_magnetometers(dataset), request)

    def blank(self, blueprint: Blueprint) -> Network:
        layout, saved = blueprint.layout, blueprint.descriptors
        descriptors = descriptors_of(saved.definition, layout) if saved else None
        make = Network if blueprint.build.get("background") else DistanceNetwork
        return make(
            layout, descriptors, blueprint.activities, blueprint.people, Shape(**blueprint.build["shape"])
        )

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
        method = self.personal if _recognises(own, stage) else self.new_activity
        return fine_tune(
            grown, shared.memory, fresh, stage.held_back, for_events(method) if own.events else method
        )

    def learn_shared(self, shared: Learner, stage: Stage) -> Learner:
        grown = resized(shared, add=stage.labels, people=stage.subjects)
        nothing_inherited = Memory(shared.memory.views)
        return fine_tune(grown, nothing_inherited, stage.coded_for(grown), stage.held_back, self.shared)

    def forget(self, learner: Learner, labels: Sequence[str]) -> Learner:
        return resized(learner, remove=labels)

    def without_person(self, shared: Learner, subject: str) -> Learner:
        return without_task(shared, shared.task_of(subject))

    def fold(self, trained: Learner, people: Iterable[Learner], count: int) -> Fold:
        return fold_memories(trained, people, count)


COMPACT = MtmvisTrainer(2, Shape(width=32, experts=3), Recipe(steps=0), PERSONAL, NEW_ACTIVITY, SHARED)
PAPER = MtmvisTrainer(
    None,
    Shape(),
    Recipe(steps=0, batch=32, noise=0.02, habits=0, weight_decay=0.02),
    WITHOUT_MEMORY,
    WITHOUT_MEMORY,
    WITHOUT_MEMORY,
)
