"""A model's folder: an index, and a file for the shared learner and for each person's own."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from edge_mtmvis.disk.atomic import Folder, write_atomically
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.disk.commit import read_checked
from edge_mtmvis.disk.lock import lock
from edge_mtmvis.errors import InputError
from edge_mtmvis.registry import Ability, unable
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.index import INDEX, Index, Snapshot, file_name, is_an_index
from edge_mtmvis.training.learner import Learner


def _store(folder: Path, learner: Learner) -> str:
    content = encode(learner)
    checksum = sha256(content)
    write_atomically(folder / file_name(checksum), content)
    return checksum


class Model:
    """Reads learners when they are asked for, so a model of many people opens quickly."""

    def __init__(self, folder: Folder, index: Index | None = None) -> None:
        self.folder, self._index = Path(folder), index or Index.read(folder)

    @classmethod
    @contextmanager
    def locked(cls, folder: Folder) -> Iterator[Self]:
        """Open a model to change it. Another process that does so waits, and then sees the change."""
        with lock(cls(folder).folder):
            yield cls(folder)

    @staticmethod
    def create(folder: Path, shared: Learner, free_views: list[str]) -> None:
        """Start a line of models. `undo` brings back the model that was in the folder."""
        founder = replace(shared, lineage=sha256(encode(shared))[:16])
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            new = Snapshot(shared=_store(folder, founder), free_views=free_views)
            Index(current=new, previous=_snapshot_if_whole(folder)).publish(folder)

    def _read(self, checksum: str) -> Learner:
        content = read_checked(self.folder, file_name(checksum), checksum)
        if content is not None:
            return decode(content)
        if checksum not in Index.read(self.folder).current.checksums:
            raise InputError(f"{self.folder} changed while it was being read. Run the command again.")
        raise InputError(
            f"{self.folder / file_name(checksum)} is missing or damaged. Restore it from a copy."
        )

    @cached_property
    def shared(self) -> Learner:
        return self._read(self._index.current.shared)

    def require(self, ability: Ability) -> None:
        if not self.shared.spec.can(ability):
            raise unable(self.folder, self.shared.kind, ability)

    @property
    def people(self) -> list[str]:
        """Those who have a learner of their own."""
        return list(self._index.current.people)

    @property
    def subjects(self) -> list[str]:
        """Those who have a learner of their own, or a task in the shared one."""
        return sorted({*self.shared.subjects, *self.people})

    @property
    def free_views(self) -> list[str]:
        return self._index.current.free_views

    def learner_for(self, subject: str | None) -> Learner:
        """The person's own learner, or else the shared one."""
        people = self._index.current.people
        return self._read(people[subject]) if subject in people else self.shared

    def check_subject(self, subject: str | None) -> None:
        known = self.subjects
        if subject is not None and subject not in known:
            shown = ", ".join(map(repr, known[:20])) + (", ..." if len(known) > 20 else "")
            raise InputError(f"The model does not know the subject {subject!r}. It knows {shown}.")

    def before_last_change(self) -> "Model | None":
        """What `undo` would bring back."""
        previous = self._index.previous
        return Model(self.folder, Index(current=previous)) if previous else None

    def _with(self, shared: Learner | None, people: Mapping[str, Learner]) -> Snapshot:
        old = self._index.current
        return Snapshot(
            shared=_store(self.folder, shared) if shared else old.shared,
            people=old.people | {name: _store(self.folder, learner) for name, learner in people.items()},
            free_views=old.free_views,
        )

    def commit(self, shared: Learner | None, people: Mapping[str, Learner], forgets: bool = False) -> None:
        """Replace those learners, as one change that can be undone. Open the model again to see it.

        A change that `forgets` can be undone only for a short time.
        """
        new, forgot_at = self._with(shared, people), time.time() if forgets else None
        Index(current=new, previous=self._index.current, forgot_at=forgot_at).publish(self.folder)

    def commit_without(self, subject: str, shared: Learner | None, people: Mapping[str, Learner]) -> None:
        """The same, but the person's own learner goes, and nothing can be undone."""
        new = self._with(shared, people)
        new.people.pop(subject, None)
        Index(current=new).publish(self.folder)

    def erase_undo(self) -> None:
        Index(current=self._index.current).publish(self.folder)


def _snapshot_if_whole(folder: Path) -> Snapshot | None:
    try:
        return Index.read(folder).current
    except InputError:
        return None


class Destination:
    """The folder that `train` will write. It is checked before the training, and again after it."""

    def __init__(self, folder: Path, force: bool) -> None:
        self._folder, self._found = folder, _snapshot_if_whole(folder)
        self._refuse_strangers()
        if (folder / INDEX).exists() and not force:
            try:
                model = Model(folder)
                taught = bool(model.people or model.shared.stages)
            except InputError as error:
                raise InputError(f"{error} Choose another --out, or pass --force to replace it.") from None
            if taught:
                raise InputError(
                    f"{folder} has learned stages, which a new model would lose. "
                    "Choose another --out, or pass --force to replace it."
                )

    def _refuse_strangers(self) -> None:
        folder, index = self._folder, self._folder / INDEX
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and a model is a folder. Choose another --out.")
        if os.path.lexists(index) and not (_snapshot_if_whole(folder) or is_an_index(index)):
            raise InputError(f"{index} is not part of an edge-mtmvis model. Choose another --out.")

    def save(self, shared: Learner, free_views: list[str]) -> None:
        """If another command changed the model meanwhile, that change and this training are both kept."""
        folder = self._folder
        self._refuse_strangers()
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            if _snapshot_if_whole(folder) in (self._found, None):
                Model.create(folder, shared, free_views)
                return
        place = folder.resolve()
        beside = Path(tempfile.mkdtemp(dir=place.parent, prefix=f"{place.name}-trained-"))
        Model.create(beside, shared, free_views)
        raise InputError(
            f"{folder} changed while this ran, so it is left as it is. The new model is in {beside}."
        )
