"""The table files behind DATA: a file, a folder or a zip."""

import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

from edge_mtmvis.errors import InputError

Data = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
MAX_UNPACKED_BYTES = 32 << 30
MAX_FILES = 100_000
_TABLES = (".csv", ".tsv", ".parquet")


class Source(NamedTuple):
    """A file to read, what messages call it, and the name of its recording if it gives none."""

    path: Path
    name: str
    recording: str


def _is_table(path: PurePath) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in path.parts)
    return path.suffix.lower() in _TABLES and not hidden


def _unpack(archive: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [m for m in opened.infolist() if _is_table(PurePath(m.filename))]
            if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{archive} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB or "
                    f"{MAX_FILES:,} files. Unpack it yourself and pass the folder."
                )
            opened.extractall(folder, members)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"{archive} cannot be unpacked: {error}") from None


def _in_folder(folder: Path, shown: Path) -> Iterator[Source]:
    relative = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    tables = [path for path in relative if _is_table(path)]
    if not tables:
        raise InputError(f"{shown} holds no {', '.join(_TABLES)} file.")
    for path in tables:
        yield Source(folder / path, str(shown / path), path.with_suffix("").as_posix())


def find_sources(data: Data, scratch: Path) -> list[Source]:
    """Each table once, in a fixed order. Zips are unpacked under `scratch`."""
    paths = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(p) for p in data]
    sources: list[Source] = []
    for number, path in enumerate(dict.fromkeys(paths)):
        if path.is_dir():
            sources += _in_folder(path, path)
        elif not path.is_file():
            raise InputError(f"{path} does not exist.")
        elif path.suffix.lower() == ".zip":
            _unpack(path, scratch / f"zip{number}")
            sources += _in_folder(scratch / f"zip{number}", path)
        else:
            sources.append(Source(path, str(path), path.stem))
    if not sources:
        raise InputError("No data was given. Pass a CSV or Parquet file, a folder or a zip.")
    return list({source.path.resolve(): source for source in sources}.values())
