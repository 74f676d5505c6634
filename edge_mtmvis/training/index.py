"""A model's index: which learners' files it has now, and had before its last change. This needs no torch.

Learners' files are named by their checksums and never change. Replacing the index is the only step
that changes the model, so an interrupted update leaves the old one whole.
"""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from edge_mtmvis.disk.atomic import Folder, write_atomically
from edge_mtmvis.disk.checksum import Sha256
from edge_mtmvis.disk.lock import lock
from edge_mtmvis.disk.outputs import start_of
from edge_mtmvis.errors import InputError, first_problem
from edge_mtmvis.limits import UNDO_FORGET_MINUTES

INDEX = "model.json"
FORMAT_VERSION = 2
_LEARNER_FILE = re.compile(r"learner-[0-9a-f]{24}\.safetensors")
_OUR_INDEX = re.compile(rb'\s*{\s*"format_version":.*"current":\s*{\s*"shared":\s*"[0-9a-f]{64}"', re.DOTALL)
"""How every release begins the file. Other tools, such as TensorFlow.js, also write a model.json."""


def index_of(folder: Folder) -> Path:
    path = Path(folder, INDEX)
    if not path.is_file():
        raise InputError(f"{folder} is not a model: it has no {INDEX}. `edge-mtmvis train` makes one.")
    return path


def is_an_index(path: Path) -> bool:
    """Also if it is damaged further on, or from a newer release."""
    return bool(_OUR_INDEX.match(start_of(path, 1 << 16)))


def file_name(checksum: str) -> str:
    return f"learner-{checksum[:24]}.safetensors"


class Snapshot(BaseModel):
    """The model at one time: the checksums of the shared learner and of each person's own."""

    shared: Sha256
    people: dict[str, Sha256] = {}
    free_views: list[str]

    @property
    def checksums(self) -> list[str]:
        return [self.shared, *self.people.values()]


class Index(BaseModel):
    """`previous` is what undo goes back to. `forgot_at` is the Unix time, if the last change was a forget."""

    format_version: Literal[2] = 2
    current: Snapshot
    previous: Snapshot | None = None
    forgot_at: float | None = None

    @classmethod
    def read(cls, folder: Folder) -> Self:
        """If the time to undo a forget is over, this erases what was kept for it."""
        index = cls._parse(index_of(folder))
        if not index.expired:
            return index
        # A folder that is read-only, or that a writer has, still opens. Its next writer erases it.
        with suppress(OSError), lock(Path(folder)).acquire(timeout=0):
            index = cls._parse(index_of(folder))
            if index.expired:
                cls(current=index.current).publish(Path(folder))
        return cls(current=index.current) if index.expired else index

    @classmethod
    def _parse(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path.parent} was written by a newer edge-mtmvis. Upgrade to open it.")
            return cls.model_validate(_from_format_1(fields) if fields["format_version"] == 1 else fields)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}.") from None
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: it is not JSON with a format_version.") from None

    @property
    def expired(self) -> bool:
        """A clock that was set back does not stretch the time."""
        return self.forgot_at is not None and abs(time.time() - self.forgot_at) > 60 * UNDO_FORGET_MINUTES

    def publish(self, folder: Path) -> None:
        """Write it, and delete the learners that it does not list. The caller holds the folder's lock."""
        write_atomically(folder / INDEX, self.model_dump_json(indent=2).encode() + b"\n")
        used = {*self.current.checksums, *(self.previous.checksums if self.previous else ())}
        kept = set(map(file_name, used))
        for path in folder.iterdir():
            if _LEARNER_FILE.fullmatch(path.name) and path.name not in kept:
                path.unlink()


def _from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """It has one `free_views` for both snapshots."""
    snapshots = {name: fields[name] for name in ("current", "previous") if fields.get(name)}
    return {name: {**snapshot, "free_views": fields["free_views"]} for name, snapshot in snapshots.items()}


def undo(model: Folder) -> None:
    """Go back to the model as it was before its last `update`, `forget`, `rename` or `train`."""
    Index.read(model)  # Before the lock, whose file would be litter in a folder that is no model.
    folder = Path(model)
    with lock(folder):
        index = Index.read(folder)
        if index.previous is None:
            raise InputError(
                f"{folder} has no update to undo. Only the last change is kept, "
                f"and a forget for only {UNDO_FORGET_MINUTES} minutes."
            )
        Index(current=index.previous).publish(folder)
