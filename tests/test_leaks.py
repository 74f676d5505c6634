"""Copies of a recording never lie on both sides of a split."""

import pytest

import edge_mtmvis
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.training.train import Settings
from tests import motion
from tests.conftest import ROOT

HEADER = ["subject", "recording", "label", "time_s", "acc_x", "acc_y", "acc_z"]


@pytest.fixture(scope="module")
def takes():
    """Real motion, since made-up motion repeats itself."""
    tracks = [min(r.tracks.items())[1] for r in read_all(ROOT / "edge_mtmvis/demo/shoulder.parquet")]
    return [track.xyz.T.tolist() for track in tracks if len(track.time_us) >= 1500]


def table(*recordings):
    return [[*names, i / 50, *xyz] for *names, readings in recordings for i, xyz in enumerate(readings)]


def test_a_copy_does_not_pass_for_a_second_recording(takes, tmp_path):
    rows = table(("p", "one", "a", takes[0]), ("p", "one again", "a", takes[0]), ("p", "two", "b", takes[1]))
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "a.csv", rows, HEADER), steps=10)
    assert [leak.left_out[1] for leak in report.copies] == ["one again"]
    assert "the second is left out" in report.notes[0]
    assert report.split_by_time == ["a", "b"]


def test_recordings_that_overlap_are_both_tested_and_not_trained_on_then(takes, tmp_path, monkeypatch):
    early, late = takes[0][:1000], takes[0][600:]
    rows = table(("p0", "early", "a", early), ("p1", "late", "a", late))
    rows += table(*((f"p{i % 2}", f"other {i}", "ab"[i // 2], takes[1 + i]) for i in range(4)))
    trained_on, fit = [], Settings.fit

    def watched(settings, dataset, progress):
        trained_on.append(sorted({dataset.recordings[code][1] for code in dataset.recording}))
        return fit(settings, dataset, progress)

    monkeypatch.setattr(Settings, "fit", watched)
    data = motion.write(tmp_path / "a.csv", rows, HEADER)
    report = edge_mtmvis.evaluate(data, steps=10)
    assert trained_on == [["other 1", "other 3"], ["other 0", "other 2"]]
    assert [leak.left_out for leak in report.copies] == [None]
    assert report.episodes.any_overlap.true_intervals == 6
    assert edge_mtmvis.evaluate(data, "stream", steps=10).episodes.any_overlap.true_intervals == 5


def test_a_newcomer_is_not_tested_on_a_copy_of_what_they_taught(takes, tmp_path):
    rows = table(("p0", "early", "a", takes[0][:1000]), ("p0", "late", "a", takes[0][600:]))
    rows += table(("p0", "x", "b", takes[1]), ("p0", "y", "b", takes[2]))
    rows += table(("p1", "x", "a", takes[3]), ("p1", "y", "b", takes[4]))
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "a.csv", rows, HEADER), "personalise", steps=10)
    (newcomer,) = report.next_recording.newcomers
    assert list(newcomer.label_after.by_activity) == ["b"]
