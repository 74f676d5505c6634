"""The package as users install it, outside the checkout, and on the oldest runtimes that the docs name."""

import csv
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import edge_mtmvis
from edge_mtmvis.browser import vendor
from edge_mtmvis.bundle.manifest import self_check_window
from edge_mtmvis.bundle.storage import Bundle
from edge_mtmvis.recordings.loading import load_dataset
from tests import motion
from tests.conftest import ROOT, cli

OLDEST = [
    "tflite-runtime==2.14.0",
    "onnxruntime==1.17.3",
    "numpy<2",
    "duckdb",
    "filelock",
    "pydantic",
    "typer",
]
RESIZED = """
import json, numpy
from tflite_runtime.interpreter import Interpreter
engine, answers = Interpreter("bundle/model.tflite"), []
for batch in (1, 3):
    for port in engine.get_input_details():
        engine.resize_tensor_input(port["index"], [batch, *port["shape"][1:]])
    engine.allocate_tensors()
    for port in engine.get_input_details():
        engine.set_tensor(port["index"], numpy.ones(port["shape"], "float32"))
    engine.invoke()
    answers.append(engine.get_tensor(engine.get_output_details()[0]["index"])[-1].tolist())
print(json.dumps([*answers, [operator["op_name"] for operator in engine._get_ops_details()]]))
"""
MICRO = """
import json, numpy
from tflite_micro import runtime
engine, answers = runtime.Interpreter.from_file("bundle/model.tflite", arena_size=48_000), []
for window in numpy.load("windows.npy"):
    engine.set_input(window[None], 0)
    engine.set_input(numpy.ones((1, len(window)), "float32"), 1)
    engine.invoke()
    answers.append([*engine.get_output(0)[0].tolist(), engine.get_output(1).item()])
print(json.dumps(answers))
"""


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def environment(folder, *installs, python=sys.executable):
    uv("venv", "--python", python, folder)
    for requirements in installs:
        uv("pip", "install", "--python", folder / "bin/python", *requirements)
    return folder / "bin/python"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_base_install_has_no_torch_and_predicts_and_profiles(wheel, bundle, newcomer_data, tmp_path):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info" not in name} == {"edge_mtmvis"}
    assert {"edge_mtmvis/demo/shoulder.parquet", "edge_mtmvis/demo/LICENSE.txt"} <= set(names)
    assert "edge_mtmvis/starters/phone/model.json" in names
    page = {"page/index.html", "src/index.js", *(f"vendor/{name}" for name in vendor.SERVED)}
    assert {f"edge_mtmvis/browser/web/{name}" for name in page} <= set(names)
    python = environment(tmp_path / "env", [wheel])
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch*"))
    assert (
        len(json.loads(cli("predict", bundle, newcomer_data, "--json", python=python, cwd=tmp_path).stdout))
        == 60
    )
    assert (
        "onnxruntime"
        in cli("profile", bundle, "--runs", 20, "--paced-windows", 0, python=python, cwd=tmp_path).stdout
    )
    for arguments in (["demo"], ["train", newcomer_data, "--out", "model"]):
        refused = cli(*arguments, python=python, cwd=tmp_path)
        assert (refused.returncode, 'pip install ".[' in refused.stderr) == (2, True)
    uv("pip", "uninstall", "--python", python, "ai-edge-litert")  # As on an Intel Mac.
    assert cli("predict", bundle, newcomer_data, python=python, cwd=tmp_path).returncode == 0


def test_every_file_runs_on_the_oldest_runtimes(wheel, trained_model, training_data, tmp_path):
    python = environment(tmp_path / "env", OLDEST, ["--no-deps", wheel], python="3.11")
    data = motion.write(tmp_path / "data.csv", motion.rows(people=[9]))
    edge_mtmvis.train(training_data, tmp_path / "paper", network="paper", steps=60)
    exports = [
        (trained_model, "fp32"),
        (trained_model, "fp16"),
        (trained_model, "int8"),
        (tmp_path / "paper", "fp32"),
    ]
    for model, precision in exports:
        edge_mtmvis.export(model, tmp_path / "bundle", precision=precision)
        expected = [p.confidence for p in edge_mtmvis.Recognizer.load(tmp_path / "bundle").predict(data)]
        for engine in ("onnx", "tflite"):
            done = cli("predict", "bundle", data, "--engine", engine, python=python, cwd=tmp_path)
            assert done.returncode == 0, done.stderr
            found = [float(row["confidence"]) for row in csv.DictReader(done.stdout.splitlines())]
            errors = np.abs(np.subtract(found, expected))
            if precision == "int8":  # Engines round near ties differently, which moves a few windows.
                assert (np.median(errors) <= 1e-4, errors.max() <= 0.02) == (True, True)
            else:
                assert errors.max() <= 1e-4
        if model == trained_model:
            before, after, operators = json.loads(
                subprocess.check_output([python, "-c", RESIZED], cwd=tmp_path)
            )
            assert after == pytest.approx(before, abs=1e-5)
            assert precision == "fp16" or "DELEGATE" in operators, "XNNPACK runs no part of the graph"


def test_two_streams_at_50_hz_fit_48_kb_and_run_in_tflite_micro(tmp_path):
    python = environment(tmp_path / "env", ["--prerelease", "allow", "tflite-micro"], python="3.11")
    data = motion.write(tmp_path / "data.csv", motion.rows(rate_hz=50, streams=motion.STREAMS[:2]))
    edge_mtmvis.train(data, tmp_path / "model", steps=80)
    edge_mtmvis.export(tmp_path / "model", tmp_path / "bundle", precision="int8")
    bundle, dataset = Bundle.read(tmp_path / "bundle"), load_dataset(data)
    assert dataset.windows().shape[1:] == (2, 3, 125)
    assert len(bundle.files["tflite"]) <= 48_000
    np.save(tmp_path / "windows.npy", np.vstack([self_check_window(dataset.layout), dataset.windows()]))
    first, *answers = json.loads(subprocess.check_output([python, "-c", MICRO], cwd=tmp_path))
    check = bundle.manifest.self_check
    assert first == pytest.approx([*check.probabilities, check.unknown], abs=check.tolerance)
    assert np.mean(np.array(answers)[:, :-1].argmax(axis=1) == dataset.label) > 0.95
