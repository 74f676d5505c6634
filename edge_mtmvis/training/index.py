"""A model's index: which learners' files it has now, and had before its last change. This needs no torch.

Learners' files are named by their checksums and never change. Replacing the index is the only step
that changes the model, so an interrupted update leaves the old one whole.
"""

import json
import re
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from edge_mtmvis.disk.atomic import Folder, write_atomically
from edge_mtmvis.disk.checksum import Sha256
from edge_mtmvis.errors import InputError, first_problem

INDEX = "model.json"
FORMAT_VERSION = 1
_LEARNER_FILE = re.compile(r"learner-[0-9a-f]{24}\.safetensors")


def index_of(folder: Folder) -> Path:
    path = Path(folder, INDEX)
    if not path.is_file():
        raise InputError(f"{folder} is not a model: it has no {INDEX}. `edge-mtmvis train` makes one.")
    return path


def file_name(checksum: str) -> str:
    return f"learner-{checksum[:24]}.safetensors"


def lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


class State(BaseModel):
    shared: Sha256
    people: dict[str, Sha256] = {}


class Index(BaseModel):
    """`previous` is the state that undo goes back to."""

    format_version: Literal[1] = 1
    free_views: list[str]
    current: State
    previous: State | None = None

    @classmethod
    def read(cls, folder: Folder) -> Self:
        path = index_of(folder)
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{folder} was written by a newer edge-mtmvis. Upgrade to open it.")
            return cls.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{path} is damaged: {first_problem(error)}.") from None
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged: it is not JSON with a format_version.") from None

    def publish(self, folder: Path) -> None:
        write_atomically(folder / INDEX, self.model_dump_json(indent=2).encode() + b"\n")
        states = [state for state in (self.current, self.previous) if state]
        used = {file_name(c) for state in states for c in (state.shared, *state.people.values())}
        for path in folder.iterdir():
            if _LEARNER_FILE.fullmatch(path.name) and path.name not in used:
                path.unlink()


def undo(model: Folder) -> None:
    """Go back to the model as it was before its last update, or before the last activity was forgotten."""
    with lock(folder := index_of(model).parent):
        index = Index.read(folder)
        if index.previous is None:
            raise InputError(f"{folder} has no update to undo. Only the last one is kept.")
        index.model_copy(update={"current": index.previous, "previous": None}).publish(folder)
