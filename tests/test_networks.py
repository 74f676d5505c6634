"""What is particular to `aroma` and `fcm-pnn`. test_kinds.py has what all kinds share."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.runtime.labeller import Labeller
from edge_mtmvis.runtime.table import save_csv
from edge_mtmvis.signals.windows import Windows
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import ROOT

STORED = ROOT / "tests/stored"


def windows_of(data, layout):
    return cut_recordings(read_all(data), layout, keep_unlabelled=True)


def test_the_routine_comes_from_the_past_and_is_as_evaluated_hours_in(tmp_path):
    recognizer, learner = (
        Recognizer.load(ROOT / "export/vectors/routines/bundle"),
        Model(STORED / "aroma-1").shared,
    )
    table = motion.days([9])
    found = recognizer.predict(data := motion.write(tmp_path / "day.csv", table, motion.DAY_HEADER))
    assert {p.routine == p.recording for p in found if p.true_label == "walking"} == {True}
    save_csv(found, tmp_path / "out.csv")
    assert next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))["routine"] == "commute"

    # Three hours of one routine and then the other, with a gap in the second hour.
    dataset = windows_of(data, learner.network.layout)
    commute, workout = (np.flatnonzero(dataset.routine == code) for code in (0, 1))
    long = dataset.select(np.concatenate([np.resize(commute, 8640), workout]))
    number = np.arange(len(long)) + 7 * (np.arange(len(long)) > 4000)
    long = replace(long, index=number, recording=0 * number)
    live = Labeller(recognizer.classifier).label(Windows(number, long.windows(), long.present), 0)
    expected = learner.trainer.run(learner, long)["routine"]
    np.testing.assert_allclose([p.routine_confidence for p in live], expected.max(axis=1), atol=2e-3)
    assert ({p.routine for p in live[8000:8640]}, {p.routine for p in live[-20:]}) == (
        {"commute"},
        {"workout"},
    )


def test_aroma_trains_with_labels_or_routines_missing(tmp_path, training_data):
    table = motion.days(range(2), rounds=1)
    patchy = [[*row[:8], row[8] * (row[0] == "p0"), row[9] * (row[4] < 14)] for row in table]
    report = edge_mtmvis.evaluate(
        motion.write(tmp_path / "a.csv", patchy, motion.DAY_HEADER), network="aroma", steps=15
    )
    assert (report.label, list(report.routines.by_person)) == (None, ["p0", "p1"])
    assert report.unscored[0].never_trained == ["jogging", "rowing", "sitting", "walking"]
    bare = motion.write(tmp_path / "b.csv", table, motion.DAY_HEADER, without=["label"])
    assert list(edge_mtmvis.train(bare, tmp_path / "model", network="aroma", steps=5).routines) == [
        "commute",
        "workout",
    ]
    edge_mtmvis.export(tmp_path / "model", tmp_path / "bundle", precision="int8")
    assert {p.label for p in Recognizer.load(tmp_path / "bundle").predict(bare)} == {"unknown"}
    assert json.loads((tmp_path / "bundle/manifest.json").read_text())["format_version"] == 2
    with pytest.raises(InputError, match="`routine` column"):
        edge_mtmvis.train(training_data, tmp_path / "none", network="aroma")
    with pytest.raises(InputError, match="learns no stages"):
        edge_mtmvis.update(tmp_path / "model", training_data)


def test_fcm_pnn_adds_and_forgets_an_activity_without_the_old_data(tmp_path):
    model = shutil.copytree(STORED / "fcm-pnn-1", tmp_path / "model")
    watch_only = motion.rows(["brushing"], [9], streams=motion.STREAMS[2:])
    edge_mtmvis.update(model, motion.write(tmp_path / "new.csv", watch_only))
    later = motion.write(tmp_path / "later.csv", motion.rows(motion.ACTIVITIES, [9], 10, start_s=90))

    def right(subject):
        edge_mtmvis.export(model, tmp_path / "bundle", subject=subject)
        return {p.best for p in Recognizer.load(tmp_path / "bundle").predict(later) if p.best == p.true_label}

    assert (right("p9"), right(None)) == (set(motion.ACTIVITIES), set(motion.TAUGHT))
    edge_mtmvis.forget(model, "Brushing", subject="p9")
    assert right("p9") == set(motion.TAUGHT)
