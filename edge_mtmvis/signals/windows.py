"""Cutting tracks into windows. Training and `predict` cut here; `live` does it as readings come."""

import math
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.resample import oversampling, resample
from edge_mtmvis.signals.track import Track

UNLABELLED = -1
_BLOCK_VALUES = 1 << 19


class Windows(NamedTuple):
    """`signal` [N, streams, 3, samples] is zero wherever `present` [N, streams] is false.

    Window `number` starts that many hops after the origin.
    """

    number: NDArray[np.int64]
    signal: NDArray[np.float32]
    present: NDArray[np.bool_]


class _Run(NamedTuple):
    """A stretch of one stream with no gap, and the windows that lie within it."""

    first: int
    stop: int
    stream: int
    track: Track


def _runs(
    layout: Layout, stream: int, track: Track, origin_us: float, first: int, stop: int
) -> Iterator[_Run]:
    time_us = track.time_us
    if not len(time_us):
        return
    gaps = (time_us[1:] - time_us[:-1] > layout.streams[stream].max_gap_s * 1e6).nonzero()[0]
    period, hop = layout.period_us, layout.hop_us
    for low, high in pairwise([0, *(gaps + 1).tolist(), len(time_us)]):
        # Sensors do not tick together, so a run may miss either end of a window by one period.
        earliest = float(time_us[low]) - origin_us - period
        latest = float(time_us[high - 1]) - origin_us - (layout.window_samples - 2) * period
        begin, end = max(math.ceil(earliest / hop), first), min(math.floor(latest / hop) + 1, stop)
        if begin < end:
            yield _Run(begin, end, stream, track.take(slice(low, high)))


def overlapping(layout: Layout, signal: NDArray[np.float32]) -> NDArray[np.float32]:
    """Contiguous samples [..., N] as windows [count, ..., samples] a hop apart, without a copy."""
    count = (signal.shape[-1] - layout.window_samples) // layout.hop_samples + 1
    shape = (count, *signal.shape[:-1], layout.window_samples)
    return np.ndarray(shape, np.float32, signal, 0, (layout.hop_samples * signal.itemsize, *signal.strides))


def _fill(layout: Layout, track: Track, origin_us: float, first: int, out: NDArray[np.float32]) -> None:
    """Write consecutive windows of one stream into `out` [N, 3, samples]."""
    hop, samples = layout.hop_samples, layout.window_samples
    start_us = origin_us + np.arange(first, first + len(out)) * layout.hop_us
    factors = oversampling(layout, track.time_us, start_us)
    changes = (factors[1:] != factors[:-1]).nonzero()[0] + 1 if len(out) > 1 else ()
    for low, high in pairwise([0, *changes, len(out)]):
        count = (high - low - 1) * hop + samples
        signal = resample(track, origin_us, layout.period_us, (first + low) * hop, count, int(factors[low]))
        out[low:high] = overlapping(layout, signal)


def cut_windows(
    layout: Layout,
    tracks: Mapping[int, Track],
    origin_us: float,
    first: int = 0,
    stop: int = sys.maxsize,
) -> Iterator[Windows]:
    """Yield, in blocks of bounded size, each window that at least one stream covers without a gap.

    `tracks` maps a stream's place in the layout to its readings, which must be in order.
    """
    runs = (run for s, t in tracks.items() for run in _runs(layout, s, t, origin_us, first, stop))
    waiting = deque(sorted(runs, key=lambda run: run.first))
    shape = (len(layout.streams), 3, layout.window_samples)
    block = max(_BLOCK_VALUES // math.prod(shape), 1)
    active: list[_Run] = []
    low = first
    while waiting or active:
        if not active:
            low = waiting[0].first
        while waiting and waiting[0].first < low + block:
            active.append(waiting.popleft())
        high = min(low + block, max(run.stop for run in active))
        signal = np.zeros((high - low, *shape), np.float32)
        present = np.zeros(signal.shape[:2], bool)
        for run in active:
            begin = max(run.first, low)
            rows = slice(begin - low, min(run.stop, high) - low)
            _fill(layout, run.track, origin_us, begin, signal[rows, run.stream])
            present[rows, run.stream] = True
        windows = Windows(np.arange(low, high), signal, present)
        if high - low > 1 and not (covered := present.any(axis=1)).all():
            windows = Windows(windows.number[covered], signal[covered], present[covered])
        yield windows
        active = [run for run in active if run.stop > high]
        low = high


def label_windows(
    layout: Layout, tracks: Mapping[int, Track], origin_us: float, index: NDArray[np.int64]
) -> NDArray[np.int32]:
    """The label code of each window, or `UNLABELLED` unless one label covers all of it.

    A stream with no labelled reading in the window leaves the choice to the others.
    """
    start_us = origin_us + index * layout.hop_us
    last_us = start_us + layout.span_us
    label = np.full(len(index), UNLABELLED, np.int32)
    mixed = np.zeros(len(index), bool)
    for track in tracks.values():
        if track.label is None:
            continue
        low = track.time_us.searchsorted(start_us)
        high = track.time_us.searchsorted(last_us, "right") - 1
        inside = low <= high
        changes = (track.label[1:] != track.label[:-1]).nonzero()[0]
        mixed |= inside & (changes.searchsorted(low) != changes.searchsorted(high))
        vote = np.where(inside, track.label[high], UNLABELLED)
        mixed |= (vote != UNLABELLED) & (label != UNLABELLED) & (vote != label)
        label = np.maximum(label, vote)
    label[mixed] = UNLABELLED
    return label


def too_short(source: str, window_s: float) -> str:
    return (
        f"{source} has no stretch of {window_s:g} s without a gap, which one window needs. "
        "Check that the time column is in the unit that its name gives."
    )
