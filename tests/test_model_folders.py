"""Model folders: what a command replaces comes back, and what it removes is gone."""

import json
import shutil
import time
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.limits import UNDO_FORGET_MINUTES
from edge_mtmvis.progress import silent
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.training.encoding import encode
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.people import delete_person_from
from tests import motion
from tests.conftest import ROOT, holders


@pytest.fixture
def model(tmp_path):
    """It has the training people p0 to p3, and p9, who taught their own learner `brushing`."""
    return shutil.copytree(ROOT / "tests/stored/model-1", tmp_path / "model")


@pytest.fixture
def recordings(tmp_path):
    def write(activity, person, **options):
        return motion.write(tmp_path / f"{person}.csv", motion.rows([activity], [person], 15, **options))

    return write


def learners(folder):
    model = Model(folder)
    return {name: encode(model.learner_for(name)) for name in (None, *model.people)}, model.free_views


def test_a_model_that_train_replaced_comes_back_with_undo(tmp_path, recordings):
    model = shutil.copytree(ROOT / "tests/stored/fcm-pnn-1", tmp_path / "model")
    before = learners(model)
    edge_mtmvis.train(recordings("walking", 0), model, steps=1, free_orientation=["all"])
    assert (Model(model).shared.labels, Model(model).free_views) == (("walking",), ["phone", "watch"])
    edge_mtmvis.undo(model)
    assert learners(model) == before


def test_train_keeps_an_update_that_finished_while_it_ran_and_its_own_work_too(model, recordings):
    @contextmanager
    def updating(what, total):
        if what == "Training":
            edge_mtmvis.update(model, recordings("rowing", 8))
        with silent(what, total) as advance:
            yield advance

    with pytest.raises(InputError, match="changed while this ran") as refusal:
        edge_mtmvis.train(recordings("walking", 0), model, steps=1, force=True, progress=updating)
    assert Model(model).people == ["p9", "p8"]
    (beside,) = model.parent.glob("model-trained-*")
    assert str(beside) in str(refusal.value)
    assert Model(beside).shared.labels == ("walking",)


def test_even_force_leaves_another_tools_model_alone(tmp_path, recordings):
    theirs = '{"format_version": 1, "modelTopology": {}}'
    (tmp_path / "model.json").write_text(theirs)
    with pytest.raises(InputError, match="not part of an edge-mtmvis model"):
        edge_mtmvis.train(recordings("walking", 0), tmp_path, steps=1, force=True)
    assert (tmp_path / "model.json").read_text() == theirs


def test_force_replaces_a_damaged_model(model, recordings):
    (model / "model.json").write_text((model / "model.json").read_text()[:150])
    edge_mtmvis.train(recordings("walking", 0), model, steps=1, force=True)
    assert Model(model).shared.labels == ("walking",)


def test_a_folder_is_in_format_2_once_it_is_written(model):
    assert json.loads((model / "model.json").read_text())["format_version"] == 1
    edge_mtmvis.forget(model, "rowing")
    assert json.loads((model / "model.json").read_text())["format_version"] == 2


@pytest.mark.parametrize("minutes", [UNDO_FORGET_MINUTES + 1, -UNDO_FORGET_MINUTES - 1])
def test_a_forget_can_be_undone_only_for_a_short_time(model, monkeypatch, minutes):
    edge_mtmvis.forget(model, "brushing")
    edge_mtmvis.undo(model)
    assert "brushing" in Model(model).learner_for("p9").labels
    edge_mtmvis.forget(model, "brushing")
    later = time.time() + 60 * minutes
    monkeypatch.setattr(time, "time", lambda: later)
    Model(model)  # Any command opens it.
    assert holders(model, "brushing") == []
    with pytest.raises(InputError, match=f"a forget for only {UNDO_FORGET_MINUTES} minutes"):
        edge_mtmvis.undo(model)


def test_forgetting_twice_erases_at_once(model):
    edge_mtmvis.forget(model, "brushing")
    edge_mtmvis.forget(model, "brushing")
    assert holders(model, "brushing") == []
    with pytest.raises(InputError, match="no activity 'brushing'"):
        edge_mtmvis.forget(model, "brushing")


def test_a_deleted_person_is_not_kept_for_undo(model, recordings):
    edge_mtmvis.update(model, recordings("rowing", 8))
    others = {name: learner for name, learner in learners(model)[0].items() if name != "p9"}
    assert delete_person_from(model, "p9") is False
    assert (holders(model, '"p9'), holders(model, "brushing"), learners(model)[0]) == ([], [], others)
    with pytest.raises(InputError, match="does not know the subject 'p9'"):
        delete_person_from(model, "p9")


def test_a_person_whom_only_undo_still_has_is_deleted_too(model, recordings):
    edge_mtmvis.train(recordings("walking", 0), model, steps=1, force=True)
    delete_person_from(model, "p9")
    assert holders(model, "brushing") == []


def test_a_deleted_person_leaves_the_shared_learner_and_the_others_tasks_stay(model, recordings):
    edge_mtmvis.update(model, recordings("brushing", 7, labels={"brushing": "smoking"}), shared=True)
    edge_mtmvis.update(model, recordings("rowing", 6), shared=True)
    edge_mtmvis.update(model, later := recordings("walking", 8))
    before = Model(model).shared
    assert "smoking" in Model(model).learner_for("p8").labels

    assert delete_person_from(model, "p7") is True
    after = Model(model).shared
    assert (holders(model, "smoking"), after.subjects) == ([], tuple(s for s in before.subjects if s != "p7"))
    assert {key.owner for key in after.memory.entries} == {0, after.task_of("p6")}
    examples = Stage.of(load_dataset(later), after.network.features).examples
    for name in (None, "p0", "p6"):
        then, now = (
            one.probabilities_of(
                examples._replace(task=torch.full_like(examples.task, one.task_of(name))), after.labels
            )
            for one in (before, after)
        )
        np.testing.assert_allclose(
            now / now.sum(1, keepdims=True), then / then.sum(1, keepdims=True), atol=1e-5
        )
    edge_mtmvis.update(model, recordings("walking", 6), shared=True)


def test_the_only_training_person_can_be_deleted(tmp_path, recordings):
    edge_mtmvis.train(recordings("walking", 0), tmp_path / "model", steps=1)
    assert delete_person_from(tmp_path / "model", "p0") is True
    assert Model(tmp_path / "model").subjects == []
