"""The commands that run the fine-tuner, or work on its database."""

import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import emit, note, say, table
from edge_mtmvis.progress import bar

if TYPE_CHECKING:
    from edge_mtmvis.server.folds import FoldReport
    from edge_mtmvis.server.overview import StageSummary

app = Typer()
devices = Typer(help="Give out, list and revoke the devices' tokens.", no_args_is_help=True)
app.add_typer(devices, name="devices")
Database = Annotated[
    str | None,
    Option(metavar="URL", help="By default $EDGE_MTMVIS_DATABASE, or sqlite:///edge-mtmvis.db."),
]
Subject = Annotated[str, Argument(metavar="SUBJECT", help="The person's name or number.")]


def stop_signal() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


@app.command()
def serve(
    model: o.ModelPath,
    host: Annotated[str, Option(help="Anywhere but on loopback, it speaks TLS.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    database: Database = None,
    workers: Annotated[int, Option(min=0, max=256, help="Processes that learn stages; one core each.")] = 1,
    tls: Annotated[bool, Option("--tls", help="Speak TLS on loopback too.")] = False,
    certificate: Annotated[Path | None, Option(help="A PEM chain. By default, it makes its own.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's key, if it has its own file.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Run the fine-tuner: devices upload stages, and get their own model back."""
    with api.serve(
        model,
        host=host,
        port=port,
        database=database,
        workers=workers,
        tls=tls,
        certificate=certificate,
        key=key,
    ) as address:
        stop = stop_signal()
        for text in address.notes:
            note(text)
        if as_json:
            emit(address, indent=None)
        else:
            say(f"Serving {model} at {address.url}, from {address.database}.")
            say(f"Its API: {address.url}/openapi.json")
            say("For its page, pair a browser with: edge-mtmvis devices add SUBJECT --server URL")
            if address.fingerprint:
                say(f"Fingerprint: {address.fingerprint}")
        sys.stdout.flush()
        while not stop.wait(1):
            pass


@app.command()
def worker(database: Database = None) -> None:
    """Learn stages from the fine-tuner's queue, on any machine that reaches its PostgreSQL."""
    from edge_mtmvis.server.worker import work

    work(database, stop_signal())


def _say_how_it_went(report: "FoldReport") -> None:
    if report.left_out:
        say(f"People left out, since their labels look wrong: {report.left_out}.")
    if report.accuracy_before is None:
        say(f"People who have taught a trained activity: {report.teachers}. A fold needs 2, to be tested.")
        return
    before, after = report.accuracy_before, report.accuracy_after
    say(f"Accuracy on people whom it did not fit: {before}% before, {after}% after.")
    if not report.published:
        say("That is no clear gain, so it was not published.")


@app.command()
def fold(
    database: Database = None,
    undo: Annotated[bool, Option("--undo", help="Take back the last fold.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Fold everyone's memories into a better model for newcomers."""
    report = api.fold(database=database, undo=undo, progress=bar)
    if as_json:
        emit(report)
        return
    if not undo:
        _say_how_it_went(report)
    start = f"the trained model and the memories of {report.people}" if report.people else "the trained model"
    say(f"Newcomers {'now' if undo or report.published else 'still'} start from {start}.")


def _how_it_did(stage: "StageSummary") -> str:
    if stage.accuracy_before is None:
        return stage.state
    return f"{stage.accuracy_before:g}% to {stage.accuracy_after:g}%"


@app.command()
def people(database: Database = None, as_json: o.AsJson = False) -> None:
    """Show each person's devices, version and stages."""
    found = api.people(database=database)
    if as_json:
        emit(found)
        return
    rows = (
        (
            person.subject,
            sum(not device.revoked for device in person.devices),
            person.last_seen,
            person.version,
            "earlier" if person.earlier_model else "served",
            ", ".join(f"{count} {state}" for state, count in person.stages.items()) or None,
            ", ".join(map(_how_it_did, person.last_stages)) or None,
        )
        for person in found
    )
    table(["subject", "devices", "last seen", "version", "model", "stages", "the last, newest first"], rows)


@app.command()
def delete_person(
    subject: Subject,
    model: Annotated[Path | None, Option("--model", help="Remove them from this model's folder too.")] = None,
    database: Database = None,
    as_json: o.AsJson = False,
) -> None:
    """Remove all that the fine-tuner, and a model's folder, hold about a person, for good."""
    report = api.delete_person(subject, database=database, model=model)
    if as_json:
        emit(report)
        return
    if report.from_server:
        say(f"Deleted {subject} from the server.")
    if report.from_model:
        say(f"Deleted {subject} from {model}.")
    if report.in_shared_weights:
        say("Their recordings also shaped the shared weights. Only training again without them undoes that.")


@devices.command()
def add(
    subject: Subject,
    database: Database = None,
    server: Annotated[str | None, Option(metavar="URL", help="Also print pairing links and a code.")] = None,
    fingerprint: Annotated[
        str | None,
        Option(metavar="SHA256|none", help="Of a proxy's certificate. By default, the server's own."),
    ] = None,
    as_json: o.AsJson = False,
) -> None:
    """Make a token for one of a person's devices. It is shown only now."""
    device = api.add_device(subject, database=database, server=server, fingerprint=fingerprint)
    if as_json:
        emit(device)
        return
    say(f"# Device {device.id} of {device.subject}")
    say(f"export EDGE_MTMVIS_TOKEN={device.token}")
    if device.fingerprint:
        say(f"export EDGE_MTMVIS_FINGERPRINT={device.fingerprint}")
    if device.pairing:
        say(f"# For the app: {device.pairing}")
    if device.link:
        from edge_mtmvis.browser.invitation import qr_code

        say(f"# For a browser: {device.link}")
        echo(qr_code(device.link, margin="# "))


@devices.command("list")
def list_all(database: Database = None, as_json: o.AsJson = False) -> None:
    """Show every device and its person."""
    found = api.list_devices(database=database)
    if as_json:
        emit(found)
    else:
        table(
            ["id", "subject", "created", "revoked", "last seen"],
            (list(vars(device).values()) for device in found),
        )


@devices.command()
def revoke(device: Annotated[str, Argument(metavar="ID")], database: Database = None) -> None:
    """Stop a device's token from working. The person's model stays."""
    api.revoke_device(device, database=database)
    say(f"Revoked {device}.")
