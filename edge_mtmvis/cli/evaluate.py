"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import edge_mtmvis as api
from edge_mtmvis import choices
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import scores
from edge_mtmvis.cli.learning import trains
from edge_mtmvis.cli.output import show
from edge_mtmvis.cli.reading import reads_data
from edge_mtmvis.progress import bar

app = Typer()


@app.command()
@reads_data
@trains
def evaluate(
    data: o.DataPaths,
    units: o.FromGroup,
    settings: o.FromGroup,
    protocol: Annotated[choices.Protocol, Option(help="What to measure.")] = "new-people",
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write a page with views, attention and precisions."),
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Train on part of the data and score on the rest."""
    printers: dict[str, Any] = {
        "new-people": scores.on_new_people,
        "stream": scores.streamed,
        "personalise": scores.personalised,
    }
    if report:
        from edge_mtmvis.reporting import page

        page.check_destination(report)
    result = api.evaluate(data, protocol, details=bool(report), progress=bar, units=units, **settings)
    show(result, as_json, printers[protocol])
    if report:
        page.write_report(result, report)
