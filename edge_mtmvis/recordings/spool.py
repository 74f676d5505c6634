"""Readings kept in a temporary file, so that a stream of any length and order fits in memory."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.track import Repairs, Track, put_in_order

PIECE_READINGS = 1 << 19
_STRIDE = 1024
_PARTS_SAMPLED = 8


class _Part(NamedTuple):
    """Readings in order, stored column by column. `marks` has the time of every `_STRIDE`th.

    `code` is the label code of them all, or None if each has its own.
    """

    offset: int
    size: int
    marks: NDArray[np.float64]
    last_us: float
    code: int | None


class Stream:
    """Add readings in any order, call `settle`, and then read any stretch of time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._latest_us = file, -math.inf
        self._parts: list[_Part] = []
        self.repairs, self.added = Repairs(), 0

    def __len__(self) -> int:
        return sum(part.size for part in self._parts)

    @property
    def first_us(self) -> float:
        return min(float(part.marks[0]) for part in self._parts)

    @property
    def last_us(self) -> float:
        return max(part.last_us for part in self._parts)

    def emptied(self) -> "Stream":
        """A new stream in the same file."""
        return Stream(self._file)

    def _write(self, track: Track) -> _Part:
        assert track.label is not None
        code = int(track.label[0]) if (track.label == track.label[0]).all() else None
        offset = self._file.seek(0, 2)
        for column in (track.time_us, *track.xyz, *([track.label] if code is None else [])):
            self._file.write(np.ascontiguousarray(column).data)
        marks = track.time_us[::_STRIDE].copy()
        return _Part(offset, len(track.time_us), marks, float(track.time_us[-1]), code)

    def _read(self, spans: list[tuple[_Part, int, int]]) -> Track:
        size = sum(high - low for _, low, high in spans)
        time_us, xyz, label = np.empty(size), np.empty((3, size), np.float32), np.empty(size, np.int32)
        start = 0
        for part, low, high in spans:
            rows, offset = slice(start, start + high - low), part.offset
            columns: list[NDArray[Any]] = [time_us, *xyz]
            if part.code is None:
                columns.append(label)
            else:
                label[rows] = part.code
            for column in columns:
                self._file.seek(offset + low * column.itemsize)
                self._file.readinto(column[rows].data)  # type: ignore[attr-defined]
                offset += part.size * column.itemsize
            start = rows.stop
        return Track(time_us, xyz, label)

    def add(self, track: Track) -> None:
        """Take valid readings, each with a label code."""
        self.added += len(track.time_us)
        self.repairs.out_of_order += bool(track.time_us[0] < self._latest_us)
        self._latest_us = track.time_us[-1]
        self._parts.append(self._write(put_in_order(track, self.repairs)))

    def _around(self, low_us: float, high_us: float) -> Track:
        spans = []
        for part in self._parts:
            if part.last_us >= low_us and part.marks[0] < high_us:
                low, high = part.marks.searchsorted([low_us, high_us]).tolist()
                spans.append((part, max(low - 1, 0) * _STRIDE, min(high * _STRIDE, part.size)))
        return self._read(spans)

    def settle(self) -> None:
        """Merge the parts whose times overlap, a piece at a time."""
        parts = sorted(self._parts, key=lambda part: part.marks[0])
        if any(earlier.last_us >= later.marks[0] for earlier, later in pairwise(parts)):
            parts, repairs = [], Repairs()
            for low_us, high_us in pairwise([-math.inf, *cuts([self]), math.inf]):
                track = self._around(low_us, high_us)
                track = track.take((track.time_us >= low_us) & (track.time_us < high_us))
                if len(track.time_us):
                    parts.append(self._write(put_in_order(track, repairs)))
            repairs.out_of_order = 0
            self.repairs.add(repairs)
        self._parts = parts

    def between(self, low_us: float = -math.inf, high_us: float = math.inf) -> Track:
        track = self._around(low_us, high_us)
        return track.take(slice(*track.time_us.searchsorted([low_us, high_us])))

    def pieces(self) -> Iterator[Track]:
        return (self._read([(part, 0, part.size)]) for part in self._parts)

    def section(self, low: int, high: int) -> Track:
        """The readings at these positions."""
        spans, start = [], 0
        for part in self._parts:
            if low < start + part.size and high > start:
                spans.append((part, max(low - start, 0), min(high - start, part.size)))
            start += part.size
        return self._read(spans)

    def sample(self) -> Track:
        """All of a short stream, or stretches from all along a long one."""
        parts = self._parts[:: 1 + len(self._parts) // _PARTS_SAMPLED]
        return self._read([(part, 0, part.size) for part in parts])

    def plus(self, other: "Stream", reach_us: float) -> "Stream":
        """The sum of both, at this one's times, wherever the other has a reading within reach."""
        total = self.emptied()
        for track in self.pieces():
            near = other.between(track.time_us[0] - reach_us, track.time_us[-1] + reach_us)
            low, high = (near.time_us.searchsorted(track.time_us + side * reach_us) for side in (-1, 1))
            if (low < high).any():
                track = track.take(low < high)
                addend = np.array([np.interp(track.time_us, near.time_us, axis) for axis in near.xyz])
                total.add(track._replace(xyz=(track.xyz + addend).astype(np.float32)))
        return total


def cuts(streams: Iterable[Stream]) -> list[float]:
    """Times that divide these streams into pieces of about `PIECE_READINGS`."""
    marks = np.sort(np.concatenate([part.marks for stream in streams for part in stream._parts]))
    step = max(PIECE_READINGS // _STRIDE, 1)
    found: list[float] = marks[step::step].tolist()
    return found
