"""Labels from an option, a file of intervals, and folders."""

import shutil

import numpy as np
import pytest

from edge_mtmvis import InputError
from edge_mtmvis.recordings.reader import read_recordings
from edge_mtmvis.recordings.sources import Files
from tests import motion

pytestmark = pytest.mark.usefixtures("flags")
BARE = ("subject", "recording", "view", "label")


def save(path, start_s=0, without=BARE):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = motion.rows(["rowing"], seconds=10, rate_hz=10, streams=motion.STREAMS[:1], start_s=start_s)
    return motion.write(path, rows, without=without)


def labelled(tmp_path, intervals, start_s=0, **options):
    (tmp_path / "labels.csv").write_text(intervals)
    save(tmp_path / "a.csv", start_s)
    recordings = read_recordings(Files(tmp_path, labels=tmp_path / "labels.csv", **options))
    return [r.label_names(r.tracks["", "acc"].label) for r in recordings]


ELAPSED = "start_s,end_s,label\n0,4,a\n5,10,b\n"
UNIX_S = 1_700_000_000


@pytest.mark.parametrize(
    ("intervals", "start_s", "options"),
    [
        (ELAPSED, 0, {}),
        (ELAPSED, UNIX_S, {}),
        (ELAPSED, 500, {}),
        (ELAPSED, 3, {}),
        ("start_s,end_s,label\n500,504,a\n505,510,b\n", 500, {}),
        ("start_s,end_s,label\n0,4,a\n5,20,b\n", 3, {"labels_clock": "elapsed"}),
        ("Notes\nActivity;Start (s);Stop (s)\nb;5,0;10,0\n;;\na;0,0;4,0\n", 0, {}),
        ("start,end,label\n00:00:00,00:00:04,a\n00:00:05,00:00:10,b\n", UNIX_S, {}),
        (
            f"start_ms,end_ms,label\n{UNIX_S}000,{UNIX_S + 4}000,a\n{UNIX_S + 5}000,{UNIX_S + 99}000,b\n",
            UNIX_S,
            {},
        ),
        (
            "from,to,label\n2023-11-14 23:13:20+01,2023-11-14 23:13:24+01,a\n"
            "2023-11-14 23:13:25+01,2023-11-14 23:14:00+01,b\n",
            UNIX_S,
            {},
        ),
    ],
)
def test_intervals_label_the_readings_within_them(tmp_path, intervals, start_s, options):
    assert labelled(tmp_path, intervals, start_s, **options) == [["a"] * 40 + [""] * 10 + ["b"] * 50]


@pytest.mark.parametrize(
    ("intervals", "cause"),
    [
        ("start_s,end_s,label\n0,4,a\n5,20,b\n", "--labels-clock"),
        ("start,end,label\n0,4,a\n", "no unit"),
        ("start_s,end_s,label\n4,2,a\n", "ends before it starts"),
        ("start_s,end_s,label\n0,4,a\n3,9,b\n", "overlap"),
        ("start_s,end_s,label\n400,500,a\n", "no interval falls within"),
        ("start_s,end_s,label\n0,4,a\n5,1", "cut off"),
        ("", "empty"),
    ],
)
def test_doubtful_intervals_are_refused(tmp_path, intervals, cause):
    with pytest.raises(InputError, match=f"labels.csv: .*{cause}"):
        labelled(tmp_path, intervals, 3)


def test_intervals_name_their_recording_if_there_are_several(tmp_path):
    save(tmp_path / "b.csv")
    with pytest.raises(InputError, match="`recording`"):
        labelled(tmp_path, ELAPSED)
    found = labelled(tmp_path, "recording,start_s,end_s,label\na,0,10,x\nb.csv,0,10,y\n")
    assert found == [["x"] * 100, ["y"] * 100]


def test_the_label_option_names_everything_and_says_what_it_replaces(tmp_path, caplog):
    (recording,) = read_recordings(Files(save(tmp_path / "a.csv", without=()), label="paddling"))
    assert recording.labels == ["paddling"]
    assert not np.any(recording.tracks["phone", "acc"].label)
    assert "replaces the data's own labels: rowing" in caplog.text


def named(data, **options):
    recordings = read_recordings(Files(data, **options))
    return [(r.subject, "".join(r.labels), "+".join(view for view, _ in r.tracks)) for r in recordings]


NOTHING = ("", "", "")
FOLDERS = {
    "p1/walking/a p1/plank/a p2/walking/take1/a": [
        ("p1", "plank", ""),
        ("p1", "walking", ""),
        ("p2", "walking", ""),
    ],
    "p1/walking/phone/a p1/walking/watch/b": [("p1", "walking", "phone+watch")],
    "p1/watch/sitting/a": [("p1", "sitting", "watch")],
    "study/p1/Sit down/a study/p1/unlabelled/a": [("p1", "Sit down", ""), ("p1", "", "")],
    "train/walking/a test/walking/a": [("", "walking", "")] * 2,
    "p1/monday/a p1/tuesday/a": [NOTHING] * 2,
    "p1/2024-03-05/a p1/walking/a": [NOTHING] * 2,
    "exports/phone/a exports/watch/a": [NOTHING] * 2,
    "p1/walking/a more/p2/walking/a": [NOTHING] * 2,
}


@pytest.mark.parametrize("paths", FOLDERS)
def test_folders_label_recordings_only_where_their_names_leave_no_doubt(tmp_path, paths):
    for path in paths.replace("a ", "a|").split("|"):
        save(tmp_path / "data" / f"{path}.csv")
    assert named(tmp_path / "data") == FOLDERS[paths]
    assert named(shutil.make_archive(tmp_path / "data", "zip", tmp_path / "data")) == FOLDERS[paths]
    assert set(named(tmp_path / "data", folders="none")) == {NOTHING}


def test_the_folders_option_settles_it_and_a_tables_own_columns_win(tmp_path):
    save(tmp_path / "p1" / "plank" / "a.csv")
    save(tmp_path / "p2" / "walking" / "a.csv", without=["label"])
    save(tmp_path / "p3" / "walking" / "a.csv", without=["subject"])
    assert named(tmp_path) == [NOTHING, ("p0", "", "phone"), ("", "rowing", "phone")]
    expected = [("p1", "plank", ""), ("p0", "walking", "phone"), ("p3", "rowing", "phone")]
    assert named(tmp_path, folders="subject/label") == expected


def test_several_peoples_folders_may_be_passed_one_by_one(tmp_path):
    people = [save(tmp_path / person / "walking" / "a.csv").parent.parent for person in ("p1", "p2")]
    assert named(people) == [("p1", "walking", ""), ("p2", "walking", "")]
