"""A recording that is still in the spool."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import folded
from edge_mtmvis.recordings.apps import App
from edge_mtmvis.recordings.recording import Identity, Recording
from edge_mtmvis.recordings.sources import Source
from edge_mtmvis.recordings.spooled import SpooledStream, cuts
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT, Layout, StreamKey
from edge_mtmvis.signals.resample import MARGIN_SAMPLES
from edge_mtmvis.signals.track import Repairs, Track
from edge_mtmvis.signals.windows import UNLABELLED, Windows, cut_windows, label_windows

Span = tuple[float, float, str]
"""A start and an end in microseconds, and the name of what lies between."""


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
        codes = np.array(own, np.int32).take(np.asarray(track.label))
    for start_us, end_us, name in spans:
        if end_us > track.time_us[0] and start_us <= track.time_us[-1]:
            low, high = track.time_us.searchsorted([start_us, end_us])
            codes[low:high] = names.code(name)
    return codes


@dataclass
class Stored:
    """A recording in the spool.

    `intervals` are laid over its readings' own labels, and `renames` has new names for folded labels.
    Recordings with the same `whole` are joined if their streams differ, and those with the same `beside`
    if their times also overlap. `own_columns` says that the file labels itself, and `own_views` has the
    views that it names. `fates` says for each of its files what became of each column.
    `lost` counts dropped rows that belong to no stream. Takes begin at `breaks_us`.
    """

    subject: str
    name: str
    source: str
    found_in: Source
    whole: tuple[object, str] | None = None
    beside: tuple[object, ...] | None = None
    app: App | None = None
    session: str = ""
    own_columns: bool = False
    own_views: set[str] = field(default_factory=set)
    streams: dict[StreamKey, SpooledStream] = field(default_factory=dict)
    spare: set[StreamKey] = field(default_factory=set)
    intervals: list[Interval] = field(default_factory=list)
    renames: Mapping[str, str] = field(default_factory=dict)
    fates: list[dict[str, str]] = field(default_factory=list)
    breaks_us: set[float] = field(default_factory=set)
    lost: Repairs = field(default_factory=Repairs)

    @property
    def where(self) -> str:
        return f"{self.source}, recording {self.name!r}"

    @property
    def views(self) -> set[str]:
        return {view for view, _ in self.streams}

    @property
    def take(self) -> str | None:
        """For one of an export's files, the rest of its name besides the sensor."""
        return self.whole[1] if self.whole and self.whole[0] != "named" else None

    @property
    def repairs(self) -> Repairs:
        """Of the streams that a new model would take."""
        return self.repairs_of(self.streams.keys() - self.spare)

    def repairs_of(self, keys: Iterable[StreamKey]) -> Repairs:
        total = replace(self.lost)
        for key in keys:
            total.add(self.streams[key].repairs)
        return total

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
        return {label for stream in self.streams.values() for label, _ in stream.tags if label}

    def label_all(self, label: str) -> None:
        self.intervals = [Interval(-math.inf, math.inf, label, "")]

    def replace_stream(self, key: StreamKey, new: SpooledStream) -> None:
        """An empty stream removes the old one."""
        if len(new):
            self.streams[key] = new
        else:
            del self.streams[key]
            self.lost.add(new.repairs)

    def absorb(self, other: "Stored") -> None:
        self.streams |= other.streams
        self.spare |= other.spare
        self.own_views |= other.own_views
        self.breaks_us |= other.breaks_us
        self.fates = self.fates + other.fates
        self.lost.add(other.lost)

    def split(self, parts: Mapping[StreamKey, list[SpooledStream]]) -> list["Stored"]:
        """A recording of each stream's first part, another of the second parts, and so on."""
        together = [
            {key: stream for key, stream in zip(parts, streams, strict=True) if len(stream)}
            for streams in zip(*parts.values(), strict=True)
        ]
        first, *others = filter(None, together)
        if not others:
            self.streams = first
            return [self]
        return [
            replace(
                self,
                name=f"{self.name}#{number}",
                streams=streams,
                spare=set(self.spare),
                lost=self.lost if number == 1 else Repairs(),
            )
            for number, streams in enumerate([first, *others], 1)
        ]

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
                tags = self.streams[key].tags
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
