"""The commands of the base install, which has no torch."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import emit, note
from edge_mtmvis.cli.reading import reads_data

app = Typer()
_SKIPPED_SHOWN = 10


@app.command()
@reads_data
def predict(
    units: o.FromGroup,
    bundle: o.BundlePath,
    data: o.DataPaths,
    engine: o.Engine = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="By default, standard output.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Label every window of the recordings."""
    from edge_mtmvis.runtime.batch import Skipped
    from edge_mtmvis.runtime.engines import native_logs_hidden
    from edge_mtmvis.runtime.table import as_row, save_csv, write_csv

    skipped = Skipped()
    with native_logs_hidden():
        recognizer = api.Recognizer.load(bundle, engine)
    predictions = recognizer.iter_predict(data, units, skipped)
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
