"""Profiling bundles on this machine."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import cpuinfo
from pydantic import TypeAdapter

from edge_mtmvis.bundle.manifest import Format
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.errors import InputError
from edge_mtmvis.profiling import probe
from edge_mtmvis.runtime.engines import runnable

DEFAULT_RUNS = 2000
DEFAULT_PACED_WINDOWS = 4
Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Profile:
    target: str
    hardware: str
    results: list[probe.Measurement]


@cache
def hardware_name() -> str:
    processor = cpuinfo.get_cpu_info().get("brand_raw", "unnamed processor")
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"


def _measure(
    bundle: Folder, engine: Format, threads: int, runs: int, paced_windows: int
) -> probe.Measurement:
    arguments = json.dumps([os.fspath(bundle), engine, threads, runs, paced_windows])
    done = subprocess.run(
        [sys.executable, "-P", "-m", probe.__name__, arguments], capture_output=True, text=True, check=False
    )
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        raise InputError(f"Could not profile {bundle} on {engine}: {reason}")
    return TypeAdapter(probe.Measurement).validate_json(done.stdout)


def profile(
    bundles: Folder | Iterable[Folder],
    *,
    engine: Format | None = None,
    threads: int = 1,
    runs: int = DEFAULT_RUNS,
    paced_windows: int = DEFAULT_PACED_WINDOWS,
) -> Profile:
    """Time each bundle on `engine`, or on every installed engine that it has a file for."""
    if runs < 1:
        raise InputError(f"--runs must be at least 1, not {runs}.")
    folders = [bundles] if isinstance(bundles, str | os.PathLike) else list(bundles)
    jobs = [
        (folder, kind)
        for folder in folders
        for kind in ([engine] if engine else runnable(Bundle.read(folder).files))
    ]
    return Profile("local", hardware_name(), [_measure(*job, threads, runs, paced_windows) for job in jobs])
