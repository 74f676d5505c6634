"""Bundle folders: several writers, files that are not ours, and whose the taught activities are."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import edge_mtmvis
from edge_mtmvis import BundleError, InputError, Recognizer
from edge_mtmvis.bundle.manifest import forgotten_mark
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.disk import commit
from edge_mtmvis.disk.lock import LOCK
from tests import motion
from tests.conftest import ROOT, holders

RELEASED = Bundle.read(ROOT / "export/vectors/bundle")
OTHER = Bundle.read(ROOT / "export/vectors/fcm-pnn/bundle")
FIRST_TAUGHT_FILE = next((ROOT / "tests/stored").glob("taught-*.json"))


def variant(bundle=RELEASED, **fields):
    return Bundle(bundle.manifest.model_copy(update=fields), bundle.files)


def only(kind, bundle=RELEASED):
    return Bundle(
        variant(bundle, files={kind: bundle.manifest.files[kind]}).manifest, {kind: bundle.files[kind]}
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def taught_in(folder):
    return Recognizer.load(folder).labels[len(RELEASED.manifest.labels) :]


@pytest.fixture(scope="module")
def lesson(folder):
    return motion.write(folder / "lesson.csv", motion.rows(["brushing"], [9], 10), without=["label"])


@pytest.fixture
def device(tmp_path, lesson):
    """Makes a folder with a bundle on which its wearer taught `brushing`."""

    def make(person=None, **fields):
        variant(**fields).write(tmp_path / "device", person)
        Recognizer.load(tmp_path / "device").teach(lesson, "brushing")
        return tmp_path / "device"

    return make


def test_two_writers_and_a_reader_always_have_a_whole_bundle(tmp_path):
    RELEASED.write(tmp_path)
    bundles, done = [RELEASED, only("tflite", OTHER)], threading.Event()

    def read():
        while not done.is_set():
            assert Bundle.read(tmp_path).files in [bundle.files for bundle in bundles]

    with ThreadPoolExecutor(3) as pool:
        reader = pool.submit(read)
        try:
            for _ in range(30):
                list(pool.map(lambda bundle: bundle.write(tmp_path), bundles))
                assert Bundle.read(tmp_path).files in [bundle.files for bundle in bundles]
        finally:
            done.set()
        reader.result()


def test_a_reader_whose_bundle_is_replaced_under_it_gets_the_new_one(tmp_path, monkeypatch):
    RELEASED.write(tmp_path)
    real, writes = commit._staged, [OTHER]

    def overtaken(*arguments):
        if writes:
            writes.pop().write(tmp_path)
        return real(*arguments)

    monkeypatch.setattr(commit, "_staged", overtaken)
    assert Bundle.read(tmp_path).files == OTHER.files


def test_loading_writes_nothing_so_a_read_only_folder_loads(device):
    folder = device("a")
    (folder / LOCK).unlink()
    before = contents(folder)
    folder.chmod(0o555)
    assert (taught_in(folder), contents(folder)) == (["brushing"], before)
    folder.chmod(0o755)


def test_lessons_at_the_same_time_are_all_kept(tmp_path, lesson):
    RELEASED.write(tmp_path)
    names = [f"lesson {number}" for number in range(4)]
    together = threading.Barrier(len(names))

    def teach(name):
        recognizer = Recognizer.load(tmp_path)
        together.wait()
        recognizer.teach(lesson, name)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(teach, names))
    assert sorted(taught_in(tmp_path)) == names


@pytest.mark.parametrize(
    "files",
    [
        {"manifest.json": '{"format_version": 2, "header": {"name": "A game"}}', "model.onnx": "theirs"},
        {"manifest.json": '{"format_version": 1, "checksum": "none", "network": "theirs"}'},
        {"manifest.json": ""},
        {"model.tflite": "theirs"},
    ],
)
def test_another_projects_files_are_left_alone(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="is not part of a bundle"):
        only("tflite").write(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_only_the_files_that_the_old_manifest_lists_are_replaced(tmp_path):
    RELEASED.write(tmp_path)
    (tmp_path / ".notes.staged").write_text("mine")
    only("tflite").write(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        ".notes.staged",
        LOCK,
        "manifest.json",
        "model.tflite",
    }
    (tmp_path / "model.onnx").write_text("mine")
    for bundle in (RELEASED, only("tflite")):
        with pytest.raises(InputError, match=r"model\.onnx is not part of a bundle"):
            bundle.write(tmp_path)
    assert (tmp_path / "model.onnx").read_text() == "mine"


def test_a_damaged_bundle_is_replaced(tmp_path):
    RELEASED.write(tmp_path)
    (tmp_path / "manifest.json").write_bytes(RELEASED.manifest.encode()[:200])
    OTHER.write(tmp_path)
    assert Bundle.read(tmp_path).files == OTHER.files


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"subject": "a"}, {"subject": "a", "version": 2}),
        ({}, {"subject": "a"}),
        ({}, {"person": "1"}),
        ({"subject": "a"}, {"person": "1", "subject": "a"}),
        ({"person": "1"}, {"person": "1", "subject": "a", "lineage": "retrained"}),
    ],
)
def test_lessons_follow_their_wearer(device, before, after):
    folder, after = device(**before), dict(after)
    person = after.pop("person", None)
    variant(**after).write(folder, person)
    assert taught_in(folder) == ["brushing"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"person": "1"}, {}),
        ({"person": "1", "subject": "a"}, {"subject": "b"}),
        ({"subject": "a"}, {}),
        ({"lineage": "one"}, {"lineage": "another"}),
    ],
)
def test_a_pull_for_somebody_else_sets_lessons_aside_until_their_wearer_is_back(
    device, caplog, before, after
):
    folder = device(**before)
    first = Bundle.read(folder)
    variant(**after).write(folder, "2")
    assert taught_in(folder) == []
    assert "set aside" in caplog.text
    first.write(folder, "1")
    assert (taught_in(folder), (folder / "set-aside").exists()) == (["brushing"], False)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"subject": "a"}, {}),
        ({}, {}),
        ({"subject": "a"}, {"subject": "b"}),
        ({"person": "1"}, {"subject": "b"}),
        ({"subject": "a", "lineage": "one"}, {"subject": "a", "lineage": "another"}),
    ],
)
def test_an_export_for_somebody_else_is_refused(device, before, after):
    folder = device(**before)
    found = contents(folder)
    with pytest.raises(InputError, match=r"what a wearer taught \(brushing\)"):
        variant(**after).write(folder)
    assert contents(folder) == found


def test_a_general_export_takes_no_wearers_waiting_stages_along(tmp_path):
    RELEASED.write(tmp_path)
    (tmp_path / "outbox/1").mkdir(parents=True)
    RELEASED.write(tmp_path)
    (tmp_path / "outbox/1/first.stage").write_bytes(b"descriptors")
    with pytest.raises(InputError, match="holds a wearer's stages"):
        RELEASED.write(tmp_path)


def test_a_bundle_copied_over_by_hand_neither_uses_nor_overwrites_the_lessons(device, lesson):
    folder = device(subject="a")
    first_wearers = Recognizer.load(folder)
    (folder / "manifest.json").write_bytes(variant(subject="b").manifest.encode())
    assert taught_in(folder) == []
    with pytest.raises(BundleError, match="another wearer's"):
        first_wearers.teach(lesson, "stirring")
    Recognizer.load(folder).teach(lesson, "stirring")
    assert taught_in(folder) == ["stirring"]
    assert [path.parent.name for path in holders(folder, "brushing")] == ["set-aside"]


def test_a_taught_file_with_no_owner_belongs_to_the_bundle_beside_it(tmp_path):
    variant(subject="a").write(tmp_path)
    shutil.copy(FIRST_TAUGHT_FILE, tmp_path)
    assert taught_in(tmp_path) == ["brushing"]
    variant(subject="b").write(tmp_path, "2")
    assert taught_in(tmp_path) == []
    variant(subject="a").write(tmp_path, "1")
    assert taught_in(tmp_path) == ["brushing"]


def test_a_taught_file_states_its_descriptors(device):
    (path,) = device().glob("taught-*.json")
    file = json.loads(path.read_text())
    assert (file["format_version"], file["descriptors"]) == (2, {"definition": 1, "shape": [4, 16]})
    path.write_text(json.dumps(file | {"descriptors": {"definition": 7, "shape": [4, 16]}}))
    with pytest.raises(BundleError, match="not the model's"):
        Recognizer.load(path.parent)


def test_forgetting_on_the_device_leaves_nothing_even_for_undo(device, lesson):
    recognizer = Recognizer.load(folder := device())
    recognizer.teach(lesson, "stirring")
    recognizer.forget("Brushing")
    assert (taught_in(folder), holders(folder, "brushing")) == (["stirring"], [])
    with pytest.raises(InputError, match="no teaching to undo"):
        recognizer.undo()
    with pytest.raises(InputError, match="was not taught"):
        recognizer.forget("brushing")


def test_forgetting_reaches_the_draft_of_a_killed_lesson(device):
    (path,) = device().glob("taught-*.json")
    (killed := path.with_name(".writing-k2_x9abc")).mkdir()
    shutil.copy(path, killed / "draft")
    Recognizer.load(path.parent).forget("brushing")
    assert holders(path.parent, "brushing") == []


def test_forgetting_reaches_lessons_for_other_descriptors(device):
    folder = device("1")
    variant(descriptor_id="0" * 16).write(folder, "1")
    assert taught_in(folder) == []
    Recognizer.load(folder).forget("brushing")
    assert holders(folder, "brushing") == []


def test_what_the_model_forgot_leaves_the_device_and_can_be_taught_anew(device, lesson):
    folder = device("1")
    Recognizer.load(folder).teach(lesson, "stirring")
    forgetful = variant(forgotten=[forgotten_mark(0, "Brushing")])
    forgetful.write(folder, "1")
    assert (taught_in(folder), holders(folder, "brushing")) == (["stirring"], [])
    Recognizer.load(folder).teach(lesson, "brushing")
    variant(forgetful, version=2).write(folder, "1")
    assert taught_in(folder) == ["stirring", "brushing"]


def test_an_activity_forgotten_in_the_model_leaves_the_device_with_the_next_export(tmp_path, lesson):
    model, folder = shutil.copytree(ROOT / "tests/stored/model-1", tmp_path / "model"), tmp_path / "device"
    edge_mtmvis.export(model, folder, subject="p9", formats=["onnx"])
    Recognizer.load(folder).teach(lesson, "brushing")
    edge_mtmvis.forget(model, "brushing")
    edge_mtmvis.export(model, folder, subject="p9", formats=["onnx"])
    assert holders(folder, "brushing") == []
