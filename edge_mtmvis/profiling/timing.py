"""Timing single calls, and the readings that a profile is fed."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, islice, repeat

import numpy as np
from numpy.typing import NDArray

from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.runtime.engines import Engine
from edge_mtmvis.runtime.recognizer import Recognizer
from edge_mtmvis.signals.layout import Layout

_WARM_UP = 50


@dataclass(frozen=True)
class Latency:
    p50_us: float
    p95_us: float
    p99_us: float


def time_calls(call: Callable[..., object], arguments: Iterable[tuple[object, ...]], runs: int) -> Latency:
    """Time `call` on each of `arguments`, after a warm-up. Making them is not timed."""
    elapsed_ns = []
    for item in islice(arguments, _WARM_UP + runs):
        start = time.perf_counter_ns()
        call(*item)
        elapsed_ns.append(time.perf_counter_ns() - start)
    percentiles = np.percentile(elapsed_ns[_WARM_UP:], [50, 95, 99]) / 1e3
    return Latency(*percentiles.round(1).tolist())


def time_engine(engine: Engine, layout: Layout, runs: int) -> Latency:
    """One window through the engine, with the copies in and out."""
    window = self_check_window(layout)
    present = np.ones(window.shape[:2], np.float32)
    return time_calls(engine.run_one, repeat((window, present)), runs)


def time_stream(recognizer: Recognizer, runs: int) -> Latency:
    """One hop of every stream's readings, at the model's rate, to a label."""
    layout, stream = recognizer.manifest.layout, recognizer.stream()
    readings = self_check_window(layout)[0, :, :, : layout.hop_samples].transpose(0, 2, 1).copy()

    def hops() -> Iterator[tuple[NDArray[np.float64]]]:
        for first in count(0, layout.hop_samples):
            yield (np.arange(first, first + layout.hop_samples) / layout.rate_hz,)

    def push(time_s: NDArray[np.float64]) -> None:
        for spec, xyz in zip(layout.streams, readings, strict=True):
            stream.push(spec.sensor, time_s, xyz, spec.view)

    return time_calls(push, hops(), runs)
