"""DATA: which files to read, and what the user says about them."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, Protocol, get_args, runtime_checkable

import numpy as np

from edge_mtmvis.choices import DateOrder, LabelsClock
from edge_mtmvis.errors import InputError
from edge_mtmvis.signals.units import microseconds_in

_CONTAINER = re.compile(r"\.(zip|xls[xm]?|ods|json)$")


@runtime_checkable
class Frame(Protocol):
    """A pandas or Polars DataFrame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> Any: ...


Paths = str | os.PathLike[str] | Frame | Iterable[str | os.PathLike[str] | Frame]


@dataclass(frozen=True)
class Files:
    """Paths or tables, with what they leave unsaid. Each field is an option of the command line.

    `columns` maps one of the project's names to the file's own, as in `{"acc": "ax,ay,az"}`.
    `relabel` maps a label to its new name, or to "" to leave its time unlabelled.
    `view` is a name, or maps the data's views to new names. `acc_offset` is one count, or one for each axis.
    """

    paths: Paths
    _: KW_ONLY
    label: str | None = None
    labels: str | os.PathLike[str] | None = None
    labels_clock: LabelsClock | None = None
    relabel: Mapping[str, str] = field(default_factory=dict)
    drop_labels: Sequence[str] = ()
    folders: str | None = None
    view: str | Mapping[str, str] | None = None
    sensors: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    header: Sequence[str] = ()
    time_unit: str | None = None
    rate_hz: float | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    acc_offset: float | Sequence[float] | None = None

    def __post_init__(self) -> None:
        if self.label is not None and self.labels is not None:
            raise InputError("Pass --label or --labels, not both.")
        if self.label is not None and not self.label.strip():
            raise InputError("--label is empty. Name the activity.")
        if self.time_unit is not None and not microseconds_in(self.time_unit):
            raise InputError(f"--time-unit must be s, ms, us or ns, not {self.time_unit!r}.")
        if self.rate_hz is not None and not 0 < self.rate_hz < math.inf:
            raise InputError(f"--rate must be a positive number of readings a second, not {self.rate_hz}.")
        for flag, value, choices in (
            ("--labels-clock", self.labels_clock, get_args(LabelsClock)),
            ("--date-order", self.date_order, get_args(DateOrder)),
        ):
            if value is not None and value not in choices:
                raise InputError(f"{flag} must be {' or '.join(choices)}, not {value!r}.")
        for name in ("drop_labels", "sensors", "header"):
            if isinstance(names := getattr(self, name), str):
                object.__setattr__(self, name, names.split(","))
        offsets = np.ravel(0 if self.acc_offset is None else self.acc_offset)
        if len(offsets) not in (1, 3) or offsets.dtype.kind not in "iuf" or not np.isfinite(offsets).all():
            raise InputError(f"--acc-offset must be one number, or one for each axis; not {self.acc_offset}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is not known. An example is cp1251.") from None


Data = Paths | Files


@dataclass(frozen=True, eq=False)
class Source:
    """A table that is read from `path`. It was found at `within` in the folder or zip `root`, or is `root`.

    It is `optional` if it may as well hold something else. `encoding` is set if the reader wrote it.
    """

    path: Path
    root: Path
    within: PurePath = field(default_factory=PurePath)
    optional: bool = False
    encoding: str | None = None
    frame: Frame | None = None

    @property
    def shown(self) -> Path:
        return self.root / self.within

    @property
    def stem(self) -> str:
        return PurePath(self.shown.name.removesuffix(".gz")).stem

    @cached_property
    def folder(self) -> Path:
        """The same for files that lay side by side, wherever they were unpacked."""
        return self.shown.parent.resolve()

    @property
    def recording(self) -> str:
        """The name of its recording, if it gives none."""
        return (self.within.parent / self.stem).as_posix()

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple(_CONTAINER.sub("", part) for part in self.within.parts[:-1])
