"""A bundle in memory, and in its folder."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, get_args

from edge_mtmvis.bundle.handover import handing_over
from edge_mtmvis.bundle.manifest import FileEntry, Manifest
from edge_mtmvis.choices import Format, Source
from edge_mtmvis.disk.commit import commit, read_between_commits, read_checked
from edge_mtmvis.disk.lock import lock
from edge_mtmvis.disk.outputs import start_of
from edge_mtmvis.errors import BundleError, InputError

MANIFEST = "manifest.json"
FORMATS: tuple[Format, ...] = get_args(Format)
SOURCES: tuple[Source, ...] = get_args(Source)
MAX_MANIFEST_BYTES = 4 << 20
_OUR_MANIFEST = re.compile(rb'\s*{\s*"format_version":\s*\d+,\s*"checksum":\s*"[0-9a-f]{64}",\s*"network"')
"""How every release begins the file."""


def file_name(kind: Format | Source) -> str:
    return f"model.{kind}"


@dataclass(frozen=True)
class Bundle:
    """A manifest, and those of its model files that are at hand. Only `export` gives it `sources`."""

    manifest: Manifest
    files: dict[Format, bytes]
    sources: dict[Source, bytes] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Self:
        """Read and check a bundle. A device may keep only the format that it runs."""
        return read_between_commits(Path(folder, MANIFEST), lambda: cls._read(Path(folder)))

    @classmethod
    def _read(cls, folder: Path) -> Self:
        manifest = read_manifest(folder)
        files = {}
        for kind, entry in manifest.model_files.items():
            file = folder / file_name(kind)
            if content := read_checked(folder, file.name, entry.sha256):
                files[kind] = content
            elif file.exists():
                raise BundleError(
                    f"{file} is damaged: its checksum is not the manifest's ({file.stat().st_size} "
                    f"bytes, expected {entry.size_bytes}). Copy or export the bundle again."
                )
        if not files:
            names = " or ".join(map(file_name, manifest.model_files))
            raise BundleError(f"{folder} is damaged: {names} is missing.")
        return cls(manifest, files)

    def write(self, folder: str | os.PathLike[str], person: str | None = None) -> None:
        """`person` is the fine-tuner's id of the wearer, if the bundle was pulled."""
        folder = Path(folder)
        # Before the lock, whose file would be litter in a stranger's folder.
        check_destination(folder, with_sources=bool(self.sources))
        folder.mkdir(parents=True, exist_ok=True)
        with lock(folder), handing_over(folder, manifest_if_whole(folder), self.manifest, person):
            named = {file_name(kind): content for kind, content in self.files.items()}
            dropped = [file_name(kind) for kind in FORMATS if kind not in self.files]
            named |= {file_name(kind): content for kind, content in self.sources.items()}
            dropped += [file_name(kind) for kind in _listed_sources(folder) if kind not in self.sources]
            commit(folder, MANIFEST, self.manifest.encode(), named, dropped)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise BundleError(f"{folder} is not a bundle: it has no {MANIFEST}. `edge-mtmvis export` makes one.")
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise BundleError(f"{path} is damaged: it is over {MAX_MANIFEST_BYTES >> 20} MiB.")
    return Manifest.decode(path.read_bytes(), str(path))


def manifest_if_whole(folder: Path) -> Manifest | None:
    try:
        return read_manifest(folder)
    except BundleError:
        return None


def read_sources(folder: Path) -> dict[Source, bytes]:
    """The C files, checked."""
    listed, sources = read_manifest(folder).files, {}
    for kind in SOURCES:
        if kind not in listed:
            raise InputError(f"{folder} has no C. Make it with `edge-mtmvis export --format c`.")
        content = read_checked(folder, file_name(kind), FileEntry.model_validate(listed[kind]).sha256)
        if not content:
            raise BundleError(f"{folder / file_name(kind)} is missing or was edited. Export it again.")
        sources[kind] = content
    return sources


def _listed_sources(folder: Path) -> list[Source]:
    """Any other model.c or model.h is the user's own."""
    manifest = manifest_if_whole(folder)
    return [kind for kind in SOURCES if manifest and kind in manifest.files]


def check_destination(folder: Path, with_sources: bool = False) -> None:
    """Refuse a place where a bundle would overwrite or delete anything but another bundle."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a bundle is a folder. Choose another --out.")
    strangers = read_between_commits(folder / MANIFEST, lambda: _strangers(folder, with_sources))
    if strangers:
        raise InputError(f"{folder / strangers[0]} is not part of a bundle. Choose another --out.")


def _strangers(folder: Path, with_sources: bool) -> list[str]:
    """The files in the folder that have a bundle's names and are not a bundle's."""
    if manifest := manifest_if_whole(folder):
        suspects = [file_name(kind) for kind in FORMATS if kind not in manifest.files]
    elif _OUR_MANIFEST.match(start_of(folder / MANIFEST)):  # It is damaged, or from a newer release.
        suspects = []
    else:
        suspects = [MANIFEST, *map(file_name, FORMATS)]
    if with_sources:
        suspects += [file_name(kind) for kind in SOURCES if kind not in _listed_sources(folder)]
    return [name for name in suspects if os.path.lexists(folder / name)]
