"""A recording, in memory or still in the spool."""

import math
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import folded
from edge_mtmvis.recordings.apps import App
from edge_mtmvis.recordings.cells import UNIX_TIME_US
from edge_mtmvis.recordings.sources import Source
from edge_mtmvis.recordings.spool import Stream, cuts
from edge_mtmvis.signals.dataset import SessionKind
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, Layout, StreamKey
from edge_mtmvis.signals.resample import MARGIN_SAMPLES
from edge_mtmvis.signals.track import Repairs, Track
from edge_mtmvis.signals.windows import UNLABELLED, Windows, cut_windows, label_windows

Tag = tuple[str, str]
"""A label and a routine. Either may be empty."""
Identity = tuple[str, str, str]
"""A recording's subject, name and file."""
Span = tuple[float, float, str]
"""A start and an end in microseconds, and the name of what lies between."""


@dataclass
class Recording:
    """Streams on one clock. A track's codes index `labels` and `routines`.

    `spare` streams are derived from the others: a model may ask for them, but a new one leaves them out.
    `named_session` is from the `session` column.
    """

    subject: str
    name: str
    source: str
    tracks: dict[StreamKey, Track] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    routines: list[str] = field(default_factory=list)
    spare: Collection[StreamKey] = ()
    named_session: str = ""

    @property
    def identity(self) -> Identity:
        """As `Dataset.recordings` has it."""
        return self.subject or UNNAMED_SUBJECT, self.name, self.source

    @property
    def unix_start_us(self) -> float | None:
        """When it began, if its clock tells the date."""
        first_us = min((float(track.time_us[0]) for track in self.tracks.values()), default=0)
        return first_us if UNIX_TIME_US[0] < first_us < UNIX_TIME_US[1] else None

    @property
    def session_kind(self) -> SessionKind:
        if self.named_session:
            return "column"
        return "date" if self.unix_start_us else "recording"

    @property
    def session(self) -> str:
        """The `session` column, else the date in UTC on which it began, else its own name."""
        if self.named_session:
            return self.named_session
        if start_us := self.unix_start_us:
            return datetime.fromtimestamp(start_us / 1e6, UTC).date().isoformat()
        return self.name

    def bind(self, layout: Layout) -> tuple[dict[int, Track], float]:
        """The tracks that a model takes, by their place in its input, and their first timestamp."""
        bound = layout.bind(self.tracks, self.source)
        tracks = {index: self.tracks[key] for key, index in bound.items()}
        return tracks, min(float(track.time_us[0]) for track in tracks.values())

    def label_names(self, codes: NDArray[np.int32]) -> list[str]:
        """The label of each code, which is empty for `UNLABELLED`."""
        names = [*self.labels, ""]
        return [names[code] for code in codes.tolist()]


class Interval(NamedTuple):
    start_us: float
    end_us: float
    label: str
    routine: str


class _Names:
    """Codes for names. Those that differ only in letter case share one."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        self._renames = renames
        self.names: list[str] = []
        self._codes: dict[str, int] = {}

    def code(self, name: str) -> int:
        name = self._renames.get(folded(name), name)
        code = self._codes.setdefault(folded(name), len(self.names)) if name else UNLABELLED
        if code == len(self.names):
            self.names.append(name)
        return code


def _codes(track: Track, of_tags: list[str], spans: list[Span], names: _Names) -> NDArray[np.int32]:
    """Each reading's code in `names`: from the spans if there are any, and otherwise from its own tag."""
    own = [UNLABELLED] if spans else [names.code(name) for name in of_tags]
    if len(set(own)) == 1:
        codes = np.full(len(track.time_us), own[0], np.int32)
    else:
        codes = np.array(own, np.int32)[track.label]
    for start_us, end_us, name in spans:
        if end_us > track.time_us[0] and start_us <= track.time_us[-1]:
            low, high = track.time_us.searchsorted([start_us, end_us])
            codes[low:high] = names.code(name)
    return codes


@dataclass
class Stored:
    """A recording in the spool. The label codes of a stream's readings index its `tags`.

    `intervals` are laid over those. Recordings with the same `whole` are joined if their streams differ.
    `units` has those that were stated, and `own_columns` says that the file labels itself.
    `renames` has the new name for each folded label that the user renamed.
    """

    subject: str
    name: str
    source: str
    found_in: Source
    whole: tuple[object, ...] | None = None
    app: App | None = None
    own_columns: bool = False
    streams: dict[StreamKey, Stream] = field(default_factory=dict)
    tags: dict[Stream, dict[Tag, int]] = field(default_factory=dict)
    units: dict[Stream, str] = field(default_factory=dict)
    spare: set[StreamKey] = field(default_factory=set)
    intervals: list[Interval] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    session: str = ""
    renames: Mapping[str, str] = field(default_factory=dict)

    @property
    def identity(self) -> Identity:
        return self.subject or UNNAMED_SUBJECT, self.name, self.source

    @property
    def first_us(self) -> float:
        return min(stream.first_us for stream in self.streams.values())

    @property
    def last_us(self) -> float:
        return max(stream.last_us for stream in self.streams.values())

    def labels(self) -> set[str]:
        """Those that its rows give."""
        return {label for tags in self.tags.values() for label, _ in tags if label}

    def label_all(self, label: str) -> None:
        self.intervals = [Interval(-math.inf, math.inf, label, "")]

    def replace_stream(self, key: StreamKey, new: Stream) -> None:
        """Put a stream with the same label codes and unit in another's place. An empty one removes it."""
        old = self.streams.pop(key)
        if len(new):
            self.streams[key], self.tags[new] = new, self.tags[old]
            if old in self.units:
                self.units[new] = self.units[old]

    def absorb(self, other: "Stored") -> None:
        self.streams |= other.streams
        self.tags |= other.tags
        self.units |= other.units
        self.spare |= other.spare
        self.repairs.add(other.repairs)

    def coded(self, tracks: dict[StreamKey, Track]) -> Recording:
        """A recording of these readings from its streams, with their labels and routines."""
        labels, routines = _Names(self.renames), _Names({})
        recording = Recording(
            self.subject, self.name, self.source, {}, labels.names, self.repairs, routines.names, self.spare
        )
        recording.named_session = self.session
        label_spans = [(i.start_us, i.end_us, i.label) for i in self.intervals if i.label]
        routine_spans = [(i.start_us, i.end_us, i.routine) for i in self.intervals if i.routine]
        for key, track in sorted(tracks.items()):
            if len(track.time_us):
                tags = self.tags[self.streams[key]]
                label = _codes(track, [label for label, _ in tags], label_spans, labels)
                routine = _codes(track, [routine for _, routine in tags], routine_spans, routines)
                recording.tracks[key] = Track(track.time_us, track.xyz, label, routine)
        return recording

    def load(self) -> Recording:
        return self.coded({key: stream.between() for key, stream in self.streams.items()})

    def origin_us(self, layout: Layout) -> float:
        """When the first stream that a model takes begins. Refuses a recording that has none of them."""
        return min(self.streams[key].first_us for key in layout.bind(self.streams, self.source))

    def windows(self, layout: Layout) -> Iterator[tuple[Windows, list[str]]]:
        """The windows that the whole recording would give, with their labels, from a piece at a time."""
        bound = layout.bind(self.streams, self.source)
        streams = {key: self.streams[key] for key in bound}
        origin_us = self.origin_us(layout)
        # What lies further from a window than this is beyond the filter's reach, or beyond a gap.
        reach_us = (MARGIN_SAMPLES + 2) * layout.period_us + max(s.max_gap_s for s in layout.streams) * 1e6
        bounds = {math.ceil((cut - origin_us) / layout.hop_us) for cut in cuts(streams.values())}
        for first, stop in pairwise(sorted({0, *bounds, sys.maxsize})):
            low_us = origin_us + first * layout.hop_us - reach_us
            high_us = origin_us + stop * layout.hop_us + layout.window_s * 1e6 + reach_us
            piece = self.coded({key: stream.between(low_us, high_us) for key, stream in streams.items()})
            tracks = {bound[key]: track for key, track in piece.tracks.items()}
            for windows in cut_windows(layout, tracks, origin_us, first, stop):
                if piece.labels:
                    yield windows, piece.label_names(label_windows(layout, tracks, origin_us, windows.number))
                else:
                    yield windows, [""] * len(windows.number)
