import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.evaluation.coverage import Unscored
from edge_mtmvis.evaluation.metrics import Scores, Tally, break_down, score
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.evaluation.stream import forgetting, split_stream
from edge_mtmvis.evaluation.trial import Trial
from edge_mtmvis.evaluation.views import attention, subsets
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.model import Model
from tests import motion
from tests.conftest import ROOT


def test_metrics_against_a_case_worked_by_hand():
    truth, person = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])
    probabilities = np.float32([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    report = break_down(truth, probabilities, person, ["a", "b"], ["p0", "p1"])
    assert report.overall == Scores(4, 73.33, 75.0, 75.0, 66.67)
    assert report.by_activity["a"] == Scores(3, 80.0, 66.67, 100.0, 66.67)
    assert report.by_person["p0"] == Scores(2, 100.0, 100.0, 100.0, None)


def test_each_person_is_tested_once_and_never_trained_on_then(tmp_path):
    dataset = load_dataset(motion.write(tmp_path / "data.csv", motion.rows(["walking"], range(6), seconds=5)))
    splits = [[set(part.subject.tolist()) for part in split] for split in by_people(dataset)]
    assert [test for _, test in splits] == [{0, 4}, {1, 5}, {2}, {3}]
    assert all(training == set(range(6)) - test for training, test in splits)


def test_new_people_names_an_activity_that_only_one_person_has_and_does_not_score_it(tmp_path):
    table = motion.rows(["sitting", "walking"], [0, 1], seconds=10) + motion.rows(
        ["jogging"], [1], seconds=10
    )
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "data.csv", table), steps=60)
    assert (report.folds, report.details) == ([["p0"], ["p1"]], None)
    assert list(report.label.by_activity) == list(report.by_activity) == ["sitting", "walking"]
    assert (report.overall.accuracy, report.label.untaught.windows) == (100, 7)
    assert report.unscored == [
        Unscored("split 1 (p0)", never_trained=[], never_tested=["jogging"]),
        Unscored("split 2 (p1)", never_trained=["jogging"], never_tested=[]),
    ]
    assert report.episodes.any_overlap.false == 0
    with pytest.raises(InputError, match="has one person"):
        edge_mtmvis.evaluate(motion.write(tmp_path / "one.csv", motion.rows(seconds=5)), "new-people")


def test_the_stream_has_each_activity_three_times_and_measures_forgetting(training_data):
    stages, test = split_stream(load_dataset(training_data), seed=0)
    assert sorted(stage.compacted().labels for stage in stages) == sorted((a,) for a in motion.TAUGHT * 3)
    rows = np.concatenate([part.row for part in (*stages, test)])
    assert len(set(rows)) == len(rows)
    assert forgetting([[100, 0, None], [70, 90, None], [80, 100, None]]) == 10


def test_the_stream_protocol_forgets_little(training_data):
    report = edge_mtmvis.evaluate(training_data, "stream")
    assert np.shape(report.matrix) == (12, 4)
    assert report.after_each_stage[0].accuracy == pytest.approx(25, abs=1)
    assert report.overall.accuracy > 97
    assert report.label.overall.accuracy > 95
    assert report.label.overall.windows == report.overall.windows
    assert report.forgetting < 3


def test_personalise_mends_a_newcomer_who_moves_otherwise(tmp_path):
    pair, swapped = ["walking", "rowing"], {"walking": "rowing", "rowing": "walking"}
    table = motion.rows(pair, [0], seconds=60) + motion.rows(pair, [1], seconds=60, labels=swapped)
    second = motion.rows(pair, [0], start_s=500)
    table += [[row[0], row[1] + "2", *row[2:]] for row in second]
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "data.csv", table), "personalise", steps=60)
    assert report.same_recording.accuracy_before < 10
    assert report.same_recording.accuracy_after > 90
    assert [newcomer.subject for newcomer in report.next_recording.newcomers] == ["p0"]
    assert report.same_recording.label.accuracy_before < 10
    assert report.same_recording.label.accuracy_after > 85
    assert (report.other_sessions, "flatters" in report.notes[0]) == (None, True)


def test_personalise_teaches_on_the_first_day_and_tests_on_the_others(tmp_path):
    """On the later days p0 moves in the way that the first day's stages called something else."""
    pair, swapped = ["walking", "rowing"], {"walking": "rowing", "rowing": "walking"}
    table = [[*row, "monday"] for row in motion.rows(pair, [1], seconds=20)]
    for day, labels in (("1", swapped), ("2", None), ("3", None)):
        table += [[*row, day] for row in motion.rows(pair, seconds=20, start_s=100 * int(day), labels=labels)]
    table += [[*row, "2"] for row in motion.rows(["brushing"], seconds=20)]
    data = motion.write(tmp_path / "data.csv", table, (*motion.HEADER, "session"))
    report = edge_mtmvis.evaluate(data, "personalise", steps=60)
    (newcomer,) = report.other_sessions.newcomers
    assert (newcomer.subject, newcomer.label_after.overall.windows) == ("p0", 4 * 15)
    assert report.other_sessions.label.accuracy_before > 90 > 10 > report.other_sessions.label.accuracy_after
    assert report.unscored == [Unscored("the split of p0", ["brushing"], [])]
    assert newcomer.matrix[-1][report.activities.index("brushing")] is None


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_a_confusion_matrix_gives_the_scores_of_its_windows(pairs):
    truth, answers = np.array(pairs).T
    tally = Tally.of(confusion_matrix(truth, answers, labels=range(4)))
    scores = score(truth, np.eye(4, dtype=np.float32)[answers])
    assert vars(tally) == pytest.approx({name: getattr(scores, name) for name in vars(tally)}, abs=0.011)


def test_details_show_which_view_knows_the_activity(tmp_path):
    """The phone lies still whatever its owner does, and only one of them jogs."""
    people, table = [0, 1], []
    for activity, who in (("walking", people), ("rowing", people), ("jogging", [1])):
        table += motion.rows([activity], who, streams=motion.STREAMS[2:])
        still = motion.rows(["sitting"], who, streams=motion.STREAMS[:1], labels={"sitting": activity})
        table += [[row[0], activity, *row[2:]] for row in still]
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "data.csv", table), details=True, steps=150)
    details = report.details
    assert details.activities == ["jogging", "rowing", "walking"]
    assert np.sum(details.confusion, axis=1).tolist() == [0, 46, 46]
    accuracy = {" ".join(subset.views): subset.scores.accuracy for subset in details.by_views}
    assert accuracy["phone"] <= 60
    assert accuracy["watch"] > 85
    assert accuracy["phone watch"] == report.overall.accuracy
    assert details.view_attention.over == ["phone", "watch"]
    for shown in (details.view_attention, details.layer_attention):
        assert np.sum(shown.weights[1:], axis=1) == pytest.approx(100, abs=0.2)
    files = {(file.precision, file.engine): file for file in details.files}
    assert not details.not_exported, str(details.not_exported)
    assert len(files) == 6
    for engine in ("onnx", "tflite"):
        assert files["fp32", engine].scores.accuracy == report.overall.accuracy
        assert files["int8", engine].size_bytes < files["fp16", engine].size_bytes


@pytest.mark.parametrize("protocol", ["new-people", "stream", "personalise"])
def test_a_fit_may_leave_out_the_magnetometer(tmp_path, protocol):
    table = motion.rows(["sitting", "jogging"], [0, 1], seconds=20, streams=motion.STREAMS[:2])
    data = motion.write(
        tmp_path / "data.csv", [[*row[:3], row[3].replace("gyro", "mag"), *row[4:]] for row in table]
    )
    report = edge_mtmvis.evaluate(
        data, protocol, magnetometer=False, steps=30, details=protocol == "new-people"
    )
    assert (
        report.same_recording.accuracy_after if protocol == "personalise" else report.overall.accuracy
    ) > 90


def test_the_attention_that_is_reported_is_the_one_that_makes_the_answer(trained_model, training_data):
    trial = Trial(Model(trained_model).shared, load_dataset(training_data), "p1")
    examples, network = trial.examples(), trial.learner.network
    examples.present[::3, 2] = 0
    on_views, on_layers = attention(network.for_task(trial.task), examples)
    result = network(network.alignment.standardise(examples.features), examples.present, examples.task)
    embedding = torch.einsum("nv,nl,nvlw->nw", on_views, on_layers, result.layers)
    assert torch.allclose(embedding, result.embedding.flatten(1), atol=1e-5)
    assert on_views[::3, 1].max() < 1e-9


def test_the_subsets_of_many_views_stay_few():
    assert [len(subsets(views)) for views in (1, 2, 4, 5, 128)] == [1, 3, 15, 11, 257]
    assert subsets(5)[-1] == (0, 1, 2, 3, 4)


SCRIPT = """
import sys
import edge_mtmvis
from edge_mtmvis.evaluation import runner
print("started")
runner.LONG_FIT_STEPS, runner.cpu_count = 1, lambda: 2
print(repr(edge_mtmvis.evaluate(sys.argv[1], steps=20)))
from multiprocessing import active_children
print(len(active_children()))
"""


def test_several_cores_give_the_same_report_from_a_script_with_no_main_guard(tmp_path):
    data = ROOT / "edge_mtmvis/demo/shoulder.parquet"  # Its windows are many enough to be shared by a file.
    (script := tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script, data], capture_output=True, text=True)
    expected = repr(edge_mtmvis.evaluate(data, steps=20))
    assert (done.stdout.splitlines(), done.stderr) == (["started", expected, "2"], "")
