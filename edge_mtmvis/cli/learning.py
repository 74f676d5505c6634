"""The commands that need the `train` extra."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import say, show
from edge_mtmvis.progress import bar

app = Typer()


@app.command()
def demo(
    out: Annotated[Path, Option(help="Where the model, the bundles and the data go.")] = Path("mtmvis-demo"),
    as_json: o.AsJson = False,
) -> None:
    """Train, export, teach, predict and profile on real smartwatch recordings, with no network."""
    from edge_mtmvis.demo.run import run_demo

    show(run_demo(out, bar), as_json, reports.demonstrated)


@app.command()
def train(
    data: o.DataPaths,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    network: o.Network = "compact",
    window_s: o.Window = 2.5,
    seed: o.Seed = 0,
    view_by: o.ViewBy = "position",
    free_orientation: o.FreeOrientation = None,
    steps: o.Steps = None,
    acc_unit: o.AccUnit = None,
    gyro_unit: o.GyroUnit = None,
    force: Annotated[bool, Option("--force", help="Replace a model that has learned stages.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Train a model on labelled recordings."""
    settings = _settings(network, window_s, seed, view_by, free_orientation, steps, acc_unit, gyro_unit)
    show(api.train(data, out, force=force, progress=bar, **settings), as_json, reports.trained)


@app.command()
def update(
    model: o.ModelPath,
    data: o.DataPaths,
    subject: Annotated[str | None, Option(help="Whose stage this is.")] = None,
    shared: Annotated[bool, Option("--shared", help="Also move the layers that everybody shares.")] = False,
    force: Annotated[bool, Option("--force", help="Learn a stage that would be refused.")] = False,
    seed: o.Seed = 0,
    acc_unit: o.AccUnit = None,
    gyro_unit: o.GyroUnit = None,
    as_json: o.AsJson = False,
) -> None:
    """Learn one stage: a known or a new person, known or new activities."""
    units = api.Units(acc_unit, gyro_unit)
    report = api.update(
        model, data, subject=subject, shared=shared, force=force, seed=seed, units=units, progress=bar
    )
    show(report, as_json, reports.updated)


@app.command()
def undo(model: o.ModelPath) -> None:
    """Take back the last `update` or `forget`."""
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
    say(f"Forgot {activity}.")


@app.command()
def evaluate(
    data: o.DataPaths,
    protocol: Annotated[
        Literal["new-people", "stream", "personalise"], Option(help="What to measure.")
    ] = "new-people",
    network: o.Network = "compact",
    window_s: o.Window = 2.5,
    seed: o.Seed = 0,
    view_by: o.ViewBy = "position",
    free_orientation: o.FreeOrientation = None,
    steps: o.Steps = None,
    acc_unit: o.AccUnit = None,
    gyro_unit: o.GyroUnit = None,
    as_json: o.AsJson = False,
) -> None:
    """Train on part of the data and score on the rest."""
    settings = _settings(network, window_s, seed, view_by, free_orientation, steps, acc_unit, gyro_unit)
    printers: dict[str, Any] = {
        "new-people": reports.broken_down,
        "stream": reports.streamed,
        "personalise": reports.personalised,
    }
    show(api.evaluate(data, protocol, progress=bar, **settings), as_json, printers[protocol])


@app.command()
def export(
    model: o.ModelPath,
    out: Annotated[Path, Option(metavar="BUNDLE", help="The folder to write the bundle in.")],
    formats: Annotated[str, Option("--format", help="onnx, tflite, or both with a comma.")] = "onnx,tflite",
    precision: Annotated[
        Literal["fp32", "fp16", "int8"], Option(help="How the weights are stored.")
    ] = "fp32",
    subject: Annotated[str | None, Option(help="This person's model, not the general one.")] = None,
    data: Annotated[list[Path] | None, Option(help="Recordings to check the files on.")] = None,
    acc_unit: o.AccUnit = None,
    gyro_unit: o.GyroUnit = None,
    as_json: o.AsJson = False,
) -> None:
    """Write ONNX and TFLite files for a device, after running them against torch."""
    kinds: Any = [kind.strip().lower() for kind in formats.split(",")]
    units = api.Units(acc_unit, gyro_unit)
    report = api.export(
        model,
        out,
        formats=kinds,
        precision=precision,
        subject=subject,
        data=data or None,
        units=units,
        progress=bar,
    )
    show(report, as_json, reports.exported)


def _settings(
    network: str,
    window_s: float,
    seed: int,
    view_by: str,
    free_orientation: list[str] | None,
    steps: int | None,
    acc_unit: str | None,
    gyro_unit: str | None,
) -> dict[str, Any]:
    return {
        "network": network,
        "window_s": window_s,
        "seed": seed,
        "view_by": view_by,
        "free_orientation": [view for given in free_orientation or () for view in given.split(",")],
        "steps": steps,
        "units": api.Units(acc_unit, gyro_unit),
    }
