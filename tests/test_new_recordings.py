"""The protocol for one person."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.evaluation.recording_splits import by_recordings
from edge_mtmvis.signals.dataset import Dataset
from edge_mtmvis.signals.layout import Layout, StreamSpec
from tests import motion

PAIR = ["walking", "rowing"]


def dataset_of(recordings):
    """Each recording is its session's code and its windows' labels, where a dot is none."""
    rows = [
        ("abc".find(label), recording, index, session)
        for recording, (session, labels) in enumerate(recordings)
        for index, label in enumerate(labels)
    ]
    label, recording, index, session = np.array(rows).T
    layout, count = Layout((StreamSpec("phone", "acc"),), 20, 50, 25), len(rows)
    windows = np.zeros((count, 1, 3, 50), np.float32), np.arange(count), np.ones((count, 1), bool)
    sessions = {"sessions": tuple("012345"), "session": session, "session_kinds": ("column",) * 6}
    return Dataset(layout, tuple("abc"), ("p",), *windows, label, 0 * label, recording, index, **sessions)


def held_out(found, unit):
    return [sorted(set(getattr(split.test, unit).tolist())) for split in found.splits]


def test_whole_sessions_are_held_out_with_their_unlabelled_time():
    found = by_recordings(dataset_of([(day, labels) for day in range(3) for labels in ("..aa..", "bbb.")]))
    assert held_out(found, "session") == [[0], [1], [2]]
    assert [(len(test), len(training)) for training, test in found.splits] == [(10, 20)] * 3
    assert found.notes() == []


def test_each_split_gets_a_recording_of_each_activity_however_they_are_ordered():
    for order in ("aabbcc", "abcabc", "abccba"):
        found = by_recordings(dataset_of([(0, label * 4) for label in order]))
        assert held_out(found, "label") == [[0, 1, 2]] * 2
        assert (found.by_recording, found.by_time) == (["a", "b", "c"], [])


@given(
    st.lists(st.tuples(st.integers(0, 5), st.text("aabc.", min_size=1, max_size=20)), min_size=1, max_size=8)
)
def test_each_labelled_window_is_tested_once_and_shares_no_sample_with_training(recordings):
    dataset = dataset_of(recordings)
    splits = by_recordings(dataset).splits
    tested = [row for _, test in splits for row in test.row[test.label >= 0]]
    assert sorted(tested) == np.flatnonzero(dataset.label >= 0).tolist()
    for training, test in splits:
        same = training.recording[:, None] == test.recording
        assert not (same & (abs(training.index[:, None] - test.index) < 2)).any()


def test_one_person_is_scored_on_other_days_by_default(tmp_path):
    """The two activities trade places on the second day, which only a test on another day can show."""
    swapped = {"walking": "rowing", "rowing": "walking"}
    table = [[*row, "monday"] for row in motion.rows(PAIR, seconds=15)]
    table += [[*row, "tuesday"] for row in motion.rows(PAIR, seconds=15, start_s=100, labels=swapped)]
    report = edge_mtmvis.evaluate(
        motion.write(tmp_path / "a.csv", table, (*motion.HEADER, "session")), steps=60
    )
    assert (report.protocol, report.folds, report.notes) == ("new-recordings", [["monday"], ["tuesday"]], [])
    assert report.label.overall.accuracy < 10


def test_single_recordings_are_split_by_time_with_a_warning(tmp_path):
    report = edge_mtmvis.evaluate(motion.write(tmp_path / "a.csv", motion.rows(PAIR)), steps=40)
    assert (len(report.folds), report.split_by_time, report.unscored) == (4, ["rowing", "walking"], [])
    assert "flatters" in report.notes[0]
    assert (report.label.overall.windows, report.overall.accuracy) == (46, 100)
    with pytest.raises(InputError, match="no labelled window is left to train on"):
        edge_mtmvis.evaluate(motion.write(tmp_path / "short.csv", motion.rows(PAIR, seconds=3)))
