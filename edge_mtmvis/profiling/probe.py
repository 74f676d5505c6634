"""Measures one bundle on one engine. It runs as a new process, so load time and memory are real."""

import json
import mmap
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from edge_mtmvis.choices import Format
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling.timing import Latency, time_engine, time_paced, time_stream
from edge_mtmvis.runtime.engines import engine_version
from edge_mtmvis.runtime.recognizer import Recognizer


@dataclass(frozen=True)
class Measurement:
    """`load_ms` includes importing the engine. `memory_mb` is the whole process, while streaming.

    `engine_alone` and `readings_to_label` are timed back to back. `paced` is readings to label when
    each hop arrives at the real pace, and `cpu_s_per_hour` is the process's CPU time during that run,
    scaled to an hour of sensing. Both are None if there were no paced windows.
    """

    bundle: str
    engine: Format
    engine_version: str
    precision: str
    threads: int
    size_bytes: int
    load_ms: float
    memory_mb: float
    engine_alone: Latency
    readings_to_label: Latency
    paced: Latency | None
    cpu_s_per_hour: float | None


def _resident_bytes() -> int:
    if sys.platform == "linux":  # An ssh target need not have psutil.
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    import psutil

    return psutil.Process().memory_info().rss


def measure(bundle: str, engine: Format, threads: int, runs: int, paced_windows: int) -> Measurement:
    start = time.perf_counter()
    recognizer = Recognizer.load(bundle, engine, threads)
    load_ms = (time.perf_counter() - start) * 1e3
    manifest = recognizer.manifest
    alone = time_engine(recognizer.classifier.engine, manifest.layout, runs)
    whole = time_stream(recognizer, runs)
    paced, cpu_s_per_hour = time_paced(recognizer, paced_windows) if paced_windows else (None, None)
    return Measurement(
        bundle,
        engine,
        engine_version(engine),
        manifest.precision,
        threads,
        manifest.model_files[engine].size_bytes,
        round(load_ms, 1),
        round(_resident_bytes() / 1e6, 1),
        alone,
        whole,
        paced,
        cpu_s_per_hour,
    )


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(measure(*json.loads(sys.argv[1])))))
    except InputError as error:
        sys.exit(str(error))
