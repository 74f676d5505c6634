"""Crashes, and databases from other releases."""

import gzip
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import edge_mtmvis
from benchmarks.crashes import survive
from benchmarks.service import empty_database
from edge_mtmvis import Client, InputError
from edge_mtmvis.server import tables
from edge_mtmvis.server.database import opened
from edge_mtmvis.server.tuner import Tuner
from tests import motion
from tests.conftest import ROOT
from tests.server.conftest import BOTH, MODEL


@pytest.mark.parametrize(("kind", "workers"), [("sqlite", 1), ("postgresql", 2)])
def test_every_acknowledged_stage_is_applied_once_through_kills(kind, workers, stage):
    with empty_database(kind) as database:
        stages = [stage("walking"), stage("brushing")]
        counts = survive(MODEL, database, stages, devices=6, stages_each=6, kills=2, workers=workers)
    assert (counts["acknowledged"], counts["applied_once"], counts["torn"], counts["kills"]) == (36, 36, 0, 2)


def test_a_change_that_two_workers_work_out_is_applied_once(tmp_path, stage):
    database = f"sqlite:///{tmp_path}/server.db"
    with (
        edge_mtmvis.serve(MODEL, port=0, database=database, workers=0) as address,
        opened(database) as engine,
    ):
        client = Client(address.url, edge_mtmvis.add_device("one", database=database).token)
        client.send("only", stage("walking").encode())

        class Overtaken(Tuner):
            def _settle(self, *arguments):
                Tuner(engine).apply(client.person, 1)
                super()._settle(*arguments)

        Overtaken(engine).apply(client.person, 1)
        assert [(v.version, v.stages) for v in client.versions()] == [(1, 1)]


def test_the_migrations_give_todays_tables(service):
    def ours(name, kind, _):
        return kind != "table" or name in tables.metadata.tables

    with opened(service.database) as engine, engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": ours})
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_of_schema_1_opens_with_its_queue_and_a_newer_one_is_refused(tmp_path, trained_model):
    stored, database = ROOT / "tests/stored/server-1", f"sqlite:///{tmp_path}/server.db"
    (tmp_path / "server.db").write_bytes(gzip.decompress((stored / "server.db.gz").read_bytes()))
    with edge_mtmvis.serve(trained_model, port=0, database=database) as address:
        client = Client(address.url, (stored / "token.txt").read_text())
        assert client.change("queued", 120).version == 2
        assert "brushing" in client.download(BOTH).manifest.labels
    other = motion.write(tmp_path / "other.csv", motion.rows(["sitting"], streams=motion.STREAMS[:1]))
    edge_mtmvis.train(other, tmp_path / "other")
    with (
        pytest.raises(InputError, match="other streams"),
        edge_mtmvis.serve(tmp_path / "other", port=0, database=database),
    ):
        pass
    with closing(sqlite3.connect(tmp_path / "server.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(InputError, match="newer"):
        edge_mtmvis.list_devices(database=database)


def test_a_databases_password_stays_out_of_messages():
    with pytest.raises(InputError, match="cannot be opened") as raised:
        edge_mtmvis.list_devices(
            database=sa.make_url("postgresql://a:hush@/b?host=/nowhere").render_as_string(False)
        )
    assert "hush" not in str(raised.value)
