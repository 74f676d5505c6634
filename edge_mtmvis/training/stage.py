"""One stage: fine-tune under the Fisher penalty while rehearsing the memory, then remember."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from edge_mtmvis.errors import InputError
from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.recordings.columns import folded
from edge_mtmvis.training.augment import even_out_views
from edge_mtmvis.training.calibrate import AFTER_A_STAGE, calibrate, junk
from edge_mtmvis.training.examples import Examples, join, rescale
from edge_mtmvis.training.fisher import accumulate, measure_fisher, penalty
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.optimise import Recipe, optimise, reproducibly
from edge_mtmvis.training.patterns import add_patterns, drop_patterns
from edge_mtmvis.training.rehearsal import recall, remember
from edge_mtmvis.training.resize import resized

OWN = 1
"""In a person's own learner, the owner of what they taught."""
_RESCALE_GROWTH = 1.5
_MIN_RECALLED = 8


@dataclass(frozen=True)
class Method:
    """How a stage is learned.

    `personal_share` of an activity's rehearsal is its teachers' way of doing it, and the rest is the
    training people's. Benchmarks turn off `memory`, or the layer attention's weights (`adaptive`).
    """

    recipe: Recipe
    fisher_strength: float
    personal_share: float = 0.85
    recalled: int = 2000
    memory: bool = True
    adaptive: bool = True


PERSONAL = Method(
    Recipe(
        steps=50,
        batch=96,
        learning_rate=1.5e-3,
        weight_decay=0.1,
        noise=0.45,
        view_loss=0,
        view_agreement=0,
        own_task=1,
    ),
    fisher_strength=1.0,
)
NEW_ACTIVITY = replace(PERSONAL, recipe=replace(PERSONAL.recipe, learning_rate=3e-3))
SHARED = Method(
    Recipe(
        steps=120, learning_rate=1e-2, weight_decay=0.1, noise=0.2, habits=0, view_dropout=0.1, own_task=0.6
    ),
    fisher_strength=0.1,
    recalled=5000,
)
WITHOUT_MEMORY = Method(
    Recipe(steps=60, batch=32, learning_rate=1e-3, weight_decay=0, noise=0.02, habits=0, own_task=0.6),
    fisher_strength=100.0,
    memory=False,
)


def personal_copy(shared: Learner, subject: str) -> Learner:
    """A person's own learner, which starts as their task in the shared one."""
    if shared.network.kind == "fcm-pnn":
        return replace(shared, stages=0)
    task = shared.task_of(subject)
    network = shared.network.for_task(task)
    fisher = {name: shared.fisher[name][: len(weight)] for name, weight in network.named_parameters()}
    own = {k._replace(owner=OWN): p for k, p in shared.memory.entries.items() if k.owner == task != GENERAL}
    return Learner(network, shared.labels, (), fisher, Memory(shared.memory.views, own), shared.scaled_for)


def _rehearsal(
    learner: Learner, background: Memory, fresh: Examples, method: Method
) -> tuple[Examples, Tensor]:
    """The stage and made-up examples, with weights that give every activity the same share.

    Within an activity, each teacher counts the same, and their stage and their memory count by the
    windows that they stand for. What `background` holds counts as the training people's.
    """
    network, labels = learner.network, learner.labels
    fresh_topics = list(
        zip(fresh.task.tolist(), (labels[code] for code in fresh.label.tolist()), strict=True)
    )
    new, own = Counter(fresh_topics), learner.memory.masses()
    others = [topic for topic in background.topics() if topic[1] in labels]
    general = Counter(label for _, label in [*others, *(topic for topic in own if topic[0] == GENERAL)])
    teachers = Counter(label for owner, label in {*own, *new} if owner != GENERAL)

    def share(owner: int, label: str) -> float:
        personal = 0.0 if not teachers[label] else method.personal_share if general[label] else 1.0
        return (1 - personal) / general[label] if owner == GENERAL else personal / teachers[label]

    per_window = {t: share(*t) / (own.get(t, 0) + new[t]) for t in {*own, *new}}
    parts, weights = [fresh], [per_window[topic] for topic in fresh_topics]
    for memory, shares in (
        (learner.memory, {topic: mass * per_window[topic] for topic, mass in own.items()}),
        (background, {topic: share(GENERAL, topic[1]) for topic in others}),
    ):
        counts = {t: max(round(method.recalled * s / len(labels)), _MIN_RECALLED) for t, s in shares.items()}
        recalled = recall(memory, network, labels, counts)
        parts.append(recalled if memory is learner.memory else recalled.as_general())
        weights += [shares[topic] / count for topic, count in counts.items() for _ in range(count)]
    return even_out_views(join(parts), torch.tensor(learner.memory.views)), torch.tensor(weights)


def _learn(
    learner: Learner, background: Memory, fresh: Examples, held_back: Tensor, method: Method
) -> Learner:
    """Train `learner`'s network in place."""
    network, scaled_for = learner.network, learner.scaled_for
    examples = fitted = fresh.select(~held_back)
    weights = torch.ones(examples.size)
    if method.memory:
        examples, weights = _rehearsal(learner, background, fitted, method)
        # Scales that were measured on a few activities would clip the others.
        if len(learner.labels) >= _RESCALE_GROWTH * scaled_for:
            rescale(network, examples.select(torch.multinomial(weights, method.recalled, replacement=True)))
            scaled_for = len(learner.labels)
    if len(learner.labels) > 1:
        pull = penalty(network, learner.fisher, method.fisher_strength)
        optimise(network, examples, weights, method.recipe, pull, junk(network, examples))
    calibrate(network, examples, AFTER_A_STAGE)
    return replace(
        learner,
        fisher=accumulate(learner.fisher, measure_fisher(network, fresh, method.adaptive)),
        memory=remember(learner.memory, network, learner.labels, fresh) if method.memory else learner.memory,
        scaled_for=scaled_for,
        stages=learner.stages + 1,
    )


def _method(learner: Learner, default: Method, windows: int) -> Method:
    """The default for the network, with more steps for a long stage."""
    method = default if learner.network.kind == "compact" else WITHOUT_MEMORY
    steps = min(max(method.recipe.steps, windows // 8), 1500)
    return replace(method, recipe=replace(method.recipe, steps=steps))


def _with_patterns(learner: Learner[Any], stage: Stage, owner: int) -> Learner[Any]:
    """`fcm-pnn` has nothing to fit apart from its memory, so no window is held back."""
    return add_patterns(learner, stage.labels, stage.examples, owner)


def learn_shared(shared: Learner, stage: Stage, seed: int = 0, method: Method | None = None) -> Learner:
    """The paper's setting: the stage moves its people's tasks and the layers that all tasks share."""
    with reproducibly(seed + 7919 * shared.stages):
        if shared.network.kind == "fcm-pnn":
            return _with_patterns(shared, stage, GENERAL)
        grown = resized(shared, add=stage.labels, people=stage.subjects)
        method = method or _method(shared, SHARED, stage.examples.size)
        return _learn(grown, Memory(shared.memory.views), stage.coded_for(grown), stage.held_back, method)


def learn_personal(
    own: Learner, shared: Learner, stage: Stage, seed: int = 0, method: Method | None = None
) -> Learner:
    """One person's stage, in their own learner. The shared memory stands for what they have not taught."""
    with reproducibly(seed + 7919 * own.stages):
        if own.network.kind == "fcm-pnn":
            return _with_patterns(own, stage, OWN)
        grown = resized(own, add=stage.labels)
        fresh = stage.coded_for(grown)._replace(task=torch.full((stage.examples.size,), OWN))
        default = PERSONAL if grown.labels == own.labels else NEW_ACTIVITY
        method = method or _method(own, default, fresh.size)
        return _learn(grown, shared.memory, fresh, stage.held_back, method)


def without(learner: Learner[Any], activity: str) -> Learner[Any]:
    """Forget an activity: its output, its Fisher values and its memory."""
    labels = [label for label in learner.labels if folded(label) == folded(activity)]
    if not labels:
        raise InputError(f"The model has no activity {activity!r}.")
    if len(labels) == len(learner.labels):
        raise InputError(f"{activity!r} is the only activity left, so it cannot be forgotten.")
    if learner.network.kind == "fcm-pnn":
        return drop_patterns(learner, labels)
    with reproducibly(0):
        return resized(learner, remove=labels)
