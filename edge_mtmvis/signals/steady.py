"""One window of several live streams at once, where nothing needs repair.

NumPy pays for each call, and most for one of a kind that it has not just made. So the streams are laid end
to end on one clock and share a few calls, and truth values are counted as bytes.
The result is that of `cut_windows`, which takes over wherever this declines.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, repeat
from operator import lt, sub
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.resample import MARGIN_SAMPLES, fine_grid, low_pass, oversampling_of
from edge_mtmvis.signals.track import all_valid

_APART_US = 2.0**36
"""Between one stream's clock and the next one's: 19 hours, which float64 holds to a nanosecond."""
_MILLION, _ZERO = np.array(1e6), np.array(0.0)


class _Group(NamedTuple):
    """Streams with one factor. `grid_us` [streams, N] is interpolated into the three `axes` of `fine`.

    A `factor` of 0 says that `fine` is part of the window itself.
    """

    factor: int
    streams: slice | NDArray[np.intp]
    grid_us: NDArray[np.float64]
    fine: NDArray[np.float32]
    axes: list[NDArray[np.float32]]


class SteadyCutter:
    """Call `survey`, and then `cut` if every stream with a factor over 1 has the readings after the window.

    `signal` [1, streams, 3, samples] is the latest window.
    """

    def __init__(self, layout: Layout, streams: Sequence[int]) -> None:
        self._count, self._samples = len(streams), layout.window_samples
        self._hop, self._hop_us, self._period_us = layout.hop_samples, layout.hop_us, layout.period_us
        self._shifts = _APART_US * np.arange(len(streams))
        gaps = np.array([layout.streams[index].max_gap_s * 1e6 for index in streams])
        self._gap_us, self._gaps_us = np.array(gaps[0]), None if (gaps == gaps[0]).all() else gaps
        margin, span = MARGIN_SAMPLES * layout.period_us, (layout.window_samples - 1) * layout.period_us
        marks = np.array([-margin + 1e-3, 0, span + 1e-3, layout.hop_us - margin])
        self._marks = marks[:, None] + self._shifts
        self.signal = np.zeros((1, len(streams), 3, self._samples), np.float32)
        flat = self.signal.ravel().data
        self._older, self._newer = flat[: -self._hop], flat[self._hop :]
        self._groups = lru_cache(maxsize=16)(self._make_groups)

    def _make_groups(self, factors: tuple[int, ...], count: int) -> list[_Group]:
        """How to make the last `count` samples."""
        groups = []
        for factor in set(factors):
            streams = slice(None) if len(set(factors)) == 1 else np.flatnonzero(np.equal(factors, factor))
            grid_us = self._shifts[streams, None] + fine_grid(
                self._period_us, self._samples - count, count, factor
            )
            fine = np.empty((len(grid_us), 3, grid_us.shape[1]), np.float32)
            if max(factors) == 1:
                factor, fine = 0, self.signal[0, :, :, -count:]
            groups.append(_Group(factor, streams, grid_us, fine, list(fine.swapaxes(0, 1))))
        return groups

    def survey(
        self,
        time_s: NDArray[np.float64],
        values: NDArray[np.float32],
        lengths: list[int],
        origin_us: float,
        number: int,
        follows: bool,
    ) -> tuple[int, ...] | None:
        """Each stream's `oversampling_of` for a window, or None if the readings need care.

        `time_s` [N] and `values` [3N] hold each stream in turn, to the window's end or more. `follows` says
        that the last `cut` was of the window before, and that readings have only been added since.
        """
        whole_us, fraction_us = divmod(number * self._hop_us, 1)  # A Unix time has no room for the fraction.
        time_us = np.rint(time_s * _MILLION)
        time_us += (self._shifts - (origin_us + whole_us)).repeat(lengths)
        if fraction_us:
            time_us -= fraction_us
        steps = time_us[1:] - time_us[:-1]
        longest = self._gap_us if self._gaps_us is None else self._gaps_us.repeat(lengths)[1:]
        if 0 in (steps > _ZERO).tobytes() or (steps > longest).tobytes().count(1) != self._count - 1:
            return None
        if not all_valid(values):
            return None
        early, first, stop, kept = time_us.searchsorted(self._marks).tolist()
        bounds = [0, *accumulate(lengths)]
        if not (follows or (all(map(lt, bounds, early)) and all(map(lt, early, bounds[1:])))):
            return None
        self._surveyed = time_us, values, kept, bounds
        return tuple(map(oversampling_of, map(sub, stop, first), repeat(self._samples)))

    def cut(self, factors: tuple[int, ...], follows: bool) -> Iterator[int]:
        """Put the surveyed window in `signal`. If it `follows` one with the same factors, they share samples.

        Returns how many readings of each stream lie before the next window's reach.
        """
        time_us, values, kept, bounds = self._surveyed
        count = self._samples
        if follows and self._hop < count:
            self._older[:], count = self._newer, self._hop
        for factor, streams, grid_us, fine, axes in self._groups(factors, count):
            for axis, out in enumerate(axes):
                out[...] = np.interp(grid_us, time_us, values[axis::3])
            if factor:
                self.signal[0, streams, :, -count:] = low_pass(fine, factor)
        return map(sub, kept, bounds)
