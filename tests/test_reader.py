import tarfile
import zipfile
from datetime import datetime, timedelta

import duckdb
import numpy as np
import pytest

from edge_mtmvis import InputError, Units
from edge_mtmvis.recordings import archives
from edge_mtmvis.recordings.loading import load_dataset
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.sources import Files
from tests import motion

pytestmark = pytest.mark.usefixtures("flags")
TIME_S = np.arange(160) / 20
ACC, GYRO = (motion.motion("jogging", TIME_S, stream).round(4) for stream in motion.STREAMS[:2])
WIDE = ["time_s", "acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z", "label"]


def text(header=WIDE, time=TIME_S, acc=ACC, gyro=GYRO, separator=",", mark=".", end="\n"):
    def cell(value):
        return value if isinstance(value, str) else str(value).replace(".", mark)

    table = [header, *([t, *a, *g, "jogging"] for t, a, g in zip(time, acc, gyro, strict=True))]
    return "".join(separator.join(map(cell, row)) + end for row in table)


def dated(spelling, start=datetime(2024, 3, 5, 10, 0)):
    times = [(start + timedelta(seconds=t)).strftime(spelling) for t in TIME_S.tolist()]
    return text(["Timestamp", *WIDE[1:]], times)


def read(tmp_path, content, units=None, **options):
    (tmp_path / "data.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_recordings(Files(tmp_path / "data.csv", **options), units))


def assert_is_the_motion(recordings):
    (recording,) = recordings
    assert recording.labels == ["jogging"]
    assert [sensor for _, sensor in recording.tracks] == ["acc", "gyro"]
    for track, expected in zip(recording.tracks.values(), (ACC, GYRO), strict=True):
        np.testing.assert_allclose(track.xyz.T, expected, atol=1e-4)
        np.testing.assert_allclose((track.time_us - track.time_us[0]) / 1e6, TIME_S, atol=2e-6)


IN_G = ["Time (s)", *(f"Acc {a} [g]" for a in "XYZ"), *(f"Gyro {a} (°/s)" for a in "XYZ"), "Label"]
SPELLINGS = {
    "plain": text(),
    "semicolons and decimal commas": text(separator=";", mark=","),
    "tabs": text(separator="\t"),
    "spaces after commas": text(separator=", "),
    "windows": "\ufeff" + text(end="\r\n"),
    "title and empty rows": "Trial 3,,,\n\n" + text().replace("\n", "\n\n,,,,,,,\n", 3),
    "separator line": "sep=;\n" + text(separator=";"),
    "mixed line ends": text().replace("\n", "\r\n", 7),
    "a label in two cases": text().replace("jogging", "JOGGING").replace("JOGGING", "jogging", 80),
    "a label in capitals at first": text().replace("jogging", "JOGGING", 1),
    "named months": dated("%d %b %Y %H:%M:%S.%f"),
    "upper case": text([name.upper() for name in WIDE]),
    "trailing separator": text(end=",\n"),
    "repeated header": text() + text().partition("\n")[0] + "\n",
    "unix milliseconds": text(["time_ms", *WIDE[1:]], np.rint(TIME_S * 1e3).astype(int) + 1_700_000_000_000),
    "units in the header": text(IN_G, acc=ACC / 9.80665, gyro=np.degrees(GYRO)),
    "utf-16": text(separator="\t", end="\r\n").encode("utf-16"),
    "windows-1252": text(IN_G, acc=ACC / 9.80665, gyro=np.degrees(GYRO)).encode("cp1252"),
    "old mac line ends": text(end="\r"),
    "no last line end": text()[:-1],
    "typographic minus": text().replace("-", "\u2212"),
    "a row of units": text(["time", *WIDE[1:]], acc=ACC / 9.80665).replace("\n", "\ns,g,g,g,,,,\n", 1),
    "other spellings": text(["Seconds", "AccelX", "AccelY", "AccelZ", "x_gyro", "y_gyro", "z_gyro", "label"]),
    "unix time with no unit": text(["time", *WIDE[1:]], np.rint(TIME_S * 1e6).astype(int) + 17 * 10**14),
    "gps and a device id": text()
    .replace("\n", ",1,2,3,F1E5\n")
    .replace("1,2,3,F1E5", "gps_x,gps_y,gps_z,id", 1),
    "times of day over midnight": dated("%H:%M:%S.%f", datetime(2024, 3, 5, 23, 59, 58)),
    "a date and a time": dated("%d.%m.%y,%H:%M:%S.%f").replace("Timestamp", "Date,Time"),
    "slashed iso dates": dated("%Y/%m/%d %H:%M:%S.%f"),
    "iso dates": dated("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "german dates": dated("%d.%m.%Y %H:%M:%S.%f"),
    "american dates": dated("%m/%d/%Y %I:%M:%S.%f %p", datetime(2024, 3, 25, 23, 59, 58)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, spelling):
    assert_is_the_motion(read(tmp_path, SPELLINGS[spelling]))


def long_rows(scale=1):
    streams = (("Accelerometer", ACC * scale, "g" if scale != 1 else ""), ("GYRO", GYRO, ""))
    return [
        [name, t, *xyz, unit, "jogging"]
        for name, values, unit in streams
        for t, xyz in zip(TIME_S, values, strict=True)
    ]


LONG = ["sensor", "time_s", "x", "y", "z", "unit", "label"]


def test_long_form_parquet_folders_and_zips(tmp_path):
    (tmp_path / "[a]*").mkdir()
    path = motion.write(tmp_path / "it's.csv", long_rows(1 / 9.80665), LONG)
    duckdb.read_csv(str(path)).write_parquet(str(tmp_path / "[a]*" / "data.parquet"))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.write(path, "../../escape.csv")
        archive.writestr("__MACOSX/._escape.csv", "\0")
    for data in (path, [path, path], tmp_path / "[a]*", tmp_path / "data.zip"):
        assert_is_the_motion(read_recordings(data))
    assert not (tmp_path.parent / "escape.csv").exists()


def test_a_recording_may_be_spread_over_files_but_namesakes_stay_apart(tmp_path):
    for view in ("phone", "watch"):
        streams = [stream for stream in motion.STREAMS if stream[0] == view]
        motion.write(tmp_path / f"{view}.csv", motion.rows(["walking"], streams=streams))
    assert [tuple(r.tracks) for r in read_recordings(tmp_path)] == [motion.STREAMS]
    motion.write(tmp_path / "watch2.csv", motion.rows(["walking"], streams=motion.STREAMS[2:]))
    assert [len(r.tracks) for r in read_recordings(tmp_path)] == [3, 1]


def test_wide_columns_name_their_view(tmp_path):
    stems = ("Left Wrist linear_acc", "hip_gyro")
    (recording,) = read(tmp_path, text(["time_s", *(f"{s}_{a}" for s in stems for a in "xyz"), "label"]))
    assert list(recording.tracks) == [("hip", "gyro"), ("left_wrist", "linear_acc")]


def test_the_unit_options_convert(tmp_path):
    content = text(acc=ACC / 9.80665, gyro=np.degrees(GYRO))
    assert_is_the_motion(read(tmp_path, content, Units(acc="g", gyro="deg/s")))


def test_bad_readings_are_dropped_or_sorted_and_counted(tmp_path):
    table = long_rows()
    table = [
        *table[::-1],
        table[3],
        ["gyro", 1.01, "NaN", 0, 0, "", "jogging"],
        ["gyro", "", 1, 1, 1, "", "jogging"],
    ]
    (recording,) = read_recordings(motion.write(tmp_path / "data.csv", table, LONG))
    assert_is_the_motion([recording])
    assert (recording.repairs.invalid, recording.repairs.repeated) == (2, 1)
    assert recording.repairs.out_of_order > 300


REFUSED = {
    "is empty": "",
    "no row with": ",".join(WIDE) + "\n",
    "no header row": "1,2,3\n4,5,6\n",
    "time_ms=NAME": text(["when", *WIDE[1:]]),
    "Pass: --time-unit ms": text(["time", *WIDE[1:]], np.arange(160) * 200),
    "acc_z is missing": text([*WIDE[:3], "other", *WIDE[4:]]),
    "appears twice": text([*WIDE[:-1], "acc_x"]),
    "'fast'": text().replace(str(ACC[5, 0]), "fast"),
    "'1,050'": text(["time_ms", *WIDE[1:]], [f"{t * 1000 + 1050:,.0f}" for t in TIME_S], separator=";"),
    "--acc-unit g": text(acc=ACC / 9.80665),
    "--acc-unit": text(acc=ACC * 102),
    "--gyro-unit deg/s": text(gyro=np.degrees(GYRO)),
    "not a unit": text([name.replace("[g]", "[ft]") for name in IN_G]),
    "share a timestamp": text(time=(TIME_S / 4).round() * 4),
    "day first or month first": dated("%d/%m/%Y %H:%M:%S.%f", datetime(2024, 3, 5, 23, 59, 58)),
    "more cells than the header": text(mark=","),
    "--column linear_acc=x,y,z": text(["time_s", *"xyz", *"abc", "label"], acc=ACC - ACC.mean(axis=0)),
    "--rate": text(["index", *WIDE[1:]], range(160)),
    "--encoding": text().replace("jogging", "ходьба быстрая").encode("cp1251"),
    "a workbook": b"PK\3\4" + bytes(100),
    "quotation mark": text().replace("jogging", '"jogging', 1),
    "8,000 readings a second": text(["time_ms", *WIDE[1:]]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, cause):
    with pytest.raises(InputError) as refusal:
        read(tmp_path, REFUSED[cause])
    assert cause in str(refusal.value)
    assert "data.csv" in str(refusal.value)


def test_missing_damaged_and_oversized_sources_are_refused(tmp_path, monkeypatch):
    (tmp_path / "bad.parquet").write_text("not parquet")
    (tmp_path / "bad.zip").write_text("not a zip")
    (tmp_path / "empty").mkdir()
    with zipfile.ZipFile(tmp_path / "big.zip", "w") as archive:
        archive.writestr("data.csv", text())
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1000)
    for name in ("absent.csv", "bad.parquet", "bad.zip", "empty", "big.zip"):
        with pytest.raises(InputError, match=name):
            list(read_recordings(tmp_path / name))


@pytest.mark.parametrize(
    ("rate_hz", "expected"), [(2.8, (4, 10)), (19.9, (20, 50)), (25, (25, 62)), (200, (50, 125))]
)
def test_the_rate_is_the_datas_own_up_to_50_hz(tmp_path, rate_hz, expected):
    dataset = load_dataset(motion.write(tmp_path / "data.csv", motion.rows(["rowing"], rate_hz=rate_hz)))
    assert (dataset.layout.rate_hz, dataset.layout.window_samples) == expected
    assert dataset.present.all()


def test_labels_that_differ_in_case_are_one_and_a_stream_with_no_window_is_left_out(tmp_path):
    table = motion.rows(["walking"], [0, 1], streams=motion.STREAMS[:1])
    table += motion.rows(["walking"], [2], streams=motion.STREAMS[:1], labels={"walking": " Walking"})
    table += motion.rows(["walking"], seconds=1, streams=motion.STREAMS[2:])
    dataset = load_dataset(motion.write(tmp_path / "data.csv", table))
    assert dataset.labels == ("walking",)
    assert [str(stream) for stream in dataset.layout.streams] == ["phone/acc"]


def test_data_that_gives_no_labelled_window_says_why(tmp_path):
    with pytest.raises(InputError, match=r"short\.csv has no stretch of 2\.5 s"):
        load_dataset(motion.write(tmp_path / "short.csv", motion.rows(seconds=2)))
    (tmp_path / "slow.csv").write_text(text(time=TIME_S * 1000))
    with pytest.raises(InputError, match="a reading every 50 s"):
        load_dataset(tmp_path / "slow.csv")
    with pytest.raises(InputError, match="`label` column"):
        load_dataset(motion.write(tmp_path / "bare.csv", motion.rows(seconds=5), without=["label"]))


def test_a_window_has_a_label_a_routine_both_or_neither(tmp_path):
    table = [
        [*row[:-1], "walking" if row[4] % 20 < 10 else "", "Commute" if row[4] < 20 else ""]
        for row in motion.rows(["walking"], seconds=40)
    ]
    header = (*motion.HEADER, "routine")
    dataset = load_dataset(motion.write(tmp_path / "data.csv", table, header), keep_unlabelled=True)
    assert dataset.routines == ("Commute",)
    some = dataset.select(np.array([0, 9, 15, 17, 30]))
    assert (some.label.tolist(), some.routine.tolist()) == ([0, -1, -1, 0, -1], [0, 0, -1, -1, -1])
    bare = load_dataset(motion.write(tmp_path / "data.csv", table, header, ["label"]), keep_unlabelled=True)
    assert (bare.labels, bare.routine.tolist()) == ((), dataset.routine.tolist())


OPTIONS = {
    "time unit": (text(["time", *WIDE[1:]], TIME_S * 1e6), {"time_unit": "µs"}),
    "rate": (text(["index", *WIDE[1:]], range(160)).replace("\n", "\n,,,,,,,\n", 9), {"rate_hz": 20}),
    "rounded times": (text(time=TIME_S.round()), {"columns": {"ignore": "time_s"}, "rate_hz": 20}),
    "columns": (
        text(["Zeit", "ax", "ay", "az", "p", "q", "r", "Activity"], acc=ACC / 9.80665),
        {"columns": {"time_s": "zeit", "acc [g]": "ax,ay,az", "gyro": "p,q,r", "label": "activity"}},
    ),
    "no header": (text(separator=" ").partition("\n")[2], {"header": WIDE}),
    "date order": (dated("%d/%m/%Y %H:%M:%S.%f", datetime(2024, 3, 5, 23, 59, 58)), {"date_order": "day"}),
    "encoding": (("Опыт 3\n" + text()).encode("cp1251"), {"encoding": "cp1251"}),
}


@pytest.mark.parametrize("case", OPTIONS)
def test_options_say_what_a_file_does_not(tmp_path, case):
    content, options = OPTIONS[case]
    assert_is_the_motion(read(tmp_path, content, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"time_unit": "days"},
        {"rate_hz": 0},
        {"label": " "},
        {"encoding": "rot13"},
        {"folders": "who/what"},
        {"columns": {"speed": "acc_x"}},
        {"sensors": ["mag"]},
        {"label": "a", "labels": "b"},
    ],
)
def test_a_wrong_option_is_named(tmp_path, options):
    with pytest.raises(InputError, match=f"--{next(iter(options))[:4]}"):
        read(tmp_path, text(), **options)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_label_far_down_the_file_keeps_its_accents(tmp_path, encoding):
    content = text() + "\n" * 300_000 + "9,0,9.8,0,0,0,0,café\n"
    assert read(tmp_path, content.encode(encoding))[0].labels == ["jogging", "café"]


@pytest.mark.parametrize("end", ["8.0,0.1,9.", "8.0,0.1,9.8,0.2,0.1,0.1,1.5E-", "8.0,0.1\n", "8.0,0\0\0\0"])
def test_a_cut_off_last_row_is_left_out_and_named(tmp_path, caplog, end):
    (recording,) = read(tmp_path, text().replace(",jogging", "").replace(",label", "") + end, label="jogging")
    assert_is_the_motion([recording])
    assert "data.csv: the last row is cut off" in caplog.text


def test_a_sensor_with_an_empty_axis_is_left_out_and_named(tmp_path, caplog):
    read(tmp_path, text(gyro=[["", "", ""]] * 80 + [[0.1, 0.2, ""]] * 40 + GYRO[120:].tolist()))
    assert "left out" not in caplog.text
    (recording,) = read(tmp_path, text(gyro=[[x, y, ""] for x, y, _ in GYRO]))
    assert list(recording.tracks) == [("", "acc")]
    assert "data.csv: gyro was left out" in caplog.text


def test_archives_stay_in_their_folder_and_within_the_limits(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        for name in ("../../up.csv", f"{tmp_path}/absolute.csv", "link.csv/through.csv", "..\\back.csv"):
            archive.addfile(tarfile.TarInfo(name))
    scratch = tmp_path / "deep" / "scratch"
    found = archives.Unpacker(scratch, lambda _: True).files(tmp_path / "a.tar.gz")
    assert len(found) == 4
    assert {path for path in tmp_path.rglob("*.csv") if path.is_file()} == set(found.values())
    assert all(path.resolve().is_relative_to(scratch) for path in found.values())

    (tmp_path / "0.zip").write_text(text())
    for depth in range(5):
        with zipfile.ZipFile(tmp_path / f"{depth + 1}.zip", "w") as archive:
            archive.write(tmp_path / f"{depth}.zip", "inner.zip" if depth else "data.csv")
    assert_is_the_motion(read_recordings(tmp_path / "4.zip"))
    with pytest.raises(InputError, match="archives deep"):
        list(read_recordings(tmp_path / "5.zip"))
    monkeypatch.setattr(archives, "MAX_FILES", 3)
    for name in ("4.zip", "a.tar.gz"):
        with pytest.raises(InputError, match="unpacks to more than"):
            archives.Unpacker(tmp_path / f"over {name}", lambda _: True).files(tmp_path / name)


def test_a_parquet_file_whose_first_sensor_starts_late_is_read_after_a_damaged_one(tmp_path):
    path, damaged = tmp_path / "late.parquet", tmp_path / "damaged.parquet"
    gyro = ", ".join(f"if(i < 600, NULL, 0.1) AS gyro_{axis}" for axis in "xyz")
    duckdb.sql(f"SELECT {gyro}, 0.0 AS acc_x, 0.0 AS acc_y, 9.8 AS acc_z FROM range(900) t(i)").write_parquet(
        str(path)
    )
    damaged.write_bytes(b"PAR1" + bytes(200) + path.read_bytes()[204:])
    with pytest.raises(InputError, match=r"damaged\.parquet"):
        list(read_recordings(Files(damaged, rate_hz=50)))
    (recording,) = read_recordings(Files(path, rate_hz=50))
    assert {sensor: len(t.time_us) for (_, sensor), t in recording.tracks.items()} == {
        "acc": 900,
        "gyro": 300,
    }
