"""The format `c`: the reference vectors, the other hosts' answers, the files in a bundle and the examples."""

import json
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper

import edge_mtmvis
from edge_mtmvis.bundle.manifest import EventSettings, FilterSettings, self_check_window
from edge_mtmvis.bundle.storage import Bundle, read_manifest, read_sources
from edge_mtmvis.errors import BundleError, InputError
from edge_mtmvis.exporting.quantize import Grid, Stored
from edge_mtmvis.runtime.engines import Engine
from tests import gestures
from tests.c_host import SANITISED, STRICT, Host, column, empty_graph, float_graph
from tests.conftest import ROOT

VECTORS = ROOT / "export/vectors"
EXAMPLES = ROOT / "export/c"


def cases(name):
    return json.loads((VECTORS / name).read_text(encoding="utf-8"))


def manifest_with(**fields):
    return read_manifest(VECTORS / "bundle").model_copy(update=fields)


def host_after_the_graph(folder, **fields):
    graph = empty_graph(len(fields["labels"]))
    return Host.of(folder, manifest_with(**fields), graph, flags=["-Wno-unused-parameter"])


@pytest.fixture(scope="module")
def exported(trained_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    edge_mtmvis.export(trained_model, folder, formats=["c"])
    return folder


@pytest.fixture(scope="module")
def host(exported, tmp_path_factory):
    return Host(shutil.copytree(exported, tmp_path_factory.mktemp("host") / "c"), SANITISED)


def wandering(layout, count):
    """Readings [count, streams, 3], around gravity."""
    rng = np.random.default_rng(0)
    walk = np.sin(0.2 * rng.standard_normal((count, len(layout.streams), 3)).cumsum(axis=0) + np.arange(3))
    walk[:, [stream.sensor == "acc" for stream in layout.streams], 1] += 9.6
    return walk.astype(np.float32)


def python_predictions(folder, readings):
    recognizer = edge_mtmvis.Recognizer.load(folder)
    layout, live, found = recognizer.manifest.layout, recognizer.stream(), []
    for tick, row in enumerate(readings):
        for stream, xyz in zip(layout.streams, row, strict=True):
            if np.isfinite(xyz).all():
                found += live.push(stream.sensor, [tick / layout.rate_hz], [xyz], stream.view)
    return [*found, *live.flush()]


@pytest.mark.parametrize("name", [".", "second", "fcm-pnn", "routines"])
def test_windows_give_the_reference_outputs(name, tmp_path):
    bundle = Bundle.read(VECTORS / name / "bundle")
    host = Host.of(tmp_path, bundle.manifest, float_graph(bundle.files["onnx"]), flags=SANITISED)
    for case, expected in zip(cases("windows.json"), cases(f"{name}/outputs.json"), strict=True):
        found = host.answer(case["numbers"], case["present"], case["windows"])
        for port, tolerance in (("probabilities", 1e-4), ("unknown", 1e-3), ("descriptors", 1e-3)):
            if port in expected:
                assert_allclose(np.ravel(column(found, port)), np.ravel(expected[port]), 0, tolerance)
        assert column(found, "best") == np.argmax(expected["probabilities"], axis=1).tolist()
        if bundle.manifest.routines:
            assert column(found, "routine") == np.argmax(expected["routine"], axis=1).tolist()


@pytest.mark.parametrize("case", cases("labels.json"), ids=lambda case: case["name"])
def test_outputs_give_the_reference_labels(case, tmp_path):
    settings = case["filter"] and FilterSettings(**case["filter"])
    fields = {name: case[name] for name in ("labels", "unknown_threshold")}
    host = host_after_the_graph(tmp_path, filter=settings, **fields)
    windows = zip(case["numbers"], case["unknown"], case["probabilities"], strict=True)
    found = host.run(("f", *window) for window in windows)
    assert column(found, "label") == case["label"]
    assert_allclose(column(found, "confidence"), case["confidence"], 0, 1e-5)


@pytest.mark.parametrize("case", cases("events.json"), ids=lambda case: case["name"])
def test_labels_give_the_reference_events(case, tmp_path):
    events = EventSettings(**case["events"])
    names = [*sorted({*case["label"], *events.by_label} - {"unknown"}), "unknown"]
    fields = {name: case[name] for name in ("rate_hz", "window_samples", "hop_samples")}
    host = host_after_the_graph(tmp_path, labels=names[:-1], events=events, **fields)
    windows = zip(case["numbers"], map(names.index, case["label"]), case["confidence"], strict=True)
    results = host.run([*(("e", *window) for window in windows), "x"])
    found = {at: result["event"] for at, result in enumerate(results) if "event" in result}
    assert list(found) == [len(case["numbers"]) if x["at"] is None else x["at"] for x in case["found"]]
    for event, x in zip(found.values(), case["found"], strict=True):
        assert_allclose(event, [names.index(x["label"]), x["start_s"], x["end_s"], x["confidence"]], 0, 1e-5)


def test_labels_stay_text(tmp_path):
    labels = ['"}; int x; /*', "*/ \\", "??/", "%s%n", "line\n#error\r", "é1 跑步 🏃"]
    streams = [s.model_copy(update={"view": "*/ #error\n"}) for s in manifest_with().streams]
    host = host_after_the_graph(tmp_path, labels=labels, streams=streams)
    assert column(host.run(("e", n, n, 1) for n in range(len(labels))), "label") == labels


def test_pushed_readings_give_pythons_labels_through_gaps(exported, host):
    layout = read_manifest(exported).layout
    hop, length = layout.hop_samples, layout.window_samples
    readings = wandering(layout, length + 14 * hop)
    readings[length + 3 : length + 6, 0] = np.nan  # Short enough to bridge.
    readings[length + 2 * hop + 2 : length + 3 * hop + 3, 1] = np.inf
    readings[length + 7 * hop + 2 : length + 8 * hop + 3] = np.nan
    found, expected = host.push(readings), python_predictions(exported, readings)
    assert column(found, "number") == [round(p.start_s * layout.rate_hz / hop) for p in expected]
    assert 8 < len(found) < 15
    assert column(found, "label") == [p.label for p in expected]
    assert_allclose(column(found, "confidence"), [p.confidence for p in expected], 0, 1e-3)


def test_gestures_give_pythons_events(wand, tmp_path):
    edge_mtmvis.export(wand / "model", tmp_path, formats=["c"])
    manifest, rng = read_manifest(tmp_path), np.random.default_rng(5)
    pieces = [
        part for name in gestures.TAUGHT for part in (gestures.gesture(name, rng), gestures.rest(3, rng))
    ]
    readings = np.vstack([gestures.rest(3, rng), *pieces])[:, None]
    assert manifest.rate_hz == gestures.RATE_HZ
    found = [result["event"] for result in Host(tmp_path).push(readings) if "event" in result]
    expected = list(filter(None, map(edge_mtmvis.EventFinder().add, python_predictions(tmp_path, readings))))
    assert [manifest.labels[label] for label, *_ in found] == list(gestures.TAUGHT)
    assert_allclose([x[1:] for x in found], [(x.start_s, x.end_s, x.confidence) for x in expected], 0, 1e-3)


def test_still_and_wild_windows_give_the_engines_outputs(exported, host):
    bundle = Bundle.read(exported)
    moving = self_check_window(bundle.manifest.layout)
    windows = np.concatenate([0 * moving, 0 * moving + 9.81, 9.81 + moving / 100, 1e4 * moving])
    present = np.ones(windows.shape[:2], np.float32)
    expected = Engine("onnx", bundle.files["onnx"]).run({"windows": windows, "present": present})
    found = host.answer(range(len(windows)), present, windows)
    assert_allclose(column(found, "probabilities"), expected["probabilities"], 0, 2e-3)
    assert not host.answer([0], 0 * present[:1], windows[:1])


def test_an_integer_layer_rounds_and_saturates(tmp_path):
    """Its sizes are no multiples of the kernel's."""
    manifest, rng = manifest_with(labels=list("abcdefghijklmnopqrstuvwxyz0")), np.random.default_rng(0)
    streams, inputs, outputs = len(manifest.streams), 3 * manifest.window_samples, 9
    values = rng.integers(-127, 128, (streams, inputs, outputs), np.int8)
    scale = np.full((1, 1, 1), 2.1e-3, np.float32)
    weight = Stored(values, scale, Grid(1 / 64, 7), Grid(0.01, -128))
    model = empty_graph(streams * outputs)
    windows = helper.make_tensor_value_info("windows", onnx.TensorProto.FLOAT, [1, streams, 1, inputs])
    present = helper.make_tensor_value_info("present", onnx.TensorProto.FLOAT, [1, streams])
    nodes = [
        helper.make_node("MatMul", ["windows", "weight"], ["sums"]),
        helper.make_node("Relu", ["sums"], ["probabilities"]),
    ]
    constants = [*model.graph.initializer, numpy_helper.from_array(weight.widened(), "weight")]
    model.graph.CopyFrom(helper.make_graph(nodes, "", [windows, present], model.graph.output, constants))
    x = rng.standard_normal((4, streams, 1, inputs)).astype(np.float32)
    host = Host.of(tmp_path, manifest, model, {"weight": weight}, SANITISED)
    found = column(host.answer(range(4), np.ones((4, streams)), x), "probabilities")
    steps = np.clip(np.rint(x * 64) + 7, -128, 127) - 7
    expected = np.clip(np.rint(steps @ values * scale / 64 / 0.01), 0, 255) * 0.01
    assert {0, 255} < set(np.rint(expected.ravel() * 100))
    assert_allclose(np.ravel(found), expected.ravel(), 0, 1e-5)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_narrow_precisions_pass_the_self_check(precision, trained_model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")  # Exporting needs no compiler.
        edge_mtmvis.export(trained_model, tmp_path, formats=["c"], precision=precision)
    manifest = read_manifest(tmp_path)
    window, check = self_check_window(manifest.layout), manifest.self_check
    (found,) = Host(tmp_path).answer([0], np.ones(window.shape[:2]), window)
    expected = [*check.probabilities, check.unknown]
    assert_allclose([*found["probabilities"], found["unknown"]], expected, 0, check.tolerance)


def test_int8_gives_the_engines_outputs_but_for_ties(trained_model, tmp_path):
    edge_mtmvis.export(trained_model, tmp_path, formats=["c"], precision="int8")
    bundle = Bundle.read(tmp_path)
    layout = bundle.manifest.layout
    readings = wandering(layout, 100 * layout.window_samples)
    windows = readings.reshape(100, layout.window_samples, -1, 3).transpose(0, 2, 3, 1).copy()
    present = np.ones(windows.shape[:2], np.float32)
    expected = Engine("onnx", bundle.files["onnx"]).run({"windows": windows, "present": present})
    found = Host(tmp_path).answer(range(100), present, windows)
    errors = np.abs(column(found, "probabilities") - expected["probabilities"]).max(axis=1)
    assert (errors < 1e-4).mean() >= 0.9
    assert errors.max() < 0.05


def test_it_calls_only_libm_and_copies_memory(exported, tmp_path):
    build = ["cc", *STRICT, "-O1", "-fno-stack-protector", "-c", exported / "model.c", "-o", tmp_path / "o"]
    subprocess.run(build, check=True)
    needed = subprocess.check_output(["nm", "-uj", tmp_path / "o"], text=True).split()
    assert set(needed) <= {"expf", "logf", "sqrtf", "tanhf", "memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"}


def test_a_later_export_replaces_the_c_and_spares_a_users_own(exported, trained_model, tmp_path):
    out = shutil.copytree(exported, tmp_path / "out")
    assert set(read_manifest(out).files) == {"onnx", "c", "h"}
    (out / "model.c").write_text("edited")
    with pytest.raises(BundleError, match="edited"):
        read_sources(out)
    edge_mtmvis.export(trained_model, out, formats=["tflite", " C"])
    assert read_sources(out) == read_sources(exported)

    edge_mtmvis.export(trained_model, out)
    assert sorted(path.name for path in out.glob("model.*")) == ["model.onnx", "model.tflite"]
    (out / "model.h").write_text("mine")
    edge_mtmvis.export(trained_model, out, formats=["onnx"])
    with pytest.raises(InputError, match=r"model\.h is not part of a bundle"):
        edge_mtmvis.export(trained_model, out, formats=["c"])
    assert (out / "model.h").read_text() == "mine"


def test_the_cmake_example_labels_readings(exported, host, tmp_path):
    subprocess.run(["cmake", "-S", EXAMPLES / "cmake", "-B", tmp_path, f"-DBUNDLE={exported}"], check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    readings = wandering(read_manifest(exported).layout, 300)
    text = " ".join(map(str, readings.ravel().tolist()))
    lines = subprocess.check_output([tmp_path / "activities"], input=text, text=True).splitlines()
    assert lines and [line.split("\t")[1] for line in lines] == column(host.push(readings), "label")


def test_the_arduino_sketch_labels_a_mock_boards_readings(exported, host, tmp_path):
    sketch = EXAMPLES / "arduino/Activities/Activities.ino"
    sources = ["-x", "c++", sketch, "-x", "c", exported / "model.c"]
    build = ["cc", "-Wall", "-Werror", "-I", exported, "-I", ROOT / "tests/c", *sources, "-lm"]
    subprocess.run([*build, "-o", tmp_path / "sketch"], check=True)
    layout = read_manifest(exported).layout
    on_board = {(layout.views[0], "acc"): [0, 0, 9.80665], (layout.views[0], "gyro"): [0, 0, np.radians(10)]}
    row = [on_board.get((stream.view, stream.sensor), [np.nan] * 3) for stream in layout.streams]
    labels = subprocess.check_output([tmp_path / "sketch"], text=True).splitlines()
    assert labels and labels == column(host.push([row] * round(20 * layout.rate_hz)), "label")
