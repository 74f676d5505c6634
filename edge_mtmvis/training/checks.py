"""Checking a stage against what the model remembers: before it is learned, and after."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import torch

from edge_mtmvis.names import UNKNOWN
from edge_mtmvis.networks.base import GENERAL
from edge_mtmvis.prototypes.effect import Effect, effect_between
from edge_mtmvis.prototypes.made_up import WINDOWS, strays
from edge_mtmvis.prototypes.memory import Memory, Topic
from edge_mtmvis.prototypes.refusals import Refusal, Seen, dead_sensor, takeover
from edge_mtmvis.prototypes.summary import Moments, Summary, mean_window
from edge_mtmvis.runtime.evidence import UnknownScale
from edge_mtmvis.training.contract import OWN
from edge_mtmvis.training.examples import Examples
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.optimise import reproducibly
from edge_mtmvis.training.rehearsal import recall


def with_all_it_knows(own: Learner[Any], shared: Learner[Any]) -> Learner[Any]:
    """A person's memory holds only what they taught. This adds the shared one for their activities."""
    if own is shared:
        return own
    known = {
        key if key.owner == GENERAL else key._replace(owner=OWN + key.owner): entry  # Not to pass for theirs.
        for key, entry in shared.memory.entries.items()
        if key.label in own.classes
    }
    return replace(own, memory=Memory(own.memory.views, {**known, **own.memory.entries}))


def seen_by(learner: Learner[Any], examples: Examples, scale: UnknownScale) -> Seen:
    probabilities, unknown = learner.answer(examples.as_general())
    for_none = scale.evidence(probabilities, unknown[:, None])[:, -1]
    return Seen(
        examples.features.flatten(2).numpy(), examples.present.bool().numpy(), probabilities, for_none
    )


def unknown_scale(learner: Learner[Any]) -> UnknownScale:
    return UnknownScale(learner.unknown_threshold(), learner.filter_settings.unknown_sharpness)


def refusal(own: Learner[Any], shared: Learner[Any], stage: Stage) -> Refusal | None:
    """Why one person's stage should not be learned, if there is a reason."""
    knowing = with_all_it_knows(own, shared)
    summary, scale = Summary.of(knowing.memory), unknown_scale(knowing)
    for code, label in enumerate(stage.labels):
        examples = stage.examples.select(stage.examples.label == code)
        seen, spreads = seen_by(own, examples, scale), own.network.spreads(examples.features).numpy()
        if found := dead_sensor(own.network.layout.streams, spreads, seen.present):
            return found
        if found := takeover(label, seen, own.labels, summary, stage.labels):
            return found
    return None


def _made_up(learner: Learner[Any], labels: Collection[str]) -> Examples:
    """Windows of those activities in the learner's codes: the wearer's own, where the memory has them."""
    owners: dict[str, list[int]] = {}
    for owner, label in learner.memory.topics():
        if label in labels:
            owners.setdefault(label, []).append(owner)
    counts: dict[Topic, int] = {}
    for label, everybody in owners.items():
        chosen = [OWN] if OWN in everybody and not learner.subjects else everybody
        counts |= {(owner, label): -(-WINDOWS // len(chosen)) for owner in chosen}
    with reproducibly(0):
        return recall(learner.memory, learner.network, learner.classes, counts)


def _straying(windows: Examples, learner: Learner[Any], stage: Stage) -> Examples:
    """The same windows, each moved a little to or from one of the stage's activities."""
    taught = []
    for code in range(len(stage.labels)):
        part = stage.examples.select(stage.examples.label == code)
        descriptors, present = part.features.flatten(2).numpy(), part.present.bool().numpy()
        mean = mean_window(descriptors, present)
        taught.append(Moments(mean, descriptors.var(axis=0), present.sum(axis=0) > 0))
    summary, features = Summary.of(learner.memory), windows.features.clone()
    for code in windows.label.unique().tolist():
        rows = windows.label == code
        steps = strays(summary.moments[learner.classes[code]], taught, int(rows.sum()))
        features[rows] += torch.from_numpy(steps).reshape(-1, *features.shape[1:])
    return windows._replace(features=features)


def _recalls(
    learner: Learner[Any], windows: Examples, classes: tuple[str, ...], task: int
) -> dict[str, float]:
    """In percent, for each of `classes` that the codes of `windows` have."""
    if not windows.size:
        return {}
    probabilities, unknown = learner.answer(windows._replace(task=torch.full_like(windows.task, task)))
    evidence = unknown_scale(learner).evidence(probabilities, unknown[:, None])
    answers, truth = evidence.argmax(axis=1), windows.label.numpy()
    codes = {label: code for code, label in enumerate([*learner.labels, UNKNOWN])}
    return {
        classes[code]: 100 * float((answers[truth == code] == codes[classes[code]]).mean())
        for code in sorted(set(truth.tolist()))
    }


def remembered_recalls(learner: Learner[Any], subject: str | None) -> dict[str, float]:
    """The recall of each activity in the learner's memory, by that person's task, in percent."""
    return _recalls(learner, _made_up(learner, learner.classes), learner.classes, learner.task_of(subject))


def effect(
    stage: Stage, own: Learner[Any], after: Learner[Any], shared: Learner[Any], forced: Refusal | None
) -> Effect:
    """What one person's stage did to their other activities. `own` and `shared` are from before it."""
    before = with_all_it_knows(own, shared)
    windows = _straying(_made_up(before, set(own.classes) - set(stage.labels)), before, stage)
    (subject,) = stage.subjects
    old, new = (
        _recalls(learner, windows, own.classes, learner.task_of(subject))
        for learner in (before, with_all_it_knows(after, shared))
    )
    return effect_between(old, new, forced.takes_over if forced else None)
