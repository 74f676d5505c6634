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
from edge_mtmvis.spec import PRESENT, WINDOWS

_WARM_UP = 50
Hop = tuple[NDArray[np.float64]]


@dataclass(frozen=True)
class Latency:
    p50_us: float
    p95_us: float
    p99_us: float


def time_calls(
    call: Callable[..., object], arguments: Iterable[tuple[object, ...]], runs: int, warm_up: int = _WARM_UP
) -> Latency:
    """Time `call` on each of `arguments`, after a warm-up. Making them is not timed."""
    elapsed_ns = []
    for item in islice(arguments, warm_up + runs):
        start = time.perf_counter_ns()
        call(*item)
        elapsed_ns.append(time.perf_counter_ns() - start)
    percentiles = np.percentile(elapsed_ns[warm_up:], [50, 95, 99]) / 1e3
    return Latency(*percentiles.round(1).tolist())


def time_engine(engine: Engine, layout: Layout, runs: int) -> Latency:
    """One window through the engine, with the copies in and out."""
    window = self_check_window(layout)
    present = np.ones(window.shape[:2], np.float32)
    return time_calls(engine.run_one, repeat(({WINDOWS: window, PRESENT: present},)), runs)


def _feed(recognizer: Recognizer) -> tuple[Callable[..., None], Iterator[Hop]]:
    """A call that pushes one hop of every stream's readings, at the model's rate, and its arguments."""
    layout, stream = recognizer.manifest.layout, recognizer.stream()
    readings = self_check_window(layout)[0, :, :, : layout.hop_samples].transpose(0, 2, 1).copy()

    def hops() -> Iterator[Hop]:
        for first in count(0, layout.hop_samples):
            yield (np.arange(first, first + layout.hop_samples) / layout.rate_hz,)

    def push(time_s: NDArray[np.float64]) -> None:
        for spec, xyz in zip(layout.streams, readings, strict=True):
            stream.push(spec.sensor, time_s, xyz, spec.view)

    return push, hops()


def time_stream(recognizer: Recognizer, runs: int) -> Latency:
    """From one hop of readings to a label, back to back."""
    return time_calls(*_feed(recognizer), runs)


def time_paced(recognizer: Recognizer, windows: int) -> tuple[Latency, float]:
    """The same when each hop takes its real time to arrive, and the CPU seconds of an hour of that.

    Between hops the caches go cold and the processor slows down. The CPU time is the whole process's,
    so it includes an engine's threads that spin while they wait.
    """
    push, hops = _feed(recognizer)
    hop_s = recognizer.manifest.layout.hop_us / 1e6
    time_calls(push, hops, runs=1)
    start_s, start_cpu_s = time.monotonic(), time.process_time()

    def arriving() -> Iterator[Hop]:
        for number, hop in enumerate(hops, 1):
            time.sleep(max(start_s + number * hop_s - time.monotonic(), 0))
            yield hop

    latency = time_calls(push, arriving(), windows, warm_up=0)
    return latency, round((time.process_time() - start_cpu_s) * 3600 / (windows * hop_s), 2)
