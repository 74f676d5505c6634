"""One real motion in the layouts of many devices. Each must read as that motion."""

import gzip
import io
import json
import shlex
from datetime import datetime, timedelta

import numpy as np
import pytest
import xlsxwriter

from edge_mtmvis import Files, InputError, Units, inspect
from edge_mtmvis.recordings.reader import read_recordings
from tests.conftest import cli
from tests.real import G, save, table, takes, xyz

pytestmark = pytest.mark.usefixtures("flags")
(ACC, GYRO), (OTHER, _) = takes()[2], takes()[30]
DEGREES, ROWS = np.degrees(GYRO), np.arange(len(ACC))
S, MS, NS = ROWS / 50, ROWS * 20, 1_710_496_800 * 10**9 + ROWS * 20 * 10**6
DOWN = np.array([np.convolve(axis, np.ones(25), "same") for axis in ACC.T]).T
DOWN *= G / np.linalg.norm(DOWN, axis=1, keepdims=True)
LINEAR, FIELD = ACC - DOWN, OTHER * 4
TIMES = [datetime(2024, 3, 15, 10) + timedelta(seconds=t) for t in S.tolist()]
IOS = "version,platform,standardisation\n3,ios,{}\n"
WRIST = (
    f"time|seconds_elapsed|{xyz('rotationRate{}', 'gravity{}', 'acceleration{}', 'quaternion{}')}|quaternionW"
)
WATCH = table(WRIST, NS, S, GYRO, -DOWN / G, -LINEAR / G, OTHER / 20, "1")
PLAIN = table(f"time_s|{xyz('acc_{}', 'gyro_{}')}", S, ACC, GYRO)


def dates(spelling, cut=None):
    return [time.strftime(spelling)[:cut] for time in TIMES]


def workbook(**sheets):
    with xlsxwriter.Workbook(
        file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}
    ) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name.replace("_", " "))
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def sheet(name, unit, values):
    return [["Time (s)", *(f"{name} {axis} ({unit})" for axis in "xyz")], *np.c_[S, values].tolist()]


def records(sensor, values):
    return [
        {"sensor": sensor, "z": str(z), "y": str(y), "x": str(x), "seconds_elapsed": "0", "time": str(time)}
        for time, (x, y, z) in zip(NS.tolist(), values.tolist(), strict=True)
    ]


BOTH = {
    "watch": {"WristMotion.csv": WATCH},
    "watch in an export": {
        "WristMotion.csv": WATCH,
        "Annotation.csv": "",
        "Metadata.csv": IOS.format("false"),
    },
    "watch, standardised": {"WristMotion.csv": table(WRIST, NS, S, GYRO, DOWN, LINEAR, OTHER / 20, "1")},
    "headphones": {"Headphone.csv": table(WRIST, NS, S, GYRO, -DOWN, -LINEAR / G, OTHER / 20, "1")},
    "headphones, standardised": {
        "Headphone.csv": table(WRIST, NS, S, GYRO, DOWN, LINEAR, OTHER / 20, "1"),
        "Metadata.csv": IOS.format("true"),
    },
    "wear os": {
        f"Watch{name}.csv": table("time|seconds_elapsed|x|y|z", NS, S, values)
        for name, values in (("TotalAcceleration", ACC), ("Accelerometer", LINEAR), ("Gyroscope", GYRO))
    }
    | {"Metadata.csv": "platform\nandroid\n"},
    "older sensor logger": {
        f"{name}.csv": table("time|z|y|x", NS, values[:, ::-1])
        for name, values in (("Accelerometer", -LINEAR), ("Gravity", -DOWN), ("Gyroscope", GYRO))
    }
    | {"Metadata.csv": "version,platform\n2,ios"},
    "sensor logger's json": {
        "a.json": json.dumps(
            [
                *records("Accelerometer", -LINEAR),
                *records("Gravity", -DOWN),
                *records("Gyroscope", GYRO),
                *records("GyroscopeUncalibrated", GYRO + 1),
                {"sensor": "Metadata", "platform": "ios"},
            ]
        )
    },
    "sensorlog": {
        "a.csv": table(
            "loggingTime(txt)|"
            + xyz("accelerometerAcceleration{}(G)", "gyroRotation{}(rad/s)", "motionRotationRate{}(rad/s)")
            + f"|{xyz('locationHeading{}(µT)', 'motionQuaternion{}(R)')}|activity(txt)|label(N)",
            *(dates("%Y-%m-%dT%H:%M:%S.%f+01:00"), -ACC / G, GYRO, GYRO + 1, FIELD, OTHER, "walking", "0"),
        )
    },
    "core motion": {
        "a.csv": table(
            f"timestamp|attitude.roll|{xyz('gravity.{}', 'rotationRate.{}', 'userAcceleration.{}')}",
            *(S + 500, S, -DOWN / G, GYRO, -LINEAR / G),
        )
    },
    "arduino": {"a.csv": table(f"millis|{xyz('a{}', 'g{}')}", MS, ACC / G, DEGREES)},
    "the same names in SI": {"a.csv": table(f"t_ms|{xyz('a{}', 'g{}')}", MS, ACC, GYRO)},
    "units in names": {
        "a.csv": table(f"host_time_ms|{xyz('accel_ms2_{}', 'gyro_degs_{}')}", MS, ACC, DEGREES)
    },
    "chips in names": {
        "a.csv": table(f"Time|{xyz('MPU6050_Accel_{}_g', 'L3GD20 Gyro {}')}", MS, ACC / G, GYRO)
    },
    "another language": {
        "a.csv": table(f"Zeit (s)|{xyz('Beschleunigung {} (m/s²)', 'Drehrate {} (°/s)')}", S, ACC, DEGREES)
    },
    "a title with the rate and the units": {
        "a.csv": table(
            xyz("Acc{}", "Gyr{}"),
            *(ACC / G, DEGREES),
            title="# Rate: 50 Hz, filter 20 Hz, range 8 g\n# Accelerometer in g\n# Gyro units: deg/s\n",
        )
    },
    "shimmer": {
        "a.csv": table(
            "",
            *(NS // 10**6, ACC, ACC + 1, DEGREES),
            end=",\n",
            title='"sep=,"\nShimmer_9A96_Timestamp_Unix_CAL,'
            + xyz(*(f"Shimmer_9A96_{name}_{{}}_CAL" for name in ("Accel_LN", "Accel_WR", "Gyro"))).replace(
                "|", ","
            )
            + f",\nms,{'m/(s^2),' * 6}{'deg/s,' * 3}\n",
        )
    },
    "witmotion": {
        "a.txt": table(
            f"time|DeviceName|{xyz('Acc{}(g)', 'As{}(°/s)', 'Angle{}(°)')}",
            *(dates("%Y-%m-%dT%H:%M:%S.%f"), "WT901", ACC / G, DEGREES, OTHER),
            separator="\t",
        )
    },
    "xsens dot": {
        "a.csv": table(
            f"PacketCounter|SampleTimeFine|{xyz('Euler_{}', 'Acc_{}', 'Gyr_{}', 'FreeAcc_{}')}",
            *(ROWS, MS * 1000, OTHER, ACC, DEGREES, LINEAR),
            title="sep=,\nOutputRate:,50Hz\n\n",
        )
    },
    "xsens mt": {
        "a.txt": table(
            f"PacketCounter|SampleTimeFine|{xyz('Acc_{}', 'Gyr_{}')}",
            *(ROWS, "", ACC, GYRO),
            title="// Update Rate: 50.0Hz\n",
        )
    },
    "android's names for sensors": {
        "a.csv": "".join(
            table("" if place else "timestamp|sensor_type|x|y|z", 10**13 + MS * 10**6, name, values)
            for place, (name, values) in enumerate(
                (
                    ("BMI160 Accelerometer", ACC),
                    ("TYPE_GYROSCOPE", GYRO),
                    ("Rotation Vector", OTHER),
                    ("Light", OTHER),
                )
            )
        )
    },
    "ros": {
        "a.csv": table(
            f"%time|field.header.seq|{xyz('field.angular_velocity.{}', 'field.linear_acceleration.{}')}",
            *(NS, ROWS, GYRO, ACC),
        )
    },
    "numbered values": {
        "a.csv": table("Unix Time|Sensor|Value1|Value2|Value3", NS // 10**6, "MPL Accelerometer", ACC)
        + table("", NS // 10**6, "MPL Gyroscope", GYRO)
    },
    "gzip": {"a.csv.gz": gzip.compress(PLAIN.encode())},
    "phyphox's workbook": {
        "a.xlsx": workbook(
            Accelerometer=sheet("Acceleration", "m/s^2", ACC),
            Gyroscope=sheet("Gyroscope", "rad/s", GYRO),
            Metadata_Device=[["property", "value"]],
        )
    },
    "a spreadsheet's workbook": {
        "a.xlsx": workbook(
            Trial=[["Trial 3"], [], ["Time", *xyz("Acc {}", "Gyro {}").split("|")]]
            + [[time, *values] for time, values in zip(TIMES, np.c_[ACC, GYRO].tolist(), strict=True)],
            Notes=[["Left arm"]],
        ),
        "README.txt": "1, 2, 3 and go",
    },
}
ONLY_ACC = {
    "ios": {
        "a.csv": table(f"Timestamp|DeviceOrientation|{xyz('Acceleration{}')}", NS / 1e9, "portrait", -ACC / G)
    },
    "tenths": {"a.csv": table("time|gFx|gFy|gFz", dates("%H:%M:%S:%f", -5), ACC / G)},
    "whole seconds": {"a.csv": table(f"time|{xyz('acc{}')}", NS // 10**9, ACC)},
    "empatica": {
        "ACC.csv": table(
            "", ACC / G * 64, title="1710496800.000000, " * 2 + "1710496800.000000\n50.0, 50.0, 50.0\n"
        ),
        "TEMP.csv": "1710496800.000000\n4.0\n31.2\n",
    },
    "actigraph": {
        "a.csv": table(
            xyz("Accelerometer {}"), ACC / G, title="--- Data File Created By ActiGraph at 50 Hz ---\n"
        )
    },
    "polar": {
        "Polar_ACC.txt": table(
            f"Phone timestamp|sensor timestamp [ns]|{xyz('{} [mg]')}",
            *(dates("%Y-%m-%dT%H:%M:%S"), 6 * 10**17 + MS * 10**6, ACC / G * 1000),
            separator=";",
        )
    },
    "two clocks": {"a.csv": table("Timestamp|Milliseconds|X|Y|Z", dates("%Y-%m-%d %H:%M:%S"), MS + 7, ACC)},
    "milliseconds within the second": {
        "a.csv": table("Timestamp|Milliseconds|X|Y|Z", dates("%Y-%m-%d %H:%M:%S"), MS % 1000, ACC)
    },
    "geneactiv": {
        "a.csv": table(
            "",
            dates("%Y-%m-%d %H:%M:%S:%f", -3),
            ACC / G,
            OTHER,
            title="Device Type,GENEActiv\n" + "Field,\n" * 99,
        )
    },
    "a space before the offset": {"a.csv": table("time|x|y|z", dates("%Y-%m-%d %H:%M:%S.%f +0900"), ACC)},
    "minutes and seconds": {"a.csv": table("time|x|y|z", dates("%M:%S.%f", -5), ACC)},
    "milliseconds with no leading zeros": {
        "a.csv": table("time|x|y|z", [f"9:0:{ms // 1000}:{ms % 1000}" for ms in MS.tolist()], ACC)
    },
    "a browser": {
        "a.csv": table(f"time_s|{xyz('acceleration{}', 'accelerationIncludingGravity{}')}", S, LINEAR, ACC)
    },
    "a row of totals": {"a.csv": table("take|time_s|x|y|z", "1", S, ACC) + "Total,3594,1,2,3\n"},
    "a zone's name": {"a.csv": table("time|x|y|z", dates("%Y-%m-%d %H:%M:%S.%f+0100 [Europe/London]"), ACC)},
    "a semicolon after each row": {"a.csv": table("time_ms|ax|ay|az", MS, ACC, end=";\n")},
    "json rows": {
        "a.json": json.dumps(
            [dict(zip(["time_s", *"xyz"], row, strict=True)) for row in np.c_[S, ACC].tolist()]
        )
    },
}


def assert_is(recording, atol=2e-3, **sensors):
    tracks = {key[1]: track for key, track in recording.tracks.items() if key not in recording.spare}
    assert sorted(tracks) == sorted(sensors)
    for sensor, values in sensors.items():
        np.testing.assert_allclose(tracks[sensor].xyz.T, values, atol=atol)
        np.testing.assert_allclose(np.diff(tracks[sensor].time_us), 20_000, atol=1)


@pytest.mark.parametrize("layout", BOTH | ONLY_ACC)
def test_a_layout_needs_no_option(tmp_path, layout):
    (recording,) = read_recordings(save(tmp_path, (BOTH | ONLY_ACC)[layout]))
    assert_is(recording, acc=ACC, **({"gyro": GYRO} if layout in BOTH else {}))
    assert {view for view, _ in recording.tracks} <= {"", "watch", "headphones"}
    assert recording.labels == []


def offered(folder):
    """The options at the end of the first refusal."""
    with pytest.raises(InputError) as refusal:
        list(read_recordings(folder))
    words = shlex.split(str(refusal.value).rpartition(" Pass: ")[2])
    return dict(zip(words[::2], words[1::2], strict=True))


COUNTS = np.rint(ACC / G * 16384), np.rint(DEGREES * 131)
EDGE_IMPULSE = {"interval_ms": 20, "sensors": [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]}
NEEDED = {
    "--acc-unit g --gyro-unit deg/s --rate HZ": table(xyz("acc{}", "gyro{}"), ACC / G, DEGREES),
    "--acc-unit g/16384 --gyro-unit deg/s/131": table(f"Time|{xyz('Accel_{}', 'Gyro_{}')}", MS, *COUNTS),
    "--acc-unit mg": table(f"time_s|{xyz('acc_{} (g)')}", S, ACC / G * 1000),
    "--acc-unit g/64": table(f"time_s|{xyz('acc_{} (raw)')}", S, ACC / G * 64),
    "--gyro-unit deg/s": table(f"time_s|{xyz('acc_{}', 'gyro_{} (rad/s)')}", S, ACC, DEGREES),
    "--gyro-unit rad/s": table(f"time_s|{xyz('a{}', 'g{}')}", S, ACC / G, GYRO),
    "--header subject,label,time,acc_x,acc_y,acc_z": table("", "7", "Walking", NS, ACC, end=";\n"),
    "--header time,gyro_x,gyro_y,gyro_z,acc_x,acc_y,acc_z --acc-unit g": table(
        "", S, GYRO, ACC / G, separator=" "
    ),
    "--acc-unit g": json.dumps({"payload": EDGE_IMPULSE | {"values": (ACC / G).tolist()}}),
}


@pytest.mark.parametrize("line", NEEDED)
def test_the_first_refusal_has_the_whole_line_and_it_works(tmp_path, line):
    save(tmp_path, {"a.json" if NEEDED[line][0] == "{" else "a.csv": NEEDED[line]})
    options = offered(tmp_path)
    assert options == dict(zip(line.split()[::2], line.split()[1::2], strict=True))
    files = Files(tmp_path, header=options.get("--header", ()), rate_hz=50 if "--rate" in options else None)
    (recording,) = read_recordings(files, Units(options.get("--acc-unit"), options.get("--gyro-unit")))
    assert_is(recording, acc=ACC, **({"gyro": GYRO} if len(recording.tracks) > 1 else {}))


def test_gentle_turns_in_degrees_are_told_by_gravity(tmp_path):
    slowly = S * 3  # The same motion at a third of the speed stays under 40 deg/s.
    scale = min(1 / 3, 35 / np.abs(DEGREES).max())
    save(tmp_path, {"a.csv": table(f"time_s|{xyz('acc_{}', 'gyro_{}')}", slowly, ACC, DEGREES * scale)})
    assert offered(tmp_path) == {"--gyro-unit": "deg/s"}


@pytest.mark.parametrize("unit", ["g", "mg", "g/8192", "g/32768"])
def test_an_option_that_does_not_fit_is_refused(tmp_path, unit):
    save(tmp_path, {"a.csv": table(f"time_s|{xyz('acc_{}')}", S, (DOWN + LINEAR / 5) / G * 16384)})
    with pytest.raises(InputError, match=r"Pass: --acc-unit g/16384$"):
        list(read_recordings(tmp_path, Units(unit)))


def test_removed_gravity_is_named_whatever_the_unit(tmp_path):
    for header, values in (("acc_{} (m/s2)", LINEAR), ("acc_{}", LINEAR * 4), ("acc_{}", LINEAR / 50)):
        save(tmp_path, {"a.csv": table(f"time_s|{xyz(header)}", S, values - values.mean(axis=0))})
        assert offered(tmp_path) == {"--column": "linear_acc=acc_x,acc_y,acc_z"}


def test_counts_with_an_offset_and_apples_sign_on_the_command_line(tmp_path):
    save(tmp_path, {"a.csv": table(f"time_s|{xyz('acc_{}')}", S, [510, 512, 520] - ACC / G * 102)})
    assert offered(tmp_path) == {"--acc-unit": "g/COUNTS", "--acc-offset": "COUNTS"}
    assert_is(*read_recordings(Files(tmp_path, acc_offset=[510, 512, 520]), Units("-g/102")), acc=ACC)
    assert "-g/102" in cli("inspect", tmp_path, "--acc-unit", "-g/102", "--acc-offset", "510,512,520").stdout


@pytest.mark.parametrize("unit", ["g", "-g"])
def test_the_unit_option_keeps_an_apps_sign(tmp_path, unit):
    assert_is(*read_recordings(save(tmp_path, ONLY_ACC["ios"]), Units(unit)), acc=ACC)


def test_devices_become_views_which_can_be_renamed(tmp_path):
    def views(files, units=None, **options):
        folder = save(tmp_path / str(len(list(tmp_path.iterdir()))), files)
        (recording,) = read_recordings(Files(folder, **options), units)
        return sorted({view for view, _ in recording.tracks})

    export = BOTH["older sensor logger"] | BOTH["watch"]
    assert views(export) == ["phone", "watch"]
    assert views(export, view="pocket") == ["pocket", "watch"]
    assert views(export, view="watch=Left Wrist,phone=hip") == ["hip", "left_wrist"]
    assert views(BOTH["watch"], view="wrist") == views(BOTH["watch"], view={"watch": "wrist"}) == ["wrist"]
    body = {"a.csv": table(f"time_s|{xyz('back_{}', 'thigh_{}')}", S, ACC / G, OTHER / G)}
    assert views(body, Units("g")) == ["back", "thigh"]
    header = "time_s|DeviceName|ax|ay|az"
    assert views({"a.csv": table(header, S, "a", ACC) + table("", S, "b", OTHER)}) == ["a", "b"]
    for wrong in ("watch=phone", "ankle=hip"):
        with pytest.raises(InputError, match="view"):
            views(export, view=wrong)


def test_inspect_says_what_became_of_each_column(tmp_path):
    header = f"user|session_id|activity|time_ms|{xyz('acc_{}', 'raw_acc_{}', 'euler_{}', 'gps_{}')}|battery"
    report = inspect(
        save(tmp_path, {"a.csv": table(header, "ann", "2", "row", MS, ACC, ACC, OTHER, OTHER, S)})
    )
    assert (report.people, list(report.labels), report.sensors) == (["ann"], ["row"], ["acc"])
    assert {fate: names[0] for fate, names in report.columns.items()} == {
        "subject": "user",
        "session": "session_id",
        "label": "activity",
        "time": "time_ms",
        "acc": "acc_X",
        "not used: a second acc": "raw_acc_X",
        "not used: not motion": "euler_X",
        "not used: a position": "gps_X",
        "not used": "battery",
    }
    for columns, cause in (({"label": "actvity"}, "columns are"), ({"gps": "gps_x,gps_y,gps_z"}, "position")):
        with pytest.raises(InputError, match=cause):
            inspect(Files(tmp_path, columns=columns))
    assert inspect(Files(tmp_path, columns={"tilt": "euler_x,euler_y,euler_z"})).sensors == ["acc", "tilt"]


def test_dropped_rows_count_only_for_sensors_that_are_used(tmp_path):
    broken = np.where(ROWS[:, None] % 100 == [7, 100, 100], np.nan, GYRO)
    save(tmp_path, {"a.csv": table(f"time_s|{xyz('acc_{}', 'gyro_{}')}", S, ACC, broken)})
    assert (inspect(tmp_path).repairs.invalid, inspect(Files(tmp_path, sensors=["acc"])).repairs.invalid) == (
        6,
        0,
    )


@pytest.mark.parametrize("blank", ["\n", ",,,\n", "-,-,-\n\n"])
def test_blank_lines_part_takes_where_there_is_no_clock(tmp_path, blank, monkeypatch):
    monkeypatch.setattr("edge_mtmvis.recordings.text.BLOCK_CHARACTERS", 4000)
    parts = np.split(ACC, 12)
    content = "ax,ay,az,label\n" + blank.join(table("", part, "punch") for part in parts)
    recordings = read_recordings(Files(save(tmp_path, {"a.csv": content}), rate_hz=50))
    for recording, part in zip(recordings, parts, strict=True):
        assert_is(recording, acc=part)


def test_filler_is_a_gap_and_a_pause_is_a_break(tmp_path):
    filler = (ROWS[:, None] >= 200) & (ROWS[:, None] < 400)
    save(
        tmp_path / "a",
        {"a.csv": table(f"time_s|{xyz('acc_{}', 'gyro_{}')}", S, ACC * ~filler, GYRO * ~filler)},
    )
    report = inspect(tmp_path / "a")
    assert [(stream.readings, stream.gaps) for stream in report.streams] == [(400, 1), (400, 1)]
    export = {
        "Accelerometer.csv": table(f"Time (s)|{xyz('{} (m/s^2)')}", S, ACC),
        "meta/time.csv": '"event";"experiment time"\n"START";0,0E0\n"PAUSE";4,99E0\n"START";4,99E0\n',
    }
    for recording, part in zip(
        read_recordings(save(tmp_path / "b", export)), np.split(ACC, [250]), strict=True
    ):
        assert_is(recording, acc=part)


def test_edge_impulse_keeps_its_spans_and_its_testing_folder(tmp_path, caplog):
    sample = json.dumps({"payload": EDGE_IMPULSE | {"values": ACC.tolist()}})
    spans = [
        {"label": "a", "startIndex": 0, "endIndex": 249},
        {"label": "b", "startIndex": 250, "endIndex": 599},
    ]
    listed = [
        {"path": "training/one.json", "label": {"type": "multi-label", "labels": spans}},
        {"path": "testing/two.json", "category": "testing", "label": {"type": "label", "label": "c"}},
    ]
    save(
        tmp_path,
        {
            "training/one.json": sample,
            "testing/two.json": sample,
            "info.labels": json.dumps({"files": listed}),
        },
    )
    (recording,) = read_recordings(tmp_path)
    assert recording.label_names(recording.tracks["", "acc"].label) == ["a"] * 250 + ["b"] * 350
    assert "for testing" in caplog.text
    assert [recording.labels for recording in read_recordings(tmp_path / "testing")] == [["c"]]


@pytest.mark.parametrize("seed", range(4))
def test_no_damaged_file_gives_a_traceback(tmp_path, seed):
    rng = np.random.default_rng(seed)
    layouts = [*BOTH.values(), *ONLY_ACC.values(), {"log.json": json.dumps({"Meas": [{"x": 1}] * 30_000})}]
    refused = 0
    for number, files in enumerate(layouts[seed::2]):
        name, content = next(iter(files.items()))
        content = bytearray(content if isinstance(content, bytes) else content.encode())
        for place in rng.integers(0, min(len(content), 900), 4):
            content[place : place + rng.integers(0, 30)] = rng.choice(
                [b",", b"\n", b'"', b"\xff", b"0", b"e99"]
            )
        try:
            inspect(save(tmp_path / str(number), files | {name: bytes(content[: rng.choice([700, 10**9])])}))
        except InputError as error:
            refused += 1
            assert str(tmp_path) in str(error)
    assert refused
