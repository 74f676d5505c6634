"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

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
    model: Annotated[
        list[Path] | None,
        Option(metavar="MODEL|BUNDLE", help="Score this, and train nothing. Repeat it to compare several."),
    ] = None,
    protocol: Annotated[
        choices.Protocol | None, Option(help="By default new-people, or new-recordings for one person.")
    ] = None,
    report: Annotated[
        Path | None,
        Option(
            metavar="FILE.html", help="Also write a page with timelines, views, attention and precisions."
        ),
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Train on part of the data and score on the rest, or score a model that exists."""
    if report:
        from edge_mtmvis.reporting import page

        page.check_destination(report)
    result = api.evaluate(
        data, protocol, model=model or None, details=bool(report), progress=bar, units=units, **settings
    )
    show(result, as_json, scores.PRINTERS[result.protocol])
    if report:
        page.write_report(result, report)
