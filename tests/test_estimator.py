"""`ActivityClassifier`, under scikit-learn's own checks and tools."""

import pickle
import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

import edge_mtmvis
from edge_mtmvis import ActivityClassifier, InputError, Recognizer, StageRefusedError, Units
from edge_mtmvis.recordings.loading import load_dataset
from tests import motion
from tests.conftest import ROOT

NAMES = ["watch/acc", "phone/acc", "phone/gyro"]
EXEMPT = {"check_array_api_input": "It runs only in SciPy's array API mode, and X is always a NumPy array."}
CHECKS = [
    pytest.param(estimator, check, id=check.func.__name__)
    for estimator, check in estimator_checks_generator(ActivityClassifier(steps=40))
    if check.func.__name__ not in EXEMPT
]


def windows(activities=motion.TAUGHT, people=(0, 1, 2), count=12, names=NAMES):
    """X, y and groups, with the channels in another order than a model's."""
    streams = [tuple(name.split("/")) for name in names]
    rows = [
        (activity, person, start) for person in people for activity in activities for start in range(count)
    ]
    x = [
        np.hstack([motion.motion(activity, 2.5 * start + np.arange(50) / 20, s, person) for s in streams]).T
        for activity, person, start in rows
    ]
    return np.array(x), np.array([row[0] for row in rows]), np.array([row[1] for row in rows])


@pytest.fixture(scope="module")
def fitted():
    return ActivityClassifier(rate_hz=20, streams=NAMES, steps=150).fit(*windows())


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_learns_real_motion_under_cross_validation_and_a_search():
    dataset = load_dataset(ROOT / "edge_mtmvis/demo/shoulder.parquet").select(slice(None, None, 3))
    x, y, people = dataset.windows().reshape(len(dataset), 6, -1), dataset.label, dataset.subject
    classifier = ActivityClassifier(rate_hz=dataset.layout.rate_hz, streams=["acc", "gyro"], steps=100)
    scores = cross_val_score(classifier, x, y, groups=people, cv=GroupKFold(2), params={"groups": people})
    assert scores.mean() > 0.6
    search = GridSearchCV(ActivityClassifier(), {"steps": [1, 100]}, cv=GroupKFold(2), refit=False)
    assert search.fit(x, y, groups=people).best_params_ == {"steps": 100}


def test_a_stage_adds_an_activity_and_the_bundle_and_the_folder_have_it(fitted, tmp_path):
    classifier = pickle.loads(pickle.dumps(fitted)).partial_fit(*windows(["brushing"], [9], 24)[:2])
    x, y, _ = windows(motion.ACTIVITIES, [9], 6)
    assert classifier.classes_.tolist() == sorted(motion.ACTIVITIES)
    assert classifier.score(x, y) > 0.9 > fitted.score(x, y)
    classifier.export(tmp_path / "bundle", formats=["onnx"])
    recognizer = Recognizer.load(tmp_path / "bundle")
    found = recognizer.predict_windows(
        {n: x[:, 3 * i : 3 * i + 3].swapaxes(1, 2) for i, n in enumerate(NAMES)}
    )
    assert found[:, np.argsort(recognizer.labels)] == pytest.approx(classifier.predict_proba(x), abs=1e-3)
    classifier.save(tmp_path / "model")
    data = motion.write(tmp_path / "a.csv", motion.rows(motion.ACTIVITIES, [9], 10), without=["subject"])
    report = edge_mtmvis.evaluate(data, model=tmp_path / "model")
    assert (report.unscored, report.label.overall.accuracy > 80) == ([], True)


def test_a_refused_stage_changes_nothing(fitted):
    classifier, (x, y, _) = pickle.loads(pickle.dumps(fitted)), windows(["brushing"], [9], 24)
    x[:, :3] = x[0, :3, :1]
    with pytest.raises(StageRefusedError, match="dead"):
        classifier.partial_fit(x, y)
    np.testing.assert_array_equal(classifier.predict_proba(x), fitted.predict_proba(x))
    assert "brushing" in classifier.partial_fit(x, y, force=True).classes_


def test_unknown_is_a_class_and_no_activity(fitted, tmp_path):
    x, y, people = windows()
    classifier = clone(fitted).fit(x, np.where(y == "rowing", "Unknown", y), people)
    assert set(classifier.predict(windows(["rowing"], [9])[0])) == {"Unknown"}
    assert classifier.score(*windows(["walking"], [9])[:2]) > 0.9
    classifier.export(tmp_path, formats=["onnx"])
    assert Recognizer.load(tmp_path).labels == ["jogging", "sitting", "walking"]


def test_units_are_converted_or_refused_and_a_nan_hides_its_sensor(fitted):
    x, y, people = windows()
    in_g = x / np.repeat([9.80665, 9.80665, 1], 3)[:, None]
    for call in (clone(fitted).fit, fitted.score):
        with pytest.raises(InputError, match="gravity"):
            call(in_g, y)
    assert clone(fitted).set_params(units=Units(acc="g"), steps=40).fit(in_g, y, people).score(in_g, y) > 0.9
    x[:, 0, 7] = np.nan
    assert fitted.score(x, y) > 0.9


def test_mistakes_are_named(fitted, tmp_path):
    x, y, _ = windows(count=2)
    with pytest.raises(InputError, match=r"but X has 50\. X must be \[windows, channels, samples\]"):
        clone(fitted).fit(x.swapaxes(1, 2), y)
    with pytest.raises(InputError, match="has 40 samples, and those of the fit had 50"):
        fitted.predict(x[:, :, :40])
    with pytest.raises(InputError, match="'Walking' and 'walking' are one activity"):
        clone(fitted).fit(x, np.where(y == "rowing", "Walking", y))
    with pytest.raises(InputError, match="which sensors to read and how fast"):
        ActivityClassifier(steps=1).fit(x, y).export(tmp_path / "bundle")


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scikit-learn.md").read_text(), re.DOTALL)
    given = dict(zip(["X", "y", "people"], windows(people=range(4), names=NAMES[1:]), strict=True))
    given |= zip(["X_wearer", "y_wearer"], windows(["brushing"], [9], 24, NAMES[1:]), strict=False)
    exec(code.replace("(rate_hz", "(steps=100, rate_hz"), given)
    assert given["scores"].min() > 0.9
    assert "brushing" in Recognizer.load("bundle").labels
