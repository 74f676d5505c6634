"""The `profile` command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import note, say, show, table
from edge_mtmvis.cli.reading import reads_data
from edge_mtmvis.progress import bar

if TYPE_CHECKING:
    from edge_mtmvis.profiling.chip.measure import ChipProfile
    from edge_mtmvis.profiling.profile import Profile
    from edge_mtmvis.profiling.timing import Latency

app = Typer()


def _times(latency: Latency | None) -> str | None:
    return " / ".join(f"{t:.0f}" for t in vars(latency).values()) if latency else None


def profiled(report: Profile) -> None:
    say(f"{report.target}: {report.hardware}. Times are p50 / p95 / p99 for one window.")
    rows = [
        {
            "bundle": m.bundle,
            "engine": m.engine_version,
            "precision": m.precision,
            "threads": m.threads,
            "label right": report.accuracy.get(m.bundle),
            "best right": report.best_accuracy.get(m.bundle),
            "unknown": report.unknown.get(m.bundle),
            "engine µs": _times(m.engine_alone),
            "readings to label µs": _times(m.readings_to_label),
            "paced µs": _times(m.paced),
            "CPU s/hour": m.cpu_s_per_hour,
            "load ms": m.load_ms,
            "memory MB": m.memory_mb,
            "file kB": m.size_bytes / 1e3,
        }
        for m in report.results
    ]
    measured = [name for name, cell in rows[0].items() if cell is not None]
    table(measured, ([row[name] for name in measured] for row in rows))
    for bundle, activities in report.never_trained.items():
        if activities:
            say(f"{bundle} was never trained on these, which are left out: {', '.join(activities)}.")


def counted(report: ChipProfile) -> None:
    say(f"{report.target}, emulated. Instructions are a count, not a time. Built by {report.compiler}.")
    table(
        ["bundle", "precision", "instructions a window", "a second", "flash kB", "RAM kB", "error"],
        (
            (
                m.bundle,
                m.precision,
                f"{m.instructions:,}",
                f"{m.instructions_per_s:,}",
                m.flash_bytes / 1e3,
                m.ram_bytes / 1e3,
                f"{m.max_error:.0e}",
            )
            for m in report.results
        ),
    )


def _listed(given: list[str] | None) -> list[str]:
    return [item.strip() for text in given or () for item in text.split(",")]


@app.command()
@reads_data
def profile(
    units: o.FromGroup,
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE...", help="Folders that `export` wrote.")],
    target: Annotated[
        str, Option(metavar="local|browser|cortex-m4|adb[:SERIAL]|ssh://HOST", help="Where to measure.")
    ] = "local",
    engine: Annotated[
        list[str] | None, Option(metavar="onnx,tflite", help="By default, each one that the target has.")
    ] = None,
    threads: Annotated[
        list[str] | None, Option(metavar="N,...", help="The engine's. Each count gets a row. By default 1.")
    ] = None,
    runs: Annotated[int, Option(min=1, help="Windows to time back to back.")] = 2000,
    paced_windows: Annotated[int, Option(min=0, help="Windows to time at the real pace; 0 for none.")] = 4,
    max_p95: Annotated[
        str | None, Option(metavar="TIME", help="Fail if readings to label takes longer: 2ms, or µs if bare.")
    ] = None,
    max_size: Annotated[
        str | None, Option(metavar="SIZE", help="Fail if a model file is larger: 100kB, or bytes if bare.")
    ] = None,
    max_instructions: Annotated[
        str | None, Option(metavar="N", help="On cortex-m4, fail if a window takes more: 200k.")
    ] = None,
    max_flash: Annotated[str | None, Option(metavar="SIZE", help="The same for flash: 48kB.")] = None,
    max_ram: Annotated[str | None, Option(metavar="SIZE", help="The same for RAM: 16kB.")] = None,
    data: Annotated[
        list[Path] | None, Option(metavar="DATA", help="Labelled recordings, for each bundle's accuracy.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page with plots.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Measure latency, CPU time, load time, memory and size. Exits with 1 if a budget is missed."""
    from edge_mtmvis.profiling.chip.measure import ChipProfile

    counts = _listed(threads) or ["1"]
    if not all(count.isdecimal() and len(count) < 10 for count in counts):
        raise api.InputError(f"--threads takes whole numbers, such as 1,2,4; got {','.join(counts)!r}.")
    if report and target == "cortex-m4":
        raise api.InputError("A report plots times, and cortex-m4 measures none. Use --json.")
    if report:
        from edge_mtmvis.reporting import page

        page.check_destination(report)
    result = api.profile(
        bundles,
        target=target,
        engine=_listed(engine),
        threads=map(int, counts),
        runs=runs,
        paced_windows=paced_windows,
        max_p95=max_p95,
        max_size=max_size,
        max_instructions=max_instructions,
        max_flash=max_flash,
        max_ram=max_ram,
        data=data,
        units=units,
        progress=bar,
    )
    if isinstance(result, ChipProfile):
        show(result, as_json, counted)
    else:
        show(result, as_json, profiled)
        if report:
            page.write_report(result, report)
    for breach in result.over_budget:
        note(f"Over budget: {breach}")
    if result.over_budget:
        raise Exit(1)
