"""One window of several live streams at once, where nothing needs repair.

NumPy pays for each call, so the streams are laid end to end on one clock and share every call.
The result is that of `cut_windows`, which takes over wherever this declines.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, fine_grid, interpolate, low_pass, oversampling_of
from edge_mtmvis.signals.track import MAX_READING

_APART_US = 2.0**36
"""Between one stream's clock and the next one's: 19 hours, which float64 holds to a nanosecond."""


class Cut(NamedTuple):
    """`signal` [streams, 3, samples] is right unless a `filtered` stream lacks the readings after it.

    `needed` are the rows of each stream that the next window may use.
    """

    signal: NDArray[np.float32]
    filtered: tuple[bool, ...]
    needed: list[slice]


class SteadyCutter:
    def __init__(self, layout: Layout, streams: Sequence[int]) -> None:
        self._layout, self._count = layout, len(streams)
        self._shifts = _APART_US * np.arange(len(streams))
        gaps = np.array([layout.streams[index].max_gap_s * 1e6 for index in streams])
        self._gap_us, self._gaps_us = gaps[0], None if (gaps == gaps[0]).all() else gaps
        margin, span = MARGIN_SAMPLES * layout.period_us, (layout.window_samples - 1) * layout.period_us
        marks = np.array([-margin + 1e-3, 0, span + 1e-3, layout.hop_us - margin])
        self._marks = marks[:, None] + self._shifts
        self._plan = lru_cache(maxsize=16)(self._make_plan)

    def _make_plan(
        self, factors: tuple[int, ...]
    ) -> tuple[NDArray[np.float64], list[slice], tuple[bool, ...]]:
        layout = self._layout
        grids = [fine_grid(layout.period_us, 0, layout.window_samples, factor) for factor in factors]
        ends = list(accumulate(map(len, grids)))
        joined = np.concatenate([grid + shift for grid, shift in zip(grids, self._shifts, strict=True)])
        return joined, list(map(slice, [0, *ends], ends)), tuple(factor > 1 for factor in factors)

    def cut(
        self,
        time_s: NDArray[np.float64],
        xyz: NDArray[np.float32],
        lengths: list[int],
        origin_us: float,
        number: int,
    ) -> Cut | None:
        """`time_s` [N] and `xyz` [N, 3] hold each stream in turn, to the window's end or more."""
        layout, samples = self._layout, self._layout.window_samples
        time_us = np.rint(time_s * 1e6)
        time_us -= origin_us
        time_us += (self._shifts - number * layout.hop_us).repeat(lengths)
        steps = time_us[1:] - time_us[:-1]
        longest = self._gap_us if self._gaps_us is None else self._gaps_us.repeat(lengths)[1:]
        if np.count_nonzero(steps > 0) < len(steps) or np.count_nonzero(steps > longest) != self._count - 1:
            return None
        if not (np.vdot(xyz, xyz) < MAX_READING**2 or np.abs(xyz).max() < MAX_READING):
            return None
        early, first, stop, kept = time_us.searchsorted(self._marks).tolist()
        factors, needed, low = [], [], 0
        for stream, high in enumerate(accumulate(lengths)):
            if not low < early[stream] < high:
                return None
            count = stop[stream] - first[stream]
            factors.append(oversampling_of(count, samples))
            needed.append(slice(kept[stream] - 1, high))
            low = high
        grid_us, parts, filtered = self._plan(tuple(factors))
        fine = interpolate(grid_us, time_us, xyz.T)
        if True in filtered:
            signal = np.array([low_pass(fine[:, part], m) for part, m in zip(parts, factors, strict=True)])
            return Cut(signal, filtered, needed)
        return Cut(fine.reshape(3, -1, samples).swapaxes(0, 1), filtered, needed)
