"""The commands of the base install, which has no torch."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import emit, native_logs_hidden, note, show

app = Typer()
_SKIPPED_SHOWN = 10


@app.command()
def predict(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A folder that `export` wrote.")],
    data: o.DataPaths,
    engine: o.Engine = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="By default, standard output.")] = None,
    acc_unit: o.AccUnit = None,
    gyro_unit: o.GyroUnit = None,
    as_json: o.AsJson = False,
) -> None:
    """Label every window of the recordings."""
    from edge_mtmvis.runtime.recognizer import Skipped
    from edge_mtmvis.runtime.table import as_row, save_csv, write_csv

    skipped = Skipped()
    with native_logs_hidden():
        recognizer = api.Recognizer.load(bundle, engine)
    predictions = recognizer.iter_predict(data, api.Units(acc_unit, gyro_unit), skipped)
    if out:
        count = save_csv(predictions, out)
        if as_json:
            emit(
                {"out": str(out), "windows": count, "repairs": skipped.repairs, "skipped": skipped.recordings}
            )
        else:
            note(f"Wrote {count:,} windows to {out}")
    elif as_json:
        emit([as_row(prediction) for prediction in predictions])
    else:
        write_csv(predictions, sys.stdout)
    reports.repaired(skipped.repairs)
    for reason in skipped.recordings[:_SKIPPED_SHOWN]:
        note(f"Skipped: {reason}")
    if len(skipped.recordings) > _SKIPPED_SHOWN:
        note(f"Skipped {len(skipped.recordings)} recordings in all.")


@app.command()
def profile(
    bundles: Annotated[list[Path], Argument(metavar="BUNDLE...", help="Folders that `export` wrote.")],
    target: Annotated[Literal["local"], Option(help="Where to measure.")] = "local",
    engine: Annotated[
        Literal["onnx", "tflite"] | None, Option(help="By default, each one installed.")
    ] = None,
    threads: Annotated[int, Option(min=1, help="For the engine.")] = 1,
    runs: Annotated[int, Option(min=1, help="Windows to time.")] = 2000,
    as_json: o.AsJson = False,
) -> None:
    """Measure latency, load time, memory and size."""
    show(api.profile(bundles, engine=engine, threads=threads, runs=runs), as_json, reports.profiled)
