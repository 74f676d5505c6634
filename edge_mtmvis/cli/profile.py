"""The `profile` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import say, show, table

if TYPE_CHECKING:
    from edge_mtmvis.profiling.local import Profile

app = Typer()


def profiled(report: Profile) -> None:
    say(f"{report.hardware}. Times are p50 / p95 / p99 for one window.")
    table(
        [
            "bundle",
            "engine",
            "precision",
            "engine µs",
            "readings to label µs",
            "load ms",
            "memory MB",
            "file kB",
        ],
        (
            (
                m.bundle,
                m.engine_version,
                m.precision,
                *(
                    " / ".join(f"{t:.0f}" for t in vars(x).values())
                    for x in (m.engine_alone, m.readings_to_label)
                ),
                m.load_ms,
                m.memory_mb,
                m.size_bytes / 1e3,
            )
            for m in report.results
        ),
    )


@app.command()
def profile(
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE...", help="Folders that `export` wrote.")],
    target: Annotated[Literal["local"], Option(help="Where to measure.")] = "local",
    engine: Annotated[
        Literal["onnx", "tflite"] | None, Option(help="By default, each one installed.")
    ] = None,
    threads: Annotated[int, Option(min=1, help="For the engine.")] = 1,
    runs: Annotated[int, Option(min=1, help="Windows to time.")] = 2000,
    paced_windows: Annotated[int, Option(min=0, help="Windows to time at the real pace; 0 for none.")] = 4,
    as_json: o.AsJson = False,
) -> None:
    """Measure latency, load time, memory and size."""
    show(
        api.profile(bundles, engine=engine, threads=threads, runs=runs, paced_windows=paced_windows),
        as_json,
        profiled,
    )
