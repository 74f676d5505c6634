"""The `serve` verb: the API in this process, and its workers in others."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
import uvicorn

from edge_mtmvis.disk.atomic import Folder
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.errors import InputError
from edge_mtmvis.runtime.engines import native_logs_hidden
from edge_mtmvis.server.api import create_app
from edge_mtmvis.server.database import URL_VARIABLE, exclusively, opened, setting
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.server.published import SERVED
from edge_mtmvis.server.tls import choose_certificate
from edge_mtmvis.training.index import index_of
from edge_mtmvis.wire.addresses import is_loopback


@dataclass(frozen=True)
class Address:
    """`fingerprint` is the SHA-256 of the certificate, or null on plain HTTP."""

    url: str
    fingerprint: str | None
    database: str


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _keep_a_worker(engine: sa.Engine, stop: threading.Event) -> None:
    """Start a worker, and another whenever it dies. It ends when its standard input closes."""
    command = [sys.executable, "-P", "-m", "edge_mtmvis.server.worker"]
    environment = {**os.environ, URL_VARIABLE: engine.url.render_as_string(hide_password=False)}
    while not stop.is_set():
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        ) as worker:
            while worker.poll() is None and not stop.wait(0.5):
                pass
            worker.kill()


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
    model_id, stop = sha256(index_of(model).read_bytes()), threading.Event()
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        bound, port = listener.getsockname()[:2]
        engine = stack.enter_context(opened(database, create=True))
        jobs, pem, fingerprint = Jobs(engine), b"", None
        with exclusively(engine) as connection:
            installed = setting(connection, SERVED) == model_id
            if tls or certificate or not is_loopback(bound):
                chain, secret = (Path(path) if path else None for path in (certificate, key))
                pem, fingerprint = choose_certificate(connection, chain, secret)
        if not installed:
            from edge_mtmvis.server.starts import install  # Only a new model needs torch here.

            with native_logs_hidden():
                install(engine, jobs, Path(model), model_id)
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
        for thread in threads:
            thread.start()
            stack.callback(thread.join)
        try:
            while not server.started and threads[0].is_alive():
                time.sleep(0.01)
            shown = f"[{host}]" if ":" in host else host
            yield Address(f"http{'s' if pem else ''}://{shown}:{port}", fingerprint, str(engine.url))
        finally:
            server.should_exit = True
            stop.set()
