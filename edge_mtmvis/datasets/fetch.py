"""Downloading a public data set, and writing it as the project's table."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

import duckdb
import numpy as np

from edge_mtmvis.datasets.catalogue import SETS, About, PublicSet
from edge_mtmvis.datasets.loaders import File, Series
from edge_mtmvis.disk.drafts import drafting
from edge_mtmvis.errors import InputError
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.archives import Unpacker
from edge_mtmvis.recordings.cells import literal

CREDIT = "CREDIT.txt"
_LISTED = "Files: "


@dataclass(frozen=True)
class Fetched:
    """`source` is the archive or folder that was read. A download stays there, for the next time.

    `lacking` names the people and activities of the whole set that a partial `source` did not have.
    """

    about: About
    out: str
    source: str
    people: list[str]
    readings: int
    lacking: list[str]


class _Table(NamedTuple):
    """What one person's file holds. `names` are its activities and routines."""

    readings: int
    names: set[str]


def find_set(name: str) -> PublicSet:
    if not (entry := SETS.get(re.sub(r"[\W_]", "", name.lower()))):
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(SETS)}.")
    return entry


def _download(url: str, checksum: str | None, show_bar: bool) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    cache, name = Path(pooch.os_cache("edge-mtmvis")), pooch.utils.unique_file_name(url)
    try:
        if (cache / name).exists():
            return Path(pooch.retrieve(url, checksum, name, cache, progressbar=show_bar))
        cache.mkdir(parents=True, exist_ok=True)
        with drafting(cache) as scratch:  # Pooch alone would leave a killed download there for good.
            download = Path(pooch.retrieve(url, checksum, name, scratch, progressbar=show_bar))
            return download.replace(cache / name)
    except OSError as error:
        raise InputError(f"{url} cannot be downloaded: {error}. With a copy, pass --source PATH.") from None
    except ValueError:
        raise InputError(
            f"The download from {url} does not have the checksum {checksum}, and was deleted. Try again. "
            "If the publisher has changed it, download it yourself and pass --source PATH."
        ) from None


def _find_files(
    entry: PublicSet, source: Path, scratch: Path
) -> tuple[dict[str, list[File]], list[PurePath]]:
    """The files to read by subject, with the companions under the empty name; and every path in `source`."""
    pattern, archives = (re.compile(f"(?i)(?:^|/)(?:{end})$") for end in (entry.files, entry.archives))
    above = PurePath(*source.resolve().parts[-2:])  # The source may be one person's folder.
    seen = []

    def wanted(path: PurePath) -> object:
        seen.append(path)
        return pattern.search((above / path).as_posix()) or archives.search(path.as_posix())

    found = defaultdict(list)
    for within, path in Unpacker(scratch, wanted).files(source).items():
        if match := pattern.search((above / within).as_posix()):
            parts = match.groupdict("")
            found[parts["subject"].lower()].append(File(path, source / within, parts))
    return found, seen


def _write(path: Path, person: Iterable[Series], keep: Mapping[str, str]) -> _Table:
    """One person's table. With no readings, nothing is written."""
    count, found = 0, set()
    with duckdb.connect(config={"temp_directory": str(path.parent / ".spill")}) as database:
        database.execute("SET enable_progress_bar = false")
        for series in person:
            names = {"recording": series.recording, "view": series.view, "sensor": series.sensor}
            if not len(series.xyz) or not all(re.fullmatch(keep.get(k, ".*"), v) for k, v in names.items()):
                continue
            arrays = dict(zip("xyz", np.ascontiguousarray(series.xyz.T, np.float32), strict=True))
            arrays["time_ms"] = np.round(series.time_ms.astype(float), 3)
            cells = [f"{literal(v)} AS {k}" for k, v in {"subject": path.stem, **names}.items()]
            cells += ["time_ms", "x", "y", "z"]
            for column, given in (("label", series.label), ("routine", series.routine)):
                if isinstance(given, str):
                    found.add(given)
                    cells += [f"{literal(given)} AS {column}"] if given else []
                else:
                    words, arrays[column] = np.unique(given, return_inverse=True)
                    found.update(words.tolist())
                    cells.append(f"nullif([{', '.join(map(literal, words))}][{column} + 1], '') AS {column}")
            database.register("series", arrays)
            target = "INSERT INTO person" if count else "CREATE TABLE person AS"
            database.execute(f"{target} SELECT {', '.join(cells)} FROM series")
            count += len(series.xyz)
        if count:
            database.execute(f"COPY person TO {literal(path)} (FORMAT parquet, COMPRESSION zstd)")
    return _Table(count, found)


def _earlier_tables(out: Path, credit: str) -> list[Path]:
    """What an earlier `get` of the same set wrote there. Any other file is a reason to stop."""
    held = {path.name for path in out.iterdir() if not path.name.startswith(".")} if out.exists() else set()
    text = (out / CREDIT).read_text("utf-8", "replace") if CREDIT in held else ""
    ours = {CREDIT, *text.rpartition(_LISTED)[2].split()} if text.startswith(credit) else set()
    if others := sorted(held - ours):
        raise InputError(f"{out} already holds {others[0]}. Choose a new or empty folder for --out.")
    return [out / name for name in held - {CREDIT}]


def _check_read(about: About, path: Path, people: Sequence[str], unread: Sequence[str]) -> None:
    if not people:
        raise InputError(f"{path} holds no readings of {about.name}. Pass its archive, or that unpacked.")
    if unread:
        raise InputError(
            f"{path} has files of {', '.join(unread)}, but none with readings that are named and laid out "
            f"as {about.name}'s are. To go on without them, remove their files and pass --source PATH."
        )


def _publish(about: About, tables: Sequence[Path], out: Path, lacking: Sequence[str]) -> None:
    """Move the tables to `out`, in place of those of an earlier `get`."""
    lines = [about.credit, about.terms, f"From {about.url}"]
    lines.append("Converted to one table for each person, in m/s² and rad/s where the units are known.")
    lines += [f"This copy lacks {phrase}." for phrase in lacking]
    lines.append(_LISTED + " ".join(table.name for table in tables))
    out.mkdir(exist_ok=True)
    for earlier in _earlier_tables(out, about.credit):
        earlier.unlink()
    (out / CREDIT).write_text("\n".join(lines) + "\n", "utf-8")
    for table in tables:
        table.replace(out / table.name)


def get_dataset(
    name: str,
    out: str | os.PathLike[str],
    *,
    source: str | os.PathLike[str] | None = None,
    benchmark: bool = False,
    progress: Progress = silent,
) -> Fetched:
    """Write a Parquet file for each person, and the credit.

    `source` is the publisher's archive, the folder that it unpacks to, or the address of a copy. It may be
    part of the set; the publisher's own download must be all of it.
    `benchmark` keeps only the people, streams and activities that the project's benchmarks use.
    """
    entry, out = find_set(name), Path(out)
    about, keep = entry.about, entry.benchmark if benchmark else {}
    expected = entry.contents.narrowed(keep)
    _earlier_tables(out, about.credit)  # Refuse before the download.
    address = os.fspath(source or about.url)
    download = bool(re.match("https?://", address))
    path = _download(address, about.checksum, progress is not silent) if download else Path(address)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Beside `out`, since the temporary folder may be too small for an unpacked set.
    with drafting(out if out.exists() else out.parent) as scratch:
        scratch.mkdir()
        try:
            files, paths = _find_files(entry, path, scratch)
        except InputError:
            if download:  # Or the next try would find it in the cache.
                path.unlink()
            raise
        companions = {file.path.name: file for file in files.pop("", [])}
        people = sorted(person for person in files if re.fullmatch(keep.get("subject", ".*"), person))
        tables = {}
        with progress(f"Converting {about.name}", len(people)) as advance:
            for person in people:
                series = entry.load(files[person], companions)
                tables[person] = _write(scratch / f"{person}.parquet", series, keep)
                advance()
        people = [person for person in people if tables[person].readings]
        _check_read(about, path, people, expected.unread(paths, people))
        lacking = expected.lacking(people, {name for table in tables.values() for name in table.names})
        if lacking and not source:
            raise InputError(
                f"The download of {about.name} lacks {' and '.join(lacking)}, so its publisher may have "
                f"changed it. To take what it has, pass --source {path}"
            )
        _publish(about, [scratch / f"{person}.parquet" for person in people], out, lacking)
    readings = sum(table.readings for table in tables.values())
    return Fetched(about, str(out), str(path), people, readings, lacking)
