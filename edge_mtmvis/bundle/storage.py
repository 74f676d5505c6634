"""A bundle in memory, and in its folder."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

from edge_mtmvis.bundle.manifest import Manifest
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.commit import commit, read_checked
from edge_mtmvis.errors import BundleError, InputError

MANIFEST = "manifest.json"
FORMATS: tuple[Format, ...] = get_args(Format)
MAX_MANIFEST_BYTES = 4 << 20


def file_name(kind: Format) -> str:
    return f"model.{kind}"


@dataclass(frozen=True)
class Bundle:
    """A manifest, and those of its model files that are at hand."""

    manifest: Manifest
    files: dict[Format, bytes]

    @classmethod
    def read(cls, folder: str | os.PathLike[str]) -> Self:
        """Read and check a bundle. A device may keep only the format that it runs."""
        folder = Path(folder)
        path = folder / MANIFEST
        if not path.is_file():
            raise BundleError(
                f"{folder} is not a bundle: it has no {MANIFEST}. `edge-mtmvis export` makes one."
            )
        if path.stat().st_size > MAX_MANIFEST_BYTES:
            raise BundleError(f"{path} is damaged: it is over {MAX_MANIFEST_BYTES >> 20} MiB.")
        manifest = Manifest.decode(path.read_bytes(), str(path))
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

    def write(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder)
        check_destination(folder)
        named = {file_name(kind): content for kind, content in self.files.items()}
        commit(folder, MANIFEST, self.manifest.encode(), named)
        for kind in set(FORMATS) - set(self.files):
            (folder / file_name(kind)).unlink(missing_ok=True)


def check_destination(folder: Path) -> None:
    """Refuse a place where a bundle would overwrite anything but another bundle."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a bundle is a folder. Choose another --out.")
    manifest = folder / MANIFEST
    if manifest.is_file() and b'"format_version"' in manifest.read_bytes():
        return
    for name in (MANIFEST, *map(file_name, FORMATS)):
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not part of a bundle. Choose another --out.")
