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

    first, second, late, newcomer = map(local.client, ("first", "second", "late", "newcomer"))
    trained = newcomer.download(BOTH)
    local.learned(first, stage("walking"))
    local.learned(second, stage("rowing"))
    assert fold() == 3
    folded = newcomer.download(BOTH, trained)
    local.learned(late, stage("jogging"))
    assert (fold(), fold(undo=True)) == (4, 3)
    assert newcomer.download(BOTH, folded) is None
    first.delete_person()
    assert newcomer.download(BOTH, trained) is None
    assert make_fold(local.engine, again=True).people == 2, "It is made again without the one who came late."
    assert fold(undo=True) == 0
    second.delete_person()
    assert make_fold(local.engine, again=True).people == 0
    assert newcomer.download(BOTH, trained) is None
    with pytest.raises(InputError, match="no fold to undo"):
        fold(undo=True)
