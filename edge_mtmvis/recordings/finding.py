"""From DATA to the tables in it: those in memory, and those in folders, archives and workbooks."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.archives import Unpacker
from edge_mtmvis.recordings.columns import NoReadingsError
from edge_mtmvis.recordings.conversions import WORKBOOKS, as_csv
from edge_mtmvis.recordings.database import blame
from edge_mtmvis.recordings.sources import Frame, Paths, Source

_SURELY_TABLES = (".csv", ".tsv", ".parquet")
_TABLES = (*_SURELY_TABLES, ".json", ".txt", *WORKBOOKS)
_ARCHIVES = (".zip", ".tar", ".tgz")


def _kind(path: PurePath) -> str:
    """The suffix of what it holds, if it is gzipped."""
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def _is_wanted(path: PurePath) -> bool:
    return _kind(path) in _TABLES or path.suffix.lower() == ".zip" or path.name == "info.labels"


def _files(root: Path, unpacker: Unpacker) -> list[Source]:
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if root.is_dir() or _kind(root) in _ARCHIVES:
        sources = [
            Source(path, root, within, optional=_kind(path) not in _SURELY_TABLES)
            for within, path in unpacker.files(root).items()
            if _kind(path) in _TABLES
        ]
        if not sources:
            raise InputError(f"{root} holds no {', '.join(_TABLES)} file.")
        return sources
    if not root.is_file():
        raise InputError(f"{root} is a pipe or a device. Save the data to a file first.")
    return [Source(root, root)]


def _opened(source: Source, unpacker: Unpacker, folder: Path) -> list[Source]:
    """The file itself, or what it holds. A workbook of several sheets counts as a folder."""
    if source.path.suffix.lower() == ".gz":
        source = replace(source, path=unpacker.gunzip(source.path, source.shown))
    if source.path.suffix.lower() in WORKBOOKS:
        unpacker.count_zip(source.path, source.shown)
    with blame(source.shown):
        sheets = as_csv(source.path, folder)
        if sheets == [] and not source.optional:
            raise NoReadingsError("the file is empty.")
    if sheets is None:
        return [source]
    if len(sheets) == 1:
        return [replace(source, path=sheets[0], encoding="utf_8")]
    return [Source(sheet, source.root, source.within / sheet.name, True, "utf_8") for sheet in sheets]


def find_sources(data: Paths, scratch: Path) -> list[Source]:
    """Each table once, in a fixed order. Whatever must be unpacked goes under `scratch`."""
    several = (
        isinstance(data, Iterable) and not isinstance(data, str | bytes | dict) and not hasattr(data, "shape")
    )
    given: list[object] = list(data) if several else [data]  # type: ignore[arg-type]
    unpacker = Unpacker(scratch, _is_wanted)
    frames = [item for item in given if not isinstance(item, str | os.PathLike)]
    sources = []
    for number, frame in enumerate(frames, 1):
        if type(frame).__name__ == "LazyFrame" or not isinstance(frame, Frame):
            raise InputError(
                f"DATA must be paths, or pandas, Polars or Arrow tables; got {type(frame).__name__}."
            )
        name = Path("table" if len(frames) == 1 else f"table{number}")
        sources.append(Source(name, name, frame=frame))
    roots = dict.fromkeys(Path(item) for item in given if isinstance(item, str | os.PathLike))
    files = {source.path.resolve(): source for root in roots for source in _files(root, unpacker)}
    for number, source in enumerate(files.values()):
        sources += _opened(source, unpacker, scratch / f"sheets{number}")
    if not sources:
        raise InputError("No data was given. Pass a CSV or Parquet file, a folder or a zip.")
    return sources
