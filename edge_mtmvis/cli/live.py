"""The commands that get a model onto a phone with no data and no app."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

import edge_mtmvis as api
from edge_mtmvis.choices import DEFAULT_LIVE_PORT
from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import emit, say
from edge_mtmvis.cli.service import stop_signal

if TYPE_CHECKING:
    from edge_mtmvis.server.live import Live

app = Typer()


@app.command()
def starter(
    name: Annotated[str, Argument(metavar="phone|watch|glasses", help="Where the sensors are worn.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    force: Annotated[bool, Option("--force", help="Replace a model that has learned stages.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Write a ready-trained model, to export, serve or teach."""
    report = api.starter(name, out, force=force)
    if as_json:
        emit(report)
    else:
        say(f"{report.model} knows {', '.join(report.activities)}, from {' and '.join(report.streams)}.")


def _invite(session: "Live", host_was_chosen: bool, own_certificate: bool) -> None:
    from edge_mtmvis.browser.invitation import CERTIFICATE_ADVICE, local_addresses, qr_code

    echo(qr_code(session.link))
    say("Scan this with a phone, or open the link. Whoever has either can use and change your model.")
    say(session.link)
    if session.fingerprint and own_certificate:
        echo(f"\n{CERTIFICATE_ADVICE}")
        say(f"The certificate's SHA-256 is {session.fingerprint}.")
    if not host_was_chosen and (others := local_addresses()[1:]):
        say(f"If the page does not open, check the firewall, or try --host {' or --host '.join(others)}.")
    say()
    say(f"What you teach is kept in {session.database}. Ctrl-C stops the server.")


@app.command()
def live(
    model: Annotated[
        str, Argument(metavar="[MODEL]", help="A model's folder, or the starter phone, watch or glasses.")
    ] = "phone",
    host: Annotated[str | None, Option(help="By default, this computer's address in its network.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = DEFAULT_LIVE_PORT,
    database: Annotated[
        str | None, Option(metavar="URL", help="By default sqlite:///edge-mtmvis-live-MODEL.db.")
    ] = None,
    certificate: Annotated[Path | None, Option(help="A PEM chain. By default, it makes its own.")] = None,
    key: Annotated[Path | None, Option(help="The certificate's key, if it has its own file.")] = None,
    as_json: o.AsJson = False,
) -> None:
    """Recognise and teach activities in any phone's browser. Prints a QR code to scan."""
    with api.live(
        model, host=host, port=port, database=database, certificate=certificate, key=key
    ) as session:
        stop = stop_signal()
        if as_json:
            emit(session, indent=None)
        else:
            _invite(session, host is not None, certificate is None)
        sys.stdout.flush()
        while not stop.wait(1):
            pass
