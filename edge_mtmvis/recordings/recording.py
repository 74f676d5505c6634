"""A recording, in memory or still in the spool."""

import math
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.names import folded
from edge_mtmvis.recordings.apps import App
from edge_mtmvis.recordings.sources import Source
from edge_mtmvis.recordings.spool import Stream, cuts
from edge_mtmvis.signals.layout import Layout, StreamKey
from edge_mtmvis.signals.resample import MARGIN_SAMPLES
from edge_mtmvis.signals.track import Repairs, Track
from edge_mtmvis.signals.windows import UNLABELLED, Windows, cut_windows, label_windows

Tag = tuple[str, str]
"""A label and a routine. Either may be empty."""


@dataclass
class Recording:
    """Streams on one clock. A track's codes index `labels` and `routines`.

    `spare` streams are derived from the others: a model may ask for them, but a new one leaves them out.
    """

    subject: str
    name: str
    source: str
    tracks: dict[StreamKey, Track] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    repairs: Repairs = field(default_factory=Repairs)
    routines: list[str] = field(default_factory=list)
    spare: Collection[StreamKey] = ()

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

    def __init__(self) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {}

    def code(self, name: str) -> int:
        code = self._codes.setdefault(folded(name), len(self.names)) if name else UNLABELLED
        if code == len(self.names):
            self.names.append(name)
        return code


@dataclass
class Stored:
    """A recording in the spool. The label codes of a stream's readings index its `tags`.

    `intervals` are laid over those. Recordings with the same `whole` are joined if their streams differ.
    `units` has those that were stated, and `own_columns` says that the file labels itself.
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

    def absorb(self, other: "Stored") -> None:
        self.streams |= other.streams
        self.tags |= other.tags
        self.units |= other.units
        self.spare |= other.spare
        self.repairs.add(other.repairs)

    def coded(self, tracks: dict[StreamKey, Track]) -> Recording:
        """A recording of these readings from its streams, with their labels and routines."""
        labels, routines = _Names(), _Names()
        recording = Recording(
            self.subject, self.name, self.source, {}, labels.names, self.repairs, routines.names, self.spare
        )
        for key, track in sorted(tracks.items()):
            if not len(time_us := track.time_us):
                continue
            codes = []
            for place, names in enumerate((labels, routines)):
                spans = [(i.start_us, i.end_us, name) for i in self.intervals if (name := i[2:][place])]
                # Intervals replace the file's own column.
                own = [
                    UNLABELLED if spans else names.code(tag[place]) for tag in self.tags[self.streams[key]]
                ]
                if len(set(own)) == 1:
                    code = np.full(len(time_us), own[0], np.int32)
                else:
                    code = np.array(own, np.int32)[track.label]
                for start_us, end_us, name in spans:
                    if end_us > time_us[0] and start_us <= time_us[-1]:
                        code[slice(*time_us.searchsorted([start_us, end_us]))] = names.code(str(name))
                codes.append(code)
            recording.tracks[key] = Track(time_us, track.xyz, *codes)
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
