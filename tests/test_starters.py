import numpy as np
import pytest
import urllib3

import edge_mtmvis
from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.starters import STARTERS, starter_folder
from tests import motion


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starters")
    for name in STARTERS:
        edge_mtmvis.starter(name, folder / name)
        edge_mtmvis.export(folder / name, folder / f"{name}-bundle", formats=["tflite"])
    return {name: Recognizer.load(folder / f"{name}-bundle") for name in STARTERS}


def test_the_starters_are_small_and_the_phones_has_its_five_activities(bundles):
    assert sum(file.stat().st_size for name in STARTERS for file in starter_folder(name).iterdir()) < 1.5e6
    assert set(bundles["phone"].labels) == {"walking", "jogging", "stairs", "sitting", "standing"}


@pytest.mark.parametrize("sensors", [("acc",), ("acc", "gyro")])
@pytest.mark.parametrize("rate_hz", [15, 60, 200])
@pytest.mark.parametrize(
    ("name", "gravity", "expected"),
    [
        ("phone", (0.5, 9.7, 1), "standing"),
        ("phone", (-1, -9.7, 0.5), "standing"),
        ("phone", (3, -1.5, -9.2), "sitting"),
        ("glasses", (0, 9.6, 2), "still"),
    ],
)
def test_a_pose_is_told_at_any_rate_with_or_without_a_gyroscope(
    bundles, name, gravity, expected, rate_hz, sensors
):
    stream, time_s = bundles[name].stream(), np.arange(10 * rate_hz) / rate_hz
    noise = np.random.default_rng(0).normal(size=(len(time_s), 3))
    readings = {"acc": gravity + 0.02 * noise, "gyro": 0.002 * noise[::-1]}
    answers = [answer for sensor in sensors for answer in stream.push(sensor, time_s, readings[sensor])]
    assert [*answers, *stream.flush()][-1].label == expected


def test_a_starter_is_an_ordinary_model_with_its_credit(tmp_path):
    model = tmp_path / "model"
    edge_mtmvis.starter("Watch", model)
    assert "CC BY 4.0" in (model / "CREDIT.txt").read_text(encoding="utf-8")
    rows = motion.rows(["rowing"], [9], streams=[("watch", "acc")])
    edge_mtmvis.update(model, motion.write(tmp_path / "rowing.csv", rows))
    with pytest.raises(InputError, match="has learned stages"):
        edge_mtmvis.starter("watch", model)
    with pytest.raises(InputError, match="phone, watch, glasses"):
        edge_mtmvis.starter("ring", model)


def test_live_pairs_one_wearer_on_a_database_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGE_MTMVIS_DATABASE", f"sqlite:///{tmp_path}/fleet.db")
    packaged = sorted(starter_folder("glasses").iterdir())
    with edge_mtmvis.live("glasses", host="127.0.0.1", port=0) as session:
        url, _, token = session.link.partition("/#token=")
        assert urllib3.request("GET", url).status == 200
        assert "still" in edge_mtmvis.pull("bundle", server=url, token=token).activities
    assert [path.name for path in tmp_path.glob("*.db")] == ["edge-mtmvis-live-glasses.db"]
    assert sorted(starter_folder("glasses").iterdir()) == packaged
