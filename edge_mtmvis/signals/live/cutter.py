"""Making live windows, from all of their streams at once."""

from array import array
from bisect import bisect_left
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.live.buffer import Run
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, fine_grid, low_pass
from edge_mtmvis.signals.windows import overlapping

Plan = dict[int, dict[int, Run]]
"""How to make a window: for each oversampling factor, the run of each stream's place that has it."""

_APART_US = 2.0**36
"""NumPy pays for each call, so the streams are laid end to end on one clock, and share a few calls.
This is from one to the next: 19 hours, which float64 holds to a nanosecond."""
_SPARE_US = 5e6
"""Carrying this much more than is needed costs less than cutting it off."""


@lru_cache(maxsize=64)
def _grid(
    period_us: float, samples: int, factor: int, streams: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where each stream starts on the shared clock, and the times [streams, N] to interpolate at."""
    shifts_us = _APART_US * np.arange(streams, dtype=np.float64)
    return shifts_us, shifts_us[:, None] + fine_grid(period_us, 0, samples, factor)


def _within(run: Run, from_us: float, to_us: float) -> tuple["array[float]", "array[float]"]:
    """The times and values that span a stretch. Beyond a run's ends, its first and last values are held."""
    buffer, low, high = run
    time_us = buffer.time_us
    if (
        high - low == len(time_us)
        and from_us - _SPARE_US < time_us[0] <= from_us
        and to_us <= time_us[-1] < to_us + _SPARE_US
    ):
        return time_us, buffer.xyz
    first = bisect_left(buffer.time_us, from_us, low + 1, high) - 1
    stop = bisect_left(buffer.time_us, to_us, first, high - 1) + 1
    time_us, xyz = buffer.time_us[first:stop], buffer.xyz[3 * first : 3 * stop]
    if time_us[0] > from_us:
        time_us.insert(0, from_us)
        xyz = xyz[:3] + xyz
    if time_us[-1] < to_us:
        time_us.append(to_us)
        xyz += xyz[-3:]
    return time_us, xyz


def _resample(
    layout: Layout, runs: Collection[Run], origin_us: float, first: int, samples: int, factor: int
) -> NDArray[np.float32]:
    """`resample` for each run: that many samples from number `first`, as [runs, 3, samples]."""
    period_us = layout.period_us
    whole_us, fraction_us = divmod(first * period_us, 1)  # A Unix time has no room for the fraction.
    start_us = origin_us + whole_us
    margin_us = MARGIN_SAMPLES * period_us if factor > 1 else 0
    from_us, to_us = start_us - margin_us, start_us + fraction_us + (samples - 1) * period_us + margin_us
    times, values = zip(*[_within(run, from_us, to_us) for run in runs], strict=True)

    shifts_us, grid_us = _grid(period_us, samples, factor, len(runs))
    time_us = np.frombuffer(b"".join(times)) + (shifts_us - start_us).repeat(list(map(len, times)))
    if fraction_us:
        time_us -= fraction_us
    xyz = np.frombuffer(b"".join(values), np.float32)
    fine = np.empty((len(runs), 3, grid_us.shape[1]), np.float32)
    for axis in range(3):
        fine[:, axis] = np.interp(grid_us, time_us, xyz[axis::3])
    return low_pass(fine, factor)


class Cut(NamedTuple):
    """Consecutive windows from number `first`, as `signal` [N, streams, 3, samples].

    `present` [1, streams] has ones and zeros, and holds for all of them.
    """

    origin_us: float
    first: int
    signal: NDArray[np.float32]
    present: NDArray[np.float32]


class Cutter:
    """Windows overlap, so the samples that one shares with the last are not made again."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._all_present = np.ones((1, len(layout.streams)), np.float32)
        self._signal = np.empty((0, 3, 0), np.float32)
        self.forget()

    def forget(self) -> None:
        """The readings that the last window was made from have changed, or may."""
        self._following: tuple[int, list[tuple[int, ...]]] | None = None

    def cut(self, plan: Plan, origin_us: float, first: int, count: int) -> Cut:
        """That many windows from number `first`, which all have this plan."""
        layout, hop = self._layout, self._layout.hop_samples
        groups = [(factor, *runs) for factor, runs in plan.items()]
        shared = layout.window_samples - hop if self._following == (first, groups) else 0
        new = (count - 1) * hop + layout.window_samples - shared
        parts = [
            _resample(layout, runs.values(), origin_us, first * hop + shared, new, factor)
            for factor, runs in plan.items()
        ]
        signal, present = parts[0], self._all_present
        if len(signal) < len(layout.streams):
            signal, present = np.zeros((len(layout.streams), 3, new), np.float32), np.zeros_like(present)
            places = np.array([place for runs in plan.values() for place in runs])
            signal[places], present[0, places] = np.concatenate(parts), 1
        if shared:
            signal = np.concatenate([self._signal[:, :, -shared:], signal], axis=2)
        self._signal, self._following = signal, (first + count, groups)
        return Cut(
            origin_us, first, signal[None] if count == 1 else overlapping(layout, signal).copy(), present
        )
