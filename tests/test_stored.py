"""What users stored with a release opens, answers as it did then, and goes on learning."""

import json
import shutil

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import Recognizer
from edge_mtmvis.disk.checksum import sha256
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import ROOT

STORED = ROOT / "tests/stored"
RELEASE = STORED / "release-0.2.1"
RECORDING = RELEASE / "recording.csv"
ANSWERS = json.loads((RELEASE / "answers.json").read_text())


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case['folder']}-{case.get('subject')}")


def assert_answers_as_then(recognizer, case):
    """`label` is left out, since it now comes from another filter."""
    found = recognizer.predict(RECORDING)
    assert recognizer.labels == case["labels"]
    assert ([p.best for p in found], [p.routine for p in found]) == (case["best"], case["routine"])
    np.testing.assert_allclose([p.probabilities for p in found], case["probabilities"], atol=2e-4)
    np.testing.assert_allclose([p.unknown for p in found], case["unknown"], atol=1e-3)


def test_every_stored_file_is_pinned_and_unchanged():
    lines = (STORED / "SHA256SUMS").read_text().splitlines()
    pinned = {name: checksum for checksum, name in (line.split("  ", 1) for line in lines)}
    assert {name: sha256((ROOT / name).read_bytes()) for name in pinned} == pinned
    present = {path.relative_to(ROOT).as_posix() for path in STORED.rglob("*") if path.is_file()}
    assert present - set(pinned) == {"tests/stored/README.md", "tests/stored/SHA256SUMS"}


@each(ANSWERS["bundles"])
def test_a_bundle_answers_as_it_did(case):
    for file in (RELEASE / case["folder"]).glob("model.*"):
        assert_answers_as_then(Recognizer.load(RELEASE / case["folder"], file.suffix[1:]), case)


@each(ANSWERS["models"])
def test_a_model_answers_as_it_did(case, tmp_path):
    edge_mtmvis.export(RELEASE / case["folder"], tmp_path, subject=case["subject"], formats=["onnx"])
    assert_answers_as_then(Recognizer.load(tmp_path), case)


@pytest.mark.parametrize(
    ("model", "vectors"), [("model-1", ""), ("aroma-1", "routines"), ("fcm-pnn-1", "fcm-pnn")]
)
def test_an_older_model_exports_to_the_answers_of_its_reference_bundle(model, vectors, tmp_path, monkeypatch):
    edge_mtmvis.export(STORED / model, tmp_path / "today", precision="int8")
    monkeypatch.setattr("edge_mtmvis.exporting.export.integer_layers", lambda *_: {})  # As the reference was.
    edge_mtmvis.export(STORED / model, tmp_path / "float", precision="int8")
    reference = ROOT / "export/vectors" / vectors / "bundle"
    bundles = tmp_path / "today", tmp_path / "float", reference
    today, now, then = (Recognizer.load(bundle).predict(RECORDING) for bundle in bundles)
    assert [p.best for p in today] == [p.best for p in then]
    np.testing.assert_allclose([p.probabilities for p in now], [p.probabilities for p in then], atol=1e-4)
    assert [p.routine for p in now] == [p.routine for p in then]


@each([case for case in ANSWERS["models"] if case["subject"]])
def test_a_model_goes_on_learning_and_undoing(case, tmp_path):
    model = shutil.copytree(RELEASE / case["folder"], tmp_path / "model")
    stage = motion.write(tmp_path / "stage.csv", motion.rows(motion.ACTIVITIES, [9], 15, start_s=40))
    edge_mtmvis.update(model, stage)
    assert Model(model).learner_for("p9").stages == 2
    edge_mtmvis.export(model, tmp_path / "bundle", subject="p9", formats=["onnx"])
    later = motion.write(tmp_path / "later.csv", motion.rows(motion.ACTIVITIES, [9], 10, start_s=200))
    assert (
        np.mean([p.best == p.true_label for p in Recognizer.load(tmp_path / "bundle").predict(later)]) > 0.9
    )
    edge_mtmvis.undo(model)
    edge_mtmvis.export(model, tmp_path / "bundle", subject="p9", formats=["onnx"])
    assert_answers_as_then(Recognizer.load(tmp_path / "bundle"), case)


def test_the_last_update_of_a_release_can_be_undone(tmp_path):
    model = shutil.copytree(RELEASE / "models/compact", tmp_path / "model")
    edge_mtmvis.undo(model)
    assert Model(model).people == []


def test_a_taught_file_goes_on_being_taught_and_undone(tmp_path):
    folder = shutil.copytree(RELEASE / "bundles/taught", tmp_path / "bundle")
    stage = motion.write(tmp_path / "stage.csv", motion.rows(["sitting"], [9], 10))
    assert Recognizer.load(folder).teach(stage, "resting").new_activities == ["resting"]
    Recognizer.load(folder).undo()
    assert_answers_as_then(Recognizer.load(folder), ANSWERS["bundles"][-1])
