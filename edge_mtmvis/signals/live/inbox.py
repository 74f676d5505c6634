"""Chunks of readings that have not been looked into yet.

NumPy pays for each call, and a chunk is small, so all streams' chunks are checked together, once a window.
"""

from array import array
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.track import Track

_MILLION, _ZERO = np.array(1e6), np.array(0.0)  # NumPy takes an array sooner than a float.


class Inbox:
    """One stream's readings as they came: seconds, and three values for each.

    They are plain if they are in order, no step is over `gap_us`, and every value is under `plain_below`.
    """

    def __init__(self, gap_us: float) -> None:
        self.time_s = array("d")
        self.xyz = array("f")
        self.gap_us, self.plain_below = gap_us, 0.0


def as_track(time_s: NDArray[np.float64], xyz: NDArray[np.float32]) -> Track:
    return Track(np.rint(time_s * _MILLION), xyz.reshape(-1, 3).T)


def plain_times(inboxes: Sequence[Inbox]) -> Iterator[bytes | None]:
    """For each inbox, its times in whole microseconds, or None if its readings are not plain."""
    time_us = np.rint(np.frombuffer(b"".join([inbox.time_s for inbox in inboxes])) * _MILLION)
    steps_us = time_us[1:] - time_us[:-1]
    sizes = np.abs(np.frombuffer(b"".join([inbox.xyz for inbox in inboxes]), np.float32))
    largest = sizes.item(sizes.argmax())  # It takes a third of the time of `max`, and also finds a NaN.
    # As bytes, truth values can be searched with no further call to NumPy.
    forward = (steps_us > _ZERO).tobytes()
    short = (steps_us <= min([inbox.gap_us for inbox in inboxes])).tobytes()
    raw_us, high = time_us.tobytes(), 0
    for inbox in inboxes:
        low, high = high, high + len(inbox.time_s)
        in_order = forward.find(False, low, high - 1) < 0
        no_gap = short.find(False, low, high - 1) < 0 or steps_us[low : high - 1].max() <= inbox.gap_us
        usual = largest < inbox.plain_below or sizes[3 * low : 3 * high].max() < inbox.plain_below
        yield raw_us[8 * low : 8 * high] if in_order and no_gap and usual else None
