"""The commands that look at recordings, or fetch them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import emit, note, say, show, table
from edge_mtmvis.cli.reading import reads_data
from edge_mtmvis.progress import bar

if TYPE_CHECKING:
    from edge_mtmvis.recordings.survey import Inspection, StreamFacts

app = Typer()
datasets = Typer(help="The public data sets.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(datasets, name="datasets")
_PEOPLE_SHOWN = 20


def _stream_row(facts: "StreamFacts") -> tuple[object, ...]:
    name = f"{facts.view}/{facts.sensor}" + (" (spare)" if facts.spare else "")
    minutes, gap_minutes = float(facts.minutes), float(facts.gap_minutes)
    return name, facts.rate_hz, ", ".join(facts.units), facts.recordings, minutes, facts.gaps, gap_minutes


def _listed(title: str, lines: list[str]) -> None:
    if lines:
        say()
        say(title)
    for line in lines:
        say(f"- {line}")


def _inspected(report: "Inspection") -> None:
    more = len(report.people) - _PEOPLE_SHOWN
    say(f"People: {', '.join(report.people[:_PEOPLE_SHOWN])}" + (f" and {more} more" if more > 0 else ""))
    apps = f", from {', '.join(report.apps)}" if report.apps else ""
    say(f"Recordings: {report.recordings:,}, {report.minutes:,.1f} minutes in all{apps}")
    say(f"Readings repaired: {str(report.repairs) or 'none'}")
    say()
    header = ("Stream", "Hz", "Unit in the files", "Recordings", "Minutes", "Gaps", "Minutes in gaps")
    table(header, map(_stream_row, report.streams))
    if report.labels:
        say()
        rows = [(name, float(f.minutes), f.windows, len(f.people)) for name, f in report.labels.items()]
        unlabelled = [("(no label)", report.unlabelled_minutes, None, None)] * (report.unlabelled_minutes > 0)
        table(("Label", "Minutes", "Windows", "People"), [*rows, *unlabelled])
    if report.routine_minutes:
        say()
        table(("Routine", "Minutes"), sorted(report.routine_minutes.items()))
    _listed("Columns:", [f"{fate}: {', '.join(names)}" for fate, names in report.columns.items()])
    _listed("How it was read:", report.notes)
    _listed("What may hurt training:", report.warnings)


@app.command()
@reads_data
def inspect(
    data: o.DataPaths,
    units: o.FromGroup,
    window: Annotated[float, Option(metavar="SECONDS", help="The windows to count.")] = 2.5,
    plot: Annotated[Path | None, Option(metavar="FILE.png", help="Draw the signals and labels.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Show what the recordings hold, and what would hurt training."""
    from edge_mtmvis.recordings import inspection

    show(inspection.inspect(data, window_s=window, units=units, plot=plot), as_json, _inspected)
    if plot:
        note(f"Wrote {plot}")


@datasets.command("list")
def list_sets(as_json: o.AsJson = False) -> None:
    """Show each set, with its credit and terms."""
    from edge_mtmvis.datasets.catalogue import list_datasets

    if as_json:
        return emit(list_datasets())
    for about in list_datasets():
        for line in (f"{about.name}: {about.holds}", f"  {about.credit}", f"  {about.terms}"):
            say(line)
    return None


@datasets.command()
def get(
    name: Annotated[str, Argument(metavar="NAME", help="As `datasets list` shows it.")],
    out: Annotated[Path, Option(metavar="DIR", help="Gets a Parquet file for each person.")],
    source: Annotated[
        str | None,
        Option(metavar="PATH", help="The publisher's archive, packed or not, or a copy's address."),
    ] = None,
    benchmark: Annotated[bool, Option("--benchmark", help="Only the part that the benchmarks use.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Download a set from its publisher, and write it as DATA."""
    from edge_mtmvis.datasets.fetch import find_set, get_dataset

    about = find_set(name).about
    for line in (about.credit, f"Terms: {about.terms}"):
        (note if as_json else say)(line)
    fetched = get_dataset(name, out, source=source, benchmark=benchmark, progress=bar)
    summary = (
        f"Wrote {fetched.readings:,} readings in {len(fetched.people)} files to {out}, from {fetched.source}"
    )
    for phrase in fetched.lacking:
        note(f"The source is part of the set: it lacks {phrase}.")
    show(fetched, as_json, lambda _: say(summary))
