"""The taught file: what a wearer taught on the device, and whose it is. It lies in the bundle's folder."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.drafts import sweep
from edge_mtmvis.errors import BundleError, first_problem
from edge_mtmvis.names import folded
from edge_mtmvis.spec import FIRST_DESCRIPTORS, DescriptorSpec

WEARER = ".edge-mtmvis.wearer"
"""Holds the person's id in a folder that was pulled. Newcomers all get the same manifest, with no name."""
FILE_NAME = re.compile(r"taught-[0-9a-f]{16}(-[0-9a-f]{12})?\.json")
"""The second part tells apart files that were set aside."""


class Owner(BaseModel):
    """A wearer and a line of models. `person` is the fine-tuner's id; the rest is from a manifest."""

    model_config = ConfigDict(frozen=True)
    person: str | None
    subject: str | None
    lineage: str | None

    @classmethod
    def of(cls, folder: Path | None, manifest: Manifest) -> Self:
        """Of the bundle that is in `folder` now."""
        try:
            person = (folder / WEARER).read_text("utf-8") if folder else None
        except FileNotFoundError:
            person = None
        return cls(person=person, subject=manifest.subject, lineage=manifest.lineage)

    def continues_as(self, later: "Owner") -> bool:
        """Whether what was taught on this owner's bundle belongs with the later one's."""
        if self.subject and later.subject and self.subject != later.subject:
            return False
        if self.person and later.person:  # A person's versions are one line, whatever they start from.
            return self.person == later.person
        if self.lineage != later.lineage:
            return False
        if self.subject:
            return self.subject == later.subject
        return self.person is None  # Who taught a general bundle goes on to a model of their own.


class Entry(BaseModel):
    """One activity's prototypes in one view. A row has the descriptors of each of `streams` in turn."""

    model_config = ConfigDict(allow_inf_nan=False)
    label: str
    streams: tuple[int, ...]
    centres: list[list[float]]
    spreads: list[list[float]]
    mass: list[float]


class TaughtFile(BaseModel):
    """`previous` is what undo goes back to. `heeded` are the manifest's `marks`, as last seen.

    The defaults are what format 1 means. With no `owner`, a file belongs to the bundle beside it.
    """

    format_version: Literal[1, 2] = 1
    descriptors: DescriptorSpec = FIRST_DESCRIPTORS
    owner: Owner | None = None
    heeded: list[str] = []
    current: list[Entry]
    previous: list[Entry] | None

    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError as error:
            raise damaged(path, first_problem(error)) from None

    def write(self, path: Path) -> None:
        """A file that would hold nothing is deleted."""
        if self.labels:
            write_atomically(path, self.model_copy(update={"format_version": 2}).model_dump_json().encode())
        else:
            path.unlink(missing_ok=True)
            sweep(path.parent)  # A killed `teach` may have left a copy.

    @property
    def labels(self) -> list[str]:
        """Every activity that it holds, for undo too."""
        return list(dict.fromkeys(entry.label for entry in (*self.current, *(self.previous or ()))))

    def without(self, activities: Collection[str]) -> Self:
        gone = set(map(folded, activities))
        if not gone & set(map(folded, self.labels)):
            return self
        kept = [entry for entry in self.current if folded(entry.label) not in gone]
        return self.model_copy(update={"current": kept, "previous": None})

    def _renamed(self, names: Mapping[str, str]) -> Self:
        """A lesson that has the new name already keeps it, and the other one goes."""

        def renamed(entries: list[Entry]) -> list[Entry]:
            staying = {folded(entry.label) for entry in entries if entry.label not in names}
            kept = [e for e in entries if e.label not in names or folded(names[e.label]) not in staying]
            return [entry.model_copy(update={"label": names.get(entry.label, entry.label)}) for entry in kept]

        previous = self.previous and renamed(self.previous)
        return self.model_copy(update={"current": renamed(self.current), "previous": previous})

    def heeding(self, manifest: Manifest) -> Self:
        """With what the model has forgotten or renamed since this file last saw it."""
        now = {label: manifest.name_now(label, since=self.heeded) for label in self.labels}
        gone = [label for label, name in now.items() if name is None]
        names = {label: name for label, name in now.items() if name and name != label}
        return self.without(gone)._renamed(names).model_copy(update={"heeded": manifest.marks})


def path_for(folder: Path, manifest: Manifest) -> Path:
    """Named by the descriptors' id, so a bundle with other streams neither misreads nor replaces it."""
    return folder / f"taught-{manifest.descriptor_id}.json"


def damaged(path: Path, reason: object) -> BundleError:
    return BundleError(
        f"{path} is damaged, or from a newer release: {reason}. Without it, the bundle works as exported."
    )
