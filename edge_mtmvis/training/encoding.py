"""A learner as the bytes of one safetensors file. docs/network.md describes it."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter

from edge_mtmvis.networks.aroma import Aroma
from edge_mtmvis.networks.base import Base, Kind
from edge_mtmvis.networks.mtmvis import Shape
from edge_mtmvis.networks.network import Network
from edge_mtmvis.networks.pnn import Pnn
from edge_mtmvis.prototypes.memory import Key, Memory, Prototypes
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.training.learner import Learner


@dataclass(frozen=True)
class _Facts:
    """`memory` lists each entry with its number of prototypes, in the order of the memory's tensors."""

    kind: Kind
    layout: Layout
    shape: Shape | None
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    scaled_for: int
    stages: int
    memory: list[tuple[Key, int]]
    routines: tuple[str, ...] = ()
    slots: int = 0


_FACTS = TypeAdapter(_Facts)


def _blank(facts: _Facts) -> Base:
    classes = len(facts.labels)
    if facts.kind == "aroma":
        return Aroma(facts.layout, classes, len(facts.routines))
    if facts.shape is None:
        return Pnn(facts.layout, classes, facts.slots)
    return Network(facts.kind, facts.layout, classes, len(facts.subjects), facts.shape)


def encode(learner: Learner[Base]) -> bytes:
    network, entries = learner.network, sorted(learner.memory.entries.items())
    tensors = {f"weights/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors |= {f"fisher/{name}": tensor.clone() for name, tensor in learner.fisher.items()}
    for part in Prototypes._fields:
        values = [getattr(prototypes, part).ravel() for _, prototypes in entries]
        tensors[f"memory/{part}"] = torch.from_numpy(np.concatenate([np.empty(0, np.float32), *values]))
    facts = _Facts(
        network.kind,
        network.layout,
        network.mtmvis.shape if isinstance(network, Network) else None,
        learner.labels,
        learner.subjects,
        learner.scaled_for,
        learner.stages,
        [(key, len(prototypes.mass)) for key, prototypes in entries],
        learner.routines,
        network.slots if isinstance(network, Pnn) else 0,
    )
    return safetensors.torch.save(tensors, {"learner": _FACTS.dump_json(facts).decode()})


def decode(content: bytes) -> Learner[Any]:
    # The library reads metadata only from a path. The header is JSON after its 8-byte length.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    facts = _FACTS.validate_json(header["__metadata__"]["learner"])
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for name, tensor in sorted(safetensors.torch.load(content).items()):
        group, _, rest = name.partition("/")
        groups.setdefault(group, {})[rest] = tensor
    with torch.random.fork_rng(devices=[]):
        network = _blank(facts)
    network.load_state_dict(groups["weights"])
    centres, spreads, mass = (groups["memory"][part].numpy() for part in Prototypes._fields)
    entries, row, value = {}, 0, 0
    for key, count in facts.memory:
        values = slice(value, value + count * len(key.streams) * network.alignment.centre[0].numel())
        shaped = centres[values].reshape(count, -1), spreads[values].reshape(count, -1)
        entries[key] = Prototypes(*shaped, mass[row : row + count])
        row, value = row + count, values.stop
    memory = Memory(facts.layout.network_views, entries)
    return Learner(
        network,
        facts.labels,
        facts.subjects,
        groups.get("fisher", {}),
        memory,
        facts.scaled_for,
        facts.stages,
        facts.routines,
    )
