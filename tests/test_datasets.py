"""Made-up motion in each publisher's layout, read from disk and from a server on loopback."""

import hashlib
import io
import json
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pooch
import pytest

import edge_mtmvis
from edge_mtmvis import InputError
from edge_mtmvis.datasets.catalogue import SETS
from edge_mtmvis.datasets.contents import Contents
from edge_mtmvis.datasets.fetch import get_dataset
from edge_mtmvis.recordings.reader import read_recordings
from tests import motion
from tests.conftest import cli

STEP = np.arange(250)
ACC, GYRO = (motion.motion("walking", STEP / 50, stream) for stream in motion.STREAMS[:2])
UNIX_MS = 1_435_995_489_000 + 20 * STEP


def lines(*columns, separator=",", end="\n"):
    cells = [np.broadcast_to(c, len(columns[-1])) if np.ndim(c) == 0 else c for c in columns]
    return "".join(
        separator.join(str(v) for cell in row for v in np.ravel(cell)) + end
        for row in zip(*cells, strict=True)
    )


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def realworld(xyz):
    return "id,attr_time,attr_x,attr_y,attr_z\n" + lines(STEP, UNIX_MS, xyz)


def metawear(user, number, sensor, xyz, device="Werable1"):
    name = (
        f"Datasets/Dataset_{user}/{number}_{device}_2020-10-17T11.20.40.645_F1E5_{sensor}_100.000Hz_1.5.0.csv"
    )
    return {name: "epoch (ms),time (-13:00),elapsed (s),x,y,z\n" + lines(UNIX_MS, "2020-10-17T11:20", 0, xyz)}


DSADS = np.hstack([*[GYRO * 0 + 5] * 12, ACC, GYRO, GYRO])
GLEAM_HEADER = "Unix Time,Sensor,Value1,Value2,Value3\n"
# Each set's files; then the subject, view, labels and period in ms that its first recording must have.
LAYOUTS = {
    "dsads": (
        {"data/a09/p1/s01.txt": lines(DSADS[:125]), "data/a09/p1/s02.txt": lines(DSADS[125:])},
        ("p1", "left_leg", ["walking"] * 250, 40),
    ),
    "wisdm": (
        {
            "wisdm-dataset.zip": zipped(
                {
                    f"raw/watch/{name}/data_1600_{name}_watch.txt": lines(
                        1600, "O", 90426708196641 + 50_000_000 * STEP, xyz, end=";\n"
                    )
                    for name, xyz in (("accel", ACC), ("gyro", GYRO))
                }
            )
        },
        ("1600", "watch", ["catch"] * 250, 50),
    ),
    "realworld": (
        {
            "proband2/data/acc_walking_csv.zip": zipped(
                {"acc_walking_2_csv.zip": zipped({"acc_walking_2_shin.csv": realworld(ACC), "readMe": ""})}
            ),
            "proband2/data/gyr_walking_csv.zip": zipped(
                {"Gyroscope_walking_2_shin.csv": realworld(GYRO), "Gyroscope_walking_2_head.csv": ""}
            ),
            "proband2/data/acc_walking_sqlite.zip": "never opened",
        },
        ("proband2", "shin", ["walking"] * 250, 20),
    ),
    "classyglass": (
        metawear("1B/User14", 156, "Accelerometer", ACC / 9.80665)
        | metawear("1B/User14", 156, "Gyroscope", np.degrees(GYRO))
        | metawear("1B/User14", 160, "Gyroscope", GYRO)
        | metawear("1B/User25", 313, "Gyroscope", GYRO),
        ("user14", "glasses", ["walking"] * 250, 20),
    ),
    "ucihar": (
        {
            "RawData/acc_exp03_user02.txt": lines(ACC / 9.80665, separator=" "),
            "RawData/gyro_exp03_user02.txt": lines(GYRO, separator=" "),
            "RawData/labels.txt": "1 1 4 1 250\n3 2 5 11 100\n3 2 7 101 120\n3 2 1 121 250\n",
        },
        ("user02", "waist", [""] * 10 + ["standing"] * 90 + [""] * 20 + ["walking"] * 130, 20),
    ),
    "gleam": (
        {
            "1101/1101_sensorData.csv": GLEAM_HEADER
            + lines(UNIX_MS, "MPL Accelerometer", ACC)
            + lines(UNIX_MS, "MPL Gyroscope", GYRO)
            + lines("1,LTR-506ALS Light sensor", STEP, end=",,\n"),
            "1101/1101_annotate.csv": "Id,unix time,Activity,Status\n"
            + lines(
                1101, UNIX_MS[[0, 100, 150, 200]], ["eat"] * 2 + ["computer work"] * 2, ["start", "stop"] * 2
            ),
            "1101/._1101_annotate.csv": b"\0\5",
        },
        ("1101", "glasses", ["eat"] * 100 + [""] * 50 + ["work"] * 50 + [""] * 50, 20),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_publishers_layout_becomes_the_projects_table(tmp_path, name):
    files, (subject, view, labels, period_ms) = LAYOUTS[name]
    folder = save(tmp_path / "source", files)
    for source in (folder, shutil.make_archive(folder, "gztar" if name == "gleam" else "zip", folder)):
        assert get_dataset(name, tmp_path / "out", source=source).people == [subject]
        (recording,) = read_recordings(tmp_path / "out")
        assert recording.subject == subject
        for sensor, xyz in (("acc", ACC), ("gyro", GYRO)):
            track = recording.tracks[view, sensor]
            np.testing.assert_allclose(track.xyz.T, xyz, atol=1e-5)
            np.testing.assert_array_equal(np.diff(track.time_us), 1000 * period_ms)
            assert recording.label_names(track.label) == labels
    assert SETS[name].about.credit in (tmp_path / "out" / "CREDIT.txt").read_text("utf-8")


def test_huynh_has_activities_and_routines(tmp_path):
    files = {
        "data/day1-data.txt": lines(ACC, GYRO, ACC + 1, GYRO, 1_200_000_000 + STEP // 2, separator=" "),
        "label/day1-activities.txt": lines(STEP[:240] // 100),
        "label/day1-routines.txt": lines(STEP // 200 * 4),
        "activities.txt": "unlabeled\ndriving bike\nsitting / desk activities\n",
    }
    get_dataset("huynh", tmp_path / "out", source=save(tmp_path / "source", files))
    (recording,) = read_recordings(tmp_path / "out")
    track = recording.tracks["wrist", "acc_mean"]
    np.testing.assert_allclose(track.xyz.T, ACC + 1, atol=1e-5)
    np.testing.assert_array_equal(np.diff(track.time_us), 500_000)
    assert recording.label_names(track.label[[0, 100, 200, 245]]) == [
        "",
        "driving bike",
        "sitting / desk activities",
        "",
    ]
    assert (recording.routines, track.routine[[199, 200]].tolist()) == (["office_work"], [-1, 0])


def test_gleam_at_an_irregular_2_8_hz_trains(tmp_path):
    files = {}
    for person in range(3):
        time_s = np.cumsum(np.random.default_rng(person).uniform(0.2, 0.51, 680))
        unix_ms, stem = UNIX_MS[0] + (1000 * time_s).astype(int), f"110{person}/110{person}"
        xyz = np.where(
            time_s[:, None] < 120, *(motion.motion(a, time_s, person=person) for a in motion.TAUGHT[:2])
        )
        files[f"{stem}_sensorData.csv"] = GLEAM_HEADER + lines(unix_ms, "MPL Accelerometer", xyz)
        marks = (
            UNIX_MS[0] + 120_000 * np.array([0, 1, 1, 2]),
            ["eat", "eat", "walk", "walk"],
            ["start", "stop"] * 2,
        )
        files[f"{stem}_annotate.csv"] = "unix time,Activity,Status\n" + lines(*marks)
    get_dataset("gleam", tmp_path / "out", source=save(tmp_path / "source", files))
    *known, newcomer = sorted((tmp_path / "out").glob("*.parquet"))
    edge_mtmvis.train(known, tmp_path / "model", steps=100)
    edge_mtmvis.export(tmp_path / "model", tmp_path / "bundle")
    answers = [
        p.best == p.true_label for p in edge_mtmvis.Recognizer.load(tmp_path / "bundle").predict(newcomer)
    ]
    assert len(answers) > 180
    assert np.mean(answers) > 0.9


def test_the_benchmarks_part_is_narrower(tmp_path):
    files = LAYOUTS["realworld"][0] | {"proband4/data/acc_walking_csv/acc_walking_shin.csv": realworld(ACC)}
    source = save(tmp_path / "source", files)
    assert get_dataset("RealWorld", tmp_path / "out", source=source).readings == 750
    assert get_dataset("realworld", tmp_path / "out", source=source, benchmark=True).readings == 250
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["CREDIT.txt", "proband2.parquet"]


def test_a_wrong_name_source_or_folder_is_refused_and_nothing_is_written(tmp_path):
    source = save(tmp_path / "source", LAYOUTS["dsads"][0] | {"data/a09/p2/s01.txt": "1,2,3\n"})
    for name, out, cause in (
        ("mnist", "out", "Choose from"),
        ("wisdm", "out", "holds no readings of wisdm"),
        ("dsads", "out", "p2.s01.txt is not laid out"),
        ("dsads", "source", "already holds data"),
    ):
        with pytest.raises(InputError, match=cause):
            get_dataset(name, tmp_path / out, source=source)
    assert list(tmp_path.iterdir()) == [source]


def test_classyglass_is_read_whatever_the_device_is_called(tmp_path):
    files = metawear("1A/User1", 9, "Gyroscope", GYRO, "MetaWear") | LAYOUTS["classyglass"][0]
    fetched = get_dataset("classyglass", tmp_path / "out", source=save(tmp_path / "source", files))
    assert fetched.people == ["user1", "user14"]


@pytest.mark.parametrize(
    ("name", "path", "person"),
    [
        ("classyglass", "Datasets/Dataset_1B/User15/163-Accelerometer.csv", "user15"),
        ("dsads", "data/a09/p2/segment01.txt", "p2"),
        ("realworld", "proband3/data/acc-walking.zip", "proband3"),
        ("ucihar", "RawData/acc_exp05_user03.csv", "user03"),
        ("wisdm", "raw/watch/accel/data_1601_accelerometer_watch.txt", "1601"),
    ],
)
def test_a_person_whose_files_are_not_understood_stops_it(tmp_path, name, path, person):
    source = save(tmp_path / "source", LAYOUTS[name][0] | {path: zipped({})})
    with pytest.raises(InputError, match=f"has files of {person}, but none"):
        get_dataset(name, tmp_path / "out", source=source)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", LAYOUTS)
def test_part_of_a_set_is_taken_from_a_source_but_not_from_the_publisher(tmp_path, monkeypatch, name):
    files, (_, _, labels, _) = LAYOUTS[name]
    source = save(tmp_path / "source", files)
    monkeypatch.setattr("edge_mtmvis.datasets.fetch._download", lambda *_: source)
    with pytest.raises(InputError, match=r"lacks \d+ of \d+ people.* and \d+ of \d+ activities"):
        get_dataset(name, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    people, activities = get_dataset(name, tmp_path / "out", source=source).lacking
    headcount = int(SETS[name].about.holds.split()[0])
    assert people.startswith(f"{headcount - 1} of {headcount} people")
    assert not any(label in activities for label in labels if label)
    assert people in (tmp_path / "out" / "CREDIT.txt").read_text("utf-8")


def test_wisdm_drops_no_activity_that_it_does_not_know(tmp_path):
    source = save(tmp_path / "source", {"data_1600_accel_watch.txt": lines(1600, "T", STEP, ACC, end=";\n")})
    with pytest.raises(InputError, match=r"not laid out.*'T'"):
        get_dataset("wisdm", tmp_path / "out", source=source)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """The address of a server on loopback that has dsads.zip."""
    served = save(tmp_path / "served", {"dsads.zip": zipped(LAYOUTS["dsads"][0]), "page.zip": "<html>"})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch, publisher):
    def get(file, checksum=None):
        about = replace(SETS["dsads"].about, url=f"{publisher}/{file}", checksum=checksum)
        contents = Contents(("p1",), ("walking",))
        monkeypatch.setitem(SETS, "dsads", replace(SETS["dsads"], about=about, contents=contents))
        return get_dataset("dsads", tmp_path / "out")

    for arguments, cause in (
        (["dsads.zip", "md5:" + "0" * 32], "does not have the checksum"),
        (["absent.zip"], "cannot be downloaded: 404"),
        (["page.zip"], "cannot be unpacked"),
    ):
        with pytest.raises(InputError, match=cause):
            get(*arguments)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    content = (tmp_path / "served" / "dsads.zip").read_bytes()
    checksum = "sha256:" + hashlib.sha256(content).hexdigest()
    assert Path(get("dsads.zip", checksum).source).read_bytes() == content
    (tmp_path / "served" / "dsads.zip").unlink()
    assert get("dsads.zip", checksum).readings == 15 * 250


def test_what_a_killed_get_left_goes_with_the_next(tmp_path, publisher):
    for folder in (tmp_path / "cache/edge-mtmvis", tmp_path):
        save(folder, {".writing-abcd1234/draft/half-a-file": "..."})
    get_dataset("dsads", tmp_path / "out", source=f"{publisher}/dsads.zip")
    assert not list(tmp_path.rglob(".writing-*"))


def test_the_commands_show_the_credit_and_the_terms(tmp_path, publisher):
    listed = json.loads(cli("datasets", "list", "--json").stdout)
    assert [about["name"] for about in listed] == sorted([*LAYOUTS, "huynh"])
    done = cli(
        "datasets", "get", "dsads", "--out", tmp_path / "out", "--source", f"{publisher}/dsads.zip", "--json"
    )
    assert json.loads(done.stdout)["people"] == ["p1"]
    assert all(part in done.stderr for part in ("Barshan", "CC BY 4.0", "100%", "lacks 7 of 8 people"))
