"""One motion as each logger app exports it."""

import json
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

from edge_mtmvis import InputError, Recognizer
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.sources import Files
from tests import motion
from tests.conftest import ROOT

TIME_S = np.arange(600) / 50
ACC, GYRO = (
    np.where(TIME_S[:, None] < 6, *(motion.motion(name, TIME_S, stream) for name in ("sitting", "jogging")))
    for stream in motion.STREAMS[:2]
)
GRAVITY = np.tile([0.3, 9.7, 1.2], (len(ACC), 1)) + 0.1 * np.sin(TIME_S[:, None])
LINEAR, G = ACC - GRAVITY, 9.80665
UNIX_MS = 1_700_000_000_000 + 20 * np.arange(len(ACC))
DATES = [datetime(2023, 11, 14, 22, 13) + timedelta(seconds=t) for t in TIME_S.tolist()]


def table(header, *columns, separator=",", mark=".", end="\n", spelling="{:.6f}"):
    columns = [c for block in map(np.asarray, columns) for c in (block.T if block.ndim == 2 else [block])]
    cells = [
        [spelling.format(v).replace(".", mark) if isinstance(v, float) else str(v) for v in c]
        for c in columns
    ]
    return "".join(separator.join(row) + end for row in [header.split("|"), *zip(*cells, strict=True)])


def sensor_logger(platform, standardised="false", **sensors):
    files = {
        f"{name}.csv": table("time|seconds_elapsed|z|y|x", UNIX_MS * 10**6, TIME_S, xyz[:, ::-1])
        for name, xyz in {"Gyroscope": GYRO, "AccelerometerUncalibrated": ACC / G, **sensors}.items()
    }
    return files | {
        "Annotation.csv": "",
        "Location.csv": table("time|seconds_elapsed|latitude|longitude", UNIX_MS * 10**6, TIME_S, ACC[:, :2]),
        "Metadata.csv": f"version,platform,device id,standardisation\n3,{platform},F1E5,{standardised}",
    }


def phyphox(name, unit, xyz, **dialect):
    header = "|".join(['"Time (s)"', *(f'"{name}{axis} ({unit})"' for axis in "xyz")])
    return table(header, TIME_S, xyz, spelling="{:.9E}", **dialect)


def metawear(sensor, unit, xyz):
    header = "epoc (ms)|timestamp (-0700)|elapsed (s)|" + "|".join(f"{axis}-axis ({unit})" for axis in "xyz")
    name = f"MetaWear_2023-11-14T22.13.00.000_F1E5_{sensor}_{len(sensor)}0.000Hz_1.4.5.csv"
    return {name: table(header, UNIX_MS, [date.isoformat() for date in DATES], TIME_S, xyz)}


def triple(pattern):
    return "|".join(pattern.format(axis) for axis in "XYZ")


EDGE_IMPULSE = {
    "protected": {"ver": "v1", "alg": "none"},
    "payload": {
        "interval_ms": 20,
        "sensors": [
            {"name": f"{s}{a}", "units": u} for s, u in (("acc", "m/s2"), ("gyr", "d/s")) for a in "XYZ"
        ],
        "values": np.hstack([ACC, np.degrees(GYRO)]).tolist(),
    },
}
TOOLBOX = "time|gFx|gFy|gFz|ax|ay|az|wx|wy|wz|Latitude|Longitude"
EXPORTS = {
    "sensor logger, android": sensor_logger("android", Accelerometer=LINEAR, TotalAcceleration=ACC),
    "sensor logger, ios": sensor_logger("ios", Accelerometer=-LINEAR, Gravity=-GRAVITY),
    "sensor logger, standardised": sensor_logger("ios", "true", Accelerometer=LINEAR, Gravity=GRAVITY),
    "phyphox": {
        "Accelerometer.csv": phyphox("Acceleration ", "m/s^2", ACC),
        "Gravity.csv": phyphox("Acceleration ", "m/s^2", GRAVITY),
        "Linear Acceleration.csv": phyphox("Linear Acceleration ", "m/s^2", LINEAR),
        "Gyroscope.csv": phyphox("Gyroscope ", "rad/s", GYRO),
        "meta/device.csv": '"property","value"\n"version","1.1.13"\n',
    },
    "phyphox, tabs and decimal commas": {
        "Accelerometer.csv": phyphox("", "m/s^2", ACC, separator="\t", mark=","),
        "Gyroscope.csv": phyphox("", "rad/s", GYRO, separator="\t", mark=","),
    },
    "physics toolbox": {"a.csv": "\n" + table(TOOLBOX, TIME_S, ACC / G, LINEAR, GYRO, ACC[:, :2], end=",\n")},
    "physics toolbox, clock time": {
        "a.csv": table(
            TOOLBOX,
            [date.strftime("%H:%M:%S:%f")[:-3] for date in DATES],
            *(ACC / G, LINEAR, GYRO, ACC[:, :2]),
            separator=";",
            mark=",",
        )
    },
    "androsensor": {
        "a.csv": "sep=;\n"
        + table(
            "|".join(map(triple, ("ACCELEROMETER {} (m/s²)", "GRAVITY {} (m/s²)", "GYROSCOPE {} (rad/s)")))
            + "|ORIENTATION Z (azimuth °)|ORIENTATION X (pitch °)|ORIENTATION Y (roll °)"
            + "|LOCATION Latitude : |Time since start in ms |YYYY-MO-DD HH-MI-SS_SSS",
            *(ACC, GRAVITY, GYRO, LINEAR, TIME_S, UNIX_MS - UNIX_MS[0], DATES),
            separator=";",
        )
    },
    "metawear": metawear("Accelerometer", "g", ACC / G)
    | metawear("Gyroscope", "deg/s", np.degrees(GYRO))
    | {"MetaWear_2023_F1E5_Pressure_7.330Hz_1.4.5.csv": "epoch (ms),elapsed (s),pressure (Pa)\n1,0,99409\n"},
    "edge impulse": {"a.json": json.dumps(EDGE_IMPULSE)},
    "edge impulse, csv": {
        "a.csv": table(f"timestamp|{triple('acc{}')}|{triple('gyr{}')}", UNIX_MS - UNIX_MS[0], ACC, GYRO)
    },
}


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def stored_recognizer():
    return Recognizer.load(ROOT / "export" / "vectors" / "bundle")


@pytest.fixture(scope="module")
def expected(stored_recognizer, tmp_path_factory):
    header = f"time_ms|{triple('phone_acc_{}')}|{triple('phone_gyro_{}')}"
    folder = save(tmp_path_factory.mktemp("plain"), {"a.csv": table(header, UNIX_MS, ACC, GYRO)})
    best = [prediction.best for prediction in stored_recognizer.predict(folder)]
    assert len(set(best)) > 1
    return best


@pytest.mark.parametrize("app", EXPORTS)
def test_an_export_gives_the_plain_tables_signals_and_answers(
    tmp_path, caplog, stored_recognizer, expected, app
):
    folder = save(tmp_path / "export", EXPORTS[app])
    zipped = shutil.make_archive(tmp_path / "zipped", "zip", folder)
    for data in (folder, zipped, [path for path in folder.iterdir() if path.is_file()]):
        (recording,) = read_recordings(data)
        assert [key for key in recording.tracks if key not in recording.spare] == [("", "acc"), ("", "gyro")]
        for sensor, xyz in (("acc", ACC), ("gyro", GYRO)):
            track = recording.tracks["", sensor]
            np.testing.assert_allclose(track.xyz.T, xyz, atol=1e-4)
            np.testing.assert_array_equal(track.time_us - track.time_us[0], np.rint(TIME_S * 1e6))
    assert not caplog.text
    assert [
        prediction.best for prediction in stored_recognizer.predict(Files(zipped, view="phone"))
    ] == expected
    assert "The model takes watch/acc, which the data lacks" in caplog.text


def test_predictions_carry_the_recordings_clock(tmp_path, stored_recognizer):
    predictions = stored_recognizer.predict(Files(save(tmp_path, EXPORTS["metawear"]), view="phone"))
    assert {prediction.clock_s for prediction in predictions} == {UNIX_MS[0] / 1000}


def test_a_new_model_takes_the_derived_sensors_only_on_request(tmp_path):
    folder = save(tmp_path, EXPORTS["sensor logger, ios"])
    for asked, taken in (((), ["acc", "gyro"]), (["linear_acc", "acc"], ["acc", "linear_acc"])):
        layout = load_dataset(Files(folder, label="a", sensors=asked)).layout
        assert [stream.sensor for stream in layout.streams] == taken


def test_exports_side_by_side_stay_apart(tmp_path):
    for name in ("monday", "tuesday"):
        shutil.make_archive(tmp_path / "all" / name, "zip", save(tmp_path / name, EXPORTS["phyphox"]))
    shutil.copytree(tmp_path / "monday", tmp_path / "all" / "monday")
    assert [(r.name, len(r.tracks)) for r in read_recordings(tmp_path / "all")] == [
        ("monday", 4),
        ("tuesday", 4),
    ]


def test_physics_toolbox_may_write_several_rows_in_a_millisecond(tmp_path):
    rows = table(TOOLBOX, TIME_S // 0.04 * 0.04, ACC / G, LINEAR, GYRO, ACC[:, :2])
    (recording,) = read_recordings(save(tmp_path, {"a.csv": rows}))
    assert len(recording.tracks["", "acc"].time_us) == 600


def test_edge_impulse_labels_come_from_its_list_or_else_from_the_name(tmp_path):
    save(tmp_path, {"wave.3f2a.json": json.dumps(EDGE_IMPULSE), "2024.03.json": json.dumps(EDGE_IMPULSE)})
    assert [recording.labels for recording in read_recordings(tmp_path)] == [[], ["wave"]]
    listed = {"files": [{"path": "wave.3f2a.json", "label": {"type": "label", "label": "snake"}}]}
    save(tmp_path, {"info.labels": json.dumps(listed)})
    assert [recording.labels for recording in read_recordings(tmp_path)] == [[], ["snake"]]


IOS = EXPORTS["sensor logger, ios"]
REFUSED = {
    "Accelerometer.csv: Sensor Logger reverses": {k: v for k, v in IOS.items() if k != "Metadata.csv"},
    "Raw Data.csv: gravity .* removed": {"Raw Data.csv": phyphox("", "m/s^2", GYRO)},
    "a.json: the JSON is damaged or cut off": {"a.json": json.dumps(EDGE_IMPULSE)[:-50]},
    "a.json: `payload` needs": {"a.json": '{"payload": {"interval_ms": 0, "sensors": [], "values": []}}'},
    "a.json: of JSON, only": {"a.json": "[1, 2]"},
    "a.csv: there is no header row": {"a.csv": table("time|light", TIME_S, TIME_S)},
    "a.csv has phone/linear_acc, but the model takes": {
        "a.csv": table("time|ax|ay|az|aT", TIME_S, LINEAR, TIME_S)
    },
    "a.csv has no stretch of 2.5 s": {"a.csv": table("time|gFx|gFy|gFz", TIME_S[:99], ACC[:99] / G)},
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_known_is_refused(tmp_path, stored_recognizer, message):
    with pytest.raises(InputError, match=message):
        stored_recognizer.predict(Files(save(tmp_path, REFUSED[message]), view="phone"))


def test_an_empty_sensor_file_in_an_export_is_named(tmp_path, caplog):
    (recording,) = read_recordings(save(tmp_path, IOS | {"Gyroscope.csv": ""}))
    assert ("", "gyro") not in recording.tracks
    assert "Gyroscope.csv: the file is empty" in caplog.text
