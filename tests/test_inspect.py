import json
import subprocess
import sys

import pytest

from edge_mtmvis.recordings.inspection import inspect
from tests import motion
from tests.conftest import cli

ACC = motion.STREAMS[:1]


def test_the_report_counts_what_the_data_holds(tmp_path):
    rows = motion.rows(["walking", "sitting"], [0, 1], seconds=60, streams=motion.STREAMS[:2])
    rows = [row for row in rows if not (row[:2] == ["p0", "walking"] and 10 <= row[4] < 13)]
    rows += [rows[0], [*rows[1][:5], "NaN", 0, 0, "walking"]]
    report = inspect(motion.write(tmp_path / "a.csv", rows))
    assert (report.people, report.views, report.sensors) == (["p0", "p1"], ["phone"], ["acc", "gyro"])
    acc = report.streams[0]
    assert (acc.rate_hz, acc.units, acc.readings, acc.gaps) == (20, ["m/s2 (assumed)"], 4740, 1)
    assert acc.gap_minutes == pytest.approx(3.05 / 60)
    assert [facts.minutes for facts in report.labels.values()] == pytest.approx([2, 1.95], abs=0.002)
    assert report.labels["sitting"].windows == 94
    assert (report.repairs.invalid, report.repairs.repeated) == (1, 1)
    assert report.warnings == []


def changed(rows, change):
    return [[*row[:5], *map(change, row[5:8]), row[8]] for row in rows]


HURTFUL = {
    "Nothing is labelled": motion.rows(["walking"], streams=ACC, labels={"walking": ""}),
    "one activity": motion.rows(["walking"], streams=ACC),
    "one person's": motion.rows(streams=ACC),
    "Only one person did rowing": motion.rows(streams=ACC) + motion.rows(motion.TAUGHT[:3], [1], streams=ACC),
    "windows of rowing": motion.rows(["rowing"], seconds=5, streams=ACC),
    "times the windows": motion.rows(["rowing"], seconds=3, streams=ACC)
    + motion.rows(["walking"], streams=ACC),
    "walk and walking may be one": motion.rows(streams=ACC, labels={"rowing": "walk"}),
    "watch/acc is never there in rowing": motion.rows(["walking"]) + motion.rows(["rowing"], streams=ACC),
    "a.csv has no stretch of 2.5 s": motion.rows(seconds=2),
    "comes at 2.8 Hz": motion.rows(rate_hz=2.8),
    "in another": motion.rows(["rowing"], rate_hz=15) + motion.rows(["walking"], seconds=9, rate_hz=50),
    "silent for 33%": [row for row in motion.rows(streams=ACC) if not 10 < row[4] < 20],
    "dead sensor": changed(motion.rows(["walking"], streams=ACC), lambda _: 5),
    "end of the sensor's range": changed(motion.rows(["jogging"], streams=ACC), lambda v: min(v, 15.5)),
    "has gravity in it": [[*row[:3], "linear_acc", *row[4:]] for row in motion.rows(streams=ACC)],
    "clocks may differ": motion.rows(streams=ACC) + motion.rows(streams=motion.STREAMS[2:], start_s=900),
}


@pytest.mark.parametrize("warning", HURTFUL)
def test_what_would_hurt_training_is_named(tmp_path, warning):
    assert warning in " ".join(inspect(motion.write(tmp_path / "a.csv", HURTFUL[warning])).warnings)


def test_the_command_takes_the_reading_options_and_draws_without_torch(tmp_path):
    header = ("who", "recording", "view", "sensor", "t", "x", "y", "z", "activity")
    data = motion.write(
        tmp_path / "a.csv", motion.rows(seconds=10, labels={"rowing": r"$\nope$ <b>"}), header
    )
    options = [
        "--column",
        "subject=who",
        "--column",
        "label=activity",
        "--time-unit",
        "s",
        "--sensors",
        "acc",
    ]
    command = [
        "-X",
        "importtime",
        "-m",
        "edge_mtmvis",
        "inspect",
        data,
        *options,
        "--plot",
        tmp_path / "a.svg",
    ]
    done = subprocess.run([sys.executable, *command, "--json"], capture_output=True, text=True, check=True)
    report = json.loads(done.stdout)
    assert (report["people"], report["sensors"], len(report["labels"])) == (["p0"], ["acc"], 4)
    assert " torch" not in done.stderr
    assert "jogging" in (tmp_path / "a.svg").read_text()
    assert "watch/acc" in cli("inspect", data, *options).stdout
    refused = cli("inspect", data, "--acc-unit", "feet")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--acc-unit takes" in refused.stderr
