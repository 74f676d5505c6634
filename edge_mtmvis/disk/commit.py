"""Replacing a folder's files so that a crash at any moment leaves the old or the new ones whole.

A folder has one index file, which lists the others' checksums. New files are first written beside
the old ones, under hidden names made from their checksums. Replacing the index commits them; they
then take their own names. A reader looks under both names. Other files are never touched.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError

_STAGED = re.compile(r"\.[0-9a-f]{32}\.staged")
Result = TypeVar("Result")


def _staged(folder: Path, checksum: str) -> Path:
    return folder / f".{checksum[:32]}.staged"


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def commit(
    folder: Path, index_name: str, index: bytes, files: Mapping[str, bytes], dropped: Iterable[str] = ()
) -> None:
    """`dropped` are the old index's files that the new one lacks. The caller holds the folder's lock.

    What is already in place is not written again, since a device may pull every minute.
    """
    changed = {name: content for name, content in files.items() if not _holds(folder / name, content)}
    staged = {name: _staged(folder, sha256(content)) for name, content in changed.items()}
    leaving = [folder / name for name in dropped if (folder / name).is_file()]
    for name, content in changed.items():
        write_atomically(staged[name], content)
    if not _holds(folder / index_name, index):
        for path in leaving:  # Under its own name, a crash would leave it looking like a user's file.
            path.replace(_staged(folder, sha256(path.read_bytes())))
        write_atomically(folder / index_name, index)
    for name, path in staged.items():
        path.replace(folder / name)
    for path in [*leaving, *(path for path in folder.iterdir() if _STAGED.fullmatch(path.name))]:
        path.unlink(missing_ok=True)


def read_checked(folder: Path, name: str, checksum: str) -> bytes | None:
    """The file's content, or None if it is missing or does not have that checksum."""
    staged = _staged(folder, checksum)
    for path in (staged, folder / name, staged):  # A commit may be moving it either way.
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            continue
        if sha256(content) == checksum:
            return content
    return None


def edition(index: Path) -> tuple[int, int] | None:
    """Changes whenever the file is replaced, even with the same content."""
    try:
        status = index.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_mtime_ns


def read_between_commits(index: Path, read: Callable[[], Result]) -> Result:
    """Call `read` until no commit falls within the call, so that it saw one whole folder."""
    while True:
        before = edition(index)
        try:
            result = read()
        except (InputError, FileNotFoundError):
            if edition(index) == before:
                raise
        else:
            if edition(index) == before:
                return result
