"""Sessions, labels that are renamed or dropped, and labels from files' names."""

import pytest

from edge_mtmvis import Files, InputError
from edge_mtmvis.recordings.loading import load_dataset, read_all
from tests.test_reader_labels import UNIX_S, save


def table(path, rows):
    lines = ["subject,session,recording,label,time_ms,acc_x,acc_y,acc_z"]
    for subject, session, recording, label, start_s in rows:
        lines += [
            f"{subject},{session},{recording},{label},{start_s * 1000 + 100 * i},{i % 7},0,9"
            for i in range(100)
        ]
    path.write_text("\n".join(lines))
    return path


def test_a_session_is_the_column_or_else_the_date_or_else_the_recording(tmp_path):
    rows = [("a", "10", "", "x", 0), ("a", "9", "", "x", 0), ("b", "9", "r", "x", 0), ("c", "", "r", "x", 0)]
    rows += [
        ("d", "", "r1", "x", UNIX_S + 86400),
        ("d", "", "r2", "x", UNIX_S),
        ("d", "", "r3", "x", UNIX_S + 60),
    ]
    dataset = load_dataset(table(tmp_path / "a.csv", rows))
    assert dataset.sessions == ("9", "10", "9", "r", "2023-11-14", "2023-11-15")
    assert dataset.session_kinds == (*["column"] * 3, "recording", "date", "date")
    last = dataset.select(dataset.subject == 3)
    named = {
        dataset.recordings[r][1]: dataset.sessions[s]
        for r, s in zip(last.recording, last.session, strict=True)
    }
    assert named == {"r1": "2023-11-15", "r2": "2023-11-14", "r3": "2023-11-14"}


def test_labels_are_renamed_merged_unlabelled_and_dropped(tmp_path, caplog):
    labels = ["Jog", "run", "rest", "junk", "sit"]
    path = table(tmp_path / "a.csv", [("a", "", "", label, 10 * i) for i, label in enumerate(labels)])
    files = Files(path, relabel={"jog": "run", "rest": "", "swim": "x"}, drop_labels=["junk"])
    (recording,) = read_all(files)
    track = recording.tracks["", "acc"]
    assert recording.label_names(track.label) == ["run"] * 200 + [""] * 100 + ["sit"] * 100
    assert track.time_us[300] == 40e6
    assert "no label swim" in caplog.text
    with pytest.raises(InputError, match="leaves no readings"):
        read_all(Files(path, drop_labels=labels))


@pytest.mark.parametrize(
    ("names", "folders", "labels"),
    [
        (["flex.csv", "punch_03.csv", "punch (2).csv"], None, [["flex"], ["punch"], ["punch"]]),
        (["p1/ring1.csv", "p1/wing-2.csv"], "subject/label.csv", [["ring"], ["wing"]]),
        (["ring1.csv", "wing-2.csv"], None, [[], []]),
        (["walk_1.csv", "walk_2.csv"], None, [[], []]),
        (["walk.csv", "sit.csv", "test.csv"], None, [[], [], []]),
        (["walk.csv", "sit.csv"], "none", [[], []]),
    ],
)
def test_labels_come_from_files_names(tmp_path, names, folders, labels):
    for name in names:
        save(tmp_path / name)
    assert [recording.labels for recording in read_all(Files(tmp_path, folders=folders))] == labels
