"""Reasons to refuse a stage."""

import numpy as np
import torch

from edge_mtmvis.networks.network import Network
from edge_mtmvis.prototypes.memory import Key, Memory
from edge_mtmvis.training.contract import OWN
from edge_mtmvis.training.examples import Examples
from edge_mtmvis.training.learner import Learner
from edge_mtmvis.training.lesson import Stage

_FLAT = 2e-4
_MOVING = 0.3
_MOST = 0.8
_NEARER_THAN_OWN = 0.9
_NEARER_THAN_GENERAL = 0.55
_WITHIN_RADII = 2.5
_SAME_WITHIN_RADII = 1.2


def _dead_sensor(network: Network, examples: Examples) -> str | None:
    """A stream is dead if it repeats one value, unless it can rest at zero and its device is at rest."""
    streams = network.layout.streams
    spread, present = network.spreads(examples.features).amax(dim=2), examples.present.bool()
    flat = ((spread < _FLAT) & present).sum(0) > _MOST * present.sum(0)
    typical = spread.where(present, torch.nan).nanmedian(dim=0).values
    for index in flat.nonzero()[:, 0].tolist():
        stream = streams[index]
        others = typical[[i for i, s in enumerate(streams) if s.view == stream.view and not flat[i]]]
        others = others[~others.isnan()]
        if stream.sensor == "acc" or not len(others) or others.max() > _MOVING:
            return f"{stream} repeats one value, so the sensor looks dead."
    return None


def _distances(network: Network, memory: Memory, keys: list[Key], examples: Examples) -> tuple[float, float]:
    """How far the examples typically are from a topic's prototypes, and how far its own windows were."""
    scale = network.alignment.inverse_scale.flatten(1).numpy()
    descriptors, present = examples.features.flatten(2).numpy(), examples.present.bool().numpy()
    found, own = [], []
    for key in keys:
        rows = np.flatnonzero(present[:, key.streams].all(axis=1))
        if len(rows):
            centres, spreads, mass = memory.entries[key]
            points = descriptors[rows[:: 1 + len(rows) // 100]][:, key.streams]
            unit = scale[list(key.streams)].ravel()
            gaps = np.clip((points.reshape(len(points), 1, -1) - centres) * unit, -5, 5)
            found.append(np.median(np.square(gaps).mean(axis=2).min(axis=1)))
            own.append(mass @ np.square(spreads * unit).mean(axis=1) / mass.sum())
    return (float(np.mean(found)) ** 0.5, float(np.mean(own)) ** 0.5) if found else (np.inf, 0.0)


def _contradiction(learner: Learner, inherited: Memory, label: str, examples: Examples) -> str | None:
    """Whether windows now called `label` are what the same person taught under another name.

    The network must say so, and the windows must lie nearer the person's own prototypes of that other
    activity than those of `label`. If they have not taught `label`, the windows must be far nearer,
    since they may be correcting the general model, which is no contradiction.
    """
    taught = {name: keys for (who, name), keys in learner.memory.topics().items() if who == OWN}
    votes = np.bincount(learner.answer(examples)[0].argmax(axis=1))
    other = learner.labels[int(votes.argmax())]
    if other == label or other not in taught or votes.max() < _MOST * examples.size:
        return None
    distance, radius = _distances(learner.network, learner.memory, taught[other], examples)
    general = [key for key in inherited.entries if key.label == label]
    to_own = _distances(learner.network, learner.memory, taught.get(label, []), examples)[0]
    to_general = _distances(learner.network, inherited, general, examples)[0]
    if np.isfinite(to_own):
        limit = _NEARER_THAN_OWN * to_own
    elif np.isfinite(to_general):
        limit = min(_NEARER_THAN_GENERAL * to_general, _WITHIN_RADII * radius)
    else:
        limit = _SAME_WITHIN_RADII * radius
    if distance > limit:
        return None
    return (
        f"{votes.max()} of the {examples.size} windows labelled {label!r} are what this person taught "
        f"as {other!r}, so the labels look swapped."
    )


def refusal(own: Learner, shared: Learner, stage: Stage) -> str | None:
    """Why one person's stage should not be learned, if there is a reason."""
    for code, label in enumerate(stage.labels):
        examples = stage.examples.select(stage.examples.label == code)
        if reason := _dead_sensor(own.network, examples) or _contradiction(
            own, shared.memory, label, examples
        ):
            return reason
    return None
