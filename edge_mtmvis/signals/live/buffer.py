"""Readings of one stream, in order of time, that can grow at one end and shrink at the other."""

import math
from array import array
from bisect import bisect_left

import numpy as np

from edge_mtmvis.signals.track import Repairs, Track, join, put_in_order


class Buffer:
    """`time_us` has whole microseconds, and `xyz` three values for each.

    They are not NumPy's arrays, which take several times as long to grow, trim and search.
    """

    def __init__(self) -> None:
        self.time_us = array("d")
        self.xyz = array("f")

    @property
    def first_us(self) -> float:
        return self.time_us[0] if self.time_us else math.inf

    @property
    def last_us(self) -> float:
        return self.time_us[-1] if self.time_us else -math.inf

    def track(self, low: int = 0) -> Track:
        """A copy of the readings from that index on."""
        xyz = np.frombuffer(self.xyz[3 * low :], np.float32).reshape(-1, 3)
        return Track(np.frombuffer(self.time_us[low:]), xyz.T)

    def merge(self, readings: Track, repairs: Repairs) -> None:
        """Add readings that are in order among themselves."""
        low = bisect_left(self.time_us, float(readings.time_us[0]))
        if low < len(self.time_us):
            readings = put_in_order(join([self.track(low), readings]), repairs)
            del self.time_us[low:], self.xyz[3 * low :]
        self.time_us.frombytes(readings.time_us.tobytes())
        self.xyz.frombytes(readings.xyz.T.tobytes())

    def forget_before(self, time_us: float) -> None:
        """One reading before that time stays, to interpolate from."""
        count = bisect_left(self.time_us, time_us) - 1
        if count > 0:
            del self.time_us[:count], self.xyz[: 3 * count]


Run = tuple[Buffer, int, int]
"""Readings with no gap, as their bounds in a buffer."""
