"""What is deleted or forgotten is gone, and stays gone."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis import InputError, RejectedError
from edge_mtmvis.cli.app import app
from edge_mtmvis.limits import UNDO_FORGET_MINUTES
from edge_mtmvis.server import people, retention, tables
from edge_mtmvis.server.purge import purge_starts
from edge_mtmvis.training.encoding import decode
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import holders
from tests.server.conftest import BOTH, MODEL, eventually

HABIT = "a private habit"


@pytest.fixture
def stored(tmp_path):
    """A copy of the model's folder, in which `update` has taught p9 brushing."""
    return shutil.copytree(MODEL, tmp_path / "stored")


@pytest.fixture
def update(stored, tmp_path):
    def teach(subject, activity, label=None):
        rows = motion.rows([activity], [9], start_s=70, labels={activity: label or activity})
        edge_mtmvis.update(stored, motion.write(tmp_path / "rows.csv", rows), subject=subject, force=True)

    return teach


def subjects(local):
    return [person.subject for person in edge_mtmvis.people(database=local.database)]


def minutes_pass(monkeypatch, minutes):
    monkeypatch.setattr(retention, "time", SimpleNamespace(time=lambda: time.time() + 60 * minutes))


def test_a_deleted_person_does_not_come_back_from_the_models_folder(local, stored, update):
    update("a rare name", "brushing", HABIT)
    local.serve(stored)
    edge_mtmvis.delete_person("a rare name", database=local.database)
    update("other", "walking")
    edge_mtmvis.forget(stored, "rowing")  # This changes every person's file.
    (note,) = local.serve(stored)
    assert "a rare name was deleted" in note
    assert subjects(local) == ["other", "p9"]
    assert not local.holds("a rare name") and not local.holds(HABIT)
    returned = local.client("a rare name")
    assert local.serve(stored) == []
    assert returned.versions() == []


def test_a_later_update_reaches_somebody_who_was_imported(local, stored, update, stage):
    client = local.client("p9")
    update("p9", "jogging")
    local.serve(stored)
    local.serve(stored)
    assert [(v.version, v.cause, v.stages) for v in client.versions()] == [(2, "update", 2), (1, "update", 1)]
    local.learned(client, stage("rowing", labels={"rowing": "from the device"}), force=True)
    local.settled(client, client.forget("brushing"))
    update("p9", "sitting", "from the folder")
    local.serve(stored)
    newest = client.versions()[0]
    assert (newest.version, newest.cause, newest.earlier_model) == (5, "merge", False)
    assert newest.activities[-2:] == ["from the device", "from the folder"]
    assert "brushing" not in newest.activities
    edge_mtmvis.forget(stored, "from the folder", subject="p9")
    local.serve(stored)
    local.work()
    assert "from the folder" not in client.download(BOTH).manifest.labels


def test_delete_person_with_a_model_clears_the_folder_and_the_server(
    local, stored, update, tmp_path, monkeypatch
):
    def delete(*arguments):
        done = CliRunner().invoke(
            app, ["delete-person", *map(str, arguments), "--json"], catch_exceptions=False
        )
        return list(json.loads(done.stdout).values())

    monkeypatch.chdir(tmp_path)
    update("a rare name", "brushing", HABIT)
    local.serve(stored)
    assert delete("a rare name", "--model", stored, "--database", local.database) == [True, True, False]
    assert holders(stored, "a rare name") == holders(stored, HABIT) == []
    assert not local.holds("a rare name")
    assert delete("p9", "--model", stored) == [False, True, False], "It needs no server."
    with pytest.raises(InputError, match="Neither"):
        edge_mtmvis.delete_person("nobody", model=stored)


def test_a_training_person_leaves_the_servers_copy_of_the_model(local):
    first, second, *others = Model(MODEL).shared.subjects
    newcomer = local.client("newcomer")
    general = newcomer.download(BOTH)
    local.client(first).delete_person()
    purge_starts(local.engine)  # The worker's job.
    local.client(second)
    edge_mtmvis.delete_person(second, database=local.database)
    local.serve(MODEL)
    assert [decode(row.learner).subjects for row in local.rows(tables.starts)] == [tuple(others)]
    assert newcomer.download(BOTH, general) is None


@contextmanager
def backup_under_way(local):
    with closing(sqlite3.connect(local.folder / "server.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM people").fetchall()
        yield


def test_a_deletion_is_not_called_done_while_a_reader_keeps_the_bytes(local, monkeypatch):
    monkeypatch.setattr(people, "_READERS_WAIT_S", 0.2)
    client, _ = local.client("a rare name"), local.client("a rare guest")
    with backup_under_way(local):
        assert client.delete_person() is False
        with pytest.raises(InputError, match="still in the database's files"):
            edge_mtmvis.delete_person("a rare guest", database=local.database)
        assert local.holds("a rare")
    eventually(lambda: not local.holds("a rare"))
    assert edge_mtmvis.delete_person("a rare guest", database=local.database).from_server


def test_a_forgotten_activity_is_kept_only_for_the_chance_to_undo(local, stage, monkeypatch):
    client = local.client("one")
    local.learned(client, stage("sitting"))
    taught = local.learned(client, stage("walking", "brushing", labels={"brushing": HABIT}))
    refused = local.learned(client, stage("walking", start_s=50, labels={"walking": HABIT}))
    assert (taught.new_activities, refused.state, HABIT in refused.reason) == ([HABIT], "refused", True)
    local.learned(client, stage("jogging"))
    twice = [client.forget(HABIT.upper()), client.forget(HABIT)]
    assert [local.settled(client, change).version for change in twice] == [4, 4]
    assert HABIT not in repr(local.rows(tables.changes)).lower()
    with pytest.raises(RejectedError, match="no longer kept"):
        client.force(refused.id)
    minutes_pass(monkeypatch, UNDO_FORGET_MINUTES - 1)
    retention.sweep(local.engine)
    assert [(v.version, bool(v.expires)) for v in client.versions()] == [
        (4, False),
        (3, True),
        (2, True),
        (1, False),
    ]
    minutes_pass(monkeypatch, UNDO_FORGET_MINUTES)
    eventually(lambda: not local.holds(HABIT) and not local.holds(HABIT.upper()))
    assert [v.version for v in client.versions()] == [4, 1]


def test_an_activity_that_was_rolled_back_can_still_be_forgotten(local, stage, monkeypatch):
    client = local.client("one")
    local.learned(client, stage("brushing", labels={"brushing": HABIT}))
    local.settled(client, client.rollback(0))
    assert local.settled(client, client.forget(HABIT)).state == "applied"
    minutes_pass(monkeypatch, UNDO_FORGET_MINUTES)
    eventually(lambda: not local.holds(HABIT))


def test_an_undone_forget_lasts_and_a_rollback_hides_no_forget_from_devices(local, stage, monkeypatch):
    client = local.client("one")
    local.learned(client, stage("brushing"))
    local.settled(client, client.forget("brushing"))
    local.settled(client, client.rollback(1))
    minutes_pass(monkeypatch, UNDO_FORGET_MINUTES)
    retention.sweep(local.engine)
    manifest = client.download(BOTH).manifest
    assert ("brushing" in manifest.labels, len(manifest.forgotten)) == (True, 1)


def test_a_refused_stage_expires_with_its_labels(local, stage, monkeypatch):
    upload = stage("jogging", labels={"jogging": HABIT})
    upload.descriptors[:, 0, 2::16] = 5.756463
    assert local.learned(local.client("one"), upload).state == "refused"
    minutes_pass(monkeypatch, retention.UNLEARNED_KEPT_S / 60)
    eventually(lambda: not local.holds(HABIT))
