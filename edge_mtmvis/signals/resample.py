"""Readings at any rate to samples at the model's rate, without aliasing."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.track import Track

MARGIN_SAMPLES = 10
"""How far the low-pass filter reaches on each side, in samples at the model's rate."""
_CUTOFF = 0.42
_MAX_FACTOR = 256


def oversampling(
    layout: Layout, time_us: NDArray[np.float64], start_us: NDArray[np.float64]
) -> NDArray[np.int64]:
    """For each window, how many times denser than the model's rate its readings are, rounded up.

    Up to a tenth denser counts as 1. Each window decides from its own readings, so a stream and a
    batch agree however the readings were chunked.
    """
    samples = layout.window_samples
    last_us = start_us + (samples - 1) * layout.period_us
    count = time_us.searchsorted(last_us, "right") - time_us.searchsorted(start_us)
    factor: NDArray[np.int64] = (10 * count + 9 * samples - 1) // (10 * samples)
    return np.minimum(np.maximum(factor, 1), _MAX_FACTOR)


@cache
def _low_pass(factor: int) -> NDArray[np.float32]:
    """A Hamming-windowed sinc that stops everything above the model's Nyquist rate."""
    taps = np.arange(-MARGIN_SAMPLES * factor, MARGIN_SAMPLES * factor + 1)
    kernel = np.sinc(2 * _CUTOFF * taps / factor) * np.hamming(len(taps))
    return np.asarray(kernel / kernel.sum(), np.float32)


def resample(
    track: Track, origin_us: float, period_us: float, first: int, count: int, factor: int
) -> NDArray[np.float32]:
    """Samples `first` to `first + count` of the grid that starts at `origin_us`, as [3, count].

    The track must have no gap. Beyond its ends, its first and last readings are held.
    """
    margin = MARGIN_SAMPLES if factor > 1 else 0
    steps = np.arange((first - margin) * factor, (first + count - 1 + margin) * factor + 1)
    grid_us = steps * (period_us / factor)
    low = max(int(track.time_us.searchsorted(origin_us + grid_us[0])) - 1, 0)
    high = int(track.time_us.searchsorted(origin_us + grid_us[-1])) + 1
    time_us = track.time_us[low:high] - origin_us
    fine = np.empty((3, len(grid_us)), np.float32)
    for axis in range(3):
        fine[axis] = np.interp(grid_us, time_us, track.xyz[axis, low:high])
    if factor == 1:
        return fine
    kernel = _low_pass(factor)
    spans = sliding_window_view(fine, len(kernel), axis=1)[:, ::factor]
    filtered: NDArray[np.float32] = np.einsum("ank,k->an", spans, kernel)
    return filtered
