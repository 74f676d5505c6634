"""One sensor's readings in the spool, of any length and in any order."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal

import numpy as np

from edge_mtmvis.recordings.spool import Part, Spool
from edge_mtmvis.signals.track import Repairs, Track, join, put_in_order

PIECE_READINGS = 1 << 19
_STRETCHES, _STRETCH_READINGS = 4, 1024
_ENOUGH_TO_JUDGE = 8
Tag = tuple[str, str]
"""A label and a routine. Either may be empty."""
UnitFrom = Literal["file", "option", "guess"]


class SpooledStream:
    """Readings in the order in which they were added. Their label codes index `tags`.

    Once each part is in order, call `settle`, and then read any stretch of time.
    `unit` is the one that they were converted from, if any, and `columns` are the file's names for them.
    The sensor is `assumed` if nothing named it. The order is `doubtful` if it rests on sorting shuffled
    rows, or on spreading out a coarse clock.
    """

    def __init__(self, spool: Spool) -> None:
        self._spool, self._size = spool, 0
        self._parts: list[Part] = []
        self._latest_us = -math.inf
        self._sample: Track | None = None
        self.tags: dict[Tag, int] = {}
        self.unit, self.columns = "", ""
        self.unit_from: UnitFrom = "guess"
        self.assumed = self.doubtful = self.has_zeros = False
        self.repairs = Repairs()
        self.in_order = True
        self.rises = self.falls = self.ties = 0
        """From one reading to the next, in time. A tie has other values at the same time."""

    def __len__(self) -> int:
        return self._size

    @property
    def first_us(self) -> float:
        return min(float(part.marks[0]) for part in self._parts)

    @property
    def last_us(self) -> float:
        return max(part.last_us for part in self._parts)

    @property
    def can_be_judged(self) -> bool:
        return len(self) >= _ENOUGH_TO_JUDGE

    def emptied(self, with_repairs: bool = False) -> "SpooledStream":
        """A stream of the same sensor, with no readings yet."""
        new = SpooledStream(self._spool)
        for name in ("tags", "unit", "unit_from", "columns", "assumed", "doubtful"):
            setattr(new, name, getattr(self, name))
        if with_repairs:
            new.repairs.add(self.repairs)
        return new

    def unlabel(self) -> None:
        self.tags = {("", routine): code for (_, routine), code in self.tags.items()}

    def add(self, track: Track) -> None:
        """Take valid readings, each with a label code."""
        time_us = track.time_us
        if not len(time_us):
            return
        if time_us[0] > self._latest_us and (time_us[1:] > time_us[:-1]).all():
            self.rises += len(time_us)
        else:
            steps = np.diff(time_us, prepend=self._latest_us)
            self.in_order = False
            self.rises += int((steps > 0).sum())
            self.falls += int((steps < 0).sum())
            self.ties += int(((steps[1:] == 0) & np.diff(track.xyz).any(axis=0)).sum())
        # Filler lasts, so a glance at every few readings finds it.
        self.has_zeros = self.has_zeros or not track.xyz[:, ::8].any(axis=0).all()
        self._latest_us, self._size = time_us[-1], self._size + len(time_us)
        self._parts.append(self._spool.write(track))

    def around(self, low_us: float, high_us: float) -> Track:
        """The readings between these times and some more, in the order of their parts."""
        spans = []
        for part in self._parts:
            if part.last_us >= low_us and part.marks[0] < high_us:
                low, high = part.marks.searchsorted([low_us, high_us]).tolist()
                spans.append((part, max(low - 1, 0) * Spool.STRIDE, min(high * Spool.STRIDE, part.size)))
        return self._spool.read(spans)

    def settle(self) -> None:
        """Merge the parts whose times overlap, a piece at a time."""
        parts = sorted(self._parts, key=lambda part: part.marks[0])
        if any(earlier.last_us >= later.marks[0] for earlier, later in pairwise(parts)):
            parts, repairs = [], Repairs()
            for low_us, high_us in pairwise([-math.inf, *cuts([self]), math.inf]):
                track = self.around(low_us, high_us)
                track = track.take((track.time_us >= low_us) & (track.time_us < high_us))
                if len(track.time_us):
                    parts.append(self._spool.write(put_in_order(track, repairs)))
            repairs.out_of_order = 0
            self.repairs.add(repairs)
        self.repairs.out_of_order += self.falls
        self._parts, self._size = parts, sum(part.size for part in parts)

    def between(self, low_us: float = -math.inf, high_us: float = math.inf) -> Track:
        track = self.around(low_us, high_us)
        return track.take(slice(*track.time_us.searchsorted([low_us, high_us])))

    def pieces(self, backwards: bool = False) -> Iterator[Track]:
        return (self._spool.read([(part, 0, part.size)]) for part in self._parts[:: -1 if backwards else 1])

    def sections(self, low: int, high: int) -> Iterator[Track]:
        starts = range(low, high, PIECE_READINGS)
        return (self.section(start, min(start + PIECE_READINGS, high)) for start in starts)

    def section(self, low: int, high: int) -> Track:
        """The readings at these positions."""
        spans, start = [], 0
        for part in self._parts:
            if low < start + part.size and high > start:
                spans.append((part, max(low - start, 0), min(high - start, part.size)))
            start += part.size
        return self._spool.read(spans)

    def sample(self) -> Track:
        """All of a short stream, or stretches from all along a long one."""
        if self._sample is None and len(self) <= _STRETCHES * _STRETCH_READINGS:
            self._sample = self.section(0, len(self))
        elif self._sample is None:
            starts = np.linspace(0, len(self) - _STRETCH_READINGS, _STRETCHES).astype(int).tolist()
            self._sample = join([self.section(start, start + _STRETCH_READINGS) for start in starts])
        return self._sample

    def forget_sample(self) -> None:
        self._sample = None

    def plus(self, other: "SpooledStream", reach_us: float) -> "SpooledStream":
        """The sum of both, at this one's times, wherever the other has a reading within reach."""
        total = self.emptied(with_repairs=True)
        for track in self.pieces():
            near = other.between(track.time_us[0] - reach_us, track.time_us[-1] + reach_us)
            low, high = (near.time_us.searchsorted(track.time_us + side * reach_us) for side in (-1, 1))
            if (low < high).any():
                track = track.take(low < high)
                addend = np.array([np.interp(track.time_us, near.time_us, axis) for axis in near.xyz])
                total.add(track._replace(xyz=(track.xyz + addend).astype(np.float32)))
        return total


def cuts(streams: Iterable[SpooledStream]) -> list[float]:
    """Times that divide these streams into pieces of about `PIECE_READINGS`."""
    marks = np.sort(np.concatenate([part.marks for stream in streams for part in stream._parts]))
    step = max(PIECE_READINGS // Spool.STRIDE, 1)
    found: list[float] = marks[step::step].tolist()
    return found
