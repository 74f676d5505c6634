"""Crashes, and trouble with storage."""

import errno
import os
import subprocess
import sys
from unittest.mock import Mock

import pytest
import sqlalchemy as sa
import urllib3

import edge_mtmvis
from edge_mtmvis import InputError, ServerAwayError
from edge_mtmvis.server import publishing, tables
from edge_mtmvis.server.metrics import health
from edge_mtmvis.server.tuner import MAX_ATTEMPTS, Tuner
from tests.server.conftest import MODEL, eventually
from tests.server.crashes import survive
from tests.server.harness import empty_database


@pytest.mark.parametrize(("kind", "workers"), [("sqlite", 1), ("postgresql", 2)])
def test_every_acknowledged_stage_is_applied_once_through_kills(kind, workers, stage):
    with empty_database(kind) as database:
        stages = [stage("walking"), stage("brushing")]
        counts = survive(MODEL, database, stages, devices=6, stages_each=6, kills=2, workers=workers)
    assert (counts["acknowledged"], counts["applied_once"], counts["torn"], counts["kills"]) == (36, 36, 0, 2)


def test_a_change_that_two_workers_work_out_is_applied_once(local, stage):
    client = local.client("one")
    client.send("only", stage("walking").encode())

    class Overtaken(Tuner):
        def _settle(self, *arguments):
            local.work()
            super()._settle(*arguments)

    Overtaken(local.engine).apply(client.person, 1)
    assert [(v.version, v.stages) for v in client.versions()] == [(1, 1)]


def test_a_worker_that_cannot_store_fails_no_stage(local, stage):
    client = local.client("one")
    client.send("only", stage("walking").encode())
    with local.engine.begin() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER full BEFORE INSERT ON versions BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
    for _ in range(MAX_ATTEMPTS + 2):
        with pytest.raises(sa.exc.DBAPIError, match="disk is full"):
            local.work()
    with local.engine.begin() as connection:
        connection.exec_driver_sql("DROP TRIGGER full")
    assert local.settled(client, client.change("only")).state == "applied"


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), MemoryError()])
def test_a_machine_in_trouble_fails_no_stage(local, stage, monkeypatch, error):
    client = local.client("one")
    change = client.send("only", stage("walking").encode())
    with monkeypatch.context() as broken, pytest.raises(type(error)):
        broken.setattr(publishing, "build_bundle", Mock(side_effect=error))
        local.work()
    assert local.settled(client, change).state == "applied"


def test_a_stage_that_stopped_many_workers_fails_but_can_be_tried_again(local, stage):
    client = local.client("one")
    change = client.send("only", stage("walking").encode())
    with local.engine.begin() as connection:
        connection.execute(tables.changes.update().values(attempts=MAX_ATTEMPTS))
    assert local.settled(client, change).state == "failed"
    assert local.settled(client, client.force("only")).state == "applied"


@pytest.mark.parametrize(
    "names", [["server.db"], ["server.db-wal"], ["server.db", "server.db-wal", "server.db-shm"]]
)
def test_with_its_file_deleted_the_server_acknowledges_nothing(local, stage, names):
    client = local.client("one")
    for name in names:
        (local.folder / name).unlink()
    assert urllib3.request("GET", f"{local.url}/health", retries=False).status == 503
    with pytest.raises(ServerAwayError, match="database is away"):
        client.send("only", stage("walking").encode())
    assert not (local.folder / names[0]).exists()


def test_a_worker_needs_no_standard_input_and_ends_with_its_server(local):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as server:
        command = [sys.executable, "-m", "edge_mtmvis.server.worker", str(server.pid)]
        environment = os.environ | {"EDGE_MTMVIS_DATABASE": local.database}
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, env=environment) as worker:
            try:
                eventually(lambda: worker.poll() is not None or health(local.engine).workers)
                assert worker.poll() is None
                server.kill()
                assert worker.wait(60) == 0
            finally:
                worker.kill()


def test_a_databases_password_stays_out_of_messages():
    with pytest.raises(InputError, match="cannot be opened") as raised:
        edge_mtmvis.list_devices(
            database=sa.make_url("postgresql://a:hush@/b?host=/nowhere").render_as_string(False)
        )
    assert "hush" not in str(raised.value)
