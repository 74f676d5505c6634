"""DATA: which files to read, and what the user says about them."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path, PurePath
from typing import Literal, NamedTuple

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.archives import Unpacker
from edge_mtmvis.signals.units import microseconds_in

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_TABLES = (".csv", ".tsv", ".parquet", ".json")


@dataclass(frozen=True)
class Files:
    """Paths, with what the files themselves leave unsaid. Each field is an option of the command line.

    `columns` maps one of the project's names to the file's own, as in `{"acc": "ax,ay,az"}`.
    `relabel` maps a label to its new name, or to "" to leave its time unlabelled.
    """

    paths: Paths
    _: KW_ONLY
    label: str | None = None
    labels: str | os.PathLike[str] | None = None
    labels_clock: Literal["elapsed", "recorded"] | None = None
    relabel: Mapping[str, str] = field(default_factory=dict)
    drop_labels: Sequence[str] = ()
    folders: str | None = None
    view: str | None = None
    sensors: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    header: Sequence[str] = ()
    time_unit: str | None = None
    rate_hz: float | None = None
    date_order: Literal["day", "month"] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.label is not None and self.labels is not None:
            raise InputError("Pass --label or --labels, not both.")
        if self.label is not None and not self.label.strip():
            raise InputError("--label is empty. Name the activity.")
        if self.time_unit is not None and not microseconds_in(self.time_unit):
            raise InputError(f"--time-unit must be s, ms, us or ns, not {self.time_unit!r}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"--rate must be a positive number of readings a second, not {self.rate_hz}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {self.encoding} is not known. An example is cp1251.") from None


Data = Paths | Files


class Source(NamedTuple):
    """A file to read. It was found at `within` in the folder or zip `root`, or it is `root`."""

    path: Path
    root: Path
    within: PurePath = PurePath()

    @property
    def shown(self) -> Path:
        return self.root / self.within

    @property
    def recording(self) -> str:
        """The name of its recording, if it gives none."""
        return self.within.with_suffix("").as_posix() if self.within.name else self.root.stem

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(part.removesuffix(".zip") for part in self.within.parts[:-1])


def _is_wanted(path: PurePath) -> bool:
    return path.suffix.lower() in (*_TABLES, ".zip") or path.name == "info.labels"


def find_sources(paths: Paths, scratch: Path) -> list[Source]:
    """Each table once, in a fixed order. Zips are unpacked under `scratch`."""
    roots = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]
    unpacker = Unpacker(scratch, _is_wanted)
    sources: list[Source] = []
    for root in dict.fromkeys(roots):
        if not root.exists():
            raise InputError(f"{root} does not exist.")
        if root.is_dir() or root.suffix.lower() == ".zip":
            found = unpacker.files(root).items()
            tables = [Source(path, root, within) for within, path in found if path.suffix.lower() in _TABLES]
            if not tables:
                raise InputError(f"{root} holds no {', '.join(_TABLES)} file.")
            sources += tables
        elif not root.is_file():
            raise InputError(f"{root} is a pipe or a device. Save the data to a file first.")
        else:
            sources.append(Source(root, root))
    if not sources:
        raise InputError("No data was given. Pass a CSV or Parquet file, a folder or a zip.")
    return list({source.path.resolve(): source for source in sources}.values())
