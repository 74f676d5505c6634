"""Tables in memory, and results as tables."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import edge_mtmvis
from edge_mtmvis import Files, InputError, Recognizer, to_table
from edge_mtmvis.recordings import tables
from edge_mtmvis.recordings.loading import load_dataset
from tests import motion
from tests.conftest import ROOT
from tests.test_reader import ACC, TIME_S, assert_is_the_motion, read_recordings, text

READERS = {
    "pandas": pd.read_csv,
    "pandas, with categories": lambda path: pd.read_csv(path, dtype={"label": "category", "view": object}),
    "pandas, with an index": lambda path: pd.read_csv(path).set_index(["subject", "time_s"]),
    "polars": pl.read_csv,
    "arrow": pyarrow.csv.read_csv,
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rows = motion.rows(people=[0, 1], seconds=8)
    rows[5][5], rows[900][8] = "", ""
    return motion.write(tmp_path_factory.mktemp("frames") / "data.csv", rows)


@pytest.fixture(scope="module")
def stored_recognizer():
    return Recognizer.load(ROOT / "export" / "vectors" / "bundle")


@pytest.mark.parametrize("library", READERS)
def test_a_frame_gives_the_files_windows_and_predictions(path, stored_recognizer, library, monkeypatch):
    expected = load_dataset(path)
    monkeypatch.setattr(tables, "_block_rows", lambda _: 1000)
    frame = READERS[library](path)
    found = load_dataset(frame)
    for name in ("signal", "present", "label", "subject", "recording", "index", "labels", "subjects"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))
    assert found.repairs == expected.repairs
    assert to_table(stored_recognizer.predict(frame)).equals(to_table(stored_recognizer.predict(path)))


def test_a_frame_gives_the_files_model(path, tmp_path):
    weights = []
    for name, data in (("file", path), ("frame", pd.read_csv(path))):
        edge_mtmvis.train(data, tmp_path / name, steps=5)
        weights.append(load_weights(tmp_path / name))
    assert weights[0].keys() == weights[1].keys()
    for name, values in weights[0].items():
        np.testing.assert_array_equal(values, weights[1][name])


def load_weights(folder):
    from safetensors.numpy import load_file

    (file,) = folder.glob("*.safetensors")
    return load_file(file)


@pytest.mark.parametrize("clock", ["dates", "zoned dates", "durations"])
def test_a_wide_frames_index_may_be_its_clock(tmp_path, clock):
    (tmp_path / "a.csv").write_text(text())
    frame = pd.read_csv(tmp_path / "a.csv").drop(columns="time_s")
    durations = pd.to_timedelta(np.rint(TIME_S * 1000), "ms")
    start = pd.Timestamp("2024-03-05 10:00", tz="Asia/Tokyo" if clock == "zoned dates" else None)
    assert_is_the_motion(
        read_recordings(frame.set_index(durations if clock == "durations" else start + durations))
    )


def test_a_frame_gets_the_same_checks_and_options():
    frame = pd.DataFrame(ACC / 9.81)
    with pytest.raises(InputError, match=r"Files\(data, rate_hz=\.\.\.\), units=Units\(acc='g'\)"):
        edge_mtmvis.inspect(Files(frame, columns={"acc": "0,1,2"}))
    report = edge_mtmvis.inspect(Files([frame * 9.81] * 2, header=["acc_x", "acc_y", "acc_z"], rate_hz=20))
    assert report.recordings == 2
    for wrong in (np.zeros((5, 3)), {"x": [1]}, None, pl.LazyFrame({"x": [1]}), frame[:0], pd.DataFrame()):
        with pytest.raises(InputError, match=r"DATA must be|no readings"):
            edge_mtmvis.inspect(wrong)


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_results_become_tables(path, stored_recognizer, library):
    predictions = stored_recognizer.predict(path)
    table = to_table(predictions, library)
    assert len(table) == len(predictions)
    assert np.asarray(table["label"]).tolist() == [prediction.label for prediction in predictions]
    assert len(to_table(edge_mtmvis.episodes(predictions), library)) == 8
    assert len(to_table([], library)["label"]) == 0
    report = edge_mtmvis.inspect(path)
    assert np.asarray(to_table(report, library)["sensor"]).tolist() == ["acc", "gyro", "acc"]
    assert np.asarray(to_table(report.labels, library)["name"]).tolist() == sorted(motion.TAUGHT)
