"""The contract that every kind of network keeps, as far as its abilities go. The toy is held to it too."""

import ast
import shutil

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.bundle.storage import read_manifest
from edge_mtmvis.recordings.cutting import cut_recordings
from edge_mtmvis.recordings.loading import load_dataset, read_all
from edge_mtmvis.registry import BUILT_IN
from edge_mtmvis.spec import PROBABILITIES, ROUTINE_HEAD, UNKNOWN_SCORE
from edge_mtmvis.training.encoding import decode, encode
from edge_mtmvis.training.fit import fit
from edge_mtmvis.training.lesson import Stage
from edge_mtmvis.training.model import Model
from edge_mtmvis.training.people import delete_person_from
from edge_mtmvis.training.stage import learn_personal, learn_shared, personal_copy, without
from tests import motion
from tests.c_host import Host
from tests.conftest import ROOT, holders
from tests.test_runtime import run_stream
from tests.toy_network import TOY

KINDS = {**BUILT_IN, TOY.name: TOY}
STEPS = 150


def kinds(can=None, cannot=None):
    names = [
        n for n, kind in KINDS.items() if can in (None, *kind.abilities) and cannot not in kind.abilities
    ]
    return pytest.mark.parametrize("kind", names)


@pytest.fixture(scope="module")
def days(folder):
    data = motion.write(folder / "days.csv", motion.days(range(3)), motion.DAY_HEADER)
    return load_dataset(data, keep_unlabelled=True)


@pytest.fixture(scope="module")
def day(folder):
    """A newcomer's workout, with a gap in it and the watch taken off for a while."""
    rows = [row for row in motion.days([9]) if row[1] == "workout" and not 17 < row[4] < 19.5]
    rows = [row for row in rows if not (row[2] == "watch" and 30 < row[4] < 36)]
    return motion.write(folder / "day.csv", rows, motion.DAY_HEADER), rows


@pytest.fixture(scope="module")
def stage(folder):
    """It has every activity, since a kind need not have a memory."""
    return motion.write(folder / "everything.csv", motion.rows(motion.ACTIVITIES, [9], 20))


@pytest.fixture(scope="module")
def later(folder):
    return motion.write(folder / "everything-later.csv", motion.rows(motion.ACTIVITIES, [9], 10, start_s=200))


@pytest.fixture(scope="module")
def fitted():
    """Each kind is fitted once, when a test first needs it."""
    return {}


@pytest.fixture
def trained(kind, fitted, days, toy_installed, tmp_path_factory):
    """A learner that has never been saved, and a folder with its `model` and `bundle`."""
    if kind not in fitted:
        before = days.signal.copy(), days.label.copy(), days.present.copy()
        learner, place = fit(days, kind, steps=STEPS), tmp_path_factory.mktemp("kind")
        for then, now in zip(before, (days.signal, days.label, days.present), strict=True):
            np.testing.assert_array_equal(now, then, "Fitting changed its dataset.")
        Model.create(place / "model", learner, [])
        edge_mtmvis.export(place / "model", place / "bundle")
        fitted[kind] = learner, place
    return fitted[kind]


@pytest.fixture
def model(trained, tmp_path):
    return shutil.copytree(trained[1] / "model", tmp_path / "model")


def windows_of(data, learner):
    return cut_recordings(read_all(data), learner.network.layout, keep_unlabelled=True)


def recognised(model, data, subject=None):
    """The activities whose windows mostly get their own name."""
    edge_mtmvis.export(model, model.with_name("bundle"), subject=subject, formats=["onnx"])
    found = Recognizer.load(model.with_name("bundle")).predict(data)
    return {x for x in motion.ACTIVITIES if np.mean([p.best == x for p in found if p.true_label == x]) > 0.7}


@kinds()
def test_it_recognises_a_new_person_and_says_what_it_is(kind, trained, day):
    recognizer = Recognizer.load(trained[1] / "bundle")
    assert np.mean([p.best == p.true_label for p in recognizer.predict(day[0]) if p.true_label]) > 0.85
    manifest = recognizer.manifest
    assert (manifest.network, manifest.specification) == (kind, trained[0].spec)
    assert manifest.specification.abilities == KINDS[kind].abilities


@kinds()
def test_saving_and_loading_changes_nothing(trained, day):
    learner = trained[0]
    loaded, dataset = decode(encode(learner)), windows_of(day[0], learner)
    assert encode(loaded) == encode(learner)
    np.testing.assert_equal(loaded.trainer.run(loaded, dataset), learner.trainer.run(learner, dataset))


@kinds()
@pytest.mark.parametrize("engine", ["onnx", "tflite"])
def test_it_runs_a_sequence_as_the_device_does(trained, day, engine):
    learner, place = trained
    expected = learner.trainer.run(learner, windows_of(day[0], learner))
    found = Recognizer.load(place / "bundle", engine).predict(day[0])
    np.testing.assert_allclose([p.probabilities for p in found], expected[PROBABILITIES], atol=1e-4)
    np.testing.assert_allclose([[p.unknown] for p in found], expected[UNKNOWN_SCORE], atol=1e-3)
    if port := learner.spec.heads.get(ROUTINE_HEAD):
        assert [p.routine for p in found] == [learner.routines[code] for code in expected[port].argmax(1)]


@kinds()
@pytest.mark.parametrize("chunk_s", [0.05, 1.25, 100])
def test_a_stream_gives_the_answers_of_predict(trained, day, chunk_s):
    recognizer, readings = Recognizer.load(trained[1] / "bundle"), {}
    for stream in motion.STREAMS:
        values = np.array([row[4:8] for row in day[1] if tuple(row[2:4]) == stream])
        readings[stream] = values[:, 0], values[:, 1:]
    batch, live = recognizer.predict(day[0]), run_stream(recognizer.stream(), readings, chunk_s)
    assert [(p.start_s, p.label, p.routine) for p in live] == [(p.start_s, p.label, p.routine) for p in batch]
    for field in ("probabilities", "unknown", "routine_confidence"):
        np.testing.assert_allclose(*([getattr(p, field) for p in ps] for ps in (live, batch)), atol=1e-4)


@kinds()
@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_narrow_files_agree(kind, trained, day, precision, tmp_path):
    place = trained[1]
    report = edge_mtmvis.export(place / "model", tmp_path, precision=precision, data=day[0])
    expected = Recognizer.load(place / "bundle").predict(day[0])
    for file in report.files:
        if kind in BUILT_IN:  # The toy has too few weights to shrink.
            assert file.size_bytes < (place / f"bundle/model.{file.format}").stat().st_size
        found = Recognizer.load(tmp_path, file.format).predict(day[0])
        assert [(p.best, p.routine) for p in found] == [(p.best, p.routine) for p in expected]


@kinds()
def test_it_can_be_profiled(trained):
    (result,) = edge_mtmvis.profile(trained[1] / "bundle", engine="tflite", runs=5, paced_windows=0).results
    assert result.engine_alone.p50_us > 0


@kinds(can="learn_stages")
@pytest.mark.parametrize("shared", [False, True])
def test_it_learns_a_stage_and_forgets_an_activity(model, stage, later, shared):
    edge_mtmvis.update(model, stage, shared=shared)
    subject = None if shared else "p9"
    assert recognised(model, later, subject) == set(motion.ACTIVITIES)
    assert ("brushing" in Model(model).shared.labels, Model(model).learner_for(subject).stages) == (shared, 1)
    edge_mtmvis.forget(model, "Brushing", subject=subject)
    assert recognised(model, later, subject) == set(motion.TAUGHT)
    assert b"brushing" not in encode(Model(model).learner_for(subject))


@kinds(can="learn_stages")
def test_learning_and_forgetting_leave_their_inputs_unchanged(trained, stage):
    shared = trained[0]
    taught = Stage.of(cut_recordings(read_all(stage), shared.network.layout), shared.network.features)
    examples = [column.clone() for column in taught.examples]
    before = encode(shared)
    own = personal_copy(shared, "p9")
    own_before = encode(own)
    learn_personal(own, shared, taught)
    learn_shared(shared, taught)
    without(shared, "walking")
    assert (encode(shared), encode(own)) == (before, own_before)
    assert all(then.equal(now) for then, now in zip(examples, taught.examples, strict=True))


@kinds(can="learn_stages")
def test_a_person_can_be_deleted(model, stage, later):
    edge_mtmvis.update(model, stage, subject="p9")
    for name in Model(model).subjects:
        delete_person_from(model, name)
    assert (Model(model).subjects, holders(model, "brushing")) == ([], [])
    assert recognised(model, later) == set(motion.TAUGHT)


@kinds(cannot="learn_stages")
def test_it_says_that_it_learns_no_stages(model, stage):
    with pytest.raises(InputError, match="learns no stages"):
        edge_mtmvis.update(model, stage)
    with pytest.raises(InputError, match="learns no stages"):
        edge_mtmvis.forget(model, "walking")


@kinds(can="teach")
def test_it_can_be_taught_on_a_device(trained, later, tmp_path):
    recognizer = Recognizer.load(shutil.copytree(trained[1] / "bundle", tmp_path / "bundle"))
    recognizer.teach(motion.write(tmp_path / "lesson.csv", motion.rows(["brushing"], [9])))
    assert np.mean([p.label == p.true_label for p in recognizer.predict(later)]) > 0.95


@kinds(cannot="teach")
def test_it_says_that_it_cannot_be_taught(trained, stage):
    with pytest.raises(InputError, match="cannot be taught"):
        Recognizer.load(trained[1] / "bundle").teach(stage)


def test_only_the_registry_knows_a_kind_by_its_name():
    """A module can compare a name only if it spells it, or takes the default's from the registry."""
    found = []
    for path in set((ROOT / "edge_mtmvis").rglob("*.py")) - {ROOT / "edge_mtmvis/registry.py"}:
        for node in ast.walk(ast.parse(path.read_bytes())):
            spelled = isinstance(node, ast.Constant) and node.value in list(BUILT_IN)
            compared = isinstance(node, ast.Compare) and "DEFAULT_NETWORK" in ast.unparse(node)
            if spelled or compared:
                found.append(f"{path.name}:{node.lineno}")
    assert found == []


@kinds()
def test_its_c_passes_the_self_check(trained, tmp_path):
    _, place = trained
    edge_mtmvis.export(place / "model", tmp_path, formats=["c"])
    manifest = read_manifest(tmp_path)
    window, check = self_check_window(manifest.layout), manifest.self_check
    (found,) = Host(tmp_path).answer([0], np.ones(window.shape[:2]), window)
    np.testing.assert_allclose(found["probabilities"], check.probabilities, atol=1e-4)
    assert found["unknown"] == pytest.approx(check.unknown, abs=1e-3)
