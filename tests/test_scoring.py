"""The scores of `label`, and `evaluate` on models and bundles that exist."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis import InputError, Prediction, Recognizer
from edge_mtmvis.cli.app import app
from edge_mtmvis.evaluation.answers import Answers
from edge_mtmvis.evaluation.coverage import Unscored
from edge_mtmvis.evaluation.label_scores import LabelScore, UnknownShare, score_labels
from edge_mtmvis.profiling.scoring import score_bundle
from edge_mtmvis.recordings.loading import load_dataset
from tests import motion
from tests.conftest import ROOT


def test_label_scores_against_a_case_worked_by_hand(newcomer_data):
    """`?` is unknown, `x` was never taught, and the windows beside a label overlap it."""
    truths, labels = "aaaabb??x....", "aab?bb?a?b??a"
    names = ("a", "b", "x", "Unknown")
    dataset = load_dataset(newcomer_data).select(slice(len(truths)))
    dataset = replace(dataset, labels=names, label=np.array(["abx?".find(truth) for truth in truths]))
    predictions = [Prediction(0, 0, label.replace("?", "unknown"), "a", 1, None, 0) for label in labels]
    scores = score_labels([Answers(dataset, ("a", "b"), predictions)])
    assert scores.overall == LabelScore(8, accuracy=62.5, macro_f1=68.57, precision=66.67, unknown=16.67)
    assert scores.by_activity == {
        "a": LabelScore(4, 50, 57.14, 66.67, 25),
        "b": LabelScore(2, 100, 80, 66.67, 0),
    }
    assert (scores.none_of_these, scores.untaught) == (UnknownShare(2, 50), UnknownShare(1, 100))
    assert scores.unlabelled == UnknownShare(3, 66.67)
    assert scores.confusion == [[2, 1, 1], [0, 2, 0], [1, 0, 1]]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Rowing is called jogging, brushing is new, and some walking is said to be none of the activities."""
    table = motion.rows(motion.ACTIVITIES, [9], 20, labels={"rowing": "Jogging", "sitting": "SITTING"})
    table += motion.rows(["walking"], [8], 10, labels={"walking": "Unknown"})
    return motion.write(tmp_path_factory.mktemp("scoring") / "mixed.csv", table)


def test_a_model_its_bundle_and_profile_all_score_what_predict_answers(
    trained_model, bundle, recognizer, mixed
):
    scored = [p for p in recognizer.predict(mixed) if p.true_label != "brushing"]
    label = 100 * np.mean([p.label == p.true_label.lower() for p in scored])
    best = 100 * np.mean([p.best == p.true_label.lower() for p in scored if p.subject == "p9"])
    assert label < best < 80
    for model in (trained_model, bundle):
        report = edge_mtmvis.evaluate(mixed, model=model)
        assert (report.label.overall.accuracy, report.overall.accuracy) == pytest.approx(
            (label, best), abs=0.01
        )
        assert list(report.label.by_activity) == ["jogging", "sitting", "walking"]
        assert report.unscored == [Unscored("", ["brushing"], ["rowing"])]
    profiled = score_bundle(bundle, mixed, None)
    assert profiled == (round(label, 2), round(best, 2), report.label.overall.unknown, ["brushing"])


def test_what_was_taught_counts_and_models_are_compared_on_what_all_know(model, bundle, mixed, tmp_path):
    lesson = motion.write(tmp_path / "lesson.csv", motion.rows(["brushing"], [9], start_s=200))
    taught = shutil.copytree(bundle, tmp_path / "taught")
    Recognizer.load(taught).teach(lesson)
    edge_mtmvis.update(model, lesson)
    report = edge_mtmvis.evaluate(mixed, model=[bundle, taught, model])
    never, on_device, in_model = report.by_activity()["brushing"]
    assert (never, on_device > 80, in_model > 80) == (None, True, True)
    assert report.shared_activities == ["jogging", "sitting", "walking"]
    assert [score.windows for score in report.on_shared] == [report.models[0].label.overall.windows] * 3
    assert "their own model" in report.models[2].notes[0]


def test_models_may_differ_in_streams_windows_and_network(mixed, tmp_path):
    watch = motion.write(tmp_path / "watch.csv", motion.rows(people=[0, 1], streams=motion.STREAMS[2:]))
    edge_mtmvis.train(watch, tmp_path / "watch", window_s=5, steps=40)
    phone_only = motion.write(
        tmp_path / "phone.csv", motion.rows(["rowing"], [7], 10, streams=motion.STREAMS[:1])
    )
    models = [tmp_path / "watch", ROOT / "tests/stored/model-1", ROOT / "tests/stored/fcm-pnn-1"]
    words = ["evaluate", mixed, phone_only, *(f"--model={model}" for model in models)]
    printed = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout
    assert "no stream of the model's are left out: 1." in printed
    report = json.loads(CliRunner().invoke(app, [*map(str, words), "--json"]).stdout)
    assert [each["label"]["by_activity"]["walking"]["windows"] for each in report["models"][:2]] == [7, 15]


def test_a_bundle_and_its_model_agree_on_routines(tmp_path):
    data = motion.write(tmp_path / "days.csv", motion.days([9], rounds=1), motion.DAY_HEADER)
    edge_mtmvis.export(model := ROOT / "tests/stored/aroma-1", tmp_path / "bundle", formats=["onnx"])
    ours, theirs = edge_mtmvis.evaluate(data, model=[model, tmp_path / "bundle"]).models
    assert ours.routines.overall.macro_f1 == theirs.routines.overall.macro_f1
    assert ours.label == theirs.label


def test_mistaken_commands_are_refused_with_the_right_one(trained_model, bundle, newcomer_data, tmp_path):
    for folder in (trained_model, bundle):
        error = CliRunner().invoke(app, ["evaluate", str(folder), str(newcomer_data)]).exception
        assert str(error).endswith(f"`edge-mtmvis evaluate {newcomer_data} --model {folder}`")
    with pytest.raises(InputError, match=r"trains nothing, so leave out .*protocol.*window"):
        edge_mtmvis.evaluate(newcomer_data, "stream", model=bundle, window_s=5)
    with pytest.raises(InputError, match="is no model or bundle"):
        edge_mtmvis.evaluate(newcomer_data, model=newcomer_data)
    other = motion.write(
        tmp_path / "other.csv", motion.rows(["walking"], seconds=5, labels={"walking": "walk"})
    )
    with pytest.raises(InputError, match=r"Known: jogging, rowing, sitting, walking. Tested: walk."):
        edge_mtmvis.evaluate(other, model=bundle)
