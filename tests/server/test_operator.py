"""What the operator sees, and undoing a fold."""

import pytest
import urllib3
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.cli.app import app
from edge_mtmvis.server.folds import make_fold
from tests.server.conftest import BOTH


def test_people_and_metrics_show_how_stages_did_but_no_label(local, stage, monkeypatch):
    client, _ = local.client("wearer"), local.client("wearer")
    local.learned(client, stage("brushing", labels={"brushing": "a private habit"}))
    dead = stage("jogging")
    dead.descriptors[:, 0, 2::16] = 5.756463
    local.learned(client, dead)
    client.send("waits", stage("sitting").encode())
    imported, wearer = edge_mtmvis.people(database=local.database)
    assert (imported.subject, imported.version, imported.last_seen, imported.stages) == ("p9", 1, None, {})
    assert [device.last_seen for device in wearer.devices] == [wearer.last_seen, None] != [None, None]
    assert (wearer.version, wearer.stages) == (1, {"applied": 1, "queued": 1, "refused": 1})
    shown = CliRunner().invoke(app, ["people", "--database", local.database]).stdout
    assert "queued, refused, 0% to 100%" in shown
    monkeypatch.setenv("EDGE_MTMVIS_METRICS_TOKEN", "secret")
    metrics = urllib3.request(
        "GET", f"{local.url}/metrics", headers={"Authorization": "Bearer secret"}
    ).data.decode()
    assert {"mtmvis_stages 3.0", "mtmvis_stages_refused 1.0", "mtmvis_stages_gain_points 100.0"} <= set(
        metrics.splitlines()
    )
    assert "private" not in f"{shown}{wearer}{metrics}"


def test_a_fold_is_undone_and_a_deletion_does_not_bring_it_back(local, stage):
    def fold(**options):
        return edge_mtmvis.fold(database=local.database, **options).people

    first, second, third, late, newcomer = map(local.client, ("first", "second", "third", "late", "newcomer"))
    trained = newcomer.download(BOTH)
    local.learned(first, stage("walking"))
    local.learned(second, stage("rowing"))
    local.learned(third, stage("sitting"))
    assert fold() == 4
    folded = newcomer.download(BOTH, trained)
    local.learned(late, stage("jogging"))
    assert (fold(), fold(undo=True)) == (5, 4)
    assert newcomer.download(BOTH, folded) is None
    first.delete_person()
    assert newcomer.download(BOTH, trained) is None
    assert make_fold(local.engine, again=True).people == 3, "It is made again without the one who came late."
    assert fold(undo=True) == 0
    second.delete_person()
    assert make_fold(local.engine, again=True).people == 0
    assert newcomer.download(BOTH, trained) is None
    with pytest.raises(InputError, match="no fold to undo"):
        fold(undo=True)


def test_a_fold_is_published_only_after_a_trial_and_leaves_out_a_wrong_wearer(local, stage):
    def fold():
        return CliRunner().invoke(app, ["fold", "--database", local.database]).stdout

    first, second, wrong, newcomer = map(local.client, ("first", "second", "wrong", "newcomer"))
    trained, swap = newcomer.download(BOTH), {"walking": "sitting", "sitting": "walking"}
    local.learned(first, stage("walking"))
    local.learned(wrong, stage("walking", "sitting", labels=swap), force=True)
    assert "A fold needs 2" in fold()
    assert newcomer.download(BOTH, trained) is None
    local.learned(second, stage("rowing"))
    shown = fold()
    assert "look wrong: 1" in shown
    assert "did not fit: 100.0% before, 100.0% after" in shown
    assert newcomer.download(BOTH, trained) is not None
