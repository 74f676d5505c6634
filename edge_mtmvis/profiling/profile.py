"""The `profile` verb."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from edge_mtmvis.bundle.manifest import checked_formats
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.choices import Format
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.errors import InputError, needing_extra
from edge_mtmvis.profiling.adb import Adb
from edge_mtmvis.profiling.budgets import Budget
from edge_mtmvis.profiling.chip.measure import TARGET as CHIP
from edge_mtmvis.profiling.chip.measure import ChipProfile, profile_chip
from edge_mtmvis.profiling.local import Local
from edge_mtmvis.profiling.probe import Measurement
from edge_mtmvis.profiling.scoring import score_bundle
from edge_mtmvis.profiling.ssh import Ssh
from edge_mtmvis.progress import Progress, silent
from edge_mtmvis.recordings.sources import Data
from edge_mtmvis.signals.units import Units

DEFAULT_RUNS = 2000
DEFAULT_PACED_WINDOWS = 4
MAX_THREADS = 256
MAX_WINDOWS = 10_000_000


class Target(Protocol):
    @property
    def name(self) -> str: ...

    def hardware(self) -> str: ...

    def engines(self, bundle_folder: Path) -> list[Format]:
        """Those that the target has and the bundle has a file for, fastest first."""

    def measure(
        self, bundle_folder: Path, engine: Format, threads: int, runs: int, paced_windows: int
    ) -> Measurement: ...


@dataclass(frozen=True)
class Profile:
    """`hardware` made every time in `results`.

    If data was given, each bundle has its `accuracy` of `label`, and the rest of a `BundleScore` after that.
    """

    ROWS = "results"
    target: str
    hardware: str
    results: list[Measurement]
    accuracy: dict[str, float]
    over_budget: list[str]
    best_accuracy: dict[str, float]
    unknown: dict[str, float]
    never_trained: dict[str, list[str]]


def open_target(name: str) -> Target:
    if name == "local":
        return Local()
    kind, _, serial = name.partition(":")
    if kind == "adb":
        return Adb(serial or None)
    if name.startswith("ssh://"):
        return Ssh(name)
    if kind == "browser":
        with needing_extra():
            from edge_mtmvis.profiling.browser import Browser

        return Browser(name)
    raise InputError(f"The targets are local, browser, {CHIP}, adb[:SERIAL] and ssh://HOST; got {name!r}.")


def _engines(target: Target, folder: Path, wanted: list[Format] | None) -> list[Format]:
    found = target.engines(folder)
    if missing := set(wanted or ()) - set(found):
        raise InputError(
            f"{folder} runs on {target.name} with {' or '.join(found)} only. "
            f"For {missing.pop()}, export that format and install its engine."
        )
    return [engine for engine in found if not wanted or engine in wanted]


def profile(
    bundles: Folder | Iterable[Folder],
    *,
    target: str = "local",
    engine: str | Iterable[str] | None = None,
    threads: int | Iterable[int] = 1,
    runs: int = DEFAULT_RUNS,
    paced_windows: int = DEFAULT_PACED_WINDOWS,
    max_p95: float | str | None = None,
    max_size: float | str | None = None,
    max_instructions: float | str | None = None,
    max_flash: float | str | None = None,
    max_ram: float | str | None = None,
    data: Data | None = None,
    units: Units | None = None,
    progress: Progress = silent,
) -> Profile | ChipProfile:
    """Time each bundle with each number of threads, on each `engine` or on all that can run it.

    A budget is in µs or bytes, or is text with a unit. A breach is listed in `over_budget`, not raised.
    The target `cortex-m4` gives a `ChipProfile`, which has counts and sizes, and no time.
    """
    counts = list(dict.fromkeys(threads if isinstance(threads, Iterable) else [threads]))
    if not counts or not all(1 <= count <= MAX_THREADS for count in counts):
        raise InputError(f"--threads must be from 1 to {MAX_THREADS}; got {counts}.")
    if target.startswith("browser") and counts != [1]:
        raise InputError("A browser runs a bundle on one thread. Leave out --threads.")
    if not (1 <= runs <= MAX_WINDOWS and 0 <= paced_windows <= MAX_WINDOWS):
        raise InputError(
            f"--runs must be at least 1, --paced-windows at least 0, and neither over {MAX_WINDOWS:,}."
        )
    wanted = checked_formats([engine] if isinstance(engine, str) else engine) if engine else None
    budget = Budget.of(max_p95, max_size)
    folders = list(dict.fromkeys(map(Path, [bundles] if isinstance(bundles, str | os.PathLike) else bundles)))
    if not folders:
        raise InputError("Name at least one bundle.")
    for folder in folders:
        Bundle.read(folder)
    chip_budgets = {"--max-instructions": max_instructions, "--max-flash": max_flash, "--max-ram": max_ram}
    if target == CHIP:
        if wanted or counts != [1] or any(given is not None for given in (max_p95, max_size, data)):
            raise InputError(
                f"{CHIP} runs no engine and measures no time, so leave out --engine, --threads, --data, "
                f"--max-p95 and --max-size. Its budgets are {', '.join(chip_budgets)}."
            )
        return profile_chip(folders, chip_budgets, progress)
    if any(given is not None for given in chip_budgets.values()):
        raise InputError(f"{', '.join(chip_budgets)} are budgets of the target {CHIP} only.")
    device = open_target(target)
    with device if isinstance(device, AbstractContextManager) else nullcontext():
        jobs = [(f, kind, count) for f in folders for kind in _engines(device, f, wanted) for count in counts]
        scores = (
            {} if data is None else {str(folder): score_bundle(folder, data, units) for folder in folders}
        )
        hardware, results = device.hardware(), []
        with progress("Profiling", len(jobs)) as advance:
            for job in jobs:
                results.append(device.measure(*job, runs, paced_windows))
                advance()
    breaches = [breach for result in results for breach in budget.breaches(result, paced_windows)]
    return Profile(
        device.name,
        hardware,
        results,
        accuracy={bundle: score.label for bundle, score in scores.items()},
        over_budget=breaches,
        best_accuracy={bundle: score.best for bundle, score in scores.items()},
        unknown={bundle: score.unknown for bundle, score in scores.items()},
        never_trained={bundle: score.never_trained for bundle, score in scores.items()},
    )
