"""A wearer teaches a gesture through the server."""

import edge_mtmvis
from tests import gestures


def test_ten_uploaded_clips_become_an_event(local, wand, tmp_path):
    local.serve(wand / "model")
    access, bundle = {"server": local.url, "token": local.client("ann").token}, tmp_path / "bundle"
    edge_mtmvis.pull(bundle, **access)
    ten = gestures.write_clips(tmp_path / "ten", ["shake"])
    edge_mtmvis.upload(bundle, edge_mtmvis.Files(ten, folders="label"), **access)
    local.work()
    edge_mtmvis.pull(bundle, **access)

    order = ["shake", "right", "shake", "shake", "left"]
    gestures.write_session(tmp_path / "session.csv", order)
    recognizer = edge_mtmvis.Recognizer.load(bundle)
    assert "shake" in recognizer.manifest.event_labels
    assert [e.label for e in edge_mtmvis.episodes(recognizer.predict(tmp_path / "session.csv"))] == order
