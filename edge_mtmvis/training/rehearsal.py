"""Examples into the memory, and made-up examples out of it."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from edge_mtmvis.networks.base import Base
from edge_mtmvis.prototypes.memory import Memory
from edge_mtmvis.training.examples import Examples


def remember(memory: Memory, network: Base, labels: Sequence[str], examples: Examples) -> Memory:
    """Add examples, each under its task. A network on raw samples has no memory."""
    if not network.descriptors:
        return memory
    scale = (1 / network.alignment.inverse_scale).flatten(1).numpy()
    descriptors, present = examples.features.flatten(2).numpy(), examples.present.bool().numpy()
    topic = (examples.task * len(labels) + examples.label).numpy()
    for code in np.unique(topic).tolist():
        owner, label = divmod(code, len(labels))
        memory = memory.absorb(
            owner, labels[label], descriptors[topic == code], present[topic == code], scale
        )
    return memory


def recall(
    memory: Memory, network: Base, labels: Sequence[str], counts: Mapping[tuple[int, str], int]
) -> Examples:
    """That many made-up examples of each owner and activity. Each one's task is its owner."""
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    sizes, shape = list(counts.values()), network.alignment.centre.shape
    descriptors = np.zeros((sum(sizes), shape[0], shape[1:].numel()), np.float32)
    present = np.zeros(descriptors.shape[:2], bool)
    topics, low = memory.topics(), 0
    for topic, count in counts.items():
        memory.fill(topics[topic], descriptors[low : low + count], present[low : low + count], rng)
        low += count
    return Examples(
        torch.from_numpy(descriptors).reshape(-1, *shape),
        torch.from_numpy(present).float(),
        torch.from_numpy(np.repeat(np.array([labels.index(label) for _, label in counts], np.int64), sizes)),
        torch.from_numpy(np.repeat(np.array([owner for owner, _ in counts], np.int64), sizes)),
    )


def recall_evenly(memory: Memory, network: Base, labels: Sequence[str], total: int) -> Examples:
    """About `total` examples of those `labels` that the memory has."""
    topics = [(owner, label) for owner, label in memory.topics() if label in labels]
    return recall(memory, network, labels, dict.fromkeys(topics, -(-total // max(len(topics), 1))))
