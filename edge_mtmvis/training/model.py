"""A model's folder: an index, and a file for the shared learner and for each person's own."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.disk.commit import read_checked
from edge_mtmvis.errors import InputError
from edge_mtmvis.registry import Ability, unable
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.index import INDEX, Index, State, file_name, lock
from edge_mtmvis.training.learner import Learner


def _store(folder: Path, learner: Learner) -> str:
    content = encode(learner)
    checksum = sha256(content)
    write_atomically(folder / file_name(checksum), content)
    return checksum


class Model:
    """Reads learners when they are asked for, so a model of many people opens quickly."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder, self._index = Path(folder), Index.read(folder)

    @classmethod
    @contextmanager
    def locked(cls, folder: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a model to change it. Another process that does so waits, and then sees the change."""
        with lock(cls(folder).folder):
            yield cls(folder)

    @classmethod
    def check_destination(cls, folder: Path, force: bool) -> None:
        """Refuse to lose anything that training again could not bring back."""
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file, and a model is a folder. Choose another --out.")
        if (folder / INDEX).exists() and not force:
            try:
                model = cls(folder)
                taught = bool(model.people or model.shared.stages)
            except InputError as error:
                raise InputError(f"{error} Choose another --out, or pass --force to replace it.") from None
            if taught:
                raise InputError(
                    f"{folder} has learned stages, which a new model would lose. "
                    "Choose another --out, or pass --force to replace it."
                )

    @staticmethod
    def create(folder: Path, shared: Learner, free_views: list[str]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder):
            Index(free_views=free_views, current=State(shared=_store(folder, shared))).publish(folder)

    def _read(self, checksum: str) -> Learner:
        content = read_checked(self.folder, file_name(checksum), checksum)
        if content is None:
            raise InputError(
                f"{self.folder / file_name(checksum)} is missing or damaged. Restore it from a copy."
            )
        return decode(content)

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
    def free_views(self) -> list[str]:
        return self._index.free_views

    def learner_for(self, subject: str | None) -> Learner:
        """The person's own learner, or else the shared one."""
        people = self._index.current.people
        return self._read(people[subject]) if subject in people else self.shared

    def check_subject(self, subject: str | None) -> None:
        known = sorted({*self.shared.subjects, *self.people})
        if subject is not None and subject not in known:
            shown = ", ".join(map(repr, known[:20])) + (", ..." if len(known) > 20 else "")
            raise InputError(f"The model does not know the subject {subject!r}. It knows {shown}.")

    def commit(self, shared: Learner | None, people: Mapping[str, Learner]) -> None:
        """Replace those learners, as one change that can be undone. Open the model again to see it."""
        old = self._index.current
        new = State(
            shared=_store(self.folder, shared) if shared else old.shared,
            people=old.people | {name: _store(self.folder, learner) for name, learner in people.items()},
        )
        self._index.model_copy(update={"current": new, "previous": old}).publish(self.folder)
