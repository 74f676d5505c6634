"""A real fine-tuner and a real PostgreSQL on loopback, for tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from edge_mtmvis import Client
from edge_mtmvis.server.database import exclusively, opened
from edge_mtmvis.server.devices import issue


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def postgresql_program(name):
    """From Debian's `postgresql` package, or from the programs on PATH."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        raise RuntimeError("PostgreSQL is not installed: apt-get install postgresql")
    return Path(initdb).resolve().with_name(name)


@contextmanager
def postgresql():
    """A cluster of its own."""
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [postgresql_program(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        run("pg_ctl", "start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def empty_database(kind):
    with postgresql() if kind == "postgresql" else tempfile.TemporaryDirectory() as made:
        yield made if kind == "postgresql" else f"sqlite:///{made}/server.db"


class Service:
    """`edge-mtmvis serve` as a process, which can be killed and started again on the same port."""

    def __init__(self, model, database, *options):
        self.database = database
        arguments = ["serve", model, "--port", free_port(), "--database", database, "--json", *options]
        self._command = [sys.executable, "-m", "edge_mtmvis", *map(str, arguments)]

    def start(self):
        self.process = psutil.Popen(self._command, stdout=subprocess.PIPE)
        with self.process.stdout:
            address = json.loads(self.process.stdout.readline())
        self.url, self.fingerprint = address["url"], address["fingerprint"]
        return self

    def __enter__(self):
        return self if hasattr(self, "process") else self.start()

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        self.process.wait(30)

    def clients(self, subjects):
        with opened(self.database) as engine, exclusively(engine) as connection:
            return [Client(self.url, issue(connection, name)[1], self.fingerprint) for name in subjects]


def varied(stage, seed):
    """The bytes of a stage that is nearly the same, so that the server does not take it for a repeat."""
    noise = np.random.default_rng(seed).normal(1, 0.002, stage.descriptors.shape).astype(np.float32)
    return replace(stage, descriptors=stage.descriptors * noise).encode()
