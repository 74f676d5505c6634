"""The command that sets up an Android device."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from typer import Option, Typer

from edge_mtmvis.cli import options as o
from edge_mtmvis.cli.output import say, show
from edge_mtmvis.errors import InputError

app = Typer()


@dataclass(frozen=True)
class Installed:
    """`server` is the one that the device is now paired with, and `reversed_port` leads to it over adb."""

    target: str
    activities: list[str]
    engine: str
    view: str
    server: str | None
    reversed_port: int | None


def _installed(report: Installed) -> None:
    say(f"{report.target} runs the bundle on {report.engine}, as the view {report.view}.")
    say(f"Activities: {', '.join(report.activities)}.")
    say(f"It is paired with {report.server}." if report.server else "It is not paired with a server.")
    if port := report.reversed_port:
        say(f"After plugging it in again, run: adb reverse tcp:{port} tcp:{port}")


@app.command()
def install(
    bundle: o.BundlePath,
    server: Annotated[
        str | None,
        Option(metavar="URL", help="Pair with this fine-tuner. The token is read from $EDGE_MTMVIS_TOKEN."),
    ] = None,
    target: Annotated[str, Option(metavar="adb[:SERIAL]", help="The device.")] = "adb",
    view: Annotated[str | None, Option(help="Which of the model's views the device is.")] = None,
    fingerprint: o.Fingerprint = None,
    as_json: o.AsJson = False,
) -> None:
    """Put a bundle, and a pairing, in the app on a connected Android device."""
    from edge_mtmvis.bundle.storage import Bundle
    from edge_mtmvis.client.connection import Client
    from edge_mtmvis.names import plain_name
    from edge_mtmvis.profiling.adb import Adb
    from edge_mtmvis.wire.addresses import is_loopback

    kind, _, serial = target.partition(":")
    if kind != "adb":
        raise InputError(f"--target must be adb or adb:SERIAL, not {target!r}.")
    loaded, link, port = Bundle.read(bundle), None, None
    views = loaded.manifest.views
    if view is not None and (view := plain_name(view)) not in views:
        raise InputError(f"The model's views are {', '.join(views)}; got {view!r}.")
    if server is not None:
        client = Client(server, None, fingerprint)
        pairing = {"server": client.server, "token": client.token, "fingerprint": client.fingerprint}
        link, url = f"mtmvis://pair?{urlencode(pairing)}", urlsplit(client.server)
        if is_loopback(url.hostname or ""):
            port = url.port or (443 if url.scheme == "https" else 80)
    device = Adb(serial or None)
    if port:
        device.reverse(port)
    now = device.install(loaded, link, view)
    report = Installed(device.name, loaded.manifest.labels, now["engine"], now["view"], now["server"], port)
    show(report, as_json, _installed)
