"""A model's folder: an index, and a file for the shared learner and for each person's own.

Learners' files are named by their checksums and never change. Replacing the index is the only step
that changes the model, so an interrupted update leaves the old one whole.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from edge_mtmvis.bundle.folder import read_checked, sha256, write_atomically
from edge_mtmvis.bundle.manifest import Sha256, first_problem
from edge_mtmvis.errors import InputError
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.index import INDEX, index_of
from edge_mtmvis.training.learner import Learner

FORMAT_VERSION = 1
_LEARNER_FILE = re.compile(r"learner-[0-9a-f]{24}\.safetensors")


class _State(BaseModel):
    shared: Sha256
    people: dict[str, Sha256] = {}


class _Index(BaseModel):
    """`previous` is the state that undo goes back to."""

    format_version: Literal[1] = 1
    free_views: list[str]
    current: _State
    previous: _State | None = None


def _file_name(checksum: str) -> str:
    return f"learner-{checksum[:24]}.safetensors"


def _store(folder: Path, learner: Learner) -> str:
    content = encode(learner)
    checksum = sha256(content)
    write_atomically(folder / _file_name(checksum), content)
    return checksum


def _publish(folder: Path, index: _Index) -> None:
    write_atomically(folder / INDEX, index.model_dump_json(indent=2).encode() + b"\n")
    states = [state for state in (index.current, index.previous) if state]
    used = {_file_name(c) for state in states for c in (state.shared, *state.people.values())}
    for path in folder.iterdir():
        if _LEARNER_FILE.fullmatch(path.name) and path.name not in used:
            path.unlink()


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


class Model:
    """Reads learners when they are asked for, so a model of many people opens quickly."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        path = index_of(folder)
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} was written by a newer edge-mtmvis. Upgrade to open it.")
            self._index = _Index.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}.") from None
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: it is not JSON with a format_version.") from None

    @classmethod
    @contextmanager
    def locked(cls, folder: str | os.PathLike[str]) -> Iterator[Self]:
        """Open a model to change it. Another process that does so waits, and then sees the change."""
        with _lock(cls(folder).folder):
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
        with _lock(folder):
            _publish(folder, _Index(free_views=free_views, current=_State(shared=_store(folder, shared))))

    def _read(self, checksum: str) -> Learner:
        content = read_checked(self.folder, _file_name(checksum), checksum)
        if content is None:
            raise InputError(
                f"{self.folder / _file_name(checksum)} is missing or damaged. Restore it from a copy."
            )
        return decode(content)

    @cached_property
    def shared(self) -> Learner:
        return self._read(self._index.current.shared)

    @property
    def kind(self) -> str:
        return self.shared.network.kind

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
        new = _State(
            shared=_store(self.folder, shared) if shared else old.shared,
            people=old.people | {name: _store(self.folder, learner) for name, learner in people.items()},
        )
        _publish(self.folder, self._index.model_copy(update={"current": new, "previous": old}))

    def undo(self) -> None:
        previous = self._index.previous
        if previous is None:
            raise InputError(f"{self.folder} has no update to undo. Only the last one is kept.")
        _publish(self.folder, self._index.model_copy(update={"current": previous, "previous": None}))
