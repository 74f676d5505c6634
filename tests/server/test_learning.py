"""A person's stages, versions and deletion, on both databases."""

from pathlib import Path
from unittest.mock import Mock

import pytest
import sqlalchemy as sa

import edge_mtmvis
from edge_mtmvis import ExportError, Recognizer, RejectedError
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.server import downloads, precisions, published, tables
from edge_mtmvis.server.database import opened
from edge_mtmvis.server.jobs import Jobs
from edge_mtmvis.training.encoding import decode
from tests import motion
from tests.server.conftest import BOTH, eventually, learned, settled
from tests.server.harness import varied


def rows(service, table, *where):
    with opened(service.database) as engine, engine.connect() as connection:
        return connection.execute(sa.select(table).where(*where)).all()


def test_a_new_activity_reaches_its_person_and_nobody_else(client, newcomer, stage, tmp_path):
    other = newcomer()
    learned(other, stage("walking"))
    theirs, general = other.download(BOTH), client.download(BOTH)
    change = learned(client, stage("brushing"))
    assert (change.state, change.version, change.new_activities) == ("applied", 1, ["brushing"])
    assert (change.accuracy_before, change.accuracy_after) == (0, 100)
    data = motion.write(tmp_path / "later.csv", motion.rows(motion.ACTIVITIES, [9], 10, start_s=200))
    for kind in BOTH:
        bundle = client.download([kind], general)
        assert (list(bundle.files), bundle.manifest.version) == ([kind], 1)
        assert all(p.best == p.true_label for p in Recognizer(bundle).predict(data))
        assert client.download([kind], bundle) is None
    assert other.download(BOTH, theirs) is None
    assert newcomer().download(BOTH, general) is None


def test_stages_apply_in_order_and_once_and_leave_no_descriptors(service, client, stage):
    bodies = [varied(stage("walking"), seed) for seed in range(7)]
    for number in [0, 1, 0, *range(2, 7), 6]:
        client.send(f"s{number}", bodies[number])
    assert [client.change(f"s{n}", 120).version for n in range(7)] == [1, 2, 3, 4, 5, 6, 7]
    again = settled(client, client.send("another-id", bodies[2]))
    assert (again.state, again.version) == ("repeated", 3)
    assert [(v.version, v.stages) for v in client.versions()] == [(n, n) for n in (7, 6, 5, 4, 3)]
    assert {row.body for row in rows(service, tables.changes, tables.changes.c.person == client.person)} == {
        None
    }
    with pytest.raises(RejectedError, match="Another stage has that id"):
        client.send("s0", bodies[1])
    with pytest.raises(RejectedError, match="Version 2 is not kept"):
        client.rollback(2)


def test_a_refused_stage_says_why_and_can_be_forced(client, stage):
    learned(client, stage("walking", "jogging"))
    swap = {"walking": "JOGGING", "jogging": "Walking"}
    refused = learned(client, stage("walking", "jogging", start_s=60, labels=swap))
    assert (refused.state, refused.takes_over, len(client.versions())) == ("refused", "walking", 1)
    forced = settled(client, client.force(refused.id))
    assert (forced.state, forced.version, forced.reason, forced.new_activities) == ("applied", 2, None, [])
    assert (forced.takes_over, forced.others_before) == ("walking", 100)
    assert client.force(refused.id) == forced


def test_a_dead_sensor_is_noticed_in_half_floats_and_pull_tells_of_it(service, client, stage, tmp_path):
    upload = stage("jogging")
    upload.descriptors[:, 0, 2::16] = 5.756463
    refused = learned(client, upload)
    assert "phone/acc repeats one value" in refused.reason
    assert edge_mtmvis.pull(tmp_path, server=service.url, token=client.token).unlearned == [refused]


def test_forgetting_and_rolling_back(client, stage):
    label = "=1+1, <b> 'Zähne' & ?"
    upload = stage("brushing", labels={"brushing": label})
    learned(client, upload)
    taught = client.download(BOTH)
    assert settled(client, client.forget(label.upper())).version == 2
    assert label not in client.download(BOTH).manifest.labels
    assert settled(client, client.rollback(1)).version == 3
    assert client.download(BOTH).files == taught.files
    settled(client, client.rollback(0))
    assert [label in v.activities for v in client.versions()] == [False, True, False, True]
    assert learned(client, upload).state == "applied"
    with pytest.raises(RejectedError, match="no activity 'flying'"):
        client.forget("flying")


def test_a_person_whom_update_taught_keeps_their_model(service):
    assert "brushing" in service.clients(["p9"])[0].download(BOTH).manifest.labels


def test_deleting_a_person_leaves_nothing_of_theirs(service, stage):
    client, second_device = service.clients(["a rare name"] * 2)
    learned(client, stage("brushing", labels={"brushing": "a rare label"}))
    client.send("still-queued", stage("walking").encode())
    client.delete_person()
    with pytest.raises(RejectedError, match="token"):
        second_device.versions()
    returned = service.clients(["someone else"])[0]
    learned(returned, stage("sitting"))  # By now the worker has met the deleted person's job.
    everything = repr([rows(service, table) for table in tables.metadata.sorted_tables])
    assert not [trace for trace in (client.person, "a rare name", "a rare label") if trace in everything]
    if service.database.startswith("sqlite"):
        files = Path(service.database.removeprefix("sqlite:///")).parent.iterdir()
        assert not [path for path in files if b"a rare " in path.read_bytes()]


def test_folding_serves_newcomers_only_and_runs_again_after_a_deletion(service, newcomer, stage):
    for person in edge_mtmvis.people(database=service.database):
        if person.subject.startswith("newcomer"):  # Other tests have forced wrong stages on them.
            edge_mtmvis.delete_person(person.subject, database=service.database)
    stays, leaves, arrives = newcomer(), newcomer(), newcomer()
    learned(stays, stage("walking"))
    learned(newcomer(), stage("sitting"))
    learned(leaves, stage("rowing", "brushing"))
    own, trained = stays.download(BOTH), arrives.download(BOTH)
    assert edge_mtmvis.fold(database=service.database).people >= 2
    folded = arrives.download(BOTH, trained)
    assert folded.manifest.labels == trained.manifest.labels
    assert stays.download(BOTH, own) is None
    memories = [decode(row.learner).memory.entries for row in rows(service, tables.starts)]
    assert memories[0].keys() == memories[1].keys()
    edge_mtmvis.fold(database=service.database)
    assert arrives.download(BOTH, folded) is None, "A fold starts from the trained model each time."
    leaves.delete_person()
    assert arrives.download(BOTH, folded) is not None
    eventually(lambda: rows(service, tables.starts, published.IS_FOLD))
    assert arrives.download(BOTH).files not in (folded.files, trained.files)
    assert learned(arrives, stage("jogging")).accuracy_after == 100


def test_a_device_pulls_any_precision_and_keeps_it(service, client, stage, tmp_path):
    def pulled(**options):
        report = edge_mtmvis.pull(tmp_path, server=service.url, token=client.token, **options)
        return report.changed, report.version, Bundle.read(tmp_path).manifest.precision

    assert pulled(precision="fp16") == (True, 0, "fp16")
    assert pulled() == (False, 0, "fp16")
    learned(client, stage("brushing"))
    assert pulled() == (True, 1, "fp16")
    assert pulled(precision="int8") == (True, 1, "int8")
    later = motion.write(tmp_path / "later.csv", motion.rows(["brushing"], [9], 10, start_s=200))
    assert {p.label for p in Recognizer.load(tmp_path).predict(later)} == {"brushing"}
    assert pulled(precision="fp32") == (True, 1, "fp32")


def test_a_precision_that_fails_its_check_says_so(local, monkeypatch):
    client, jobs = local.client("one"), Jobs(local.engine)
    assert downloads.fetch(local.engine, jobs, client.person, BOTH, "int8", "") is None
    monkeypatch.setattr(precisions, "build_bundle", Mock(side_effect=ExportError("It agrees on 90%.")))
    for row in local.rows(tables.manifests):
        precisions.export_wanted(local.engine, row.id)
    with pytest.raises(RejectedError, match=r"no int8 bundle\. It agrees on 90%"):
        client.download(BOTH, precision="int8")


def test_the_api_never_loads_torch(service, client, stage):
    learned(client, stage("walking"))
    client.download(BOTH, precision="fp16")
    client.delete_person()
    assert not [part.path for part in service.process.memory_maps() if "torch" in part.path]
