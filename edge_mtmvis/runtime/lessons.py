"""A device's lessons as prototypes, and those to and from the taught file."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from edge_mtmvis.bundle.handover import own_file, save_own_file
from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.taught import Entry, damaged, path_for
from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import UNKNOWN, folded
from edge_mtmvis.prototypes.memory import Key, Memory, Prototypes
from edge_mtmvis.prototypes.refusals import Seen
from edge_mtmvis.prototypes.summary import mean_window
from edge_mtmvis.prototypes.unopposed import everyday_variance

_WINDOWS_A_PROTOTYPE = 16
"""So 30 s gives one, whose spread is that of the whole bout."""


def _entries(memory: Memory) -> list[Entry]:
    return [
        Entry(label=key.label, streams=key.streams, **{n: v.tolist() for n, v in found._asdict().items()})
        for key, found in memory.entries.items()
    ]


def _memory(entries: list[Entry], width: int, manifest: Manifest) -> Memory:
    """Labels take the model's spelling, since a later version may know what was taught here."""
    spelling, found = {folded(label): label for label in (*manifest.labels, UNKNOWN)}, {}
    for entry in entries:
        shape = len(entry.mass), width * len(entry.streams)
        centres, spreads = (np.array(x, np.float32).reshape(shape) for x in (entry.centres, entry.spreads))
        if not centres.size or not set(entry.streams) <= set(range(len(manifest.streams))):
            raise ValueError(f"the prototypes of {entry.label!r} do not fit the model")
        key = Key(0, spelling.get(folded(entry.label), entry.label), entry.streams)
        found[key] = Prototypes(centres, spreads, np.array(entry.mass, np.float32))
    return Memory(manifest.layout.network_views, found)


@dataclass(frozen=True)
class Lessons:
    """What has been taught, and what undo goes back to."""

    current: Memory
    previous: Memory | None = None

    @classmethod
    def read(cls, folder: Path | None, manifest: Manifest) -> Self:
        file = own_file(folder, manifest) if folder else None
        if folder is None or file is None:
            return cls(Memory(manifest.layout.network_views))
        try:
            if file.descriptors != manifest.specification.descriptors:
                raise ValueError("its descriptors are not the model's")
            width = file.descriptors.width
            previous = None if file.previous is None else _memory(file.previous, width, manifest)
            return cls(_memory(file.current, width, manifest), previous)
        except ValueError as error:
            raise damaged(path_for(folder, manifest), error) from None

    def write(self, folder: Path, manifest: Manifest) -> None:
        """The caller holds the folder's lock."""
        previous = _entries(self.previous) if self.previous else None
        save_own_file(folder, manifest, _entries(self.current), previous)

    def taught(self, manifest: Manifest, lesson: Mapping[str, Seen]) -> Self:
        """With the windows of each label added."""
        memory = self.current
        for label, (descriptors, present, _, _) in lesson.items():
            if manifest.summary:
                variance = manifest.activity_summary.pooled_variance
            else:
                variance = everyday_variance(mean_window(descriptors, present))
            memory = memory.absorb(0, label, descriptors, present, np.sqrt(variance), _WINDOWS_A_PROTOTYPE)
        if len(memory.topics()) > MAX_ACTIVITIES:
            raise InputError(f"A device can be taught {MAX_ACTIVITIES} activities. Forget some.")
        return replace(self, current=memory, previous=self.current)

    def without(self, activity: str) -> Self:
        """Nothing is left to undo, so nothing of the activity is left."""
        kept = [key for key in self.current.entries if folded(key.label) != folded(activity)]
        return replace(self, current=self.current.keeping(kept), previous=None)

    def has(self, activity: str) -> bool:
        keys = [*self.current.entries, *(self.previous.entries if self.previous else ())]
        return any(folded(key.label) == folded(activity) for key in keys)

    def undone(self) -> Self:
        if self.previous is None:
            raise InputError("There is no teaching to undo. Only the last one is kept, until a forget.")
        return replace(self, current=self.previous, previous=None)
