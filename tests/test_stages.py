import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer, StageRefusedError
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.fine_tuning import PERSONAL
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.stage import learn_personal, personal_copy
from tests import motion

EVERYTHING = list(motion.ACTIVITIES)


@pytest.fixture
def stage(tmp_path):
    def write(activities, person=9, **options):
        return motion.write(tmp_path / f"stage{person}.csv", motion.rows(activities, [person], **options))

    return write


@pytest.fixture
def accuracy(tmp_path):
    """Of a person's exported model, on later recordings."""

    def measure(model, activities, person=9, subject="p9"):
        edge_mtmvis.export(model, tmp_path / "bundle", subject=subject)
        data = motion.write(
            tmp_path / "later.csv", motion.rows(activities, [person], seconds=15, start_s=200)
        )
        return np.mean([p.label == p.true_label for p in Recognizer.load(tmp_path / "bundle").predict(data)])

    return measure


@pytest.fixture(scope="module")
def model_with_p9(trained_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("with-p9")
    model = shutil.copytree(trained_model, folder / "model")
    edge_mtmvis.update(model, motion.write(folder / "stage.csv", motion.rows(["brushing"], [9])))
    return model


def state(model):
    return json.loads((model / "model.json").read_text())["current"]


def test_a_newcomer_teaches_a_new_activity_and_nobody_else_changes(model, stage, accuracy):
    edge_mtmvis.update(model, stage(["walking"], person=8))
    before = state(model)
    (report,) = edge_mtmvis.update(model, stage(["brushing"])).people
    assert (report.new_activities, report.accuracy_before, report.accuracy_after) == (["brushing"], 0, 100)
    assert accuracy(model, EVERYTHING) > 0.95
    assert (state(model)["shared"], state(model)["people"]["p8"]) == (
        before["shared"],
        before["people"]["p8"],
    )


def test_an_activity_that_was_never_taught_scores_as_less_known(recognizer, stage):
    predictions = recognizer.predict(stage(EVERYTHING))
    new, known = (
        [p.unknown for p in predictions if (p.true_label == "brushing") == x] for x in (True, False)
    )
    assert min(new) > max(known)


def test_a_stage_may_have_one_view_and_another_letter_case(model, stage, accuracy):
    data = stage(["walking", "brushing"], streams=motion.STREAMS[2:], labels={"walking": "WALKING"})
    assert edge_mtmvis.update(model, data).people[0].new_activities == ["brushing"]
    assert accuracy(model, motion.TAUGHT) > 0.95


@pytest.mark.parametrize("shared", [False, True])
def test_a_model_grows_from_one_activity_without_forgetting(tmp_path, stage, accuracy, shared):
    edge_mtmvis.train(stage(EVERYTHING[:1]), tmp_path / "model")
    for activity in EVERYTHING[1:]:
        edge_mtmvis.update(tmp_path / "model", stage([activity]), shared=shared)
    assert accuracy(tmp_path / "model", EVERYTHING) > 0.95


def test_a_shared_stage_teaches_everybody(model, stage, accuracy):
    edge_mtmvis.update(model, stage(["brushing"]), shared=True)
    assert accuracy(model, EVERYTHING, person=7, subject=None) > 0.9


@pytest.mark.parametrize("wrong", ["jogging", "walk", "Walkng", "strolling", "unknown"])
def test_a_first_stage_that_would_take_over_an_activity_is_refused(model, stage, wrong):
    before = state(model)
    with pytest.raises(StageRefusedError, match=r"look like 'walking'.*force=True") as refused:
        edge_mtmvis.update(model, stage(["walking", "rowing"], labels={"walking": wrong}))
    assert (refused.value.takes_over, state(model)) == ("walking", before)


def test_a_forced_stage_says_what_it_cost(model, stage):
    (right,) = edge_mtmvis.update(model, stage(["walking"])).people
    assert (right.takes_over, right.lost) == (None, {})
    assert right.others_after == pytest.approx(right.others_before, abs=1)
    wrong = stage(["walking"], seconds=120, labels={"walking": "walk"})
    with pytest.raises(StageRefusedError, match="look like 'walking'"):
        edge_mtmvis.update(model, wrong)
    (forced,) = edge_mtmvis.update(model, wrong, force=True, shared=True).people
    assert (forced.takes_over, list(forced.lost)) == ("walking", ["walking"])
    assert forced.others_after < forced.others_before


def test_correcting_the_general_model_is_not_refused(model, stage, accuracy, monkeypatch):
    monkeypatch.setitem(motion.ACTIVITIES, "walking", motion.BRISK_WALK)
    (report,) = edge_mtmvis.update(model, stage(["walking"])).people
    assert report.accuracy_before < 50 < report.accuracy_after
    assert accuracy(model, motion.TAUGHT) > 0.95


def test_an_activity_is_renamed_for_everybody_and_that_is_undone(model, stage, accuracy):
    edge_mtmvis.update(model, stage(["walking", "brushing"]))
    before = state(model)
    edge_mtmvis.rename(model, "WALKING", "strolling")
    for learner in map(Model(model).learner_for, (None, "p9")):
        assert "strolling" in learner.labels
        assert b"walking" not in encode(learner)
    edge_mtmvis.undo(model)
    assert state(model) == before
    edge_mtmvis.rename(model, "brushing", "teeth", subject="p9")
    edge_mtmvis.rename(model, "teeth", "Teeth")
    (report,) = edge_mtmvis.update(model, stage(["brushing"], labels={"brushing": "teeth"})).people
    assert report.new_activities == []
    assert state(model)["shared"] == before["shared"]


@pytest.mark.parametrize(
    ("activity", "name", "subject", "cause"),
    [
        ("walking", "Unknown", None, "none of them"),
        ("walking", "JOGGING", None, "already has 'jogging'"),
        ("walking", "brushing", None, "'p9' already has"),
        ("brushing", "rowing", "p9", "already has 'rowing'"),
        ("walking", "strolling", "p9", "everybody's"),
        ("flying", "gliding", None, "no activity 'flying'"),
        ("walking", " ", None, "0 characters"),
    ],
)
def test_a_name_that_cannot_be_given_changes_nothing(model_with_p9, activity, name, subject, cause):
    before = state(model_with_p9)
    with pytest.raises(InputError, match=cause):
        edge_mtmvis.rename(model_with_p9, activity, name, subject=subject)
    assert state(model_with_p9) == before


@pytest.mark.parametrize(("sensor", "value"), [("acc", [0, 9.81, 0]), ("gyro", [0, 0, 0])])
def test_a_dead_sensor_is_refused(model, tmp_path, sensor, value):
    table = motion.rows(["walking"], [9])
    for row in table:
        if row[2:4] == ["phone", sensor]:
            row[5:8] = value
    with pytest.raises(StageRefusedError, match=f"phone/{sensor} repeats one value"):
        edge_mtmvis.update(model, motion.write(tmp_path / "dead.csv", table))


def test_a_stage_must_say_whose_it_is(model, tmp_path):
    data = motion.write(tmp_path / "anonymous.csv", motion.rows(["walking"]), without=["subject"])
    with pytest.raises(InputError, match="subject="):
        edge_mtmvis.update(model, data)
    edge_mtmvis.update(model, data, subject="../p 9")
    assert Model(model).people == ["../p 9"]


def test_undo_and_forget(model, stage):
    original = state(model)
    edge_mtmvis.update(model, stage(["brushing"]))
    taught = state(model)
    edge_mtmvis.forget(model, "brushing", subject="p9")
    own = Model(model).learner_for("p9")
    assert (sorted(own.labels), dict(own.memory.entries)) == (sorted(motion.TAUGHT), {})
    edge_mtmvis.undo(model)
    assert state(model) == taught != original
    with pytest.raises(InputError, match="no update to undo"):
        edge_mtmvis.undo(model)
    with pytest.raises(InputError, match="no activity 'flying'"):
        edge_mtmvis.forget(model, "flying")


def test_forgetting_for_everybody_keeps_the_other_activities(model, stage, accuracy):
    edge_mtmvis.update(model, stage(["walking"]))
    edge_mtmvis.forget(model, "Jogging")
    edge_mtmvis.update(model, stage(["rowing"]))
    assert {Model(model).learner_for(name).labels for name in (None, "p9")} == {
        ("rowing", "sitting", "walking")
    }
    assert accuracy(model, ["rowing", "sitting", "walking"]) > 0.95


@pytest.mark.parametrize("failing", ["learner-", "model.json"])
def test_an_interrupted_update_leaves_the_old_model_whole(model, stage, monkeypatch, failing):
    before, real = encode(Model(model).shared), Path.replace

    def crashing(draft, path):
        if path.name.startswith(failing):
            raise KeyboardInterrupt
        return real(draft, path)

    monkeypatch.setattr(Path, "replace", crashing)
    with pytest.raises(KeyboardInterrupt):
        edge_mtmvis.update(model, stage(["brushing"]), shared=True)
    assert encode(Model(model).shared) == before


def test_updates_at_the_same_time_are_both_kept(model, stage):
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(edge_mtmvis.update, [model] * 2, [stage(["walking"], person) for person in (7, 8)]))
    assert sorted(Model(model).people) == ["p7", "p8"]


def test_training_does_not_overwrite_learned_stages(model, stage):
    edge_mtmvis.update(model, stage(["walking"]))
    with pytest.raises(InputError, match="has learned stages"):
        edge_mtmvis.train(stage(["walking"]), model)
    edge_mtmvis.train(stage(["walking"]), model, force=True)
    assert Model(model).people == []
    edge_mtmvis.undo(model)
    assert Model(model).people == ["p9"]


def test_a_damaged_or_newer_model_is_refused(model):
    (file,) = model.glob("*.safetensors")
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(InputError, match="missing or damaged"):
        edge_mtmvis.export(model, model / "bundle")
    (model / "model.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="newer"):
        Model(model)


@pytest.fixture
def learning(trained_model, newcomer_data):
    shared = Model(trained_model).shared
    taught = Stage.of(load_dataset(newcomer_data), shared.network.features)

    def learn(own, strength=PERSONAL.fisher_strength, **recipe):
        method = replace(PERSONAL, fisher_strength=strength, recipe=replace(PERSONAL.recipe, **recipe))
        return learn_personal(
            own, shared, taught, trainer=replace(own.trainer, personal=method, new_activity=method)
        )

    return personal_copy(shared, "p9"), learn, taught.examples


def test_a_stage_with_learning_rate_0_changes_no_probability(learning):
    own, learn, examples = learning
    np.testing.assert_array_equal(learn(own, learning_rate=0.0).answer(examples)[0], own.answer(examples)[0])


def test_the_fisher_penalty_holds_the_weights_that_matter(learning):
    own, learn, _ = learning

    def moved(learner):
        old, new = own.network.state_dict(), learner.network.state_dict()
        return sum(
            float((fisher * (new[name] - old[name]) ** 2).sum()) for name, fisher in own.fisher.items()
        )

    assert moved(learn(own, strength=1e6)) < 0.1 * moved(learn(own, strength=0))


def test_a_saved_learner_goes_on_exactly_as_an_unsaved_one_and_stops_growing(learning):
    own, learn, _ = learning
    own = learn(own)
    assert encode(learn(decode(encode(own)))) == encode(learn(own))
    sizes = []
    for _ in range(30):
        own = learn(own, steps=2)
        sizes.append(len(encode(own)))
    assert max(sizes[15:]) <= 1.01 * max(sizes[:15])
