"""Training finds events, and a wearer teaches new ones."""

import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import edge_mtmvis
from edge_mtmvis import EventFinder, Files, InputError, Recognizer
from edge_mtmvis.cli.app import app
from edge_mtmvis.recordings.loading import read_all
from edge_mtmvis.signals.events import events_among
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.training.encoding import encode
from edge_mtmvis.training.events import events_in
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.train import Settings
from tests import gestures, motion
from tests.conftest import ROOT

ORDER = ["left", "left", "punch", "right", "right", "punch", "punch", "left"]


def clips(folder, *arguments, **options):
    return Files(gestures.write_clips(folder, *arguments, **options), folders="label")


def exported(model, out, **options):
    edge_mtmvis.export(model, out, formats=["onnx"], **options)
    return Recognizer.load(out)


def assert_finds_each_once(recognizer, path, names):
    truths = gestures.write_session(path, names, seed=7)
    found = list(edge_mtmvis.episodes(recognizer.predict(path)))
    assert [episode.label for episode in found] == names
    for episode, (start_s, end_s, _) in zip(found, truths, strict=True):
        assert episode.start_s < end_s
        assert episode.end_s > start_s


def test_train_says_what_it_chose(wand, tmp_path):
    words = ["train", wand / "clips", "--folders", "label", "--out", tmp_path / "model", "--steps", 5]
    said = " ".join(CliRunner().invoke(app, list(map(str, words))).stdout.split())
    assert "typical lengths: left (0.9 s), punch (0.7 s), right (0.9 s)" in said
    assert "a window of 1 s every 0.12 s" in said
    assert "30 clips were joined" in said


def test_from_clips_it_fires_once_for_each_gesture_and_never_in_a_pause(wand, tmp_path):
    assert_finds_each_once(Recognizer.load(wand / "bundle"), tmp_path / "session.csv", ORDER)


def test_a_live_stream_reports_each_event_promptly(wand, tmp_path):
    truths = gestures.write_session(tmp_path / "session.csv", ORDER)
    stream, finder, reports = Recognizer.load(wand / "bundle").stream(), EventFinder(), []
    for time_s, *xyz in np.loadtxt(tmp_path / "session.csv", delimiter=",", skiprows=1, usecols=range(4)):
        events = map(finder.add, stream.push("acc", time_s, xyz))
        reports += [(event.label, time_s) for event in events if event]
    assert [label for label, _ in reports] == ORDER
    assert all(time_s < end_s + 1.5 for (_, time_s), (_, end_s, _) in zip(reports, truths, strict=True))


def test_the_manuals_program_prints_each_event(wand, tmp_path, monkeypatch, capsys):
    gestures.write_session(tmp_path / "session.csv", ORDER)
    shutil.copytree(wand / "bundle", tmp_path / "wand-bundle")
    monkeypatch.chdir(tmp_path)
    rows = np.loadtxt("session.csv", delimiter=",", skiprows=1, usecols=range(4))
    program = (ROOT / "docs/events.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    exec(program, {"readings": [(row[0], row[1:]) for row in rows]})
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ORDER


def test_the_rest_within_a_take_is_no_part_of_its_gesture(tmp_path):
    report = edge_mtmvis.train(clips(tmp_path / "takes", rest_s=1.5), tmp_path / "model", steps=300)
    assert max(report.events.values()) < 1.5
    assert_finds_each_once(exported(tmp_path / "model", tmp_path / "bundle"), tmp_path / "session.csv", ORDER)


def test_one_model_holds_events_and_long_activities(tmp_path):
    gestures.write_session(tmp_path / "day.csv", [*["punch", "left"] * 4, "walking"] * 3)
    report = edge_mtmvis.train(tmp_path / "day.csv", tmp_path / "model", steps=300)
    assert (set(report.events), report.window_s) == ({"punch", "left"}, 2)
    recognizer = exported(tmp_path / "model", tmp_path / "bundle")
    assert_finds_each_once(recognizer, tmp_path / "session.csv", ["punch", "walking", "left", "left"])


def test_evaluate_scores_events_against_the_readings_own_intervals(wand, tmp_path):
    truths = gestures.write_session(tmp_path / "session.csv", ORDER)
    for model in ("model", "bundle"):
        report = edge_mtmvis.evaluate(tmp_path / "session.csv", model=wand / model, details=model == "bundle")
        found = report.episodes.any_overlap
        assert (found.true_intervals, found.found, found.false) == (8, 8, 0)
        assert found.p90_delay_s < 1.5
    assert [span[:2] for span in report.timelines[0].truths] == [pytest.approx(span[:2]) for span in truths]


def test_evaluate_counts_each_clip_once_though_training_repeats_it(wand):
    report = edge_mtmvis.evaluate(Files(wand / "clips", folders="label"), steps=20)
    assert report.episodes.any_overlap.true_intervals == 30


@pytest.mark.parametrize("from_clips", [True, False])
def test_ten_repetitions_teach_a_new_gesture(wand, tmp_path, from_clips):
    model, ten = shutil.copytree(wand / "model", tmp_path / "model"), tmp_path / "ten.csv"
    gestures.write_session(ten, ["shake"] * 10)
    edge_mtmvis.update(model, clips(tmp_path / "ten", ["shake"]) if from_clips else ten, subject="ann")
    recognizer = exported(model, tmp_path / "bundle", subject="ann")
    assert_finds_each_once(recognizer, tmp_path / "session.csv", ["shake", *ORDER, "shake", "shake"])
    edge_mtmvis.rename(model, "shake", "wave", subject="ann")
    edge_mtmvis.forget(model, "left")
    assert set(Model(model).learner_for("ann").events) == {"right", "punch", "wave"}


def test_a_model_of_long_activities_learns_a_gesture(tmp_path):
    gestures.write_session(tmp_path / "day.csv", ["walking", "jogging"] * 2, pause_s=30)
    assert not edge_mtmvis.train(tmp_path / "day.csv", tmp_path / "model").events
    edge_mtmvis.update(tmp_path / "model", clips(tmp_path / "ten", ["shake"]), subject="ann")
    gestures.write_session(tmp_path / "session.csv", ["shake", "walking", "shake", "shake"], pause_s=5)
    found = exported(tmp_path / "model", tmp_path / "bundle", subject="ann").predict(tmp_path / "session.csv")
    assert [episode.label for episode in edge_mtmvis.episodes(found)] == [
        "shake",
        "walking",
        "shake",
        "shake",
    ]


def test_long_activities_get_the_model_that_they_would_with_no_events_at_all():
    demo = ROOT / "edge_mtmvis/demo/shoulder.parquet"
    chosen, fixed = Settings(steps=10), Settings(steps=10, window_s=2.5, events=["none"])
    dataset = chosen.cut(read_all(demo))
    assert (dataset.events, dataset.layout.hops_apart) in ((None, 2), (None, 3))
    assert encode(chosen.fit(dataset)) == encode(fixed.fit(fixed.cut(read_all(demo))))


@pytest.mark.parametrize(
    ("lengths_s", "events"),
    [
        ({"fall": [3] * 5, "walk": [60]}, {"fall"}),
        ({"smash": [2] * 5, "stir": [7] * 5, "set": [10] * 5}, {"smash", "stir"}),
        ({"walk": [5] * 50}, set()),
        ({"slip": [1] * 4, "walk": [60]}, set()),
        ({"walk": [1] * 20 + [60]}, set()),
    ],
)
def test_lengths_decide_what_is_an_event(lengths_s, events):
    assert events_among(lengths_s) == events


def test_a_devices_stage_shows_its_events_by_short_runs_beside_unknown():
    layout = Layout((StreamSpec("wrist", "acc"),), 20, 40, 5)
    assert events_in((["wave"] * 4 + ["unknown"] * 8) * 10 + ["walk"] * 99, layout) == {"wave": 1}
    assert events_in((["sit"] * 4 + ["walk"] * 4) * 10, layout) == {}


def test_short_takes_of_rest_are_no_event(tmp_path):
    data, rng = clips(tmp_path, count=5), np.random.default_rng(0)
    for number in range(5):
        gestures.write(tmp_path / f"idle/{number}.csv", [(gestures.rest(2, rng), "")])
    dataset = Settings().cut(read_all(data))
    assert "idle" in dataset.labels
    assert set(dataset.events.lengths_s) == set(gestures.TAUGHT)


def test_options_override_what_the_data_shows(wand, tmp_path):
    data = Files(wand / "clips", folders="label")
    layout = Settings(window_s=2, hop_s=0.1).cut(read_all(data)).layout
    assert (layout.window_samples, layout.hop_samples) == (100, 5)
    with pytest.raises(InputError, match="names kick, but"):
        Settings(events=["kick"]).cut(read_all(data))
    short = motion.write(tmp_path / "short.csv", motion.rows(people=range(2), seconds=4))
    assert Settings(events=["none"]).cut(read_all(short)).events is None
    assert set(Settings(events=["Rowing"]).cut(read_all(short)).events.lengths_s) == {"rowing"}
