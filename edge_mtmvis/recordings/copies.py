"""Recordings that hold the same readings, although they were saved again, moved in time or cut.

The peaks of a signal stay where they are under all of these. So the distances between a few peaks in a
row are a fingerprint of that place, and places that share one are then compared reading by reading.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.recordings.recording import Identity, Recording
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.layout import StreamKey
from edge_mtmvis.signals.track import Track

_PEAK_REACH = 8
"""A peak is the greatest reading within this many on either side. It is a power of two."""
_PEAKS_IN_A_PRINT = 7
_COMMON_PRINT = 16
"""A print that is found more often than this comes from a steady rhythm, and tells nothing."""
_FEWEST_PRINTS = 2
_LEAST_CORRELATION = 0.98
"""Of the steps from reading to reading. Two takes of one motion differ in those, at least by noise."""
_COMPARED_READINGS = 2000


@dataclass(frozen=True)
class Copy:
    """Two recordings that share at least `seconds` of readings."""

    first: Identity
    second: Identity
    seconds: float

    def __str__(self) -> str:
        first, second = (f"{name!r} of {who} in {source}" for who, name, source in (self.first, self.second))
        return f"{first} and {second} hold the same readings for {self.seconds:.0f} s or more"


class _Signal(NamedTuple):
    """One stream of the recording at `owner`. `read` gives its readings between two positions."""

    owner: int
    size: int
    read: Callable[[int, int], Track]


def _one_for_each_view(keys: Iterable[StreamKey]) -> list[StreamKey]:
    first: dict[str, StreamKey] = {}
    for key in sorted(keys):  # So `acc`, where there is one.
        first.setdefault(key[0], key)
    return list(first.values())


def _signals(owner: int, recording: Recording | Stored) -> Iterator[_Signal]:
    if isinstance(recording, Stored):
        for key in _one_for_each_view(recording.streams):
            yield _Signal(owner, len(recording.streams[key]), recording.streams[key].section)
        return
    for key in _one_for_each_view(recording.tracks):
        yield _in_memory(owner, recording.tracks[key])


def _in_memory(owner: int, track: Track) -> _Signal:
    return _Signal(owner, len(track.time_us), lambda low, high: track.take(slice(low, high)))


def _peaks(values: NDArray[np.float32]) -> NDArray[np.intp]:
    greatest, span = values, 1
    while span < _PEAK_REACH:  # Each round doubles the span that `greatest` covers.
        greatest, span = np.maximum(greatest[:-span], greatest[span:]), 2 * span
    middle, before, after = values[span:-span], greatest[: -span - 1], greatest[span + 1 :]
    return np.flatnonzero((middle > before) & (middle >= after)) + span


def _prints(signal: _Signal, piece: int = 1 << 19) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """Each fingerprint, and the position of its first peak."""
    # Slow motion has few peaks of its own, but the steps between its readings have many.
    pieces = ((low, np.diff(signal.read(low, low + piece).xyz)) for low in range(0, signal.size, piece))
    peaks = np.concatenate([low + _peaks(np.einsum("an,an->n", steps, steps)) for low, steps in pieces])
    distances = np.minimum(np.diff(peaks), 255)
    count = max(len(peaks) - _PEAKS_IN_A_PRINT + 1, 0)
    prints = np.zeros(count, np.int64)
    for place in range(_PEAKS_IN_A_PRINT - 1):
        prints = prints << 8 | distances[place : place + count]
    return prints, peaks[:count]


def _matches(signals: Sequence[_Signal]) -> dict[tuple[int, int, int], list[int]]:
    """For two signals and the shift between them, the places in the first whose print the second has."""
    found = [_prints(signal) for signal in signals]
    prints, places = (np.concatenate(column) for column in zip(*found, strict=True))
    signal_of = np.repeat(np.arange(len(signals)), [len(own) for own, _ in found])
    order = np.argsort(prints, kind="stable")
    _, starts, counts = np.unique(prints[order], return_index=True, return_counts=True)
    shared = (counts > 1) & (counts <= _COMMON_PRINT)
    matches = defaultdict(list)
    for start, count in zip(starts[shared].tolist(), counts[shared].tolist(), strict=True):
        rows = order[start : start + count]
        alike = zip(signal_of[rows].tolist(), places[rows].tolist(), strict=True)
        for (one, place), (other, other_place) in combinations(alike, 2):
            if signals[one].owner != signals[other].owner:
                matches[one, other, other_place - place].append(place)
    return matches


def _agree(one: _Signal, other: _Signal, place: int, shift: int, count: int) -> bool:
    ours = np.diff(one.read(place, place + count).xyz).ravel().astype(float)
    theirs = np.diff(other.read(place + shift, place + shift + count).xyz).ravel().astype(float)
    return bool(abs(ours @ theirs) > _LEAST_CORRELATION * np.linalg.norm(ours) * np.linalg.norm(theirs))


def find_copies(recordings: Sequence[Recording | Stored]) -> list[Copy]:
    """Each pair of recordings that share some 200 readings or more. A copy at another rate is not found."""
    signals = [signal for owner, recording in enumerate(recordings) for signal in _signals(owner, recording)]
    if len(recordings) < 2:
        return []
    shared_us: Counter[tuple[int, int]] = Counter()
    for (first, second, shift), places in _matches(signals).items():
        one, other = signals[first], signals[second]
        # A print reaches at least this far beyond its first peak.
        low, high = min(places), max(places) + _PEAK_REACH * (_PEAKS_IN_A_PRINT - 1)
        if len(places) >= _FEWEST_PRINTS and _agree(
            one, other, low, shift, min(high - low, _COMPARED_READINGS)
        ):
            span_us = one.read(high, high + 1).time_us[0] - one.read(low, low + 1).time_us[0]
            shared_us[one.owner, other.owner] = max(shared_us[one.owner, other.owner], int(span_us))
    return [
        Copy(recordings[first].identity, recordings[second].identity, span_us / 1e6)
        for (first, second), span_us in sorted(shared_us.items())
    ]
