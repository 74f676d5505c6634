"""Where readings wait while DATA is checked: the first in memory, and the rest in a temporary file."""

from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.track import Track

HELD_READINGS = 1 << 20


class Part(NamedTuple):
    """Some readings, which are `held` or else stored column by column from `offset`.

    `marks` has the time of every `Spool.STRIDE`th. `code` is the label code of them all, or None if each
    has its own.
    """

    held: Track | None
    offset: int
    size: int
    marks: NDArray[np.float64]
    last_us: float
    code: int | None


class Spool:
    STRIDE = 1024

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._room = file, HELD_READINGS

    def write(self, track: Track) -> Part:
        assert track.label is not None
        size, marks, last_us = (
            len(track.time_us),
            track.time_us[:: self.STRIDE].copy(),
            float(track.time_us[-1]),
        )
        if size <= self._room:
            self._room -= size
            return Part(track, 0, size, marks, last_us, None)
        code = int(track.label[0]) if (track.label == track.label[0]).all() else None
        offset = self._file.seek(0, 2)
        for column in (track.time_us, *track.xyz, *([track.label] if code is None else [])):
            self._file.write(np.ascontiguousarray(column).data)
        return Part(None, offset, size, marks, last_us, code)

    def _fill(self, columns: list[NDArray[Any]], part: Part, low: int, high: int) -> None:
        """`columns` are for the time, x, y, z and the label."""
        if held := part.held:
            for column, own in zip(columns, (held.time_us, *held.xyz, np.asarray(held.label)), strict=True):
                column[:] = own[low:high]
            return
        if part.code is not None:
            columns.pop()[:] = part.code
        offset = part.offset
        for column in columns:
            self._file.seek(offset + low * column.itemsize)
            self._file.readinto(column.data)  # type: ignore[attr-defined]
            offset += part.size * column.itemsize

    def read(self, spans: list[tuple[Part, int, int]]) -> Track:
        """The readings from the first to the second position of each part. They must not be changed."""
        if len(spans) == 1 and (held := spans[0][0].held):
            return held.take(slice(*spans[0][1:]))
        size = sum(high - low for _, low, high in spans)
        track, start = Track(np.empty(size), np.empty((3, size), np.float32), np.empty(size, np.int32)), 0
        for part, low, high in spans:
            rows = track.take(slice(start, start + high - low))
            self._fill([rows.time_us, *rows.xyz, np.asarray(rows.label)], part, low, high)
            start += high - low
        return track
