"""Readings at any rate to samples at the model's rate, without aliasing."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.signals.layout import Layout
from edge_mtmvis.signals.track import Track

MARGIN_SAMPLES = 10
"""How far the low-pass filter reaches on each side, in samples at the model's rate."""
_CUTOFF = 0.42
_MAX_FACTOR = 256
_BLOCK_SAMPLES = 32
_SMALL_MATRIX = 1 << 17


@lru_cache(maxsize=1024)
def oversampling_of(readings: int, samples: int) -> int:
    """How many times denser than a window's samples its readings are, rounded up.

    Up to a tenth denser counts as 1. Each window decides from its own readings, so a stream and a
    batch agree however the readings were chunked.
    """
    return min(max((10 * readings + 9 * samples - 1) // (10 * samples), 1), _MAX_FACTOR)


def oversampling(
    layout: Layout, time_us: NDArray[np.float64], start_us: NDArray[np.float64]
) -> NDArray[np.int64]:
    """`oversampling_of` for each window."""
    samples = layout.window_samples
    last_us = start_us + layout.span_us
    counts = time_us.searchsorted(last_us, "right") - time_us.searchsorted(start_us)
    return np.array([oversampling_of(count, samples) for count in counts.tolist()], np.int64)


def fine_grid(period_us: float, first: int, count: int, factor: int) -> NDArray[np.float64]:
    """The times that samples `first` to `first + count` are filtered from."""
    margin = MARGIN_SAMPLES if factor > 1 else 0
    steps = np.arange((first - margin) * factor, (first + count - 1 + margin) * factor + 1, dtype=np.float64)
    return steps * (period_us / factor)


@cache
def _kernel(factor: int) -> NDArray[np.float32]:
    """A Hamming-windowed sinc that stops everything above the model's Nyquist rate."""
    taps = np.arange(-MARGIN_SAMPLES * factor, MARGIN_SAMPLES * factor + 1)
    kernel = np.sinc(2 * _CUTOFF * taps / factor) * np.hamming(len(taps))
    return np.asarray(kernel / kernel.sum(), np.float32)


@lru_cache(maxsize=64)
def _filter_matrix(factor: int, samples: int) -> NDArray[np.float32]:
    kernel = _kernel(factor)
    matrix = np.zeros(((samples - 1) * factor + len(kernel), samples), np.float32)
    for sample in range(samples):
        matrix[sample * factor :, sample][: len(kernel)] = kernel
    return matrix


def low_pass(fine: NDArray[np.float32], factor: int) -> NDArray[np.float32]:
    """Values [..., N] on a `fine_grid` to samples. As matrix products, this beats a convolution."""
    if factor == 1:
        return fine
    *leading, size = fine.shape
    rows, samples = fine.reshape(-1, size), (size - 1) // factor + 1 - 2 * MARGIN_SAMPLES
    if samples * size <= _SMALL_MATRIX:
        return (rows @ _filter_matrix(factor, samples)).reshape(*leading, samples)
    matrix, blocks = _filter_matrix(factor, _BLOCK_SAMPLES), -(-samples // _BLOCK_SAMPLES)
    padded = np.zeros((len(rows), size + _BLOCK_SAMPLES * factor), np.float32)
    padded[:, :size] = rows
    strides = (padded.strides[0], _BLOCK_SAMPLES * factor * padded.itemsize, padded.itemsize)
    spans = np.ndarray((len(rows), blocks, len(matrix)), np.float32, padded, 0, strides)
    filtered = spans.reshape(-1, len(matrix)) @ matrix
    return np.ascontiguousarray(filtered.reshape(*leading, -1)[..., :samples])


def resample(
    track: Track, origin_us: float, period_us: float, first: int, count: int, factor: int
) -> NDArray[np.float32]:
    """Samples `first` to `first + count` of the grid that starts at `origin_us`, as [3, count].

    The track must have no gap. Beyond its ends, its first and last readings are held.
    """
    grid_us = fine_grid(period_us, first, count, factor)
    low = max(int(track.time_us.searchsorted(origin_us + grid_us[0])) - 1, 0)
    high = int(track.time_us.searchsorted(origin_us + grid_us[-1])) + 1
    time_us, fine = track.time_us[low:high] - origin_us, np.empty((3, len(grid_us)), np.float32)
    for axis in range(3):
        fine[axis] = np.interp(grid_us, time_us, track.xyz[axis, low:high])
    return low_pass(fine, factor)
