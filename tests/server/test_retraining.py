"""A server that is given another model: newcomers, enrolled people, moves and waiting stages."""

import shutil

import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer, RejectedError, StageRefusedError
from edge_mtmvis.client.sync import check_outcome
from edge_mtmvis.server.publishing import KEPT_VERSIONS
from tests import motion
from tests.server.conftest import BOTH, BUNDLE
from tests.server.harness import free_port


@pytest.fixture
def record(tmp_path):
    return lambda *activities, **more: motion.write(
        tmp_path / "rows.csv", motion.rows(activities, [9], **more)
    )


@pytest.fixture
def teach(local, record, tmp_path):
    """Pull the person's bundle, and upload a stage that is made with it."""

    def through_the_server(client, *activities, **more):
        to, device = {"server": local.url, "token": client.token}, tmp_path / client.person
        edge_mtmvis.pull(device, **to)
        return local.settled(client, edge_mtmvis.upload(device, record(*activities, **more), **to).stages[0])

    return through_the_server


def definition(client):
    return client.download(BOTH).manifest.specification.descriptors.definition


def test_newcomers_get_it_and_the_enrolled_keep_theirs(local, trained_model, teach):
    enrolled, newcomer = local.client("enrolled"), local.client("newcomer")
    teach(enrolled, "brushing", "sitting")
    own = enrolled.download(BOTH)
    teach(local.client("also enrolled"), "walking")
    assert edge_mtmvis.fold(database=local.database).people == 3
    local.serve(trained_model)
    assert enrolled.download(BOTH, own) is None
    assert [teach(client, "walking").version for client in (enrolled, newcomer)] == [2, 1]
    assert (definition(enrolled), definition(newcomer)) == (1, 2)
    found = {p.subject: (p.definition, p.earlier_model) for p in edge_mtmvis.people(database=local.database)}
    earlier = dict.fromkeys(("enrolled", "also enrolled", "p9"), (1, True))
    assert found == {**earlier, "newcomer": (2, False)}
    assert edge_mtmvis.fold(database=local.database).teachers == 1
    assert local.settled(newcomer, newcomer.move()).state == "repeated"


def test_a_move_to_the_same_descriptors_keeps_what_was_taught(local, trained_model, teach, record, tmp_path):
    local.serve(trained_model)
    client = local.client("one")
    teach(client, "brushing")
    local.settled(client, client.forget("rowing"))
    others = motion.write(tmp_path / "others.csv", motion.rows(people=range(4, 7), seconds=20))
    edge_mtmvis.train(others, tmp_path / "retrained", steps=150)
    local.serve(tmp_path / "retrained")
    moved = local.settled(client, client.move())
    assert (moved.state, moved.version, "came along" in moved.reason) == ("applied", 3, True)
    bundle = client.download(BOTH)
    assert bundle.manifest.lineage == local.client("newcomer").download(BOTH).manifest.lineage
    assert "rowing" not in bundle.manifest.labels
    answers = Recognizer(bundle).predict(record("brushing", "walking", start_s=200))
    assert sum(p.label == p.true_label for p in answers) > 0.9 * len(answers)


def test_a_move_that_loses_lessons_says_which_and_can_be_undone_long_after(local, trained_model, teach):
    client = local.client("one")
    teach(client, "brushing", "walking")
    before = client.download(BOTH)
    local.serve(trained_model)
    with pytest.raises(StageRefusedError, match=r"would lose .*: brushing, walking\. Nothing changed"):
        check_outcome(local.settled(client, client.move()))
    moved = local.settled(client, client.move(force=True))
    assert "taught again: brushing, walking. A rollback to version 1" in moved.reason
    assert definition(client) == 2
    for _ in range(KEPT_VERSIONS):
        client.rollback(0)
    local.settled(client, client.rollback(1))
    assert client.download(BOTH).files == before.files


def test_stages_that_waited_for_the_old_model_are_not_lost(local, record, tmp_path):
    device, client = shutil.copytree(BUNDLE, tmp_path / "bundle"), local.client("one")
    away, here = (
        {"server": url, "token": client.token} for url in (f"http://127.0.0.1:{free_port()}", local.url)
    )
    edge_mtmvis.upload(device, record("brushing"), **away)
    others = motion.write(tmp_path / "others.csv", motion.rows(people=range(2), streams=motion.STREAMS[:1]))
    edge_mtmvis.train(others, tmp_path / "other", steps=30, window_s=4)
    local.serve(tmp_path / "other")
    (waited,) = edge_mtmvis.upload(device, **here).stages
    assert local.settled(client, waited).new_activities == ["brushing"], (
        "A newcomer's stage chooses its model."
    )
    edge_mtmvis.upload(device, record("walking"), **away)
    local.settled(client, client.move(force=True))
    with pytest.raises(InputError, match=r"remote rollback.*upload --retry"):
        edge_mtmvis.upload(device, **here)
    assert edge_mtmvis.pull(device, **here).set_aside == 1
    client.rollback(1)
    (again,) = edge_mtmvis.upload(device, retry=True, **here).stages
    assert local.settled(client, again).state == "applied"


def test_a_stage_behind_a_move_is_kept_to_be_forced(local, trained_model, stage):
    client = local.client("one")
    local.learned(client, stage("brushing"))
    local.serve(trained_model)
    client.move(force=True)
    behind = local.learned(client, stage("walking"), force=True)
    assert (behind.state, "remote rollback" in behind.reason) == ("refused", True)
    client.rollback(1)
    assert local.settled(client, client.force(behind.id)).state == "applied"


def test_none_of_these_is_no_activity_and_needs_a_model_with_background(local, trained_model, teach):
    client = local.client("one")
    too_old = teach(client, "brushing", labels={"brushing": "unknown"})
    assert (too_old.state, "cannot learn" in too_old.reason) == ("failed", True)
    local.serve(trained_model)
    change = teach(client, "brushing", labels={"brushing": "Unknown"})
    assert (change.state, change.new_activities) == ("applied", []), change.reason
    assert "unknown" not in map(str.lower, client.download(BOTH).manifest.labels)
    with pytest.raises(RejectedError, match="no activity"):
        client.forget("unknown")
