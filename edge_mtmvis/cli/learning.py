"""The commands that need the `train` extra."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis import choices
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import say, show
from edge_mtmvis.cli.reading import reads_data
from edge_mtmvis.limits import UNDO_FORGET_MINUTES
from edge_mtmvis.progress import bar
from edge_mtmvis.registry import DEFAULT_NETWORK

app = Typer()


@o.option_group
def trains(
    _: dict[str, Any],
    network: o.Network = DEFAULT_NETWORK,
    window_s: o.TrainedWindow = None,
    seed: o.Seed = 0,
    view_by: o.ViewBy = "position",
    free_orientation: o.FreeOrientation = None,
    steps: o.Steps = None,
    hop_s: o.Hop = None,
    unlabelled: o.Unlabelled = None,
    magnetometer: o.Magnetometer = None,
    events: o.Events = None,
) -> dict[str, Any]:
    """The command gets `settings`: the options that `train` and `evaluate` share."""
    views = [view for given in free_orientation or () for view in given.split(",")]
    settings: dict[str, Any] = {
        "network": network,
        "window_s": window_s,
        "seed": seed,
        "view_by": view_by,
        "steps": steps,
    }
    settings |= {
        "hop_s": hop_s,
        "unlabelled": unlabelled,
        "magnetometer": magnetometer,
        "events": events or None,
    }
    return {"settings": {**settings, "free_orientation": views}}


@app.command()
def demo(
    out: Annotated[Path, Option(help="Where the model, the bundles and the data go.")] = Path("mtmvis-demo"),
    as_json: o.AsJson = False,
) -> None:
    """Train, export, teach, predict and profile on real smartwatch recordings, with no network."""
    from edge_mtmvis.demo.run import run_demo

    show(run_demo(out, bar), as_json, reports.demonstrated)


@app.command()
@reads_data
@trains
def train(
    units: o.FromGroup,
    settings: o.FromGroup,
    data: o.DataPaths,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    force: Annotated[bool, Option("--force", help="Replace a model that has learned stages.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Train a model on labelled recordings."""
    show(api.train(data, out, force=force, progress=bar, units=units, **settings), as_json, reports.trained)


@app.command()
@reads_data
def update(
    units: o.FromGroup,
    model: o.ModelPath,
    data: o.DataPaths,
    subject: Annotated[str | None, Option(help="Whose stage this is.")] = None,
    shared: Annotated[bool, Option("--shared", help="Also move the layers that everybody shares.")] = False,
    force: Annotated[bool, Option("--force", help="Learn a stage that would be refused.")] = False,
    seed: o.Seed = 0,
    as_json: o.AsJson = False,
) -> None:
    """Learn one stage: a known or a new person, known or new activities."""
    report = api.update(
        model, data, subject=subject, shared=shared, force=force, seed=seed, units=units, progress=bar
    )
    show(report, as_json, reports.updated)


@app.command()
def undo(model: o.ModelPath) -> None:
    """Take back the last `update`, `forget`, `rename` or `train`."""
    api.undo(model)
    say(f"{model} is as it was before its last change.")


@app.command()
def forget(
    model: o.ModelPath,
    activity: Annotated[str, Argument(help="The label to remove.")],
    subject: Annotated[str | None, Option(help="Only from this person's model.")] = None,
) -> None:
    """Remove an activity, with its memory."""
    api.forget(model, activity, subject=subject)
    say(f"Forgot {activity}. `undo` works for {UNDO_FORGET_MINUTES} minutes, unless you forget it once more.")


@app.command()
def rename(
    model: o.ModelPath,
    activity: Annotated[str, Argument(help="The label that it has.")],
    name: Annotated[str, Argument(help="The label that it gets.")],
    subject: Annotated[str | None, Option(help="For an activity that only this person has.")] = None,
) -> None:
    """Give an activity another name."""
    api.rename(model, activity, name, subject=subject)
    say(f"{activity} is now {name}. Export the model again for its devices.")


@app.command()
@reads_data
def export(
    units: o.FromGroup,
    model: o.ModelPath,
    out: Annotated[Path, Option(metavar="BUNDLE", help="The folder to write the bundle in.")],
    formats: Annotated[str, Option("--format", help="onnx, tflite or c, with commas.")] = "onnx,tflite",
    precision: Annotated[
        choices.Precision, Option(help="int8 also computes dense layers in integers.")
    ] = "fp32",
    subject: Annotated[str | None, Option(help="This person's model, not the general one.")] = None,
    unknown_rate: Annotated[
        float,
        Option(metavar="SHARE", help="At most this share of taught windows is `unknown`. 0 turns it off."),
    ] = choices.DEFAULT_UNKNOWN_RATE,
    data: Annotated[list[Path] | None, Option(help="Recordings to check, and calibrate int8, on.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Write ONNX and TFLite files for a device, after running them against torch, or C for a chip."""
    kinds: Any = formats.split(",")
    report = api.export(
        model,
        out,
        formats=kinds,
        precision=precision,
        subject=subject,
        unknown_rate=unknown_rate,
        data=data,
        units=units,
        progress=bar,
    )
    show(report, as_json, reports.exported)
