"""Teaching on the device: from recordings to prototypes, and those to and from the taught file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from edge_mtmvis.bundle.handover import own_file, save_own_file
from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.bundle.taught import Entry, damaged, path_for
from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import MAX_ACTIVITIES
from edge_mtmvis.names import folded
from edge_mtmvis.prototypes.memory import Key, Memory, Prototypes
from edge_mtmvis.prototypes.taught import absorb
from edge_mtmvis.recordings.sources import Data, Files
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.units import Units
from edge_mtmvis.spec import PROBABILITIES

if TYPE_CHECKING:
    from edge_mtmvis.signals.dataset import Dataset

MIN_WINDOWS = 3


@dataclass(frozen=True)
class TeachReport:
    """`windows` counts each activity's. The accuracies are on those same windows, in percent."""

    windows: dict[str, int]
    new_activities: list[str]
    accuracy_before: float
    accuracy_after: float
    repairs: Repairs


def _entries(memory: Memory) -> list[Entry]:
    return [
        Entry(label=key.label, streams=key.streams, **{n: v.tolist() for n, v in found._asdict().items()})
        for key, found in memory.entries.items()
    ]


def _memory(entries: list[Entry], width: int, manifest: Manifest) -> Memory:
    """Labels take the model's spelling, since a later version may know what was taught here."""
    spelling, found = {folded(label): label for label in manifest.labels}, {}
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

    def taught(self, classifier: Classifier, dataset: "Dataset") -> Self:
        memory = self.current
        for code, label in enumerate(dataset.labels):
            part = dataset.select(dataset.label == code)
            if len(part) < MIN_WINDOWS:
                raise InputError(
                    f"{label!r} has {len(part)} windows, and needs {MIN_WINDOWS}. Record about 30 s."
                )
            described = [classifier.describe(batch.windows(), batch.present) for batch in part.batches()]
            memory = absorb(memory, label, np.concatenate(described), part.present, classifier.definition)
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


def accuracy(classifier: Classifier, dataset: "Dataset") -> float:
    best = np.concatenate(
        [classifier.run(b.windows(), b.present)[PROBABILITIES].argmax(axis=1) for b in dataset.batches()]
    )
    right = np.array(classifier.labels)[best] == np.array(dataset.labels)[dataset.label]
    return round(100 * float(right.mean()), 1)


def read_lesson(
    data: Data, layout: Layout, known: list[str], label: str | None, subject: str | None, units: Units | None
) -> "Dataset":
    """One person's labelled windows."""
    from edge_mtmvis.recordings.cutting import cut_recordings  # A live device needs no DuckDB.
    from edge_mtmvis.recordings.loading import of_one_person, read_all

    if label is not None:
        data = replace(data, label=label) if isinstance(data, Files) else Files(data, label=label)
    return cut_recordings(of_one_person(read_all(data, units), subject), layout, known)
