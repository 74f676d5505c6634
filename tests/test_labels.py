"""The answer that users act on: the filter, background, the threshold and the estimate."""

import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.bundle.manifest import FilterSettings
from edge_mtmvis.evaluation.answers import answer_with_learner
from edge_mtmvis.evaluation.splits import by_people
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.runtime.filter import LabelFilter
from edge_mtmvis.runtime.hindsight import with_hindsight
from edge_mtmvis.runtime.labeller import Answerer
from edge_mtmvis.signals.layout import Layout, StreamSpec
from edge_mtmvis.training.augment import turn
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.optimise import reproducibly
from tests import motion
from tests.conftest import ROOT, cli

STEPS = 150
EXERCISES = ("walking", "jogging")
RULE = LabelFilter(["a", "b"], FilterSettings.for_distances(1.0), 1.0)


def visits(people, order, unlabelled=(), seconds=15, start_s=0):
    """One continuous recording for each person. The places in `order` that are `unlabelled` have no label."""
    table = []
    for person in people:
        for place, activity in enumerate(order):
            bout = motion.rows([activity], [person], seconds, start_s=start_s + place * seconds)
            table += [[row[0], "visit", *row[2:8], "" if place in unlabelled else activity] for row in bout]
    return table


def labels_of(model, tmp_path, activity, subject=None, **options):
    edge_mtmvis.export(model, tmp_path / "bundle", subject=subject, formats=["tflite"], **options)
    data = motion.write(tmp_path / "later.csv", motion.rows([activity], [9], seconds=20, start_s=300))
    return Counter(p.label for p in Recognizer.load(tmp_path / "bundle").predict(data))


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    """Two exercises, between which people row and sit with no label."""
    place = tmp_path_factory.mktemp("gym")
    order = ["rowing", "walking", "sitting", "jogging", "rowing"]
    data = motion.write(place / "visits.csv", visits(range(4), order, unlabelled=(0, 2, 4)))
    return place / "model", edge_mtmvis.train(data, place / "model", steps=STEPS), data


def test_unlabelled_time_that_differs_is_learned_as_background(gym, tmp_path):
    model, report, _ = gym
    assert (report.unlabelled.used_as, set(report.labels)) == ("background", set(EXERCISES))
    assert set(labels_of(model, tmp_path, "rowing")) == {"unknown"}
    assert set(labels_of(model, tmp_path, "walking")) == {"walking"}


def test_stages_do_not_erase_the_background(gym, tmp_path):
    model = shutil.copytree(gym[0], tmp_path / "model")
    for activity in (*EXERCISES, "brushing", *EXERCISES):
        edge_mtmvis.update(model, motion.write(tmp_path / "stage.csv", motion.rows([activity], [9])))
    assert set(labels_of(model, tmp_path, "rowing", "p9")) == {"unknown"}
    assert set(labels_of(model, tmp_path, "brushing", "p9")) == {"brushing"}


def test_unlabelled_time_of_the_same_activities_does_no_harm(tmp_path):
    order = [*EXERCISES, *EXERCISES]
    data = motion.write(tmp_path / "visits.csv", visits(range(4), order, unlabelled=(2, 3)))
    report = edge_mtmvis.train(data, tmp_path / "model", steps=STEPS)
    assert report.unlabelled.used_as == "ignore"
    assert set(labels_of(tmp_path / "model", tmp_path, "jogging")) == {"jogging"}


def test_train_says_what_it_did_and_can_be_overridden(gym, tmp_path):
    done = cli("train", gym[2], "--out", tmp_path / "model", "--steps", STEPS, "--unlabelled", "ignore")
    assert "unlabelled windows were ignored" in done.stdout
    assert re.search(r"`label` is right (9\d|100)% of the time.* on people whom", done.stdout)
    assert "unknown" not in labels_of(tmp_path / "model", tmp_path, "rowing")


@pytest.mark.parametrize("spelling", ["unknown", "Unknown"])
def test_a_wearer_can_teach_none_of_these(model, tmp_path, spelling):
    assert "unknown" not in labels_of(model, tmp_path, "brushing")
    stage = motion.write(
        tmp_path / "stage.csv", motion.rows(["brushing"], [9], labels={"brushing": spelling})
    )
    assert edge_mtmvis.update(model, stage).people[0].new_activities == []
    assert sorted(Model(model).learner_for("p9").labels) == sorted(motion.TAUGHT)
    assert set(labels_of(model, tmp_path, "brushing", "p9")) == {"unknown"}
    assert set(labels_of(model, tmp_path, "walking", "p9")) == {"walking"}


def test_unknown_is_never_an_activity(tmp_path):
    table = motion.rows(people=range(2), labels={"rowing": "UNKNOWN"})
    data = motion.write(tmp_path / "data.csv", table)
    for network in ("compact", "fcm-pnn"):
        edge_mtmvis.train(data, tmp_path / network, network=network, steps=STEPS)
        assert Model(tmp_path / network).shared.labels == ("jogging", "sitting", "walking")
    assert set(labels_of(tmp_path / "compact", tmp_path, "rowing")) == {"unknown"}
    with pytest.raises(InputError, match="no activity's name"):
        edge_mtmvis.update(tmp_path / "fcm-pnn", data, force=True)
    with pytest.raises(InputError, match="has no activity"):
        edge_mtmvis.train(edge_mtmvis.Files(data, label="unknown"), tmp_path / "nothing")


def test_the_rate_moves_the_threshold_and_0_turns_it_off(gym, tmp_path):
    learner = Model(gym[0]).shared
    thresholds = [learner.unknown_threshold(rate) for rate in (0, 0.005, 0.02, 0.1, 0.5)]
    assert thresholds == sorted(thresholds, reverse=True)
    assert thresholds[2] > thresholds[3] > thresholds[4]
    assert "unknown" not in labels_of(gym[0], tmp_path, "rowing", unknown_rate=0)
    for rate in (-0.1, 2, float("nan")):
        with pytest.raises(InputError, match="is a share from 0"):
            edge_mtmvis.export(gym[0], tmp_path / "other", unknown_rate=rate)


@pytest.mark.parametrize("stored", [None, "model-1"])
@pytest.mark.parametrize("loudness", [2, 20])
def test_junk_is_rejected(trained_model, tmp_path, stored, loudness):
    edge_mtmvis.export(
        ROOT / "tests/stored" / stored if stored else trained_model, tmp_path, formats=["tflite"]
    )
    table, rng = motion.rows(["walking"], seconds=10), np.random.default_rng(0)
    for row in table:
        row[5:8] = rng.normal(0, loudness, 3) / (5 if row[3] == "gyro" else 1) + [
            0,
            0,
            9.8 * (row[3] == "acc"),
        ]
    stream, labels = Recognizer.load(tmp_path).stream(), []
    for _, _, view, sensor, time_s, *xyz, _ in sorted(table, key=lambda row: row[4]):
        labels += [p.label for p in stream.push(sensor, time_s, xyz, view=view)]
    assert set(labels) == {"unknown"}


def test_a_model_from_before_the_background_gets_a_looser_threshold(tmp_path):
    edge_mtmvis.export(ROOT / "tests/stored/model-1", tmp_path, formats=["tflite"])
    then = Recognizer.load(ROOT / "export/vectors/bundle").manifest
    assert Recognizer.load(tmp_path).manifest.unknown_threshold > 1.5 * then.unknown_threshold


@pytest.mark.parametrize(
    ("people", "header", "by"),
    [(range(3), {}, "people"), ([0], {"session": True}, "sessions"), ([0], {}, "time")],
)
def test_the_estimate_is_on_what_is_least_like_the_rest(tmp_path, people, header, by):
    table, columns = motion.rows(people=people), motion.HEADER
    if header:
        days = [motion.rows(seconds=15, start_s=100 * day) for day in range(3)]
        table = [[row[0], f"{row[1]}{day}", *row[2:], day] for day, rows in enumerate(days) for row in rows]
        columns = (*columns, "session")
    report = edge_mtmvis.train(
        motion.write(tmp_path / "data.csv", table, columns), tmp_path / "model", steps=60
    )
    assert (report.estimate.by, report.estimate.accuracy > 90) == (by, True)


def test_the_estimate_names_activities_that_cannot_be_told_apart(tmp_path):
    twin = [
        [row[0], "twin", *row[2:8], "strolling"] for row in motion.rows(["walking"], range(4), start_s=50)
    ]
    data = motion.write(tmp_path / "data.csv", motion.rows(people=range(4)) + twin)
    confusions = edge_mtmvis.train(data, tmp_path / "model", steps=STEPS).estimate.confusions
    assert {frozenset((c.activity, c.answered)) for c in confusions} == {frozenset(("walking", "strolling"))}


def with_magnetometer(people):
    """Each person does each activity in a place of their own, where the field is another."""
    table, rng = motion.rows(people=people, streams=motion.STREAMS[:1], seconds=20), np.random.default_rng(0)
    fields = {(row[0], row[1]): rng.normal(0, 30, 3) for row in table}
    return table + [
        [*row[:3], "mag", row[4], *fields[row[0], row[1]] + rng.normal(0, 0.3, 3), row[8]] for row in table
    ]


@pytest.mark.parametrize(("people", "asked", "kept"), [(4, None, False), (1, None, False), (1, True, True)])
def test_a_magnetometer_that_only_tells_places_is_left_out(tmp_path, people, asked, kept):
    data = motion.write(tmp_path / "data.csv", with_magnetometer(range(people)))
    report = edge_mtmvis.train(data, tmp_path / "model", steps=STEPS, magnetometer=asked)
    assert ("phone/mag" in report.streams, report.left_out) == (kept, [] if kept else ["mag"])


def test_on_real_motion_label_beats_best_and_a_turned_watch_still_works(tmp_path):
    dataset = load_dataset(Path(edge_mtmvis.__file__).with_name("demo") / "shoulder.parquet")
    training, test = by_people(dataset)[0]
    learner = fit(training, steps=500)
    answers = answer_with_learner(learner, test)
    label, best = (np.mean(found == answers.truth) for found in (answers.label, answers.best))
    assert label >= best > 0.75
    assert np.mean(answers.label == "unknown") <= 0.02
    with reproducibly(0):
        signal = turn(torch.from_numpy(test.windows()), test.layout, 0, test.layout.views).numpy()
    turned = answer_with_learner(learner, replace(test, signal=signal, row=np.arange(len(test))))
    assert np.mean(turned.label == turned.truth) > 0.6


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(-1e6, 1e6)), min_size=2, max_size=30))
def test_beliefs_stay_chances_with_or_without_hindsight(outputs):
    beliefs = [None]
    for chance, unknown in outputs:
        beliefs.append(RULE.step(beliefs[-1], [chance, 1 - chance], unknown))
    for belief in (*beliefs[1:], RULE.in_hindsight(beliefs[-2], beliefs[-1])):
        assert (sum(belief), min(belief) >= 0) == (pytest.approx(1), True)
        assert 0 < RULE.answer(belief)[1] < 1


def test_hindsight_moves_a_change_back_to_where_it_began_and_keeps_a_callers_labels():
    answerer = Answerer(RULE, Layout((StreamSpec("wrist", "acc"),), 20, 50, 25))
    chances = [0.75] * 8 + [0.25] * 8
    live = [answerer.answer(n, np.float32([p, 1 - p]), 0.0, 0.0) for n, p in enumerate(chances)]
    assert "".join(p.label for p in live).index("b") > 8
    assert "".join(p.label for p in with_hindsight(live)) == "a" * 8 + "b" * 8
    renamed = [p._replace(label=p.label.upper()) for p in live]
    assert [p.label for p in with_hindsight(renamed)] == [p.label for p in renamed]
