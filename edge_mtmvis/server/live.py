"""The `live` verb: the fine-tuner on the local network, paired with one wearer's browser."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from edge_mtmvis.browser.invitation import origin, page_link, reachable_host
from edge_mtmvis.browser.site import vendor_folder
from edge_mtmvis.choices import DEFAULT_LIVE_PORT
from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.names import plain_name
from edge_mtmvis.server.devices import add_device
from edge_mtmvis.server.serve import serve
from edge_mtmvis.signals.layout import UNNAMED_SUBJECT
from edge_mtmvis.starters import STARTERS, starter_folder
from edge_mtmvis.training.index import INDEX


@dataclass(frozen=True)
class Live:
    """`link` opens the page as the wearer, so it is as secret as a password."""

    url: str
    link: str
    fingerprint: str | None
    database: str


@contextmanager
def live(
    model: Folder = "phone",
    *,
    host: str | None = None,
    port: int = DEFAULT_LIVE_PORT,
    database: str | None = None,
    certificate: str | os.PathLike[str] | None = None,
    key: str | os.PathLike[str] | None = None,
) -> Iterator[Live]:
    """Serve a model's folder, or a starter by its name, for the length of a `with` block.

    By default it listens on this computer's address in the local network. Each model gets a database of
    its own in the working folder, so trying one never replaces the model of a real fine-tuner.
    """
    is_starter = os.fspath(model) in STARTERS and not Path(model, INDEX).exists()
    folder = starter_folder(os.fspath(model)) if is_starter else Path(model)
    database = database or f"sqlite:///edge-mtmvis-live-{plain_name(folder.resolve().name)}.db"
    shown = reachable_host(host)
    vendor_folder()  # If the engine cannot be had, say so here and not on the phone.
    with serve(
        folder, host=host or shown, port=port, database=database, certificate=certificate, key=key
    ) as address:
        served = urlsplit(address.url)
        url = origin(served.scheme, shown, served.port or port)
        device = add_device(UNNAMED_SUBJECT, database=database)
        yield Live(url, page_link(url, device.token), address.fingerprint, address.database)
