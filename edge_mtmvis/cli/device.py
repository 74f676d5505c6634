"""The commands of the base install, which has no torch."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis import choices
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import emit, note, say, show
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
    episodes: Annotated[bool, Option("--episodes", help="A row for each bout, not for each window.")] = False,
    min_episode: Annotated[
        float, Option(min=0, metavar="SECONDS", help="The shortest bout.")
    ] = choices.DEFAULT_MIN_EPISODE_S,
    routines: Annotated[bool, Option("--routines", help="With --episodes: bouts of the routine.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Label every window of the recordings, or find the bouts of each activity."""
    from edge_mtmvis.runtime.batch import Skipped
    from edge_mtmvis.runtime.engines import native_logs_hidden
    from edge_mtmvis.runtime.table import as_row, save_csv, write_csv

    skipped = Skipped()
    with native_logs_hidden():
        recognizer = api.Recognizer.load(bundle, engine)
    if routines and not (episodes and recognizer.manifest.routines):
        raise api.InputError("--routines needs --episodes, and a bundle of an `aroma` model.")
    windows = recognizer.iter_predict(data, units, skipped)
    predictions = api.episodes(windows, min_episode, routines) if episodes else windows
    what = "episodes" if episodes else "windows"
    if out:
        count = save_csv(predictions, out)
        if as_json:
            emit({"out": str(out), what: count, "repairs": skipped.repairs, "skipped": skipped.recordings})
        else:
            note(f"Wrote {count:,} {what} to {out}")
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
@reads_data
def teach(
    units: o.FromGroup,
    bundle: o.BundlePath,
    data: Annotated[list[Path] | None, Argument(metavar="DATA", help="About 30 s of each activity.")] = None,
    subject: Annotated[str | None, Option(help="Whose rows to take, if the data has several people.")] = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last lesson.")] = False,
    forget: Annotated[str | None, Option(metavar="NAME", help="Drop what was taught of an activity.")] = None,
    force: Annotated[bool, Option("--force", help="Learn a lesson that would be refused.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Learn an activity on this device, with no torch and no server."""
    from edge_mtmvis.runtime.engines import native_logs_hidden

    if (data is not None) + undo + (forget is not None) != 1:
        raise api.InputError("Give DATA, --undo or --forget, and only one of them.")
    with native_logs_hidden():
        recognizer = api.Recognizer.load(bundle)
    if data is not None:
        show(recognizer.teach(data, subject=subject, force=force, units=units), as_json, reports.taught)
        return
    if forget is None:
        recognizer.undo()
    else:
        recognizer.forget(forget)
    show(recognizer.labels, as_json, lambda labels: say(f"{bundle} now knows: {', '.join(labels)}"))
