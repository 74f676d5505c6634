"""Teaching on the device: its file in the bundle's folder, and the step from recordings to prototypes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.errors import BundleError, InputError, first_problem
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


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    label: str
    streams: tuple[int, ...]
    centres: list[list[float]]
    spreads: list[list[float]]
    mass: list[float]


class _File(BaseModel):
    format_version: Literal[1] = 1
    current: list[_Entry]
    previous: list[_Entry] | None


def _entries(memory: Memory) -> list[_Entry]:
    return [
        _Entry(label=key.label, streams=key.streams, **{n: v.tolist() for n, v in found._asdict().items()})
        for key, found in memory.entries.items()
    ]


def _memory(entries: list[_Entry], manifest: Manifest) -> Memory:
    """Labels take the model's spelling, since a later version may know what was taught here."""
    spelling, found = {folded(label): label for label in manifest.labels}, {}
    for entry in entries:
        shape = len(entry.mass), 64 * len(entry.streams)
        centres, spreads = (np.array(x, np.float32).reshape(shape) for x in (entry.centres, entry.spreads))
        if not centres.size or not set(entry.streams) <= set(range(len(manifest.streams))):
            raise ValueError(f"the prototypes of {entry.label!r} do not fit the model")
        key = Key(0, spelling.get(folded(entry.label), entry.label), entry.streams)
        found[key] = Prototypes(centres, spreads, np.array(entry.mass, np.float32))
    return Memory(manifest.layout.network_views, found)


def _path(folder: Path, manifest: Manifest) -> Path:
    """Named by the descriptors' id, so a bundle with other streams neither misreads nor replaces it."""
    return folder / f"taught-{manifest.descriptor_id}.json"


@dataclass(frozen=True)
class Lessons:
    """What has been taught, and the state that undo goes back to."""

    current: Memory
    previous: Memory | None = None

    @classmethod
    def read(cls, folder: Path | None, manifest: Manifest) -> Self:
        if folder is None or not (path := _path(folder, manifest)).exists():
            return cls(Memory(manifest.layout.network_views))
        try:
            file = _File.model_validate_json(path.read_bytes())
            previous = None if file.previous is None else _memory(file.previous, manifest)
            return cls(_memory(file.current, manifest), previous)
        except ValueError as error:
            reason = first_problem(error) if isinstance(error, ValidationError) else error
            raise BundleError(
                f"{path} is damaged, or from a newer release: {reason}. "
                "Without it, the bundle works as exported."
            ) from None

    def write(self, folder: Path, manifest: Manifest) -> None:
        file = _File(
            current=_entries(self.current), previous=_entries(self.previous) if self.previous else None
        )
        write_atomically(_path(folder, manifest), file.model_dump_json().encode())

    def taught(self, classifier: Classifier, dataset: "Dataset") -> Self:
        memory = self.current
        for code, label in enumerate(dataset.labels):
            part = dataset.select(dataset.label == code)
            if len(part) < MIN_WINDOWS:
                raise InputError(
                    f"{label!r} has {len(part)} windows, and needs {MIN_WINDOWS}. Record about 30 s."
                )
            described = [classifier.describe(batch.windows(), batch.present) for batch in part.batches()]
            memory = absorb(memory, label, np.concatenate(described), part.present)
        if len(memory.topics()) > MAX_ACTIVITIES:
            raise InputError(f"A device can be taught {MAX_ACTIVITIES} activities. Forget some.")
        return replace(self, current=memory, previous=self.current)

    def without(self, activity: str) -> Self:
        kept = self.current.keeping(
            key for key in self.current.entries if folded(key.label) != folded(activity)
        )
        if len(kept.entries) == len(self.current.entries):
            raise InputError(f"{activity!r} was not taught on this device.")
        return replace(self, current=kept, previous=self.current)

    def undone(self) -> Self:
        if self.previous is None:
            raise InputError("There is no teaching to undo. Only the last one is kept.")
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
