"""Databases and outboxes that 0.2.1 left. tests/stored/README.md says what is in them."""

import gzip
import json
import lzma
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import edge_mtmvis
from edge_mtmvis import Client, InputError, Recognizer
from edge_mtmvis.server import retention, tables
from edge_mtmvis.server.database import open_database
from tests import motion
from tests.conftest import ROOT
from tests.server.conftest import BOTH, BUNDLE, MODEL, eventually
from tests.server.harness import Service, empty_database, postgresql_program
from tests.server.local import Local

STORED = ROOT / "tests/stored/servers-0.2.1"
FACTS = json.loads((STORED / "facts.json").read_text())


def restore(kind, database):
    if kind == "sqlite":
        Path(sa.make_url(database).database).write_bytes(
            lzma.decompress((STORED / "sqlite.db.xz").read_bytes())
        )
    else:
        dump = lzma.decompress((STORED / "postgresql.sql.xz").read_bytes())
        subprocess.run([postgresql_program("psql"), database], input=dump, check=True, capture_output=True)


@pytest.mark.parametrize("kind", FACTS)
def test_a_database_gives_the_same_bundles_and_goes_on_learning(kind, tmp_path, monkeypatch):
    facts = FACTS[kind]
    with empty_database(kind) as database:
        restore(kind, database)
        with Local(database) as local:
            assert local.serve(MODEL) == []
            clients = {name: Client(local.url, token) for name, token in facts["tokens"].items()}
            assert {name: c.download(BOTH).manifest.checksum for name, c in clients.items()} == facts[
                "manifests"
            ]
            people = edge_mtmvis.people(database=database)
            assert [(p.subject, p.version, p.earlier_model) for p in people] == [
                ("forgetter", 2, False),
                ("offline", 0, False),
                ("p9", 1, False),
                ("teacher", 1, False),
            ]
            with local.engine.connect() as connection:
                ours = {
                    "include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables
                }
                assert (
                    compare_metadata(MigrationContext.configure(connection, opts=ours), tables.metadata) == []
                )
            monkeypatch.setattr(retention, "time", SimpleNamespace(time=lambda: time.time() + 3600))
            eventually(lambda: not local.holds("a private habit"))
        with Service(MODEL, database) as service:  # Its worker takes up the job that 0.2.1 queued.
            teacher, offline = (Client(service.url, facts["tokens"][name]) for name in ("teacher", "offline"))
            assert teacher.change(facts["queued"], 120).version == 2
            device = shutil.copytree(BUNDLE, tmp_path / "bundle")
            shutil.copytree(STORED / "outbox", device / "outbox")
            (sent,) = edge_mtmvis.upload(device, server=service.url, token=offline.token, wait=True).stages
            assert (sent.version, sent.new_activities) == (1, ["brushing"])
            later = motion.write(tmp_path / "later.csv", motion.rows(motion.ACTIVITIES, [9], 10, start_s=200))
            for client in (teacher, offline):
                assert all(p.best == p.true_label for p in Recognizer(client.download(BOTH)).predict(later))
            assert teacher.change(teacher.force(facts["refused"]).id, 120).version == 3
            assert edge_mtmvis.fold(database=database, undo=True).people == 0


def test_somebody_whom_0_2_1_deleted_stays_deleted(tmp_path):
    database = f"sqlite:///{tmp_path}/server.db"
    restore("sqlite", database)
    with Local(database) as local:
        with local.engine.begin() as connection:
            connection.execute(tables.people.delete().filter_by(subject="p9"))
        assert "p9 was deleted" in local.serve(MODEL)[0]


def test_a_database_takes_a_retrained_model_and_a_newer_schema_is_refused(tmp_path, trained_model):
    stored, database = ROOT / "tests/stored/server-1", f"sqlite:///{tmp_path}/server.db"
    (tmp_path / "server.db").write_bytes(gzip.decompress((stored / "server.db.gz").read_bytes()))
    with Local(database) as local:
        local.serve(trained_model)
        client = Client(local.url, (stored / "token.txt").read_text())
        assert local.settled(client, client.change("queued")).version == 2
        assert "brushing" in client.download(BOTH).manifest.labels
        with local.engine.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(InputError, match="newer"):
        open_database(database)
