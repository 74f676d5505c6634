"""The `serve` verb: the API in this process, and its workers in others."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
import uvicorn

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.server.api import create_app
from edge_mtmvis.server.database import URL_VARIABLE, exclusively, opened, put, setting
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.retention import sweep
from edge_mtmvis.server.tables import settings
from edge_mtmvis.server.tls import choose_certificate, choose_plain_http
from edge_mtmvis.training.index import index_of
from edge_mtmvis.wire.addresses import is_loopback

_INSTALLED = "installed"
"""The setting that holds the checksum of the index of the last folder that was installed whole."""
_SWEEP_S = 2.0


@dataclass(frozen=True)
class Address:
    """`fingerprint` is the SHA-256 of the certificate, or null on plain HTTP.

    `notes` name the people in the model's folder who were not imported, and say why.
    """

    url: str
    fingerprint: str | None
    database: str
    notes: list[str]


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _as_process(engine: sa.Engine, module: str, *arguments: object) -> "subprocess.Popen[bytes]":
    """Whatever needs torch runs apart, so that this process stays small."""
    command = [sys.executable, "-P", "-m", f"edge_mtmvis.server.{module}", *map(str, arguments)]
    environment = {**os.environ, URL_VARIABLE: engine.url.render_as_string(hide_password=False)}
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment, start_new_session=True)


def _install(engine: sa.Engine, model: Folder, index_checksum: str) -> list[str]:
    """Returns the notes on those who were not imported. While there are any, each start tries again."""
    with engine.connect() as connection:
        if setting(connection, _INSTALLED) == index_checksum:
            return []
    with engine.begin() as connection:
        put(connection, settings, name=_INSTALLED, value="")
    with tempfile.TemporaryDirectory() as scratch:
        report_path = Path(scratch, "report.json")
        with _as_process(engine, "install", os.fspath(model), index_checksum, report_path) as process:
            try:
                if process.wait():
                    raise InputError(f"{model} could not be put in the database. The cause is printed above.")
            finally:
                process.kill()
        report = json.loads(report_path.read_bytes())
    if "error" in report:
        raise InputError(report["error"])
    if not report["notes"]:
        with engine.begin() as connection:
            put(connection, settings, name=_INSTALLED, value=index_checksum)
    return list(report["notes"])


def _keep_a_worker(engine: sa.Engine, stop: threading.Event) -> None:
    """Start a worker, and another whenever it dies. It ends with this process."""
    while not stop.is_set():
        with _as_process(engine, "worker", os.getpid()) as worker:
            while worker.poll() is None and not stop.wait(0.5):
                pass
            worker.kill()


def _keep_sweeping(engine: sa.Engine, stop: threading.Event) -> None:
    while not stop.wait(_SWEEP_S):
        with suppress(sa.exc.SQLAlchemyError):  # /health reports that the database is away.
            sweep(engine)


@contextmanager
def serve(
    model: Folder,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    database: str | None = None,
    workers: int = 1,
    tls: bool = False,
    certificate: str | os.PathLike[str] | None = None,
    key: str | os.PathLike[str] | None = None,
) -> Iterator[Address]:
    """Run the fine-tuner for the length of a `with` block. Port 0 takes any free one.

    Anywhere but on loopback it speaks TLS, with `certificate` or with one of its own.
    """
    if key and not certificate:
        raise InputError("--key needs its --certificate.")
    index_checksum, stop = sha256(index_of(model).read_bytes()), threading.Event()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        bound, port = listener.getsockname()[:2]
        engine = stack.enter_context(opened(database, create=True))
        jobs, pem, fingerprint = Jobs(engine), b"", None
        with exclusively(engine) as connection:
            if tls or certificate or not is_loopback(bound):
                chain, secret = (Path(path) if path else None for path in (certificate, key))
                pem, fingerprint = choose_certificate(connection, chain, secret)
            else:
                choose_plain_http(connection)
        notes = _install(engine, model, index_checksum)
        with tempfile.TemporaryDirectory() as scratch:  # Python's ssl module reads keys only from files.
            (file := Path(scratch, "tls.pem")).write_bytes(pem)
            config = uvicorn.Config(
                create_app(engine, jobs),
                ssl_certfile=file if pem else None,
                log_level="warning",
                access_log=False,
                timeout_graceful_shutdown=5,
            )
            config.load()
        server = uvicorn.Server(config)
        threads = [threading.Thread(target=server.run, args=([listener],))]
        threads += [threading.Thread(target=_keep_a_worker, args=(engine, stop)) for _ in range(workers)]
        threads.append(threading.Thread(target=_keep_sweeping, args=(engine, stop)))
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        try:
            while not server.started and threads[0].is_alive():
                time.sleep(0.01)
            shown = f"[{host}]" if ":" in host else host
            yield Address(f"http{'s' if pem else ''}://{shown}:{port}", fingerprint, str(engine.url), notes)
        finally:
            server.should_exit = True
            stop.set()
