"""Lessons that compete with the model's activities, and the checks that they share with stages."""

import json
import shutil
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer, StageRefusedError
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.evaluation.answers import answer_with_bundle
from edge_mtmvis.evaluation.newcomer import first_seconds
from edge_mtmvis.exporting.export import build_bundle
from edge_mtmvis.names import spelled_alike
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.runtime.classifier import Classifier
from edge_mtmvis.runtime.lessons import Lessons
from edge_mtmvis.runtime.teaching import Lesson
from edge_mtmvis.training.fit import fit
from tests import motion
from tests.conftest import ROOT, cli, holders


@pytest.fixture(scope="module", params=["definition 2", "definition 1", "fcm-pnn"])
def exported(request, bundle, tmp_path_factory):
    """Today's model, and those of 0.2.1 when they are exported again."""
    if request.param == "definition 2":
        return bundle
    out = tmp_path_factory.mktemp("exported")
    model = "model-1" if request.param == "definition 1" else "fcm-pnn-1"
    edge_mtmvis.export(ROOT / "tests/stored" / model, out, formats=["tflite"])
    return out


@pytest.fixture
def device(exported):
    return Recognizer(Bundle.read(exported))


@pytest.fixture
def record(tmp_path):
    def write(*activities, **options):
        return motion.write(tmp_path / "lesson.csv", motion.rows(activities, [9], **options))

    return write


@pytest.fixture
def answers(record):
    """The pairs of truth and label on later recordings."""

    def predict(recognizer, activities=motion.TAUGHT, **options):
        later = recognizer.predict(record(*activities, seconds=10, start_s=100, **options))
        return {(p.true_label, p.label) for p in later}

    return predict


RIGHT = set(zip(motion.TAUGHT, motion.TAUGHT, strict=True))


def test_a_new_activity_costs_the_others_nothing(device, record, answers):
    report = device.teach(record("brushing"))
    assert (report.new_activities, report.accuracy_after, report.lost) == (["brushing"], 100, {})
    assert report.others_after > 95
    assert answers(device, motion.ACTIVITIES) == RIGHT | {("brushing", "brushing")}
    assert answers(device, ["walking"], streams=motion.STREAMS[:2]) == {("walking", "walking")}


@pytest.mark.parametrize("wrong", ["jogging", "walk", "unknown"])
def test_a_lesson_that_would_take_over_is_refused_unless_forced(device, record, answers, wrong):
    with pytest.raises(StageRefusedError, match=r"look like 'walking'.*force=True"):
        device.teach(record("walking"), wrong)
    assert answers(device) == RIGHT
    assert device.teach(record("walking"), wrong, force=True).takes_over == "walking"
    assert ("walking", wrong) in answers(device, ["walking"])


def test_a_wearer_corrects_the_model(bundle, record, answers, monkeypatch):
    monkeypatch.setitem(motion.ACTIVITIES, "walking", motion.BRISK_WALK)
    device = Recognizer(Bundle.read(bundle))
    assert ("walking", "jogging") in answers(device)
    device.teach(record("walking"))
    assert answers(device) == RIGHT


def test_none_of_these_is_no_activity(device, record, answers):
    report = device.teach(record("brushing"), "Unknown")
    assert (report.new_activities, report.accuracy_after) == ([], 100)
    assert device.labels == device.manifest.labels
    assert answers(device, motion.ACTIVITIES) == RIGHT | {("brushing", "unknown")}
    device.forget("unknown")
    assert device.classifier.overlay is None


def test_a_bundle_that_cannot_learn_none_of_these_says_why(model, record, tmp_path):
    with pytest.raises(InputError, match="export the model again"):
        Recognizer(Bundle.read(ROOT / "export/vectors/bundle")).teach(record("brushing"), "unknown")
    edge_mtmvis.export(model, tmp_path / "never", formats=["tflite"], unknown_rate=0)
    never = Recognizer.load(tmp_path / "never")
    with pytest.raises(InputError, match="never answers"):
        never.teach(record("brushing"), "unknown")
    never.teach(record("brushing"))
    assert {p.label for p in never.predict(record("brushing", start_s=100))} == {"brushing"}


def test_the_command_refuses_a_dead_sensor_and_prints_the_other_activities(bundle, record, tmp_path):
    own, table = shutil.copytree(bundle, tmp_path / "bundle"), motion.rows(["brushing"], [9])
    for row in table:
        if row[2:4] == ["phone", "gyro"]:
            row[5:8] = 0, 0, 0
    dead = motion.write(tmp_path / "dead.csv", table)
    refused = cli("teach", own, dead)
    assert (refused.returncode, list(own.glob("taught*"))) == (2, [])
    assert "phone/gyro repeats one value" in refused.stderr
    assert "Other activities, on the memory" in cli("teach", own, dead, "--force").stdout


def test_lessons_follow_a_renamed_activity_and_leave_with_it(model, record, tmp_path):
    def taught_after_export():
        edge_mtmvis.export(model, out, subject="p0", formats=["tflite"])
        found = [json.loads(path.read_text()) for path in out.glob("taught-*")]
        return {entry["label"] for file in found for entry in file["current"]}

    out = tmp_path / "bundle"
    taught_after_export()
    Recognizer.load(out).teach(record("walking", "jogging", "rowing"))
    for old, new in [("walking", "between"), ("jogging", "walking"), ("between", "jogging")]:
        edge_mtmvis.rename(model, old, new)
    assert taught_after_export() == taught_after_export() == {"walking", "jogging", "rowing"}
    assert {p.label for p in Recognizer.load(out).predict(record("walking", start_s=100))} == {"jogging"}
    edge_mtmvis.rename(model, "rowing", "sculling")
    edge_mtmvis.forget(model, "sculling")
    assert taught_after_export() == {"walking", "jogging"}
    assert holders(out, "rowing") == holders(out, "sculling") == []


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("walk", "walking", True),
        ("Sit", "sitting", True),
        ("cycle", "cycling", True),
        ("push-ups", "pushup", True),
        ("jogging 2", "jogging", True),
        ("standnig", "standing", True),
        ("talking", "walking", False),
        ("push", "pull", False),
        ("gesture 1", "gesture 2", False),
        ("walking upstairs", "walking", False),
        ("sit to stand", "stand to sit", False),
        ("7", "8", False),
    ],
)
def test_names_that_are_spelled_alike(first, second, alike):
    assert spelled_alike(first, second) == spelled_alike(second, first) == alike


def test_on_real_motion_right_lessons_do_no_harm_and_wrong_ones_are_refused():
    dataset = load_dataset(files("edge_mtmvis.demo") / "shoulder.parquet")
    newcomer = dataset.subject == dataset.subject.max()
    bundle = build_bundle(fit(dataset.select(~newcomer), steps=300), formats=["tflite"])[0]
    before, person = Classifier(bundle, None, 1), dataset.select(newcomer)
    early, late = (person.select(person.part(*half)) for half in ((0, 0.5), (0.5, 1)))
    nothing = Lessons.read(None, bundle.manifest)

    def accuracy(classifier):
        found = answer_with_bundle(classifier, late)
        return np.mean(found.label == found.truth)

    accuracies, refused = [], []
    for code in np.unique(person.label):
        windows = first_seconds(early.select(early.label == code)).compacted()
        lesson = Lesson(windows, before, nothing.current)
        assert lesson.refusal() is None
        taught = nothing.taught(bundle.manifest, lesson.seen)
        accuracies.append(accuracy(Classifier(bundle, None, 1, taught.current)))
        for other in set(before.labels) - set(windows.labels):
            mislabelled = Lesson(replace(windows, labels=(other,)), before, nothing.current)
            refused.append(mislabelled.refusal() is not None)
    assert np.mean(accuracies) >= accuracy(before) - 0.005
    assert np.mean(refused) > 0.7
