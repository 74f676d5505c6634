"""Telling a command's earlier output, which it may replace, from a file of the user's."""

from pathlib import Path


def start_of(path: Path, size: int = 1024) -> bytes:
    """The first bytes of a file, or none if there is no such file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(size)
