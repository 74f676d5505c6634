"""The commands with which a device talks to the fine-tuner. The token is in $EDGE_MTMVIS_TOKEN."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.choices import Precision
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli import reports
from edge_mtmvis.cli.output import emit, say, show, table
from edge_mtmvis.cli.reading import reads_data
from edge_mtmvis.errors import InputError
from edge_mtmvis.limits import UNDO_FORGET_MINUTES

if TYPE_CHECKING:
    from edge_mtmvis.wire.messages import Change

app = Typer()
remote = Typer(help="See and change the person's model on the fine-tuner.", no_args_is_help=True)
app.add_typer(remote, name="remote")
StageId = Annotated[str, Argument(metavar="ID", help="As `upload` printed it.")]


@app.command()
@reads_data
def upload(
    units: o.FromGroup,
    bundle: o.BundlePath,
    server: o.Server,
    data: Annotated[list[Path] | None, Argument(metavar="DATA", help="With none, only what waits.")] = None,
    wait: Annotated[bool, Option("--wait", help="Until the stages have been learned.")] = False,
    subject: Annotated[str | None, Option(help="Whose rows to take, if the data has several people.")] = None,
    force: Annotated[bool, Option("--force", help="Learn a stage that would be refused.")] = False,
    retry: Annotated[bool, Option("--retry", help="Also send stages that were set aside.")] = False,
    outbox: Annotated[Path | None, Option(help="Where stages wait. By default, BUNDLE/outbox.")] = None,
    fingerprint: o.Fingerprint = None,
    as_json: o.AsJson = False,
) -> None:
    """Send labelled recordings to the fine-tuner, as descriptors. They wait on disk while it is away."""
    from edge_mtmvis.runtime.engines import native_logs_hidden

    with native_logs_hidden():
        report = api.upload(
            bundle,
            data,
            server=server,
            fingerprint=fingerprint,
            subject=subject,
            wait=wait,
            force=force,
            retry=retry,
            outbox=outbox,
            units=units,
        )
    show(report, as_json, reports.uploaded)


@app.command()
def pull(
    server: o.Server,
    out: Annotated[Path, Option(metavar="BUNDLE", help="The folder to bring up to date.")],
    formats: Annotated[
        str | None, Option("--format", help="onnx, tflite or both. By default, those that the folder has.")
    ] = None,
    precision: Annotated[Precision | None, Option(help="By default, as last pulled, or fp32.")] = None,
    fingerprint: o.Fingerprint = None,
    as_json: o.AsJson = False,
) -> None:
    """Fetch the person's current bundle. It is checked before it replaces the old one."""
    from edge_mtmvis.runtime.engines import native_logs_hidden

    kinds: Any = formats and formats.split(",")
    with native_logs_hidden():
        report = api.pull(out, server=server, fingerprint=fingerprint, formats=kinds, precision=precision)
    show(report, as_json, reports.pulled)


def _finish(client: api.Client, change: Change, as_json: bool) -> None:
    from edge_mtmvis.client.connection import DEFAULT_WAIT_S
    from edge_mtmvis.client.sync import check_outcome

    show(check_outcome(client.change(change.id, DEFAULT_WAIT_S)), as_json, reports.changed)


@remote.command()
def status(
    stage: StageId, server: o.Server, fingerprint: o.Fingerprint = None, as_json: o.AsJson = False
) -> None:
    """Show a stage's state and result."""
    show(api.Client(server, None, fingerprint).change(stage), as_json, reports.changed)


@remote.command()
def versions(server: o.Server, fingerprint: o.Fingerprint = None, as_json: o.AsJson = False) -> None:
    """List the versions that are kept."""
    found = api.Client(server, None, fingerprint).versions()
    if as_json:
        emit(found)
    else:
        rows = ((v.version, v.cause, v.created, v.expires, v.stages, ", ".join(v.activities)) for v in found)
        table(["version", "cause", "created", "expires", "stages", "activities"], rows)
        if found and found[0].earlier_model:
            say("The server has a newer model. `remote move` takes this person to it.")


@remote.command()
def rollback(
    version: Annotated[int, Argument(min=0, help="0 is the model for newcomers.")],
    server: o.Server,
    fingerprint: o.Fingerprint = None,
    as_json: o.AsJson = False,
) -> None:
    """Publish an earlier version as the next one."""
    client = api.Client(server, None, fingerprint)
    _finish(client, client.rollback(version), as_json)


@remote.command()
def force(
    stage: StageId, server: o.Server, fingerprint: o.Fingerprint = None, as_json: o.AsJson = False
) -> None:
    """Learn a stage that was refused, or retry one that failed."""
    client = api.Client(server, None, fingerprint)
    _finish(client, client.force(stage), as_json)


@remote.command()
def forget(
    activity: str, server: o.Server, fingerprint: o.Fingerprint = None, as_json: o.AsJson = False
) -> None:
    """Remove an activity, with its memory."""
    client = api.Client(server, None, fingerprint)
    _finish(client, client.forget(activity), as_json)
    if not as_json:
        say(f"`remote rollback` can undo this for {UNDO_FORGET_MINUTES} minutes.")
        say("Each device forgets it at its next `pull`.")


@remote.command()
def move(
    server: o.Server,
    force: Annotated[bool, Option("--force", help="Even if what was taught cannot come along.")] = False,
    fingerprint: o.Fingerprint = None,
    as_json: o.AsJson = False,
) -> None:
    """Move to the model that the server now gives to newcomers. A rollback undoes it."""
    client = api.Client(server, None, fingerprint)
    _finish(client, client.move(force), as_json)


@remote.command()
def delete(
    server: o.Server,
    yes: Annotated[bool, Option("--yes", help="This cannot be undone.")] = False,
    fingerprint: o.Fingerprint = None,
) -> None:
    """Remove the person's models, stages and devices from the server."""
    if not yes:
        raise InputError("This deletes the person's models, stages and devices for good. Pass --yes.")
    if api.Client(server, None, fingerprint).delete_person():
        say("The server has deleted this person.")
    else:
        say("The server has deleted this person. It erases the bytes when a backup that is under way ends.")
