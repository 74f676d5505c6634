"""Reasons to refuse a stage."""

import numpy as np
import torch

from edge_mtmvis.networks.network import Network
from edge_mtmvis.prototypes.memory import Key, Memory
from edge_mtmvis.training.examples import Examples
from edge_mtmvis.training.learner import Learner

_FLAT = 2e-4
_MOVING = 0.3
_MOST = 0.8
_CLEARLY_NEARER = 0.75
_AS_NEAR_AS_ITS_OWN = 1.0


def dead_sensor(network: Network, examples: Examples) -> str | None:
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


def contradiction(learner: Learner, owner: int, label: str, examples: Examples) -> str | None:
    """Whether windows now called `label` are what the same person taught under another name.

    The network must say so, and the person's own prototypes must agree. Only their own count, so
    correcting the general model is never a contradiction.
    """
    taught = {name: keys for (who, name), keys in learner.memory.topics().items() if who == owner}
    votes = np.bincount(learner.answer(examples)[0].argmax(axis=1))
    other = learner.labels[int(votes.argmax())]
    if other == label or other not in taught or votes.max() < _MOST * examples.size:
        return None
    distance, radius = _distances(learner.network, learner.memory, taught[other], examples)
    limit = _AS_NEAR_AS_ITS_OWN * radius
    if label in taught:
        own = _distances(learner.network, learner.memory, taught[label], examples)[0]
        limit = limit if np.isinf(own) else max(limit, _CLEARLY_NEARER * own)
    if distance > limit:
        return None
    return (
        f"{votes.max()} of the {examples.size} windows labelled {label!r} are what this person taught "
        f"as {other!r}, so the labels look swapped."
    )
