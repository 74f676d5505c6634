"""Unpacking zip and tar files within a limit, and never outside their folder."""

import gzip
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO

from edge_mtmvis.errors import InputError

MAX_UNPACKED_BYTES = 32 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_FILES = 100_000
MAX_NESTING = 4
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, RuntimeError, EOFError, OSError)


def is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts)


def _inside(member: str) -> PurePath:
    """A member's name without whatever could lead out of a folder, on any system."""
    parts = re.split(r"[/\\]", member.replace(":", "_"))
    return PurePath(*(part for part in parts if part.strip(". ")))


class Unpacker:
    """Lists folders and archives. All that it unpacks counts toward one limit."""

    def __init__(self, scratch: Path, wanted: Callable[[PurePath], object]) -> None:
        """`wanted` picks files and inner zips by their path within the outermost folder or archive."""
        self._scratch, self._wanted = scratch, wanted
        self._bytes = self._files = self._archives = 0
        self._gunzipped: dict[Path, Path] = {}

    def _count(self, shown: PurePath, files: int, size: int) -> None:
        self._files += files
        self._bytes += size
        if self._files > MAX_FILES or self._bytes > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{shown} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB or "
                f"{MAX_FILES:,} files. Unpack it yourself and pass the folder."
            )

    def _unpack(self, archive: Path, shown: PurePath, above: PurePath) -> Path:
        self._archives += 1
        folder = self._scratch / f"archive{self._archives}"

        def wanted(member: str) -> bool:
            return not is_hidden(_inside(member)) and bool(self._wanted(above / _inside(member)))

        def write(member: str, content: IO[bytes]) -> None:
            path = folder / _inside(member)
            path.parent.mkdir(parents=True, exist_ok=True)
            with content, path.open("xb") as file:
                shutil.copyfileobj(content, file)

        try:
            if archive.suffix.lower() == ".zip":
                with zipfile.ZipFile(archive) as zipped:
                    members = [m for m in zipped.infolist() if not m.is_dir() and wanted(m.filename)]
                    # zipfile reads no more of a member than its stated size.
                    self._count(shown, len(members), sum(member.file_size for member in members))
                    for member in members:
                        write(member.filename, zipped.open(member))
            else:
                with tarfile.open(archive) as tarred:
                    for entry in tarred:
                        self._count(shown, 1, entry.size)
                        if entry.isfile() and wanted(entry.name) and (content := tarred.extractfile(entry)):
                            write(entry.name, content)
        except _DAMAGED as error:
            raise InputError(f"{shown} cannot be unpacked: {' '.join(str(error).split())}") from None
        return folder

    def gunzip(self, path: Path, shown: PurePath) -> Path:
        """Files that lay side by side are unpacked side by side."""
        folder = self._gunzipped.setdefault(path.parent, self._scratch / f"gunzipped{len(self._gunzipped)}")
        folder.mkdir(exist_ok=True)
        try:
            with gzip.open(path) as content, (folder / path.stem).open("wb") as file:
                while part := content.read(1 << 22):
                    self._count(shown, 0, len(part))
                    file.write(part)
        except _DAMAGED as error:
            raise InputError(f"{shown} cannot be unpacked: {error}") from None
        return folder / path.stem

    def count_zip(self, path: Path, shown: PurePath) -> None:
        """Refuse a workbook that would unpack to too much. Its own reader finds any other fault."""
        with suppress(*_DAMAGED), zipfile.ZipFile(path) as zipped:
            if sum(member.file_size for member in zipped.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{shown} unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV."
                )

    def _walk(self, path: Path, root: Path, above: PurePath, depth: int) -> dict[PurePath, Path]:
        if not path.is_dir():
            if depth >= MAX_NESTING:
                raise InputError(f"{root / above} is more than {MAX_NESTING} archives deep.")
            path, depth = self._unpack(path, root / above, above), depth + 1
        found: dict[PurePath, Path] = {}
        for file in sorted(path.rglob("*")):
            within = above / file.relative_to(path)
            if not file.is_file() or is_hidden(within) or not self._wanted(within):
                continue
            if file.suffix.lower() != ".zip":
                found[within] = file
            elif not file.with_suffix("").is_dir():  # Or else it has been unpacked there already.
                found |= self._walk(file, root, within, depth)
        return found

    def files(self, path: Path) -> dict[PurePath, Path]:
        """Where each wanted file can be read, by its path within `path`. Inner zips count as folders."""
        return self._walk(path, path, PurePath(), 0)
