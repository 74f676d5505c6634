"""A stage in MTMVIS: fine-tune under the Fisher penalty while rehearsing the memory, then remember."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.distances import AFTER_A_STAGE
from edge_mtmvis.training.examples import Examples, rescale
from edge_mtmvis.training.fisher import accumulate, measure_fisher, penalty
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.mixture import with_rehearsal
from edge_mtmvis.training.optimise import Recipe, optimise
from edge_mtmvis.training.rehearsal import remember
from edge_mtmvis.training.thresholds import with_new_threshold

_RESCALE_GROWTH = 1.5
"""Scales that were measured on a few activities would clip the others, so they are measured again
whenever the activities have grown by this factor."""
_WINDOWS_A_STEP, _MOST_STEPS = 8, 1500
"""A long stage gets more steps than its recipe has."""


@dataclass(frozen=True)
class Method:
    """How a stage is learned.

    `recalled` is how many examples are made up from the memory. Benchmarks turn off `memory`, or the
    layer attention's weights on the Fisher values (`adaptive`).
    """

    recipe: Recipe
    fisher_strength: float
    recalled: int = 2000
    memory: bool = True
    adaptive: bool = True


# These were chosen with benchmarks/personalise.py and benchmarks/stream.py.
PERSONAL = Method(
    Recipe(
        steps=80,
        batch=96,
        learning_rate=1e-3,
        weight_decay=0,
        noise=0.5,
        habits=0.5,
        view_dropout=0.1,
        view_loss=0,
        view_agreement=0,
        own_task=1,
        turned=0.08,
    ),
    fisher_strength=1.0,
)
NEW_ACTIVITY = replace(
    PERSONAL,
    recipe=replace(
        PERSONAL.recipe,
        learning_rate=5e-3,
        weight_decay=0.1,
        noise=0.45,
        habits=1,
        view_dropout=0.2,
    ),
)
"""Larger steps, with more variety to keep them from fitting one bout. It also turns a wrong one."""
SHARED = Method(
    Recipe(
        steps=160,
        learning_rate=1e-2,
        weight_decay=0.03,
        noise=0.1,
        habits=0,
        view_dropout=0.1,
        own_task=0.6,
        turned=0.04,
    ),
    fisher_strength=0.1,
    recalled=5000,
)
WITHOUT_MEMORY = Method(
    Recipe(steps=60, batch=32, learning_rate=1e-3, weight_decay=0, noise=0.02, habits=0, own_task=0.6),
    fisher_strength=100.0,
    memory=False,
)


def for_events(method: Method) -> Method:
    """A window that holds half of a gesture is background, and more noise would blur that line."""
    return replace(method, recipe=replace(method.recipe, noise=0.2, habits=0, turned=0.02))


def fine_tune(
    learner: Learner, inherited: Memory, fresh: Examples, held_back: Tensor, method: Method
) -> Learner:
    """Train `learner`'s network in place. `inherited` is the shared memory, for a person's own learner."""
    network, scaled_for = learner.network, learner.scaled_for
    examples = fresh.select(~held_back)
    weights = torch.ones(examples.size)
    if method.memory:
        examples, weights = with_rehearsal(examples, learner, inherited, method.recalled)
        if len(learner.labels) >= _RESCALE_GROWTH * scaled_for:
            rescale(network, examples.select(torch.multinomial(weights, method.recalled, replacement=True)))
            scaled_for = len(learner.labels)
    if len(learner.classes) > 1:
        steps = min(max(method.recipe.steps, fresh.size // _WINDOWS_A_STEP), _MOST_STEPS)
        pull = penalty(network, learner.fisher, method.fisher_strength)
        optimise(network, examples, weights, replace(method.recipe, steps=steps), pull)
    tuned = replace(
        learner,
        fisher=accumulate(learner.fisher, measure_fisher(network, fresh, method.adaptive)),
        memory=remember(learner.memory, network, learner.classes, fresh) if method.memory else learner.memory,
        scaled_for=scaled_for,
        stages=learner.stages + 1,
    )
    return with_new_threshold(tuned, inherited, examples, AFTER_A_STAGE)
