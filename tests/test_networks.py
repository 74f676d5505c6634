"""The contract that all four networks keep, and what is particular to `aroma` and `fcm-pnn`."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import load_dataset, read_all
from edge_mtmvis.runtime.labeller import Labeller
from edge_mtmvis.runtime.table import save_csv
from edge_mtmvis.signals.windows import Windows
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import ROOT
from tests.test_runtime import run_stream

STEPS = {"compact": 150, "paper": 150, "aroma": 120, "fcm-pnn": None}
STORED = ROOT / "tests/stored"


@pytest.fixture(scope="module")
def days(folder):
    return motion.write(folder / "days.csv", motion.days(range(3)), motion.DAY_HEADER)


@pytest.fixture(scope="module")
def day(folder):
    """A newcomer's workout, with a gap in it and the watch taken off for a while."""
    rows = [row for row in motion.days([9]) if row[1] == "workout" and not 17 < row[4] < 19.5]
    rows = [row for row in rows if not (row[2] == "watch" and 30 < row[4] < 36)]
    return motion.write(folder / "day.csv", rows, motion.DAY_HEADER), rows


@pytest.fixture(scope="module", params=STEPS)
def trained(request, days, tmp_path_factory):
    dataset = load_dataset(days, keep_unlabelled=True)
    learner, place = fit(dataset, request.param, steps=STEPS[request.param]), tmp_path_factory.mktemp("net")
    Model.create(place / "model", learner, [])
    edge_mtmvis.export(place / "model", place / "bundle")
    return learner, place


def windows_of(data, layout):
    return cut_recordings(read_all(data), layout, keep_unlabelled=True)


def test_the_same_answers_after_save_and_load_and_in_both_engines(trained, day):
    learner, place = trained
    dataset = windows_of(day[0], learner.network.layout)
    dataset = replace(dataset, labels=learner.labels)
    expected = learner.trainer.run(learner, dataset)["probabilities"]
    saved = Model(place / "model").shared
    np.testing.assert_array_equal(saved.trainer.run(saved, dataset)["probabilities"], expected)
    for engine in ("onnx", "tflite"):
        found = Recognizer.load(place / "bundle", engine).predict(day[0])
        np.testing.assert_allclose([p.probabilities for p in found], expected, atol=1e-4)
        assert np.mean([p.best == p.true_label for p in found if p.true_label]) > 0.85


@pytest.mark.parametrize("chunk_s", [0.05, 1.25, 100])
def test_the_same_answers_in_batch_and_stream(trained, day, chunk_s):
    recognizer, readings = Recognizer.load(trained[1] / "bundle"), {}
    for stream in motion.STREAMS:
        values = np.array([row[4:8] for row in day[1] if tuple(row[2:4]) == stream])
        readings[stream] = values[:, 0], values[:, 1:]
    batch, live = recognizer.predict(day[0]), run_stream(recognizer.stream(), readings, chunk_s)
    assert [(p.start_s, p.label, p.routine) for p in live] == [(p.start_s, p.label, p.routine) for p in batch]
    for field in ("probabilities", "unknown", "routine_confidence"):
        np.testing.assert_allclose(*([getattr(p, field) for p in ps] for ps in (live, batch)), atol=1e-4)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_narrow_files_are_smaller_and_agree(trained, day, precision, tmp_path):
    place = trained[1]
    report = edge_mtmvis.export(place / "model", tmp_path, precision=precision, data=day[0])
    expected = Recognizer.load(place / "bundle").predict(day[0])
    for file in report.files:
        assert file.size_bytes < (place / f"bundle/model.{file.format}").stat().st_size
        found = Recognizer.load(tmp_path, file.format).predict(day[0])
        assert [(p.best, p.routine) for p in found] == [(p.best, p.routine) for p in expected]


def test_each_can_be_profiled(trained):
    (result,) = edge_mtmvis.profile(trained[1] / "bundle", engine="tflite", runs=5, paced_windows=0).results
    assert result.engine_alone.p50_us > 0


@pytest.mark.parametrize(("network", "vectors"), [("aroma", "routines"), ("fcm-pnn", "fcm-pnn")])
def test_stored_models_and_reference_bundles_still_answer(network, vectors, day, tmp_path):
    edge_mtmvis.export(STORED / f"{network}-1", tmp_path, precision="int8")
    now, then = (
        Recognizer.load(b).predict(day[0]) for b in (tmp_path, ROOT / f"export/vectors/{vectors}/bundle")
    )
    np.testing.assert_allclose([p.probabilities for p in now], [p.probabilities for p in then], atol=1e-4)
    assert [p.routine for p in now] == [p.routine for p in then]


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
