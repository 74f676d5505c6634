"""Windows in memory, with each one's label, person and place in its recording."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.events import Events
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.signals.track import Repairs
from edge_mtmvis.signals.windows import UNLABELLED

SessionKind = Literal["column", "date", "recording"]
"""What names a session: the `session` column, else the recording's date, else the recording itself."""


def part_of(
    bouts: Iterable[NDArray[np.intp]], index: NDArray[np.int64], layout: Layout, start: float, stop: float
) -> NDArray[np.bool_]:
    """`Dataset.part`, for any windows. `index` is each one's start, in hops."""
    chosen = np.zeros(len(index), bool)
    for bout in bouts:
        low, high = round(start * len(bout)), round(stop * len(bout))
        rows = bout[low:high]
        if low:
            rows = rows[index[rows] >= index[bout[low - 1]] + layout.hops_apart]
        chosen[rows] = True
    return chosen


@dataclass(frozen=True)
class Dataset:
    """A selection of windows. Selections share one `signal` array, so they cost no memory.

    Each array but `signal` has an entry for each selected window. `row` is its place in `signal`,
    `index` its start in hops within its recording, and `label` and `routine` may each be `UNLABELLED`.

    A session is a day or a wearing of one person, so two people's may have the same name in `sessions`.
    Each person's are in order of time where the clocks tell it, and otherwise of name.
    `recordings` has each recording's subject, name and file. With `events`, a window has the label of one
    moment in it. Otherwise it has one only if that covers all of it.
    """

    layout: Layout
    labels: tuple[str, ...]
    subjects: tuple[str, ...]
    signal: NDArray[np.float32]
    row: NDArray[np.int64]
    present: NDArray[np.bool_]
    label: NDArray[np.int64]
    subject: NDArray[np.int64]
    recording: NDArray[np.int64]
    index: NDArray[np.int64]
    repairs: Repairs = field(default_factory=Repairs)
    routines: tuple[str, ...] = ()
    routine: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    sessions: tuple[str, ...] = ()
    session: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    session_kinds: tuple[SessionKind, ...] = ()
    recordings: tuple[tuple[str, str, str], ...] = ()
    events: Events | None = None

    def __post_init__(self) -> None:
        if not self.routines:
            object.__setattr__(self, "routine", np.full(len(self.row), UNLABELLED))
        if not self.sessions:
            count = int(self.recording.max(initial=-1)) + 1
            object.__setattr__(self, "sessions", tuple(map(str, range(count))))
            object.__setattr__(self, "session", self.recording)
            object.__setattr__(self, "session_kinds", ("recording",) * count)

    def __len__(self) -> int:
        return len(self.row)

    def lengths_of_events(self, labels: Collection[str]) -> dict[str, float]:
        """The typical seconds of those labels that are events."""
        lengths_s = self.events.lengths_s if self.events else {}
        return {label: lengths_s[label] for label in labels if label in lengths_s}

    def select(self, which: slice | NDArray[np.bool_] | NDArray[np.int64]) -> "Dataset":
        names = ("row", "present", "label", "subject", "recording", "index", "routine", "session")
        return replace(self, **{name: getattr(self, name)[which] for name in names})

    def with_streams(self, streams: Sequence[StreamSpec]) -> "Dataset":
        """Only those of its streams, and the windows that have any of them. This copies the signal."""
        if tuple(streams) == self.layout.streams:
            return self
        names = list(map(str, self.layout.streams))
        places = [names.index(str(stream)) for stream in streams]
        heard = self.select(np.flatnonzero(self.present[:, places].any(axis=1)))
        return replace(
            heard,
            layout=replace(self.layout, streams=tuple(streams)),
            signal=self.signal[heard.row[:, None], places],
            row=np.arange(len(heard)),
            present=heard.present[:, places],
        )

    def compacted(self) -> "Dataset":
        """The labelled windows, with only the labels and subjects that they have."""
        kept = self.select(self.label != UNLABELLED)
        labels, label = np.unique(kept.label, return_inverse=True)
        subjects, subject = np.unique(kept.subject, return_inverse=True)
        names = tuple(self.labels[i] for i in labels), tuple(self.subjects[i] for i in subjects)
        return replace(kept, labels=names[0], subjects=names[1], label=label, subject=subject)

    def bouts(self) -> list[NDArray[np.intp]]:
        """The positions of each recording's windows of each activity, in order of time."""
        order = np.lexsort((self.index, self.label, self.recording))
        changes = np.diff(self.recording[order]).astype(bool) | np.diff(self.label[order]).astype(bool)
        return np.split(order, changes.nonzero()[0] + 1) if len(self) else []

    def runs(self) -> list[NDArray[np.intp]]:
        """The positions of each stretch of consecutive windows. A device's state starts afresh at each."""
        order = np.lexsort((self.index, self.recording))
        breaks = (np.diff(self.recording[order]) != 0) | (np.diff(self.index[order]) != 1)
        return np.split(order, breaks.nonzero()[0] + 1)

    def part(self, start: float, stop: float) -> NDArray[np.bool_]:
        """That fraction of each bout, in time. It shares no sample with what comes before `start`."""
        return part_of(self.bouts(), self.index, self.layout, start, stop)

    def windows(self) -> NDArray[np.float32]:
        """The selected windows, as a new array [N, streams, 3, samples]."""
        windows = self.signal[self.row]
        windows[~self.present] = 0
        return windows

    def batches(self, size: int = 512) -> Iterable["Dataset"]:
        return (self.select(slice(low, low + size)) for low in range(0, len(self), size))
