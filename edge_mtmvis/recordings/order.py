"""From the order of a file to the order of time, without ever mixing two recordings.

A stream is cut into runs wherever its clock steps back. A run that only came late is sorted into its
place. Any other begins a new recording.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.cells import UNIX_TIME_US
from edge_mtmvis.recordings.job import Job
from edge_mtmvis.recordings.spooled import SpooledStream
from edge_mtmvis.recordings.stored import Stored
from edge_mtmvis.signals.track import Track, join, put_in_order

_SHUFFLED_SHARE = 0.2
"""Rows are in no order if the clock goes each way this often."""
COARSE_SHARE = 0.3
"""A clock is coarse if this many readings have the time of the one before, but other values."""
_COARSEST_US = 2e6
_FEWEST_TICKS = 4
_NEAR_US = 5e5
"""The longest silence that is not a gap."""
_SLIVER_READINGS, _MANY_SLIVERS, _MANY_LATE_RUNS = 25, 20, 200
_COMPARED_READINGS = 3000
_SAME_MOTION = 0.6
"""The squared difference of two signals, over their variance. It is 2 if they are unrelated, and up to 0.5
in the public cooking set, where one wrist was sampled twice."""


class _Meeting(IntEnum):
    """How a run meets the readings before it. The last two cover the same time as those."""

    APART = 0
    ADJOINING = 1
    ALIKE = 2
    DIFFERENT = 3


class _Sorted(NamedTuple):
    """A stream for each recording. `steps_us` has the clock before and after each step between them.

    It `differs` if two of them hold different motion for the same time.
    """

    streams: list[SpooledStream]
    steps_us: list[tuple[float, float]]
    differs: bool = False


def _spread(track: Track) -> Track:
    """Space out the readings that share each tick of a coarse clock, in the order of the file."""
    track = track.take(np.argsort(track.time_us, kind="stable"))
    ticks, firsts, counts = np.unique(track.time_us, return_index=True, return_counts=True)
    if len(ticks) < _FEWEST_TICKS or (tick_us := float(np.median(np.diff(ticks)))) > _COARSEST_US:
        return track
    # The first and the last tick, and one before a gap, may be only partly filled.
    at_usual_rate = np.minimum(counts / np.median(counts[1:-1]), 1) * tick_us
    spans = np.diff(ticks, append=np.inf)
    spans = np.where(spans > max(2.5 * tick_us, _NEAR_US / 2), at_usual_rate, spans)
    ticks[0], spans[0] = ticks[0] + max(spans[0] - at_usual_rate[0], 0), min(spans[0], at_usual_rate[0])
    within = np.arange(len(track.time_us)) - firsts.repeat(counts)
    return track._replace(time_us=np.rint(ticks.repeat(counts) + within * (spans / counts).repeat(counts)))


def _reversed(stream: SpooledStream) -> SpooledStream:
    turned = stream.emptied()
    for piece in stream.pieces(backwards=True):
        turned.add(piece.take(slice(None, None, -1)))
    turned.repairs.out_of_order = stream.falls
    return turned


def _steps_back(stream: SpooledStream) -> list[int]:
    """Where runs begin. The two readings from there on are earlier than the two before."""
    found: list[int] = []
    before, start = np.empty(0), 0
    for piece in stream.pieces():
        times = np.append(before, piece.time_us)
        steps = np.maximum(times[2:-1], times[3:]) < np.minimum(times[:-3], times[1:-2])
        found += (start - len(before) + 2 + np.flatnonzero(steps)).tolist()
        before, start = times[-3:], start + len(piece.time_us)
    return found


def _likeness(one: Track, other: Track) -> _Meeting:
    """For readings that cover the same time."""
    one = one.take((other.time_us[0] <= one.time_us) & (one.time_us <= other.time_us[-1]))
    difference = one.xyz - [np.interp(one.time_us, other.time_us, axis) for axis in other.xyz]
    if not difference.any():  # The same rows again.
        return _Meeting.ADJOINING
    alike = np.square(difference).mean() <= _SAME_MOTION * one.xyz.var(axis=1).mean()
    return _Meeting.ALIKE if alike else _Meeting.DIFFERENT


def _meeting(earlier: SpooledStream, run: Track) -> _Meeting:
    around = earlier.around(run.time_us.min() - _NEAR_US, run.time_us.max() + _NEAR_US)
    both = join([around, run])
    order = np.argsort(both.time_us, kind="stable")
    merged, from_run = both.take(order), order >= len(around.time_us)
    turns = np.flatnonzero(np.diff(from_run))
    # In the order of time, a late run takes turns with the earlier readings at most three times.
    if (np.diff(merged.time_us[turns]) < _NEAR_US).sum() >= 3:
        return _likeness(merged.take(from_run), merged.take(~from_run))
    return _Meeting.ADJOINING if (np.diff(merged.time_us)[turns] <= _NEAR_US).any() else _Meeting.APART


def _pieces(stream: SpooledStream, low: int, high: int, coarse: bool) -> Iterator[Track]:
    return (_spread(piece) if coarse else piece for piece in stream.sections(low, high))


def _as_one(stream: SpooledStream, doubtful: bool) -> _Sorted:
    if stream.in_order:
        return _Sorted([stream], [])
    whole = stream.emptied()
    for piece in stream.pieces():
        whole.add(put_in_order(piece, whole.repairs))
    whole.doubtful = doubtful
    return _Sorted([whole], [])


def _in_runs(stream: SpooledStream) -> _Sorted:
    if min(stream.falls, stream.rises) > _SHUFFLED_SHARE * len(stream):
        return _as_one(stream, doubtful=True)
    coarse = stream.ties > COARSE_SHARE * len(stream)
    bounds = [0, *(_steps_back(stream) if stream.falls else ()), len(stream)]
    if len(bounds) > _MANY_SLIVERS and np.median(np.diff(bounds)) < _SLIVER_READINGS:
        return _as_one(stream, doubtful=True)
    streams, steps_us, differs, late_runs = [stream.emptied()], [], False, 0
    for low, high in pairwise(bounds):
        if low:
            ends = {(low, min(low + _COMPARED_READINGS, high)), (max(high - _COMPARED_READINGS, low), high)}
            tracks = [track for end in ends for track in _pieces(stream, *end, coarse)]
            meeting = max(_meeting(streams[-1], track) for track in tracks)
            if meeting != _Meeting.ADJOINING:
                before_us, after_us = stream.section(low - 1, low + 1).time_us.tolist()
                streams.append(stream.emptied())
                steps_us.append((before_us, after_us))
                differs, late_runs = differs or meeting == _Meeting.DIFFERENT, 0
            elif (late_runs := late_runs + 1) > _MANY_LATE_RUNS:
                return _as_one(stream, doubtful=True)
        for piece in _pieces(stream, low, high, coarse):
            streams[-1].add(put_in_order(piece, streams[-1].repairs))
        streams[-1].doubtful = coarse
    return _Sorted(streams, steps_us, differs)


def _sort(stream: SpooledStream) -> _Sorted:
    if stream.in_order:
        return _Sorted([stream], [])
    newest_first = stream.falls > stream.rises
    forwards = _reversed(stream) if newest_first else stream
    result = _in_runs(forwards)
    result.streams[0].repairs.out_of_order += forwards.repairs.out_of_order
    return result


def _shown(time_us: float) -> str:
    if UNIX_TIME_US[0] < time_us < UNIX_TIME_US[1]:
        return f"{datetime.fromtimestamp(time_us / 1e6, UTC):%Y-%m-%d %H:%M:%S}"
    return f"{time_us / 1e6:.2f} s"


def in_order(stored: Stored, job: Job) -> list[Stored]:
    """The recordings that this one turns out to be, with their streams settled."""
    results = {key: _sort(stream) for key, stream in stored.streams.items()}
    if len({len(result.streams) for result in results.values()}) > 1:
        # Another stream shows that the clock ran on, so these are late readings or several devices.
        if any(result.differs for result in results.values()):
            key = max(results, key=lambda key: len(results[key].streams))
            raise InputError(
                f"{stored.where}: the clock of {'/'.join(filter(None, key))} steps back "
                f"{len(results[key].steps_us)} times, and that of another stream does not. If the file holds "
                "several recordings, people or devices, add a recording, subject or view column."
            )
        results = {key: _as_one(stream, doubtful=False) for key, stream in stored.streams.items()}
    for key, result in results.items():
        result.streams[0].repairs.invalid = stored.streams[key].repairs.invalid
        for stream in result.streams:
            stream.settle()
    if any(stream.ties > COARSE_SHARE * len(stream) for stream in stored.streams.values()):
        job.note_once(f"{stored.where}: readings that share a time were spread evenly after it.", "coarse")
    if steps_us := next(iter(results.values())).steps_us:
        before_us, after_us = steps_us[0]
        job.note_few(
            f"{stored.where}: the clock steps back by {(before_us - after_us) / 1e6:,.2f} s at "
            f"{_shown(before_us)}, so it was split into {len(steps_us) + 1} recordings.",
            "step",
        )
    return stored.split({key: result.streams for key, result in results.items()})
