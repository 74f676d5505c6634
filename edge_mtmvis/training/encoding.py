"""A learner as the bytes of one safetensors file. docs/network.md describes it."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pydantic import TypeAdapter

from edge_mtmvis.errors import InputError
from edge_mtmvis.networks.base import Base
from edge_mtmvis.prototypes.memory import Key, Memory, Prototypes
from edge_mtmvis.registry import find_kind
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.spec import FIRST_DESCRIPTORS, SPEC_VERSION, Spec
from edge_mtmvis.training.calibration import Calibration
from edge_mtmvis.training.contract import Blueprint
from edge_mtmvis.training.learner import Learner


@dataclass(frozen=True)
class _Facts:
    """`memory` lists each entry with its number of prototypes, in the order of the memory's tensors."""

    kind: str
    layout: Layout
    build: dict[str, Any]
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    scaled_for: int
    stages: int
    memory: list[tuple[Key, int]]
    routines: tuple[str, ...] = ()
    spec: Spec | None = None
    lineage: str | None = None
    forgotten: tuple[str, ...] = ()
    renamed: tuple[tuple[str, str | None], ...] = ()
    calibration: Calibration | None = None
    events: dict[str, float] = field(default_factory=dict)


_FACTS = TypeAdapter(_Facts)


def _read_facts(content: bytes) -> _Facts:
    # The library reads metadata only from a path. The header is JSON after its 8-byte length.
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    fields = json.loads(header["__metadata__"]["learner"])
    if "spec" not in fields:  # Version 1 has no `build`, but its two parts.
        fields["build"] = {name: fields.get(name) for name in ("shape", "slots")}
    elif fields["spec"]["version"] > SPEC_VERSION:
        raise InputError("The model was written by a newer edge-mtmvis. Upgrade to open it.")
    return _FACTS.validate_python(fields)


def _blank(facts: _Facts, weights: dict[str, torch.Tensor]) -> Base:
    if facts.spec:
        descriptors = facts.spec.descriptors
    else:  # The shape of what it standardises tells descriptors from raw samples.
        described = weights["alignment.centre"].shape[1:] == FIRST_DESCRIPTORS.shape
        descriptors = FIRST_DESCRIPTORS if described else None
    sizes = len(facts.labels), len(facts.subjects), len(facts.routines)
    with torch.random.fork_rng(devices=[]):
        return find_kind(facts.kind).trainer.blank(Blueprint(facts.layout, descriptors, *sizes, facts.build))


def encode(learner: Learner[Base]) -> bytes:
    network, entries = learner.network, sorted(learner.memory.entries.items())
    tensors = {f"weights/{name}": tensor for name, tensor in network.state_dict().items()}
    tensors |= {f"fisher/{name}": tensor.clone() for name, tensor in learner.fisher.items()}
    for part in Prototypes._fields:
        values = [getattr(prototypes, part).ravel() for _, prototypes in entries]
        tensors[f"memory/{part}"] = torch.from_numpy(np.concatenate([np.empty(0, np.float32), *values]))
    facts = _Facts(
        learner.kind,
        network.layout,
        network.build,
        learner.labels,
        learner.subjects,
        learner.scaled_for,
        learner.stages,
        [(key, len(prototypes.mass)) for key, prototypes in entries],
        learner.routines,
        learner.spec,
        lineage=learner.lineage,
        forgotten=learner.forgotten,
        renamed=learner.renamed,
        calibration=learner.calibration,
        events=dict(learner.events),
    )
    return safetensors.torch.save(tensors, {"learner": _FACTS.dump_json(facts).decode()})


def decode(content: bytes) -> Learner[Any]:
    facts = _read_facts(content)
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for name, tensor in sorted(safetensors.torch.load(content).items()):
        group, _, rest = name.partition("/")
        groups.setdefault(group, {})[rest] = tensor
    network = _blank(facts, groups["weights"])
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
        facts.kind,
        network,
        facts.labels,
        facts.subjects,
        groups.get("fisher", {}),
        memory,
        facts.scaled_for,
        facts.stages,
        facts.routines,
        lineage=facts.lineage,
        forgotten=facts.forgotten,
        renamed=facts.renamed,
        calibration=facts.calibration,
        events=facts.events,
    )
