"""The commands that run the fine-tuner, or work on its database."""

import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import edge_mtmvis as api
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import emit, say, table
from edge_mtmvis.progress import bar

app = Typer()
devices = Typer(help="Give out, list and revoke the devices' tokens.", no_args_is_help=True)
app.add_typer(devices, name="devices")
Database = Annotated[
    str | None,
    Option(metavar="URL", help="By default $EDGE_MTMVIS_DATABASE, or sqlite:///edge-mtmvis.db."),
]
Subject = Annotated[str, Argument(metavar="SUBJECT", help="The person's name or number.")]


def _stop_signal() -> threading.Event:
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
        stop = _stop_signal()
        if as_json:
            emit(address, indent=None)
        else:
            say(f"Serving {model} at {address.url}, from {address.database}. Its API: {address.url}/docs")
            if address.fingerprint:
                say(f"Fingerprint: {address.fingerprint}")
        sys.stdout.flush()
        while not stop.wait(1):
            pass


@app.command()
def worker(database: Database = None) -> None:
    """Learn stages from the fine-tuner's queue, on any machine that reaches its PostgreSQL."""
    from edge_mtmvis.server.worker import work

    work(database, _stop_signal())


@app.command()
def fold(database: Database = None, as_json: o.AsJson = False) -> None:
    """Fold everyone's memories into a better model for newcomers."""
    report = api.fold(database=database, progress=bar)
    if as_json:
        emit(report)
    elif report.people:
        say(f"Newcomers now start from the trained model and the memories of {report.people}.")
    else:
        say("Nobody has taught a trained activity yet, so newcomers start from the trained model.")


@app.command()
def delete_person(subject: Subject, database: Database = None) -> None:
    """Remove all that the fine-tuner holds about a person, for good."""
    api.delete_person(subject, database=database)
    say(f"Deleted {subject}.")


@devices.command()
def add(
    subject: Subject,
    database: Database = None,
    server: Annotated[str | None, Option(metavar="URL", help="Also print a pairing for the app.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Make a token for one of a person's devices. It is shown only now."""
    device = api.add_device(subject, database=database, server=server)
    if as_json:
        emit(device)
        return
    say(f"# Device {device.id} of {device.subject}")
    say(f"export EDGE_MTMVIS_TOKEN={device.token}")
    if device.fingerprint:
        say(f"export EDGE_MTMVIS_FINGERPRINT={device.fingerprint}")
    if device.pairing:
        say(f"# For the app: {device.pairing}")


@devices.command("list")
def list_all(database: Database = None, as_json: o.AsJson = False) -> None:
    """Show every device and its person."""
    found = api.list_devices(database=database)
    if as_json:
        emit(found)
    else:
        table(["id", "subject", "created", "revoked"], (list(vars(device).values()) for device in found))


@devices.command()
def revoke(device: Annotated[str, Argument(metavar="ID")], database: Database = None) -> None:
    """Stop a device's token from working. The person's model stays."""
    api.revoke_device(device, database=database)
    say(f"Revoked {device}.")
