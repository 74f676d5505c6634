"""The options that say how to read DATA, for every command that takes it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from edge_mtmvis import choices
from edge_mtmvis.cli.options import option_group
from edge_mtmvis.cli.output import note
from edge_mtmvis.errors import InputError


def _listed(text: str | None) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def _offsets(text: str | None) -> list[float] | None:
    try:
        return [float(number) for number in _listed(text)] or None
    except ValueError:
        raise InputError(f"--acc-offset takes one number, or one for each axis; not {text!r}.") from None


def _pairs(given: list[str] | None, usage: str) -> list[tuple[str, str]]:
    pairs = []
    for text in given or ():
        left, equals, right = text.partition("=")
        if not equals:
            raise InputError(f"{usage}; not {text!r}.")
        pairs.append((left, right))
    return pairs


def _show_notes() -> None:
    import logging

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(record.getMessage())

    logger = logging.getLogger("edge_mtmvis.recordings")
    logger.handlers, logger.propagate = [Notes()], False


@option_group
def reads_data(
    given: dict[str, Any],
    label: Annotated[str | None, Option(metavar="NAME", help="The activity of all the data.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Labels as intervals: start_s, end_s, label.")
    ] = None,
    labels_clock: Annotated[
        choices.LabelsClock | None,
        Option(help="Whether the intervals count from a recording's start or are on its clock."),
    ] = None,
    relabel: Annotated[
        list[str] | None,
        Option(
            metavar="OLD=NEW", help="Rename or merge a label; OLD= leaves it unlabelled. May be repeated."
        ),
    ] = None,
    drop_label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave out this label's readings. May be repeated.")
    ] = None,
    folders: Annotated[
        str | None,
        Option(metavar="PATTERN", help="What the folders name, as in subject/label or label.csv; or none."),
    ] = None,
    view: Annotated[
        str | None,
        Option(metavar="NAME", help="The device, where the data names none; or OLD=NEW to rename."),
    ] = None,
    sensors: Annotated[str | None, Option(metavar="NAMES", help="Read only these, as in acc,gyro.")] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=THEIRS", help="As in time_ms=t, label=activity or acc=ax,ay,az. May be repeated."
        ),
    ] = None,
    header: Annotated[
        str | None, Option(metavar="NAMES", help="For files with no header, as in time_s,acc_x,acc_y,acc_z.")
    ] = None,
    time_unit: Annotated[str | None, Option(help="s, ms, us or ns, where the data does not say.")] = None,
    rate: Annotated[
        float | None, Option(metavar="HZ", help="Readings a second, where the data has no times.")
    ] = None,
    acc_unit: Annotated[
        str | None, Option(help="m/s2, g or mg; g/16384 for counts; -g for Apple's sign.")
    ] = None,
    acc_offset: Annotated[
        str | None, Option(metavar="COUNTS", help="What acc reads at 0 g, as in 512 or 330,335,342.")
    ] = None,
    gyro_unit: Annotated[str | None, Option(help="rad/s or deg/s; deg/s/131 for counts.")] = None,
    date_order: Annotated[choices.DateOrder | None, Option(help="Which is first in 03/05/2024.")] = None,
    encoding: Annotated[str | None, Option(help="If not UTF-8, UTF-16 or Windows-1252.")] = None,
) -> dict[str, Any]:
    """The command gets `data` and `units` as the Python API takes them."""
    from edge_mtmvis.recordings.sources import Files
    from edge_mtmvis.signals.units import Units

    _show_notes()
    columns: dict[str, str] = {}
    for ours, theirs in _pairs(column, "--column takes NAME=THEIRS, as in label=activity"):
        columns[ours] = f"{columns[ours]},{theirs}" if ours in columns else theirs
    files = Files(
        given["data"],
        label=label,
        labels=labels,
        labels_clock=labels_clock,
        relabel=dict(_pairs(relabel, "--relabel takes OLD=NEW, as in jog=running")),
        drop_labels=drop_label or (),
        folders=folders,
        view=view,
        sensors=_listed(sensors),
        columns=columns,
        header=_listed(header),
        time_unit=time_unit,
        rate_hz=rate,
        date_order=date_order,
        encoding=encoding,
        acc_offset=_offsets(acc_offset),
    )
    return {"data": files if given["data"] else None, "units": Units(acc_unit, gyro_unit)}
