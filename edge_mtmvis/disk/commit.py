"""Replacing a folder's files so that a crash at any moment leaves the old or the new ones whole.

A folder has one index file, which lists the others' checksums. New files are first written beside
the old ones, under hidden names made from their checksums. Replacing the index commits them; they
then take their own names. A reader looks under both names. Other files are never touched.
"""

from collections.abc import Mapping
from pathlib import Path

from edge_mtmvis.disk.atomic import write_atomically
from edge_mtmvis.disk.checksum import sha256

_STAGED = ".staged"


def _staged(folder: Path, checksum: str) -> Path:
    return folder / f".{checksum[:32]}{_STAGED}"


def commit(folder: Path, index_name: str, index: bytes, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    staged = {name: _staged(folder, sha256(content)) for name, content in files.items()}
    for name, content in files.items():
        write_atomically(staged[name], content)
    write_atomically(folder / index_name, index)
    for name, path in staged.items():
        path.replace(folder / name)
    for abandoned in folder.glob(f".*{_STAGED}"):
        abandoned.unlink(missing_ok=True)


def read_checked(folder: Path, name: str, checksum: str) -> bytes | None:
    """The file's content, or None if it is missing or does not have that checksum."""
    for path in (_staged(folder, checksum), folder / name):
        try:
            content = path.read_bytes()
        except FileNotFoundError:
            continue
        if sha256(content) == checksum:
            return content
    return None
