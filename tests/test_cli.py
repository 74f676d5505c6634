import csv
import json
import re
import shlex
import subprocess
import sys

import pytest

import edge_mtmvis
from tests import motion
from tests.conftest import ROOT, cli


def as_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_commands_from_recordings_to_a_profile(tmp_path, training_data, newcomer_data):
    model, bundle = tmp_path / "model", tmp_path / "bundle"
    trained = as_json(
        "train", training_data, "--out", model, "--steps", 80, "--window", 2, "--view-by", "sensor"
    )
    assert (trained["window_s"], sorted(trained["labels"])) == (2, sorted(motion.TAUGHT))
    assert as_json("update", model, newcomer_data)["people"][0]["accuracy_after"] == 100
    exported = as_json("export", model, "--out", bundle, "--precision", "int8", "--subject", "p9")
    assert [file["format"] for file in exported["files"]] == ["onnx", "tflite"]
    rows = list(csv.DictReader(cli("predict", bundle, newcomer_data).stdout.splitlines()))
    assert ",".join(rows[0]) == "subject,recording,start_s,end_s,label,best,confidence,true_label"
    assert [row["best"] for row in rows] == [
        row["true_label"] for row in as_json("predict", bundle, newcomer_data)
    ]
    profile = as_json("profile", bundle, "--runs", 50, "--paced-windows", 0)
    assert profile["hardware"]
    assert [result["engine"] for result in profile["results"]] == ["tflite", "onnx"]
    for result in profile["results"]:
        assert result["size_bytes"] == (bundle / f"model.{result['engine']}").stat().st_size
        for latency in (result["engine_alone"], result["readings_to_label"]):
            assert 0 < latency["p50_us"] <= latency["p95_us"] <= latency["p99_us"]


@pytest.mark.parametrize(
    ("protocol", "line"),
    [("new-people", "overall"), ("stream", "Forgetting"), ("personalise", "errors removed")],
)
def test_evaluate_prints_each_protocol(tmp_path, protocol, line):
    data = motion.write(tmp_path / "data.csv", motion.rows(["sitting", "walking"], [0, 1]))
    assert line in cli("evaluate", data, "--protocol", protocol, "--steps", 20).stdout


def test_bad_input_exits_with_2_and_one_message(bundle, newcomer_data, tmp_path):
    in_g = [[*row[:5], *(value / 9.81 for value in row[5:8]), row[8]] for row in motion.rows(["sitting"])]
    cases = {
        "--acc-unit g": (
            "predict",
            bundle,
            motion.write(tmp_path / "g.csv", in_g),
            "--out",
            tmp_path / "out.csv",
        ),
        "does not exist": ("predict", bundle, tmp_path / "absent.csv"),
        "not a bundle": ("profile", tmp_path),
        "not a unit": ("predict", bundle, newcomer_data, "--acc-unit", "knots"),
        "not a model": ("export", bundle, "--out", tmp_path / "out"),
    }
    for cause, arguments in cases.items():
        done = cli(*arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert cause in done.stderr
        assert len(done.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["g.csv"]


def test_help_and_the_device_commands_import_no_torch(bundle, newcomer_data):
    for arguments, absent in ((["--help"], "numpy"), (["predict", bundle, newcomer_data], "torch")):
        command = [sys.executable, "-X", "importtime", "-m", "edge_mtmvis", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert not re.search(rf"\| +{absent}$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize(("command", "absent"), [("undo", "torch"), ("export", "sklearn")])
def test_a_quick_command_spares_the_slow_import(model, tmp_path, monkeypatch, command, absent):
    edge_mtmvis.forget(model, "walking")
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = cli(command, model, *["--out", tmp_path / "bundle"] * (command == "export"))
    assert done.returncode == 0
    assert " pydantic\n" in done.stderr
    assert f" {absent}\n" not in done.stderr


def test_the_readmes_examples_run_after_the_demo(tmp_path):
    demo = json.loads(cli("demo", "--json", cwd=tmp_path).stdout)
    assert min(demo["after"]["known_right"], demo["after"]["new_right"]) > 85
    assert demo["before"]["new_right"] == 0
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"^edge-mtmvis (.*)$", readme, re.MULTILINE)
    assert len(commands) >= 4
    for command in commands:
        done = cli(*shlex.split(command, comments=True), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "unknown" in done.stdout
